#!/usr/bin/env python3
"""Times real programs natively and under any tools, and prints multiples of native time.

Each TOOL is a command prefix in which {out} stands for a scratch profile:

    bench/ratios.py 'build/bin/quern record -o {out} --' 'old/bin/quern record -o {out} --'

Times are wall clock for the whole command, writing the profile included, best of --runs. A tool
that changes a program's output or exit status, or writes no profile, fails the run.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from timing import WORKLOADS, Inputs, RunFailed, measure, read_workloads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tools", nargs="+", metavar="TOOL")
    parser.add_argument("--list", type=Path, default=WORKLOADS / "workloads.txt",
                        help="the workloads to run")
    parser.add_argument("--only", help="comma-separated workload names")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()

    rows: list[list[float]] = []
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder))
        for name, template in read_workloads(options.list).items():
            if options.only and name not in options.only.split(","):
                continue
            native, *times = measure(inputs.command(template), options.tools, options.runs,
                                     inputs.scratch)
            rows.append([seconds / native for seconds in times])
            print(f"{name:10}{native:6.2f} s", *(f"{x:8.2f}x" for x in rows[-1]), flush=True)
    if not rows:
        sys.exit("no workload matches --only")
    print(f"{'worst':18}", *(f"{max(column):8.2f}x" for column in zip(*rows)))
    print(f"{'geomean':18}",
          *(f"{statistics.geometric_mean(column):8.2f}x" for column in zip(*rows)))


if __name__ == "__main__":
    try:
        main()
    except RunFailed as failure:
        sys.exit(str(failure))
