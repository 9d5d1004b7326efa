"""The programs of tests/guests behave as they do natively, and have their stated counts."""

import re

import pytest
from judge import check, quern_profiler, stepping_profiler
from programs import HERE, Failure, Skip, sources_in
from tiers import OPTIONS, TIERS, use_tier

EXACT = sources_in(HERE / "exact")
ALL = EXACT + sources_in(HERE / "transparent")
CONCURRENCY = re.compile(r"thread|goroutine|signal|SIG[A-Z]|fork|spawn")


def each(sources):
    return pytest.mark.parametrize("source", sources, ids=lambda source: source.stem)


def judge(source, profiler, rounds=1):
    for number in range(1, rounds + 1):
        try:
            check(source, profiler)
        except Skip as reason:
            pytest.skip(str(reason))
        except Failure as reason:
            pytest.fail(f"round {number}: {reason}", pytrace=False)


@each(EXACT)
def test_a_single_stepper_confirms_the_stated_counts(source):
    judge(source, stepping_profiler())


@pytest.mark.parametrize("tier", TIERS)
@each([source for source in ALL if not CONCURRENCY.search(source.read_text())])
def test_sequential(quern, monkeypatch, source, tier):
    use_tier(monkeypatch, tier)
    judge(source, quern_profiler(str(quern.path), *OPTIONS[tier]))


@pytest.mark.parametrize("tier", TIERS)
@each([source for source in ALL if CONCURRENCY.search(source.read_text())])
def test_concurrent(quern, monkeypatch, request, source, tier):
    use_tier(monkeypatch, tier)
    profiler = quern_profiler(str(quern.path), *OPTIONS[tier])
    judge(source, profiler, request.config.getoption("rounds"))
