"""`quern record --cache-sim --branch-sim`, on code whose costs can be worked out by hand."""

import pytest

from valgrind_runs import build

pytestmark = pytest.mark.usefixtures("translator")


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    return build(tmp_path_factory.mktemp("memory"), "memory.c")


def record(quern, *words, **options):
    quern("record", *words, **options)
    report = quern.report("quern.prof")
    return report, {row["name"]: row for row in report["functions"]}


@pytest.mark.parametrize("environment", [{}, {"QUERN_HOT_COUNT": "2"}])
def test_self_and_inclusive_costs(quern, memory, environment):
    report, rows = record(quern, "--cache-sim", "--branch-sim", "--", memory, env=environment)
    assert report["events"] == "Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw Bc Bcm Bi Bim".split()
    assert report["facts"]["LL cache"] == "8388608 B, 64 B, 16-way associative"
    touch = rows["touch"]["self"]
    # Each sweep also evicts its own return address from the first level.
    assert [touch[event] for event in ("Ir", "Dr", "Dw", "D1mr", "DLmr", "Bc", "Bi")] == [
        2 * (4 * 4096 + 1), 2 * 4097, 0, 2 * 4097, 4096, 2 * 4096, 0]
    assert 2 <= touch["Bcm"] <= 30
    for event in report["events"]:
        assert rows["twice"]["inclusive"][event] == rows["twice"]["self"][event] + touch[event]
    fill = rows["fill"]["self"]
    assert [fill[event] for event in ("Ir", "Dr", "Dw", "D1mw", "DLmw", "Bc")] == [
        4, 2, 6401, 100, 100, 0]


def test_the_shape_decides_the_misses(quern, memory):
    _, rows = record(quern, "--D1", "524288,8,128", "--LL", "131072,4,64", "--", memory)
    assert (rows["touch"]["self"]["D1mr"], rows["touch"]["self"]["DLmr"]) == (2048, 2048)


def test_simulation_changes_no_other_count(quern):
    def counts(*flags):
        _, rows = record(quern, "--repeatable", *flags, "--", "sort", "/etc/passwd")
        return {name: (row["calls"], row["self"]["Ir"], row["inclusive"]["Ir"])
                for name, row in rows.items()}

    assert counts("--cache-sim", "--branch-sim") == counts() == counts("--branch-sim")


def test_a_region_is_simulated_alone(quern, memory):
    report, _ = record(quern, "--cache-sim", "--region", "fill", "--", memory)
    assert [report["totals"][event] for event in ("Ir", "Dw", "DLmw", "ILmr")] == [4, 6401, 100, 1]


def test_an_impossible_cache_is_refused(quern, tmp_path):
    done = quern("record", "--D1", "1000,2,64", "--", "touch", "ran", status=125)
    assert "--D1 1000,2,64: the number of sets" in done.stderr and not (tmp_path / "ran").exists()
