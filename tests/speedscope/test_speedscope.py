"""speedscope shows the calls that the timeline holds. Run by `make check-speedscope`."""

import json
import os
import shutil
import subprocess


def test_speedscope_shows_the_same_calls(quern, root, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(root / "tests/cli")
    from test_trace import build, pack, tree
    tree(quern, pack(build(tmp_path)), "--format", "perfetto", "-o", "trace.json")
    subprocess.run(["node", root / "tests/speedscope/export.js", shutil.which("chromium"),
                    "trace.json", "shown.json"], cwd=tmp_path, check=True, timeout=120,
                   env={**os.environ, "NODE_PATH": os.environ["SPEEDSCOPE"] + "/node_modules"})
    shown = json.loads((tmp_path / "shown.json").read_text())
    names = [frame["name"] for frame in shown["shared"]["frames"]]
    [profile] = shown["profiles"]
    start = profile["events"][0]["at"] - 1
    assert " ".join(f"{e['type']}:{names[e['frame']]}:{e['at'] - start}"
                    for e in profile["events"]) == (
        "O:run:1 O:leaf:2 C:leaf:4 O:tail:5 O:leaf:7 C:leaf:9 C:tail:9 C:run:10")
