"""Cost stays with the right callers where compilers and runtimes leave the usual paths."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from counts import costs, need, stacks


def callers(quern, name):
    (row,) = quern.report("--callers", name)["functions"]
    return [caller["name"] for caller in row["callers"]]


def build_go(quern, name):
    need(quern, "go", "version")
    subprocess.run(["go", "build", "-o", quern.folder / name, f"{name}.go"], check=True,
                   cwd=Path(__file__).parent / "programs", env={**os.environ, "GOPROXY": "off"})


def test_the_call_after_an_exception_is_a_child_of_main(quern, program):
    path = program("unwinding.cpp", "-O2", "-Wl,--no-as-needed", "-lstdc++")
    assert "main.cold" in need(quern, "nm", path)
    quern("record", "--stacks", path)
    assert callers(quern, "work") == ["main"]
    assert {stack.split(";main;")[1]: cost for stack, cost in stacks(quern).items()
            if stack.endswith(";work")} == {"work": 2002}
    trace = quern("trace", path).stdout
    first, later = re.findall(r"(?m)^( *)Call to .*<(?:void level<5>|work)[(>]", trace)
    assert first == later


@pytest.mark.parametrize("tunables", ["", "glibc.cpu.hwcaps=-ERMS"])
@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v3"])
def test_all_of_memcpy_has_a_caller(quern, program, cpu, tunables):
    quern("record", "--repeatable", "--cpu", cpu, "--region", "copy",
          program("copies.c", "-Wl,-z,now"), env={"GLIBC_TUNABLES": tunables})
    rows = [row for row in quern.report()["functions"]
            if row["self"]["Ir"] and row["name"] != "copy"]
    assert {row["calls"] for row in rows} == {1000}
    assert max(row["inclusive"]["Ir"] for row in rows) == sum(row["self"]["Ir"] for row in rows)
    assert all(callers(quern, row["name"]) for row in rows)


def test_a_go_function_keeps_its_callees_when_its_stack_moves(quern):
    build_go(quern, "growing")
    environment = {"GODEBUG": "asyncpreemptoff=1"}
    quern("record", "./growing", 10000, env=environment)
    work = costs(quern)["main.work"]
    assert work > 10000 and costs(quern, kind="inclusive")["main.bench"] > work
    assert callers(quern, "main.work") == ["main.bench"]
    quern("record", "--region", "main.bench", "./growing", 10000, env=environment)
    region = costs(quern)
    assert region["main.work"] == work and "main.unrelated" not in region


def test_waiting_goroutines_keep_their_callers_when_their_stacks_are_shrunk(quern):
    build_go(quern, "shrinking")
    quern("record", "./shrinking", env={"GOMAXPROCS": "1", "GODEBUG": "asyncpreemptoff=1"})
    (starter,) = callers(quern, "main.serve")
    assert starter.startswith("main.main.")
    assert set(callers(quern, "main.wait")) == {"main.serve", "main.wait"}
    assert set(callers(quern, "main.deep")) == {"main.serve", "main.wait", "main.deep"}


def test_a_call_in_code_without_names_ends_when_it_switches_stacks(quern, program):
    quern("record", "--stacks", program("scheduler.c"), 1000)
    rows = [row for row in quern.report()["functions"] if row["name"].startswith("[generated]")]
    switching = max(rows, key=lambda row: row["calls"])
    assert (switching["calls"], switching["self"]["Ir"]) == (1000, 5000)
    assert sum(row["self"]["Ir"] for row in rows) == 8006
    assert not any(stack.count(switching["name"]) > 1 for stack in stacks(quern))


def test_a_signal_between_a_push_and_a_return_ends_no_tail_call(quern, program):
    quern("record", program("interrupted_jump.c"))
    (row,) = quern.report("--callers", "hop")["functions"]
    assert row["self"]["Ir"] == 500
    assert [(caller["name"], caller["inclusive"]) for caller in row["callers"]] == [
        ("mover", row["inclusive"])]


def test_a_coroutine_that_another_thread_holds_is_not_taken_for_an_old_one_that_moved(
        quern, program):
    quern("record", "--stacks", program("handed_over.c"))
    assert stacks(quern)["outer;stop"] == 3 + 2002
