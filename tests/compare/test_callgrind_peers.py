"""Valgrind's own tools read what quern writes, and agree with it on what Callgrind wrote."""

import re
import subprocess

import pytest


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout


def annotated(*command):
    """The figure of each row, and of the total."""
    rows = re.findall(r"^ *([\d,]+) +(?:\(.*?%\) +)?(\S+:\S.*?|PROGRAM TOTALS)(?: \[.*)?$",
                      run(*command, "--auto=no"), re.M)
    return {name: int(figure.replace(",", "")) for figure, name in rows}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("callgrind") / "original"
    run("valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes",
        f"--callgrind-out-file={path}", "ls", "-l", "/usr")
    return path


@pytest.mark.parametrize("inclusive", ["no", "yes"])
def test_callgrind_annotate_sees_the_same_profile(quern, tmp_path, original, inclusive):
    quern("convert", original, "--to", "quern", "-o", "native")
    quern("convert", "native", "--to", "callgrind", "-o", "copy")
    command = "callgrind_annotate", "--threshold=100", f"--inclusive={inclusive}"
    before, after = annotated(*command, original), annotated(*command, tmp_path / "copy")
    del before["PROGRAM TOTALS"]  # Callgrind's summary is not the sum of its costs.
    assert after.pop("PROGRAM TOTALS") == quern.report(original)["totals"]["Ir"]
    assert len(before) > 100 and after == before


def test_cg_annotate_agrees_on_the_total(quern, tmp_path, original):
    quern("convert", original, "--to", "cachegrind", "-o", "copy")
    total = quern.report(original)["totals"]["Ir"]
    assert re.search(f"{total:,} .*PROGRAM TOTALS", run("cg_annotate", tmp_path / "copy"))
