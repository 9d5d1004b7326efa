"""Translated code finds the first-level misses that the recorder finds from every address."""

import pytest
from differential.generator import Generator
from differential.trial import Trial, argument

# One first level with this many ways sends both to the recorder.
TOO_WIDE = "8192,128,64"
# No set is chosen by a bit above the page, where the two runs' addresses may differ.
SHAPES = ["32768,8,64", "2048,1,32", "3072,3,128"]
EVENTS = {"--I1": ["I1mr"], "--D1": ["Dr", "Dw", "D1mr", "D1mw"]}


def misses(quern, command, level, shape, *options):
    quern("record", "--repeatable", level, shape, *options, "--format", "callgrind", "-o", "out",
          "--", "sh", "-c", 'exec "$@" >/dev/null 2>&1', "sh", *command,
          env={"QUERN_HOT_COUNT": "5"})
    return {(row["name"], event): row["self"][event]
            for row in quern.report("out")["functions"] for event in EVENTS[level]}


def compare(quern, command, shape):
    for level, other in ("--I1", "--D1"), ("--D1", "--I1"):
        probed = misses(quern, command, level, shape)
        assert sum(probed.values()) > 0
        assert probed == misses(quern, command, level, shape, other, TOO_WIDE)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_real_program(quern, shape):
    compare(quern, ["sort", "--parallel=1", "/etc/passwd"], shape)


@pytest.mark.parametrize("seed", range(12))
def test_a_random_program(quern, tmp_path, seed):
    trial = Trial(Generator(seed), tmp_path)
    if trial.has_faults:
        pytest.skip("a block that faults may have been probed further than it ran")
    compare(quern, [trial.program, argument(3)], SHAPES[seed % len(SHAPES)])
