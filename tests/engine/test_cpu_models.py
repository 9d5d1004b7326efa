"""A named CPU is the same on every machine."""

from pathlib import Path

import pytest

EXPECTED = Path(__file__).parent / "programs/machines"
COUNTS = {"x86-64": ("plain", 1611), "x86-64-v2": ("with_sse4", 814),
          "x86-64-v3": ("with_avx", 420), "x86-64-v4": ("with_avx512", 221)}


def record(quern, cpu, path):
    done = quern("record", "--cpu", cpu, "--", path, status=None)
    if done.returncode == 125 and "avx512f" not in Path("/proc/cpuinfo").read_text():
        assert cpu == "x86-64-v4" and "lacks AVX512F" in done.stderr
        pytest.skip("this machine has no AVX-512")
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("cpu", COUNTS)
def test_a_program_that_dispatches_has_one_count(quern, program, cpu):
    record(quern, cpu, program("dispatch.S", "-nostdlib", "-static"))
    report = quern.report()
    assert (report["functions"][0]["name"], report["totals"]["Ir"]) == COUNTS[cpu]
    assert report["facts"]["cpu"] == cpu


@pytest.mark.parametrize("cpu", COUNTS)
def test_nothing_of_the_host_shows(quern, program, cpu):
    assert record(quern, cpu, program("machine.c")).stdout == (EXPECTED / f"{cpu}.txt").read_text()


def test_profiles_of_different_cpus_are_not_compared(quern, program):
    path = program("dispatch.S", "-nostdlib", "-static")
    quern("record", "--cpu", "x86-64", "-o", "old", "--", path)
    quern("record", "--cpu", "x86-64-v2", "-o", "new", "--", path)
    assert "x86-64-v2" in quern("diff", "old", "new", "--max-increase", 1, status=2).stderr
