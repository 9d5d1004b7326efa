"""Random programs end in their native state, with the counts of a single-stepper."""

import pytest
from differential.generator import Generator
from differential.trial import Mismatch, Trial


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(*map(int, metafunc.config.getoption("seeds").split(":"))))


def test_random_program(quern, tmp_path, seed):
    try:
        Trial(Generator(seed), tmp_path).check_all(str(quern.path))
    except Mismatch as mismatch:
        pytest.fail(f"{mismatch}\nShrink it with: make shrink SEED={seed}", pytrace=False)
