#!/usr/bin/env python3
"""Measures quern beside Valgrind, and prints each speed and memory target with its figure.

Times are wall clock for whole commands, best of --runs, interleaved with native runs. Memory is the
peak of the PSS summed over all processes, polled in a run of its own. The exit status is 1 if a run
failed or changed a program's output; a missed target is only marked.
"""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from timing import (WORKLOADS, Inputs, RunFailed, measure, megabytes_of, output_of, read_workloads,
                    seconds_of)

CALLGRIND = "-q --tool=callgrind --callgrind-out-file={out}.%p"
TOOLS = {
    "record": "{quern} record -o {out} --",
    "callgrind": "{valgrind} --trace-children=yes " + CALLGRIND,
    "stand-in": "{quern} valgrind " + CALLGRIND,
    "cache-sim": "{quern} record --cache-sim -o {out} --",
    "stand-in-sim": "{quern} valgrind --cache-sim=yes " + CALLGRIND,
    "callgrind-sim": "{valgrind} --cache-sim=yes " + CALLGRIND,
    "cachegrind": "{quern} valgrind -q --tool=cachegrind --cache-sim=no "
                  "--cachegrind-out-file={out}",
    "outside": "{quern} record --region _exit -o {out} --",
    "instr-off": "{quern} valgrind --instr-atstart=no " + CALLGRIND,
    "repeatable": "{quern} record --repeatable -o {out} --",
}

# By workload, then by tool or "native".
Figures = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Suite:
    """Workloads that are measured together, once for all the rows that use them."""

    title: str
    workloads: tuple[tuple[str, str], ...]
    memory: bool = False
    run_factor: int = 1


@dataclass
class Row:
    name: str
    mode: str
    suite: Suite
    tools: tuple[str, str]  # The figure is the first one's over the second one's, if named.
    summary: Callable[[dict[str, float]], float]
    target: str  # A comparison and a number, or empty for a figure that has no target.

    def figure(self, figures: Figures) -> float:
        above, below = self.tools
        return self.summary({name: row[above] / row.get(below, 1) for name, row in figures.items()})

    def verdict(self, figure: float) -> str:
        if not self.target:
            return ""
        sign, bound = self.target.split()
        met = {"<": figure < float(bound), "<=": figure <= float(bound),
               ">=": figure >= float(bound)}[sign]
        return "met" if met else "MISSED"


def listed(*names: str) -> tuple[tuple[str, str], ...]:
    return tuple(item for name in names for item in read_workloads(WORKLOADS / name).items())


def mean(ratios: dict[str, float]) -> float:
    return geometric_mean(ratios.values())


def most(ratios: dict[str, float]) -> float:
    return max(ratios.values())


def least(ratios: dict[str, float]) -> float:
    return min(ratios.values())


def growth(small: str, large: str) -> Callable[[dict[str, float]], float]:
    return lambda ratios: ratios[large] / ratios[small]


def all_rows() -> Iterator[Row]:
    eight = Suite("The eight workloads", listed("workloads.txt"))
    short = Suite("A short command", (("ls", "ls -l {here}"),), run_factor=5)
    cold = Suite("Cold code", listed("cold.txt"))
    threads = Suite("Busy threads", (("one", "{threads} 1 60000"), ("two", "{threads} 2 60000")))
    others = Suite("Other programs", listed("others.txt"))
    memory = Suite("Peak memory", listed("workloads.txt", "others.txt", "cold.txt"), memory=True)
    scale = Suite("Scale, time", listed("scale.txt"))
    scale_memory = Suite("Scale, memory", scale.workloads, memory=True)
    slowdown, lead = ("record", "native"), ("callgrind", "record")

    yield Row("record", "record, times native", eight, slowdown, mean, "<= 1.8")
    yield Row("record", "record, worst workload", eight, slowdown, most, "<= 2.7")
    yield Row("callgrind", "record, times faster than Callgrind", eight, lead, mean, ">= 20")
    yield Row("stand-in", "Callgrind stand-in, times record", eight, ("stand-in", "record"), mean,
              "<= 1.15")
    for tool, mode in ("cache-sim", "record"), ("stand-in-sim", "stand-in"):
        yield Row("cache-sim", f"{mode} --cache-sim, times faster than Callgrind's", eight,
                  ("callgrind-sim", tool), mean, ">= 8")
    for tool, mode, target in [("cachegrind", "Cachegrind stand-in, Ir only", "<= 1.5"),
                               ("outside", "outside a region", "<= 1.35"),
                               ("instr-off", "instrumentation off", "<= 1.35")]:
        yield Row(tool, f"{mode}, times native", eight, (tool, "native"), mean, target)
    yield Row("repeatable", "--repeatable, times record", eight, ("repeatable", "record"), mean,
              "< 1.15")
    yield Row("short", "ls -l, times faster than Callgrind", short, lead, mean, ">= 5")
    yield Row("cold", "cold code, times faster than Callgrind", cold, lead, mean, ">= 5")
    yield Row("cold", "cold code, worst workload", cold, lead, least, "")
    yield Row("threads", "slowdown of two busy threads over one's", threads, slowdown,
              growth("one", "two"), "< 1.15")
    yield Row("others", "other programs, times native", others, slowdown, mean, "<= 2.2")
    yield Row("memory", "PSS over Callgrind's, worst workload", memory, ("record", "callgrind"),
              most, "< 1")
    for job, _ in scale.workloads[::2]:
        tenfold = growth(job, f"{job} x10")
        # Where a figure should not grow at all, a tenth is allowed for noise.
        yield Row("scale", f"{job} x10: growth of the slowdown", scale, slowdown, tenfold, "<= 1.1")
        yield Row("scale", f"{job} x10: growth of PSS", scale_memory, ("record", ""), tenfold,
                  "<= 1.1" if job == "length" else "<= 10")


