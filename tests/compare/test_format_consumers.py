"""gprof, go tool pprof and dot read what quern writes, and agree with what it reads."""

import json
import re
import subprocess

import pytest

from named_program import Program, calls, costs


def run(quern, *command):
    done = subprocess.run(command, cwd=quern.folder, capture_output=True, text=True, check=True)
    return done.stdout


def gprof(quern, app, path):
    """Self cost and calls, by function."""
    rows = re.findall(r"^ *[\d.]+ +[\d.]+ +([\d.]+) +(?:(\d+) +\S+ +\S+ +)?(\w+)$",
                      run(quern, "gprof", "-b", "-p", app.path, path), re.MULTILINE)
    return ({name: float(cost) for cost, _, name in rows if float(cost)},
            {name: int(count) for _, count, name in rows if count})


def pprof_totals(quern, path):
    text = run(quern, "go", "tool", "pprof", "-symbolize=none", "-raw", path)
    header, body = text.split("Samples:\n")[1].split("\nLocations")[0].split("\n", 1)
    rows = [line.split(":")[0].split() for line in body.splitlines() if re.match(r" *\d", line)]
    return {event.split("/")[0]: sum(int(row[index]) for row in rows)
            for index, event in enumerate(header.split())}


def pprof_top(quern, path, *words):
    """Flat and cumulative cost, by function."""
    text = run(quern, "go", "tool", "pprof", "-top", "-nodefraction=0", "-noinlines", *words, path)
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)$", text, re.MULTILINE)
    return ({name: int(flat) for flat, _, name in rows if flat != "0"},
            {name: int(total) for _, total, name in rows})


def test_a_real_gmon_run(quern):
    app = Program(quern.folder, "-pg")
    run(quern, app.path)
    assert not quern("report", "gmon.out", "--exe", app.path).stderr
    report = quern.report("gmon.out", "--exe", app.path)
    quern("convert", "gmon.out", "--exe", app.path, "--to", "gmon", "-o", "again.out")
    for path in "gmon.out", "again.out":
        seconds, counts = gprof(quern, app, path)
        assert counts == calls(report) == {"leaf": 40, "left": 10, "right": 10}
        assert sum(seconds.values()) == pytest.approx(report["totals"]["cpu"] / 1e9, abs=0.03)


def test_gprof_adds_up_split_counts(quern):
    app = Program(quern.folder, "-fno-align-functions")
    wanted = {"leaf": 9_000_000_001, "left": 65536, "right": 1, "main": 70_000_000}
    text = "events: Ir\nfl=app.c\n" + "".join(f"fn={f}\n1 {cost}\n" for f, cost in wanted.items())
    (quern.folder / "in").write_text(text + "fn=left\ncfn=leaf\ncalls=5000000000 1\n1 1\n")
    quern("convert", "in", "--exe", app.path, "--to", "gmon", "-o", "gmon.out")
    assert gprof(quern, app, "gmon.out") == (wanted, {"leaf": 5_000_000_000})


@pytest.mark.parametrize("name", ["go.heap", "tcmalloc.heap", "mutex.contention", "java.heap",
                                  "goroutine.counts", "java.contention", "dump.threads"])
def test_pprof_scales_legacy_text_alike(quern, root, name):
    path = root / "tests/fuzz/seeds" / name
    quern("convert", path, "--to", "pprof", "-o", "out")
    written = {event.split("[")[0]: total for event, total in pprof_totals(quern, "out").items()}
    assert quern.report(path)["totals"] == pprof_totals(quern, path) == written


@pytest.mark.parametrize("name", ["whole.folded", "full.callgrind"])
def test_pprof_agrees_on_functions(quern, root, name):
    path = root / "tests/fuzz/seeds" / name
    quern("convert", path, "--to", "pprof", "-o", "out")
    report = quern.report(path)
    assert pprof_top(quern, "out") == (costs(report), costs(report, "inclusive"))


def drawn(quern):
    quern("convert", "in", "--to", "dot", "-o", "out.dot")
    return json.loads(run(quern, "dot", "-Tjson", "out.dot"))


def test_dot_keeps_names_as_text(quern):
    name = 'a"]\\N &lt <b>\\'
    (quern.folder / "in").write_text(f"main;{name} 3\nmain;main 1\n")
    graph = drawn(quern)
    texts = [[step["text"] for step in node["_ldraw_"] if "text" in step]
             for node in graph["objects"]]
    assert texts == [["main", "self 1 (25.0%)", "inclusive 4 (100.0%)"],
                     [name, "self 3 (75.0%)", "inclusive 3 (75.0%)"]]
    assert {edge["label"] for edge in graph["edges"]} == {"3 (75.0%)", "recursive"}


def test_dot_accounts_for_what_it_leaves_out(quern):
    (quern.folder / "in").write_text("".join(f"main;f{n} {n}\n" for n in range(1, 301)))
    graph = drawn(quern)
    labels = [graph["label"], *(node["label"] for node in graph["objects"])]
    assert len(labels) == 101 and "total 45150 samples" in labels[0]
    assert sum(int(re.search(r"self (\d+)", label)[1]) for label in labels) == 45150
