"""`quern view` as a command: its files, the browser it starts, and what a page gives away."""

import base64
import os
import random
import re
import zlib

import pytest

PROFILE = "events: Ir\nfl=a.c\nfn=main\n30 7\n"


@pytest.fixture(autouse=True)
def profile(tmp_path):
    (tmp_path / "quern.prof").write_text(PROFILE)
    (tmp_path / "a.c").write_text("".join(f"text of line {n};\n" for n in range(1, 100)))


def contents(page):
    """All that the blocks of a page hold."""
    blocks = re.findall(r'<script type="text/plain" id="block-\d+">([^<]*)</script>', page)
    return b"".join(zlib.decompress(base64.b64decode(block)) for block in blocks).decode()


def test_holds_only_the_source_near_cost(quern):
    lines = re.findall(r"text of line (\d+)", contents(quern("view", "-o", "-").stdout))
    assert list(map(int, lines)) == list(range(20, 41))


def test_no_source_leaves_all_text_out(quern):
    held = contents(quern("view", "--no-source", "-o", "-").stdout)
    assert "a.c" in held and "text of line" not in held


@pytest.mark.parametrize("option", [["--source-dir", "moved"], ["--path-map", "=moved"]])
def test_finds_moved_source(quern, tmp_path, option):
    (tmp_path / "moved").mkdir()
    (tmp_path / "a.c").rename(tmp_path / "moved/a.c")
    assert "Not found" in contents(quern("view", "-o", "-").stdout)
    assert "text of line 30" in contents(quern("view", *option, "-o", "-").stdout)


def test_starts_the_browser_on_a_private_file(quern, tmp_path):
    folder = tmp_path / "a b;c"
    folder.mkdir()
    done = quern("view", env={**os.environ, "TMPDIR": str(folder), "BROWSER": "cp -t ."})
    [page] = folder.iterdir()
    assert done.stdout == f"{page}\n"
    assert page.suffix == ".html" and page.stat().st_mode & 0o777 == 0o600
    assert (tmp_path / page.name).read_text() == quern("view", "-o", "-").stdout


def test_names_the_page_when_the_browser_fails(quern, tmp_path):
    done = quern("view", env={**os.environ, "TMPDIR": str(tmp_path), "BROWSER": "false"}, status=2)
    [page] = tmp_path.glob("*.html")
    assert f"'false' could not show {page}" in done.stderr


@pytest.mark.parametrize("words, cause", [
    (["missing.prof"], "missing.prof"),
    (["--base", "missing.prof"], "missing.prof"),
    (["a.c"], "a.c"),
    (["--max-size", "1.5"], "--max-size takes whole megabytes"),
])
def test_bad_input_keeps_the_old_page(quern, tmp_path, words, cause):
    (tmp_path / "page.html").write_text("old")
    assert cause in quern("view", *words, "-o", "page.html", status=2).stderr
    assert (tmp_path / "page.html").read_text() == "old"


def test_detail_stops_at_the_size_limit(quern, tmp_path):
    rng = random.Random(1)
    rows = [f"fn=f{n}\n" + "".join(f"{line} {rng.getrandbits(40)}\n" for line in range(1, 101))
            for n in range(1500)]
    (tmp_path / "large").write_text("events: Ir\nfl=gone.c\n" + "".join(rows))
    done = quern("view", "large", "--max-size", "1", "-o", "-")
    assert len(done.stdout) < 1_050_000
    assert re.search(r"lines for the dearest \d+ of 1500 functions", done.stderr)
    assert quern("view", "large", "-o", "-").stderr == ""
