"""Every reader of text gives one result however the file was saved, or names the cause."""

import codecs
import gzip
import re
import subprocess
from pathlib import Path

import pytest

from named_program import Program
from test_gmon import sampled
from test_trace import build, pack

SEEDS = Path(__file__).resolve().parent.parent / "fuzz/seeds"
PROFILES = ["full.callgrind", "lines.cachegrind", "mixed.perf_script", "whole.folded",
            "decimal.folded", "debug.pcsamples", "go.heap", "tcmalloc.heap", "java.heap",
            "mutex.contention", "java.contention", "goroutine.counts", "dump.threads"]


def all_at_once(text):
    """In two gzip members, as after an append."""
    messy = codecs.BOM_UTF8 + text.replace(b"\n", b" \r\n\r\n").rstrip()
    return gzip.compress(messy[:30]) + gzip.compress(messy[30:])


HARMLESS = {
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "byte order mark": lambda text: codecs.BOM_UTF8 + text,
    "blank lines": lambda text: b"\n" + text.replace(b"\n", b"\n \n"),
    "no final newline": lambda text: text.rstrip(b"\n"),
    "gzip": gzip.compress,
    "all at once": all_at_once,
}
REFUSED = {
    "UTF-16": lambda text: text.decode().encode("utf-16"),
    "CR alone": lambda text: text.replace(b"\n", b"\r"),
}


def check(quern, name, text, *command, refused=REFUSED):
    """Runs the command with each form of the text in the named file. Line numbers may differ."""
    def run(content, status=0):
        (quern.folder / name).write_bytes(content)
        done = quern(*command, status=status)
        return re.sub(rf"{name}:\d+", name, done.stdout), done.stderr

    clean = run(text)
    assert clean[0]
    for form, save in HARMLESS.items():
        assert run(save(text)) == clean, form
    for cause, save in refused.items():
        assert cause in run(save(text), status=2)[1]


@pytest.mark.parametrize("name", PROFILES)
def test_profiles(quern, name):
    check(quern, "in", (SEEDS / name).read_bytes(), "report", "--json", "in")


@pytest.mark.parametrize("pattern", ["callgrind/*", "perf-script/*", "folded/*", "pprof/*.heap",
                                     "pcsamples/*.log"])
def test_profiles_of_other_tools(quern, samples, pattern):
    paths = [path for path in samples.glob(pattern) if path.suffix != ".gz"]
    assert paths
    for path in paths:
        check(quern, path.name, path.read_bytes(), "report", "--json", path.name, refused={})


def test_pcprof(quern):
    check(quern, "in", (SEEDS / "debug.pcsamples").read_bytes(), "pcprof", "-file", "in")


def test_limits(quern):
    profile = SEEDS / "whole.folded"
    check(quern, "limits", b"# why\ntotal samples 1%\nfunction main samples <=50\n",
          "diff", profile, profile, "--limits", "limits")


def test_symbol_list(quern):
    app = Program(quern.folder)
    (quern.folder / "gmon.out").write_bytes(sampled(app))
    check(quern, "app.nm", subprocess.check_output(["nm", app.path]),
          "report", "--json", "gmon.out", "--exe", "app.nm")


def test_branches_as_text(quern):
    text = "".join(f"app 1/1 {a:x} => {b:x}\n" for a, b in build(quern.folder))
    check(quern, "in", text.encode(), "trace", "--from", "in", "--exe", "app")


def test_load_map(quern):
    (quern.folder / "in").write_bytes(pack(build(quern.folder)))
    quern("trace", "--from", "in", "--exe", "app", "--format", "bts", "-o", "out")
    check(quern, "out.map", (quern.folder / "out.map").read_bytes(), "trace", "--from", "out",
          refused={"CR alone": REFUSED["CR alone"]})
