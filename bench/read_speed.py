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


def measure(label: str, command: list[str]) -> None:
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], check=True, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    print(f"{label:36} {user + system:7.2f} s of CPU {kilobytes / 1024:7.0f} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quern", help="the program to time")
    parser.add_argument("--megabytes", type=int, default=200, help="the size of the larger file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "callgrind.out")
        for megabytes in arguments.megabytes / 10, arguments.megabytes:
            generate(path, int(megabytes * 1e6))
            measure(f"{megabytes:g} MB, quern report", [arguments.quern, "report", str(path)])
        measure(f"{megabytes:g} MB, callgrind_annotate", ["callgrind_annotate", str(path)])


if __name__ == "__main__":
    main()
