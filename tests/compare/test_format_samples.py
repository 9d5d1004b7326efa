"""Files that other profilers wrote give the figures and outputs that those tools gave."""

import os
import re
import shutil

import pytest

from named_program import calls, costs

CYCLES = "CPU_CLK_UNHALTED"
TRACE = "trace {0:#018x} ({0:#018x})".format
CLONE = "PhaseIdealLoop::is_dominator(Node*, Node*) [clone .part.114]"

# File, program, totals, self cost of some functions.
FIGURES = [
    ("gmon/hot-pg.gmon", "hot-pg", {"samples": 112}, {"leaf": 53, "heavy": 40, "light": 19}),
    ("gmon/hot-pg32.gmon", "hot-pg32", {"samples": 253}, {"leaf": 111}),
    ("gmon/foox.gmon", None, {"samples": 9}, {}),
    ("oprofile/hot-cg", "hot", {CYCLES: 810}, {"leaf": 291}),
    ("oprofile/hot-nopie-split", "hot-nopie", {CYCLES: 1559}, {"leaf": 706}),
    ("oprofile/hot32-cg", "hot32", {CYCLES: 1318}, {"leaf": 498}),
    ("oprofile/capped", "hot-nopie", {CYCLES: 151029}, {"leaf": 150000}),
    ("oprofile/aligned", "hot-nopie", {CYCLES: 42}, {"leaf": 30}),
    ("oprofile/i386-v0x11", "hot32", {CYCLES: 850}, {"leaf": 500}),
    ("oprofile/i386-v0x13", "hot32", {CYCLES: 7550}, {"leaf": 7200}),
    ("oprofile/java-v0x13", None, {CYCLES: 6861}, {}),
    ("oprofile/pet-v0x12", None, {CYCLES: 2514616}, {}),
    ("pcsamples/hot-release.log", None, {"hits": 196}, {TRACE(0x40115f): 82}),
    ("pcsamples/hot-release.log", "hot-nopie", {"hits": 196}, {"leaf": 82}),
    ("pcsamples/churn-release.log", None, {"hits": 54}, {TRACE(0x4011d2): 15}),
    ("pcsamples/churn-debug.log", None, {"hits": 151}, {"DynamoRIO indirect_branch_lookup": 78}),
    ("pcsamples/old-i386.log", None, {"hits": 100}, {"trace 251 (0x0804919c)": 38}),
    ("pprof/cppbench.cpu", None, {"samples": 712, "cpu": 7120000000}, {}),
    ("pprof/go.crc32.cpu", None, {"samples": 211, "cpu": 2110000000}, {}),
    ("pprof/gobench.heap", None, {"alloc_objects": 76049, "alloc_space": 349266014,
                                  "inuse_objects": 9625, "inuse_space": 7196884}, {}),
    ("pprof/sample.cpu.pb.gz", None, {"samples": 176, "cpu": 1760000000},
     {"runtime.mapiternext": 128}),
    ("pprof/hot-gperftools.prof", "hot-nopie", {"samples": 169, "cpu": 676000000}, {"leaf": 79}),
    ("folded/async-profiler-collapsed-part.txt", None, {"samples": 3279}, {CLONE: 496}),
    ("folded/fractional.txt", None, {"millisamples": 334618}, {"main": 274321}),
    ("folded/simple-crlf.txt", None, {"samples": 14}, {"c": 5}),
]


@pytest.mark.parametrize("path, program, totals, functions", FIGURES,
                         ids=[row[0] for row in FIGURES])
def test_figures(quern, samples, path, program, totals, functions):
    words = [samples / path] + (["--exe", samples / "bin" / program] if program else [])
    quern("convert", *words, "--to", "pprof", "-o", "converted")
    for report in quern.report(*words), quern.report("converted"):
        assert totals.items() <= report["totals"].items()
        assert functions.items() <= costs(report).items()


@pytest.mark.parametrize("name, total", [("hot-pg", 100), ("hot-pg32", 100), ("foox", 5)])
def test_gmon_calls(quern, samples, name, total):
    assert sum(calls(quern.report(samples / f"gmon/{name}.gmon")).values()) == total


@pytest.mark.parametrize("name", ["hot-pg", "hot-pg32"])
def test_gmon_calls_of_a_function(quern, samples, name):
    report = quern.report(samples / f"gmon/{name}.gmon", "--exe", samples / "bin" / name)
    assert calls(report)["leaf"] == 30


@pytest.mark.parametrize("name, total", [
    ("hot-cg", 1814), ("hot32-cg", 3614), ("capped", 9), ("aligned", 9), ("i386-v0x11", 550),
    ("i386-v0x13", 550), ("java-v0x13", 155674), ("pet-v0x12", 4215),
])
def test_oprofile_arcs(quern, samples, name, total):
    text = quern("convert", samples / "oprofile" / name, "--to", "callgrind", "-o", "-").stdout
    positions = len(re.search(r"^positions: (.*)", text, re.M)[1].split())
    rows = re.findall(r"^calls=.*\n(.*)", text, re.M)
    assert sum(int(row.split()[positions]) for row in rows) == total


def test_gmon_with_a_symbol_list(quern, samples):
    report = quern.report(samples / "gmon/foox.gmon", "--exe", samples / "gmon/foox.nm.txt")
    assert (costs(report, event="cpu")["func_a"], calls(report)["func_a"]) == (50_000_000, 2)


@pytest.mark.parametrize("name, program, flag", [
    ("aligned", "hot-nopie", ""), ("capped", "hot-nopie", ""), ("hot-cg", "hot", ""),
    ("hot-cg", "hot", "-t30"), ("hot-nopie-split", "hot-nopie", ""), ("hot32-cg", "hot32", ""),
])
def test_opgprof(quern, samples, name, program, flag):
    os.utime(shutil.copy(samples / "bin" / program, quern.folder), (1700000000, 1700000000))
    folder = samples / "oprofile"
    done = quern("opgprof", "--session-dir", folder / name, "-p", ".", *flag.split(), program)
    wanted = folder / f"{name}.opgprof{flag}.gmon"
    assert (quern.folder / "gmon.out").read_bytes() == wanted.read_bytes()
    warnings = folder / f"{name}.opgprof.stderr"
    assert done.stderr == (warnings.read_text() if warnings.exists() else "")


@pytest.mark.parametrize("name, program", [
    ("hot-release", None), ("churn-release", None), ("churn-debug", None), ("old-i386", None),
    ("hot-release", "hot-nopie"), ("old-i386", "hot32"),
])
def test_pcprof(quern, samples, name, program):
    words = ["-exe", samples / "bin" / program] if program else []
    got = quern("pcprof", "-file", samples / f"pcsamples/{name}.log", *words).stdout.splitlines()
    suffix = "-exe" if program else ""
    wanted = (samples / f"pcsamples/{name}.pcprof{suffix}.txt").read_text().splitlines()
    assert sorted(got) == sorted(wanted)
    assert [line[:20] for line in got] == [line[:20] for line in wanted]
