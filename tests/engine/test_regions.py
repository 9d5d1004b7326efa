"""--region."""

import pytest
from tiers import TIERS

# What `work` runs in each region, nested ones included.
WORK = {"bench_outer": 4 + 22, "bench_inner": 22, "bench_thread": 202, "bench_signal": 2002,
        "bench_child": 20002, "bench_escape": 12, "bench_often": 6 * 200000}


def rows(report):
    return {row["name"]: row for row in report["functions"]}


@pytest.mark.parametrize("tier", TIERS)
def test_each_region_has_its_own_work(quern, program, tier):
    quern("record", "--region", "bench_*", "--", program("regions.c"), env=TIERS[tier])
    for region, instructions in WORK.items():
        assert rows(quern.report("--region", region))["work"]["self"]["Ir"] == instructions
    whole = rows(quern.report())
    assert whole["work"]["self"]["Ir"] == sum(WORK.values()) - WORK["bench_inner"]
    assert whole["bench_often"]["calls"] == 200000


def test_a_regions_total_is_its_functions_inclusive_cost(quern, program):
    path = program("regions.c")
    quern("record", "--", path)
    inclusive = rows(quern.report())["bench_often"]["inclusive"]
    quern("record", "--region", "bench_often", "--", path)
    assert quern.report()["totals"] == inclusive


def test_a_region_that_is_never_entered_is_an_error(quern, program):
    done = quern("record", "--region", "bench_inner", "--region", "bench_otfen", "--",
                 program("regions.c"), status=125)
    assert "'bench_otfen' was never entered" in done.stderr
    assert "the nearest are bench_often," in done.stderr
    assert rows(quern.report())["work"]["self"]["Ir"] == 22
