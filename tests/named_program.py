"""A small program whose addresses stand in made-up profiles, and ways to look at reports."""

import subprocess

SOURCE = """
volatile int sink;
#define WORK for (int i = 0; i < n; i++) sink = sink * 3 + i; sink++; sink++; sink++
void leaf(int n) { WORK; }
void left(int n) { WORK; leaf(n); }
void right(int n) { WORK; leaf(n); leaf(n); leaf(n); }
int main(void) { for (int i = 0; i < 10; i++) { left(2000000); right(1000000); } return 0; }
"""


class Program:
    """`at` gives the link address of each function, and `offset` its place in the file."""

    def __init__(self, folder, *flags):
        folder.mkdir(exist_ok=True)
        self.path = folder / "app"
        (folder / "app.c").write_text(SOURCE)
        subprocess.run(["gcc", "-g", "-falign-functions=16", "-O1", "-fno-inline", *flags,
                        "-o", self.path, folder / "app.c"], check=True)
        symbols = subprocess.check_output(["nm", "--defined-only", self.path], text=True)
        self.at = {line.split()[2]: int(line.split()[0], 16) for line in symbols.splitlines()}
        base = 0x400000 if "-no-pie" in flags else 0
        self.offset = {name: address - base for name, address in self.at.items()}

    def text_start(self):
        sections = subprocess.check_output(["objdump", "-hj", ".text", self.path], text=True)
        return int(sections.split(".text")[-1].split()[1], 16)


def costs(report, kind="self", event=None):
    """The cost of each function that has any, by name."""
    event = event or report["events"][0]
    sums = {}
    for row in report["functions"]:
        if row[kind][event]:
            sums[row["name"]] = sums.get(row["name"], 0) + row[kind][event]
    return sums


def calls(report):
    return {row["name"]: row["calls"] for row in report["functions"] if row["calls"]}


def stacks(quern, *words):
    """The folded stacks of a profile, with their counts."""
    sums = {}
    for line in quern("convert", *words, "--to", "folded", "-o", "-").stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        sums[stack] = sums.get(stack, 0) + int(count)
    return sums
