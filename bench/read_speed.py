#!/usr/bin/python3
"""Times `quern report` and callgrind_annotate on generated Callgrind files.

The files look like Callgrind's with --dump-instr=yes: 1,000 instructions to a function, a call
every 25, and no function listed twice.
"""

import argparse
import random
import subprocess
import tempfile
from pathlib import Path

from sample_overhead import cpu_seconds_so_far

INSTRUCTIONS = 1000
CALL_SPACING = 25


def function_block(number: int, chance: random.Random) -> tuple[str, int]:
    """Returns the text of one function, which calls earlier ones, and its self cost."""
    lines = [f"\nfl=({number}) src/unit{number}.c\nfn=({number}) function_{number}\n"
             f"{0x1000 * number:#x} 10 1\n"]
    total = 1
    for index in range(INSTRUCTIONS):
        cost = int(10 ** (5 * chance.random()))
        total += cost
        lines.append(f"+{index % 7 + 1} {'*' if index % 4 else '+1'} {cost}\n")
        if index % CALL_SPACING == 0 and number > 1:
            callee = chance.randrange(1, number)
            lines.append(f"cfi=({callee})\ncfn=({callee})\n"
                         f"calls={cost} {0x1000 * callee:#x} 10\n* * {cost}\n")
    return "".join(lines), total


def generate(path: Path, size: int) -> None:
    chance = random.Random(1)
    number = total = 0
    with path.open("w") as out:
        size -= out.write("# callgrind format\nversion: 1\ncreator: callgrind-3.19.0\n"
                          "positions: instr line\nevents: Ir\n\nob=(1) program\n")
        while size > 0:
            number += 1
            text, cost = function_block(number, chance)
            size -= out.write(text)
            total += cost
        out.write(f"\ntotals: {total}\n")


def measure(command: list[str]) -> tuple[float, float]:
    """Returns seconds of CPU time, and the peak memory in MiB."""
    before = cpu_seconds_so_far()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *command], check=True, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return cpu_seconds_so_far() - before, int(done.stderr.split()[-1]) / 1024


def show(label: str, figures: tuple[float, float]) -> float:
    print(f"{label:32} {figures[0]:7.2f} s of CPU {figures[1]:7.0f} MiB", flush=True)
    return figures[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quern", help="the program to time")
    parser.add_argument("--megabytes", type=int, default=200, help="the size of the larger file")
    parser.add_argument("--runs", type=int, default=9, help="of quern; the median counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        paths = {size: Path(folder, f"{size:g}")
                 for size in (arguments.megabytes / 10, arguments.megabytes)}
        for size, path in paths.items():
            generate(path, int(size * 1e6))
        rounds = [[measure([arguments.quern, "report", str(path)]) for path in paths.values()]
                  for _ in range(arguments.runs)]
        small, large = (show(f"{size:g} MB, quern report", sorted(runs)[len(runs) // 2])
                        for size, runs in zip(paths, zip(*rounds)))
        peer = show(f"{size:g} MB, callgrind_annotate", measure(["callgrind_annotate", str(path)]))
    print(f"{peer / large:.0f} times faster; ten times the input takes {large / small:.1f} times "
          "as long")


if __name__ == "__main__":
    main()
