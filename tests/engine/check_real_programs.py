"""Real programs give their native output and a sensible profile. Run by `make check-real`."""

import shlex
import subprocess
from pathlib import Path

import pytest
from timing import Inputs, RunFailed, measure

# A command that prepares the program, the one that runs it, and a function that must have cost.
PROGRAMS = {
    "node": ("", "node {here}/graph.js", "node::Start"),
    "java": ("javac -d . {real}/Primes.java", "{java} -cp . Primes", "JNI_CreateJavaVM"),
    "luajit": ("", "luajit {here}/trees.lua", "lua_pcall"),
    "go": ("go test -c -o program {real}/sorting_test.go", "./program", ".mergeSort"),
    "rust": ("rustc -O --test -o program {real}/counting.rs",
             "sh -c '\"$@\" >log && grep -o \"test result.*failed\" log' sh @tool ./program",
             "counting::count_words"),
    "git": ("", "git -C {root} log --patch --stat --max-count=200", "inflate"),
    "make": ("mkdir objects",
             "sh -c '\"$@\" && cksum objects/*' sh @tool make -B -s -j2 -f {real}/objects.mk "
             "SOURCES={root}/src", "toplev::main"),
    "redis": ("", "/usr/bin/python3 {real}/serve_redis.py @tool redis-server", "processCommand"),
    "mpi": ("mpicxx -O2 -o program {real}/ranks.cpp",
            "mpirun --allow-run-as-root --oversubscribe -n 2 --mca plm isolated --mca pml ob1 "
            "--mca btl self,vader --mca oob_tcp_if_include lo ./program", "integrate"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(quern, valgrind, root, tmp_path, monkeypatch, capsys, name):
    preparation, template, function = PROGRAMS[name]
    monkeypatch.chdir(tmp_path)
    inputs = Inputs(tmp_path)
    inputs.update(real=str(Path(__file__).parent / "real"), root=str(root))
    if preparation:
        subprocess.run(inputs.command(preparation), check=True)

    def slowdown(*tool):
        native, seconds = measure(inputs.command(template), [shlex.join(tool)], 1, tmp_path)
        return f"{seconds / native:.1f}x of {native:.2f} s"

    ours = slowdown(str(quern.path), "record", "-o", "{out}", "--")
    report = quern.report(tmp_path / "profiles/out")
    total, functions = report["totals"]["Ir"], report["functions"]
    assert sum(row["self"]["Ir"] for row in functions) == total
    assert max(row["inclusive"]["Ir"] for row in functions) <= total
    # Code that is entered by a jump into its middle, or that drops its own return address, runs
    # outside any activation of its function. There is never much of it.
    outside = sum(max(0, row["self"]["Ir"] - row["inclusive"]["Ir"]) for row in functions)
    assert outside < total / 100
    assert any(function in row["name"] and row["calls"] for row in functions)
    try:
        theirs = slowdown("timeout", "600", valgrind, "-q", "--tool=callgrind",
                          "--trace-children=yes", "--callgrind-out-file={out}.%p")
    except RunFailed as failure:
        theirs = f"fails ({str(failure)[:80]})"
    with capsys.disabled():
        print(f"\n{name}: quern {ours}; Callgrind {theirs}")
