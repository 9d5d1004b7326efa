"""--repeatable, in short runs. check_repeatable.py has the long ones."""

import os

from load import busy_cores
from tiers import TIERS


def test_randomness_addresses_and_cpus_are_fixed(quern, program):
    path = program("surroundings.c")
    outputs = {quern("record", "--repeatable", "--", path, env={"PADDING": "x" * size}).stdout
               for size in (0, 1, 5000, 100000)}
    assert len(outputs) == 1
    lines = outputs.pop().splitlines()
    assert len(set(lines[0].split())) == 4 and lines[-1] == "cpu 0 of 4"
    assert "outside inputs" not in quern.report()["facts"]


def test_the_profile_notes_that_time_was_read(quern, program):
    quern("record", "--repeatable", "--", program("surroundings.c"), "time")
    facts = quern.report()["facts"]
    assert (facts["outside inputs"], facts["cpu"]) == ("time", "x86-64-v3")


def test_threads_that_block_and_spin_count_the_same(quern, program):
    path = program("blocking.c")

    def run(**options):
        spins = quern("record", "--repeatable", "--", path, **options).stdout
        return spins, quern.report()["totals"]["Ir"]

    core = max(os.sched_getaffinity(0))
    results = {run(), run(preexec_fn=lambda: os.sched_setaffinity(0, [core]))}
    with busy_cores():
        results.add(run())
    assert len(results) == 1


def test_the_schedule_does_not_depend_on_how_code_was_translated(quern, program):
    path = program("blocking.c")
    assert len({quern("record", "--repeatable", "--", path, env=tier).stdout
                for tier in TIERS.values()}) == 1