def lack_of(tool: str, scratch: Path) -> str:
    """Why a tool cannot run even `true`, or nothing."""
    try:
        measure(["true"], [tool], 1, scratch)
    except RunFailed as failure:
        return str(failure)
    return ""


def run_suite(suite: Suite, tools: dict[str, str], inputs: Inputs, runs: int,
              only: list[str]) -> tuple[Figures, list[str]]:
    """Prints each workload's figures as they come. Also returns the workloads that failed."""
    unit = "MB" if suite.memory else "seconds, then multiples"
    print(f"\n{suite.title} ({unit})\n{'':14}", *(f"{name:>13}" for name in ["native", *tools]))
    figures, failed = Figures(), []
    for name, template in suite.workloads:
        if only and name.removesuffix(" x10") not in only:
            continue
        try:
            native, *rest = measure(inputs.command(template), list(tools.values()),
                                    1 if suite.memory else runs * suite.run_factor, inputs.scratch,
                                    megabytes_of if suite.memory else seconds_of)
        except RunFailed as failure:
            print(f"{name:14} {failure}", flush=True)
            failed.append(name)
            continue
        figures[name] = dict(zip(["native", *tools], [native, *rest]))
        cells = ([f"{value:.1f}" for value in [native, *rest]] if suite.memory else
                 [f"{native:.4f}", *(f"{value / native:.2f}" for value in rest)])
        print(f"{name:14}", *(f"{cell:>13}" for cell in cells), flush=True)
    return figures, failed


def main() -> int:
    rows = list(all_rows())
    names = list(dict.fromkeys(row.name for row in rows))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {' '.join(names)}")
    parser.add_argument("--quern", default="build/bin/quern")
    parser.add_argument("--valgrind", default="valgrind")
    parser.add_argument("--only", default="", help="comma-separated workload names")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(names):
        parser.error(f"no row {unknown.pop()}; there are: {' '.join(names)}")
    rows = [row for row in rows if row.name in (options.rows or names)]
    only = options.only.split(",") if options.only else []
    if unknown := set(only) - {name for row in rows for name, _ in row.suite.workloads}:
        parser.error(f"these rows have no workload {unknown.pop()}")
    paths = {"quern": shlex.quote(options.quern), "valgrind": shlex.quote(options.valgrind)}
    tools = {name: prefix.format(out="{out}", **paths) for name, prefix in TOOLS.items()
             if any(name in row.tools for row in rows)}

    results: dict[Suite, tuple[Figures, list[str]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder))
        lacks = {name: lack_of(tool, inputs.scratch) for name, tool in tools.items()}
        possible = [row for row in rows if not any(map(lacks.get, row.tools))]
        if any("{valgrind}" in TOOLS.get(name, "") for row in possible for name in row.tools):
            print(output_of([options.valgrind, "--version"]).decode().strip())
        for suite in dict.fromkeys(row.suite for row in possible):
            used = {name: tool for name, tool in tools.items()
                    if any(row.suite == suite and name in row.tools for row in possible)}
            results[suite] = run_suite(suite, used, inputs, options.runs, only)

    print("\n| Mode | Figure | Target | |\n|---|---|---|---|")
    for row in rows:
        figure = ""
        if row not in possible:
            verdict = "not available: " + next(filter(None, map(lacks.get, row.tools)))
        elif failed := results[row.suite][1]:
            verdict = f"FAILED: {', '.join(failed)}"
        else:
            try:
                value = row.figure(results[row.suite][0])
            except (KeyError, ValueError):  # --only has left its workloads out.
                continue
            figure, verdict = f"{value:.2f}", "some workloads only" if only else row.verdict(value)
        print(f"| {row.mode} | {figure} | {row.target} | {verdict} |")
    return 1 if any(failed for _, failed in results.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
