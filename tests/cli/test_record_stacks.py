"""`quern record --stacks`, and the outputs that use its stacks."""

import pytest

pytestmark = pytest.mark.usefixtures("translator")


@pytest.fixture
def story(guest):
    return guest("story.c")


def folded(quern, path="quern.prof", *words):
    done = quern("convert", path, "--to", "folded", "-o", "-", *words)
    assert not done.stderr
    return {stack: int(cost)
            for stack, cost in (line.rsplit(" ", 1) for line in done.stdout.splitlines())}


def test_only_stacks_that_ran(quern, story):
    quern("record", "--stacks", "--region", "calls", story, "calls", 1)
    stacks = folded(quern)
    assert {stack.removeprefix("main;calls") for stack in stacks} == {
        "", ";tail", ";tail;leaf", ";calls.cold", ";calls.cold;rare", ";leaf"}
    assert stacks["main;calls;leaf"] == stacks["main;calls;tail;leaf"]
    assert sum(stacks.values()) == quern.report()["totals"]["Ir"]
    quern("convert", "--to", "pprof", "-o", "pprof")
    assert folded(quern, "pprof") == stacks
    assert "estimate" not in quern("convert", "--to", "svg", "-o", "-").stdout
    quern("record", "--region", "calls", story, "calls", 1)
    assert "estimate" in quern("convert", "--to", "svg", "-o", "-").stdout


def test_recursion_folds_from_the_third_activation(quern, story):
    quern("record", "--stacks", "--region", "recursion", story, "recursion", 50000)
    assert {stack.removeprefix("main;recursion") for stack in folded(quern)} == {
        "", ";descend", ";descend;descend", ";ping", ";ping;pong", ";ping;pong;ping",
        ";ping;pong;ping;pong"}


def test_a_coroutine_has_a_stack_of_its_own(quern, story):
    quern("record", "--stacks", story, "coroutines")
    assert [stack for stack in folded(quern) if stack.endswith("leaf")] == ["guest;leaf"]


def test_a_file_for_each_process(quern, guest):
    quern("record", "--stacks", "-o", "part.%p", guest("family.S"))
    paths = list(quern.folder.glob("part.*"))
    assert len(paths) == 2
    for path in paths:
        assert sum(folded(quern, path).values()) == quern.report(path)["totals"]["Ir"]


def test_beside_the_cache_simulation(quern, story):
    quern("record", "--stacks", "--repeatable", "-o", "plain", story, "unwinding")
    quern("record", "--stacks", "--repeatable", "--cache-sim", story, "unwinding")
    assert folded(quern, "quern.prof", "--event", "Ir") == folded(quern, "plain")


def test_diff_names_the_path_that_grew(quern, story):
    for name, count in ("old", 1000), ("new", 9000):
        quern("record", "--stacks", "-o", name, story, "threads", count)
    assert "repeat > tail > leaf" in quern("diff", "old", "new").stdout
