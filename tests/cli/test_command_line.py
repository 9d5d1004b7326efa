"""Dispatch, help, option errors and the loading of inputs."""

import gzip
import re
import subprocess

import pytest

PROFILE = "events: Ir\nfl=a.c\nfn=main\n1 7\n"


def test_every_command_has_help_with_examples(quern):
    assert re.fullmatch(r"quern \d+\.\d+\.\d+\n", quern("--version").stdout)
    listing = quern("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    names = re.findall(r"^  (\w+)", listing, re.M)
    assert {"report", "convert"} <= set(names)
    for name in names:
        text = quern("help", name).stdout
        assert f"Usage: quern {name}" in text and "Examples:" in text
        assert quern(name, "--help").stdout == text


@pytest.mark.parametrize("words, message", [
    (["reprot"], "unknown command 'reprot'; did you mean 'report'?"),
    (["report", "--inclusve"], "unknown option '--inclusve'; did you mean '--inclusive'?"),
    (["report", "-json"], "unknown option '-json'; did you mean '--json'?"),
    (["report", "--json=1"], "--json takes no value"),
    (["report", "--callers"], "--callers needs a value: GLOB"),
    (["report", "--by", "colour"], "not 'colour'"),
    (["report", "-n-1"], "--limit takes a whole number"),
    (["report"], "cannot read quern.prof: No such file or directory; name a profile"),
    (["report", "--", "--json"], "cannot read --json"),
    (["report", "a\033b"], "cannot read a\\x1bb"),
    (["convert", "--to", "quern"], "convert needs -o FILE"),
    (["convert", "--to=quern", "-o", "no/such"], "cannot write no/such"),
])
def test_mistakes_get_one_line(quern, words, message):
    done = quern(*words, status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and done.stdout == ""


@pytest.mark.parametrize("content, message", [
    (b"", "the file is empty"),
    (b"\x7fELF\2\1\1\0", "a program, not a profile"),
    (PROFILE.encode("utf-16"), "UTF-16"),
    (PROFILE.replace("\n", "\r").encode(), "in:1: lines end in CR alone"),
    (PROFILE.encode() + b"fn=a\0b\n", "in:5: a NUL byte"),
    (gzip.compress(PROFILE.encode())[:-9], "the gzip stream is cut off"),
    (gzip.compress(PROFILE.encode())[:-8] + bytes(8), "corrupt gzip stream"),
    (b"# perf script\n\n", "in: the file has nothing but comments"),
    (b"# perf script\nNote:\n", "in:2: not a profile in any format that quern reads: 'Note:'"),
    (b"# a comment of some length\n#\0\n", "in:2: a NUL byte"),
    (b"PK\3\4\0\0", "in: not a profile in any format that quern reads\n"),
], ids=range(11))
def test_unreadable_input(quern, tmp_path, content, message):
    (tmp_path / "in").write_bytes(content)
    (tmp_path / "out").write_text("earlier")
    assert message in quern("convert", "in", "--to", "quern", "-o", "out", status=2).stderr
    assert (tmp_path / "out").read_text() == "earlier"


def test_pipes_and_a_full_disk(quern):
    native = quern("convert", "-", "--to", "quern", "-o", "-", text=False,
                   input=gzip.compress(PROFILE.encode())).stdout
    assert b"Total: 7 Ir" in quern("report", "-", input=native, text=False).stdout
    with open("/dev/full", "w") as full:
        done = subprocess.run([quern.path, "report", "-"], input=native, stdout=full,
                              stderr=subprocess.PIPE)
    assert done.returncode == 2 and b"cannot write to standard output" in done.stderr
