#!/usr/bin/env python3
"""Measures what sampling at 1 kHz costs, with quern and with `perf record --call-graph dwarf`.

Each round runs a command natively, under each tool, and natively again, in a shuffled order. Times
are wall clock, with the writing of the profile. The second native run shows how much is noise.
"""

import argparse
import random
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

COMMANDS = [
    "python3 -c 'print(sum(len(str(i * i)) for i in range(8000000)))'",
    "perl -e '$h{$_ % 9973} .= substr($_, -1) for 1 .. 8000000'",
    "xz -T1 -c /usr/bin/perl",
]


def seconds_for(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def median_times(prefixes: dict[str, list[str]], command: list[str], runs: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in prefixes}
    chance = random.Random(1)
    for _ in range(runs):
        for name in chance.sample(list(prefixes), len(prefixes)):
            times[name].append(seconds_for(prefixes[name] + command))
    return {name: statistics.median(taken) for name, taken in times.items()}


def percentages(ratios: list[float]) -> str:
    return "".join(f"{ratio - 1:+9.1%}" for ratio in ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", default=COMMANDS, metavar="COMMAND")
    parser.add_argument("--quern", default="build/bin/quern")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "quern.prof"), Path(folder, "perf.data")
        prefixes = {
            "native": [],
            "noise": [],
            "quern": [options.quern, "sample", "-q", "-F", "1000", "-o", str(ours), "--"],
            "perf": ["perf", "record", "-q", "-N", "-F", "1000", "--call-graph", "dwarf",
                     "-o", str(theirs), "--"],
        }
        compared = list(prefixes)[1:]
        print(f"{'':10}{'native':>8}", *(f"{name:>8}" for name in compared), "  file sizes")
        rows = []
        for command in map(shlex.split, options.commands):
            medians = median_times(prefixes, command, options.runs)
            rows.append([medians[name] / medians["native"] for name in compared])
            small, large = ours.stat().st_size, theirs.stat().st_size
            print(f"{Path(command[0]).name:10}{medians['native']:6.2f} s{percentages(rows[-1])}"
                  f"   {small} and {large} bytes (1:{large // small})", flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*rows)]
    print(f"{'geomean':18}{percentages(means)}")


if __name__ == "__main__":
    main()
