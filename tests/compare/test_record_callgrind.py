"""A recording of SQLite beside Callgrind's, and in Valgrind's own reader."""

import re
import subprocess
from collections import Counter

import pytest
from callgrind_file import address_counts
from perf_recordings import run

pytestmark = pytest.mark.usefixtures("translator")
LIBRARY = "libsqlite3"


@pytest.fixture
def query(root, tmp_path):
    text = (root / "bench/workloads/query.sql").read_text()
    (tmp_path / "query.sql").write_text(text.replace("300000", "10000"))
    return ["sqlite3", "-init", "/dev/null", ":memory:", ".read query.sql"]


def known_differences(library):
    """The instructions that Callgrind counts in another way than quern, with the reason."""
    causes = {}
    for line in run("objdump", "-d", "--no-show-raw-insn", library).splitlines():
        if heading := re.match(r"Disassembly of section (\S+):", line):
            section = heading[1]
        elif instruction := re.match(r" *([0-9a-f]+):\t(.*)", line):
            address, text = int(instruction[1], 16), instruction[2]
            if section == ".plt.got":
                causes[address] = "a stub outside .plt"
            elif section != ".text":
                causes[address] = "Callgrind knows only .text as part of an object"
            elif re.match(r"rep\w* (movs|stos|cmps|scas|lods)", text):
                causes[address] = "Callgrind counts each turn of a repeated instruction"
            elif (target := re.match(r"(?:call|j\w+) +([0-9a-f]+) <", text)) and causes.get(
                    int(target[1], 16)) == "a stub outside .plt":
                causes[address] = "Callgrind does not count a .plt.got stub at its caller"
    return causes


def test_self_cost_agrees_with_callgrind_address_by_address(quern, tmp_path, valgrind, query):
    output = run(valgrind, "-q", "--tool=callgrind", "--dump-instr=yes",
                 "--callgrind-out-file=theirs", *query, cwd=tmp_path)
    assert quern("record", "--format", "callgrind", "-o", "ours", "--", *query).stdout == output
    ours, theirs = (address_counts((tmp_path / name).read_text().splitlines(), LIBRARY)
                    for name in ("ours", "theirs"))
    library, = (row["object"] for row in quern.report("ours", "--by", "object")["objects"]
                if LIBRARY in row["object"])

    causes, by_cause, unexplained = known_differences(library), Counter(), {}
    for address in ours | theirs:
        if difference := abs(ours[address] - theirs[address]):
            by_cause[causes.get(address)] += difference
            if address not in causes:
                unexplained[hex(address)] = ours[address], theirs[address]
    print(f"{len(theirs):,} addresses, {theirs.total():,} Ir; differences: {dict(by_cause)}")
    assert len(theirs) > 10_000 and unexplained == {}
    assert by_cause.total() < theirs.total() / 100


@pytest.mark.parametrize("options", [["--auto=yes"], ["--inclusive=yes", "--tree=both"]])
@pytest.mark.parametrize("converted", [False, True])
def test_callgrind_annotate_reads_a_recording_without_a_warning(quern, tmp_path, query, converted,
                                                                options):
    quern("record", "--format", "quern" if converted else "callgrind", "-o", "out", "--", *query)
    report = quern.report("out")
    if converted:
        quern("convert", "out", "--to", "callgrind", "-o", "out")
    done = subprocess.run(["callgrind_annotate", *options, "out"], cwd=tmp_path, text=True,
                          capture_output=True, check=True)
    assert done.stderr == "" and "WARNING" not in done.stdout
    assert re.search(rf"{report['totals']['Ir']:,} .*PROGRAM TOTALS", done.stdout)
    insert = next(row for row in report["functions"] if row["name"] == "sqlite3BtreeInsert")
    cost = insert["inclusive" if "--inclusive=yes" in options else "self"]["Ir"]
    assert re.search(rf"{cost:,} .*:sqlite3BtreeInsert ", done.stdout)
