#!/usr/bin/env python3
"""Measures what sampling at 1 kHz costs, with quern and with `perf record --call-graph dwarf`.

Each round runs a workload natively, under each tool, and natively again, in a shuffled order. The
best run of each counts, with the writing of the profile. The second native run shows the noise.
CPU time includes the tool's own, which on an idle machine is mostly spent on another core.
"""

import argparse
import random
import resource
import statistics
import tempfile
from pathlib import Path

from timing import WORKLOADS, Command, Inputs, read_workloads, seconds_of


def cpu_seconds_so_far() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def overheads(prefixes: list[Command], command: Command, runs: int) -> tuple[float, list[float]]:
    """The first prefix's time, and the others' multiples of its wall and then of its CPU time."""
    wall: list[list[float]] = [[] for _ in prefixes]
    cpu: list[list[float]] = [[] for _ in prefixes]
    chance = random.Random(1)
    for _ in range(runs):
        for index in chance.sample(range(len(prefixes)), len(prefixes)):
            before = cpu_seconds_so_far()
            wall[index].append(seconds_of(prefixes[index] + command)[0])
            cpu[index].append(cpu_seconds_so_far() - before)
    ratios = [min(taken) / min(clock[0]) for clock in (wall, cpu) for taken in clock[1:]]
    return min(wall[0]), ratios


def percentages(ratios: list[float]) -> str:
    return "".join(f"{ratio - 1:+8.1%}" for ratio in ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quern", default="build/bin/quern")
    parser.add_argument("--only", help="comma-separated workload names")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder))
        ours, theirs = Path(folder, "quern.prof"), Path(folder, "perf.data")
        quern = [options.quern, "sample", "-q", "-F", "1000", "-o", str(ours), "--"]
        perf = ["perf", "record", "-q", "-N", "-F", "1000", "--call-graph", "dwarf",
                "-o", str(theirs), "--"]
        print(f"{'':18}{'wall time':>24}{'CPU time':>24}")
        print(f"{'native':>18}" + "   noise   quern    perf" * 2 + "   file sizes")
        for name, template in read_workloads(WORKLOADS / "workloads.txt").items():
            if options.only and name not in options.only.split(","):
                continue
            command = inputs.command(template)
            native, ratios = overheads([[], [], quern, perf], command, options.runs)
            rows.append(ratios)
            small, large = ours.stat().st_size, theirs.stat().st_size
            print(f"{name:10}{native:6.2f} s{percentages(ratios)}"
                  f"   {small} and {large} bytes (1:{large // small})", flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*rows)]
    print(f"{'geomean':18}{percentages(means)}")


if __name__ == "__main__":
    main()
