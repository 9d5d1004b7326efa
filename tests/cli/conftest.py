"""The programs of recorded/, for the tests of `quern record`."""

from pathlib import Path

import pytest
from perf_recordings import build

FLAGS = {"family.S": ["-nostdlib", "-static"], "i386.S": ["-m32", "-nostdlib", "-static"],
         "workers.c": ["-g", "-pthread"]}


@pytest.fixture
def guest(translator, tmp_path):
    return lambda name: build(tmp_path, Path(__file__).parent / "recorded" / name, *FLAGS[name])
