"""With --repeatable, every run has the same count. Run by `make check-repeatable`."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from load import busy_cores
from timing import ENVIRONMENT, WORKLOADS, Inputs, output_of, read_workloads

REAL = Path(__file__).parent / "real"
PROGRAMS = {**read_workloads(WORKLOADS / "workloads.txt"), "hash_map": "{hash_map}",
            "contention": "{contention}"}
# Where each program does its work, once it has read its environment. Some are stripped.
REGIONS = {"sqlite": "sqlite3_step", "python": "Py_RunMain", "lua": "lua_pcallk",
           "perl": "perl_run", "cc1plus": "toplev::main", "xz": "lzma_code",
           "hash_map": "counting::count_words", "contention": "main"}
# Programs whose work depends on something that quern leaves as it is.
READS_THE_CLOCK = {"lua": "Lua seeds its string hashes with the time"}
COPIES_THE_ENVIRONMENT = dict.fromkeys(
    ["python", "perl"], "it copies its environment to the heap, which moves all later blocks")


def each_program(exceptions):
    return pytest.mark.parametrize("name", [
        pytest.param(name, marks=pytest.mark.xfail(name in exceptions, raises=CountsDiffer,
                                                   reason=exceptions.get(name, "")))
        for name in PROGRAMS])


class CountsDiffer(Exception):
    pass


def expect_one_count(**tallies):
    totals = sum(tallies.values(), Counter())
    assert min(totals) > 0
    if len(totals) > 1:
        raise CountsDiffer(tallies)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    made = Inputs(tmp_path_factory.mktemp("inputs"))
    for name, build in [("hash_map", ["rustc", "-O", REAL / "counting.rs"]),
                        ("contention", ["gcc", "-O2", "-pthread", REAL / "contention.c"])]:
        made[name] = str(made.scratch / name)
        subprocess.run([*build, "-o", made[name]], check=True)
    return made


@pytest.fixture
def counts(quern, request, inputs, name):
    """Records the program in each round, and tallies the totals."""
    command = inputs.command(PROGRAMS[name])
    expected = output_of(command)

    def record(*words, padded=False, **options):
        totals = Counter()
        for number in range(request.config.getoption("rounds")):
            padding = {"PADDING": "x" * (number * 997 % 30011)} if padded else {}
            done = quern("record", "--repeatable", *words, "--", *command, text=False,
                         env=ENVIRONMENT | padding, stdin=subprocess.DEVNULL, **options)
            assert done.stdout == expected
            totals[quern.report("--limit", 1)["totals"]["Ir"]] += 1
        return totals

    return record


@each_program(READS_THE_CLOCK)
def test_idle_loaded_and_pinned(counts):
    with busy_cores():
        loaded = counts()
    core = max(os.sched_getaffinity(0))
    pinned = counts(preexec_fn=lambda: os.sched_setaffinity(0, [core]))
    expect_one_count(idle=counts(), loaded=loaded, pinned=pinned)


@each_program(READS_THE_CLOCK | COPIES_THE_ENVIRONMENT)
def test_a_region_whatever_the_size_of_the_environment(counts, name):
    expect_one_count(padded=counts("--region", REGIONS.get(name, "__libc_start_main"), padded=True))
