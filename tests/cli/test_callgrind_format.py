"""The corners of the Callgrind format, and files that break it."""

import json

import pytest

HEAD = "events: Ir\nfl=a.c\nfn=f\n"


def figures(quern, text):
    report = json.loads(quern("report", "--json", "-", input=text).stdout)
    return {(row["name"], row["file"]): (row["calls"], row["self"]["Ir"], row["inclusive"]["Ir"])
            for row in report["functions"]}


@pytest.mark.parametrize("text, expected", [
    # A call that was open already; the callee's file is left out.
    (HEAD + "1 1\ncfn=g\ncalls=0 0 0\n2 0x10\nfl=b.c\nfn=g\n1 16\n",
     {("f", "a.c"): (0, 1, 17), ("g", "b.c"): (0, 16, 16)}),
    # Namesakes stay apart, id 0 is valid, and cfi= lasts for one call.
    ("events: Ir\nfl=(0) a.c\nfn=(0) f\n1 1\ncfi=(1) b.c\ncfn=(1) f\ncalls=2 1\n1 2\n"
     "cfn=(0)\ncalls=3 1\n1 1\nfl=(1)\nfn=(1)\n1 2\n",
     {("f", "a.c"): (3, 1, 3), ("f", "b.c"): (2, 2, 2)}),
    # Cachegrind repeats a function under each file inlined into it.
    ("cmd: x\nevents: Ir Dr\nfl=a.h\nfn=f\n1 1 .\nfl=b.c\nfn=f\n1 2\nsummary: 3 0\n",
     {("f", "b.c"): (0, 3, 3)}),
    # Quotes that do and do not start a context.
    ("creator: callgrind\nevents: Ir\nfn=f'2'g\n1 1\nfn=f'(below main)\n1 1\n"
     "fn=<A<'a> as B>::c'g\n1 1\nfn=g()::'lambda'(int)\n1 1\nfn=_Z1hi\n1 1\ntotals: 5\n",
     {("f", ""): (0, 2, 2), ("<A<'a> as B>::c", ""): (0, 1, 1),
      ("g()::'lambda'(int)", ""): (0, 1, 1), ("h(int)", ""): (0, 1, 1)}),
    # Parts may list their events in another order.
    (HEAD + "1 1\npart: 2\nevents: Dr Ir\nfn=f\n1 100 2\n", {("f", "a.c"): (0, 3, 3)}),
    (HEAD + "1 -5\n1 18446744073709551615\n", {("f", "a.c"): (0, 2**64 - 1, 2**64 - 1)}),
])
def test_dialects(quern, text, expected):
    assert figures(quern, text) == expected


def test_relative_positions_and_jumps(quern):
    text = ("positions: instr line\n" + HEAD + "0x10 5 1\njcnd=9 4 +8 +2\n* *\n"
            "cfn=f\ncalls=1 0x9000 70\n+2 -1 3\nfn=g\n+0x10 * 2\n")
    written = quern("convert", "-", "--to", "callgrind", "-o", "-", input=text).stdout
    assert written.split("summary: 3\n")[1] == (
        "\nob=(1) ???\nfl=(1) a.c\nfn=(1) f\n0x10 5 1\njcnd=4/9 +8 +2\n* *\n"
        "cfn=(1)\ncalls=1 0x9000 +65\n+2 -1 3\n\nfn=(2) g\n0x22 4 2\n\ntotals: 3\n")


@pytest.mark.parametrize("text, message", [
    (HEAD + "fn=(37)\n", "4: function id (37) is used before it is defined"),
    (HEAD + "1 12x\n", "4: '12x' is no cost"),
    (HEAD + "1 1 1\n", "4: there are more costs than events"),
    (HEAD + "1 18446744073709551616\n", "4: '18446744073709551616' is no cost that fits 64 bits"),
    (HEAD + "1 18446744073709551615\nfn=g\n1 1\n", " the costs add up to more than 64 bits"),
    (HEAD + "cfn=g\ncalls=1 1\n", "5: the file is cut off"),
    (HEAD + "cfn=g\ncalls=1 1\nfn=g\n", "6: a calls= line is not followed by its cost"),
    (HEAD + "1 5\ntotals: 6\n", "5: the totals say 6 Ir, but the costs add up to 5"),
    (HEAD + "Segmentation fault\n", "4: not a line of the Callgrind format"),
    ("creator: callgrind\nevents: Ir\nsummary: 9\nfn=f\n1 5\n", "5: the file is cut off"),
    ("version: 1\nfn=f\n1 5\n", "3: a cost comes before the events: line"),
    ("version: 2\nevents: Ir\n", "1: version '2' of the Callgrind format is not known"),
    ("events: " + " ".join(f"e{n}" for n in range(65)), "1: more than the limit of 64 events"),
    ("creator: callgrind\nevents: Ir\nfn=(0) f\n" + "fn=(0) (0)'(0)\n" * 60,
     "17: names built from ids pass"),
], ids=range(14))
def test_refusals(quern, text, message):
    assert f"standard input:{message}" in quern("report", "-", input=text, status=2).stderr
