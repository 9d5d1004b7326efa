#!/usr/bin/env python3
"""Prints the speed, size and memory of each trace format, beside uftrace.

The program makes --calls calls, each of which is two events. uftrace gets a build with -pg. Times
are wall clock for the whole command, best of --runs. Memory is the peak of the summed PSS, and is
measured again with ten times the calls, where quern writes to /dev/null.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from timing import WORKLOADS, Command, Inputs, RunFailed, megabytes_of, output_of, seconds_of

FORMS = ["--format text", "--format perfetto", "--format bts", "--last 1000000"]


def speed_and_size(command: Command, folder: Path, calls: int, runs: int) -> str:
    times = []
    for _ in range(runs):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        times.append(seconds_of([*command, str(calls)])[0])
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return (f"{min(times):8.2f}{max(times):8.2f}{2 * calls / min(times) / 1e6:12.1f}"
            f"{size / calls:12.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quern", default="build/bin/quern")
    parser.add_argument("--calls", type=int, default=4_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()

    print(f"{'':18}{'best s':>8}{'worst s':>8}{'M events/s':>12}{'bytes/call':>12}"
          f"{'MB':>8}{'MB, 10x':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        program, folder = Inputs(Path(scratch))["calls"], Path(scratch, "traces")
        for form in FORMS:
            trace = [options.quern, "trace", *form.split(), "-o"]
            figures = speed_and_size([*trace, f"{folder}/out", program], folder, options.calls,
                                     options.runs)
            peaks = [megabytes_of([*trace, "/dev/null", program, str(options.calls * times)])[0]
                     for times in (1, 10)]
            print(f"{form:18}{figures}", *(f"{peak:7.1f}" for peak in peaks), flush=True)
        output_of(["gcc", "-O2", "-g", "-pg", f"{WORKLOADS}/calls.c", "-o", f"{program}-pg"])
        uftrace = ["uftrace", "record", "--no-event", "-d", f"{folder}/out", f"{program}-pg"]
        print(f"{'uftrace record':18}"
              f"{speed_and_size(uftrace, folder, options.calls, options.runs)}")


if __name__ == "__main__":
    try:
        main()
    except RunFailed as failure:
        sys.exit(str(failure))
