"""speedscope shows the calls that the timeline holds. Run by `make check-speedscope`."""

import json
import os
import shutil
import subprocess
from collections import defaultdict

import pytest

from test_trace import build, pack


def shown(quern, root, *words):
    """The events of each track, as "O:name:time" and "C:name:time", in speedscope and in the file.

    speedscope counts time from a track's first call.
    """
    quern("trace", "--format", "perfetto", "-o", "trace.json", *words)
    subprocess.run(["node", root / "tests/speedscope/export.js", shutil.which("chromium"),
                    "trace.json", "shown.json"], cwd=quern.folder, check=True, timeout=120,
                   env={**os.environ, "NODE_PATH": os.environ["SPEEDSCOPE"] + "/node_modules"})
    export = json.loads((quern.folder / "shown.json").read_text())
    names = [frame["name"] for frame in export["shared"]["frames"]]
    theirs = [[(event["type"], names[event["frame"]], event["at"]) for event in profile["events"]]
              for profile in export["profiles"]]
    ours = defaultdict(list)
    for event in json.loads((quern.folder / "trace.json").read_text())["traceEvents"]:
        if event["ph"] in "BE":
            kind = "O" if event["ph"] == "B" else "C"
            ours[event["pid"], event["tid"]].append((kind, event["name"], event["ts"]))
    return [sorted([f"{kind}:{name}:{round(float(time - track[0][2]), 3):.12g}"
                    for kind, name, time in track]
                   for track in tracks) for tracks in (theirs, ours.values())]


def test_a_track_for_each_thread(quern, root):
    branches = build(quern.folder)
    text = "".join(f"app 1/{tid} {a:x} => {b:x}\n" for a, b in branches for tid in (1, 2))
    (quern.folder / "in").write_text(text)
    wanted = "O:run:0 O:leaf:1 C:leaf:3 O:tail:4 O:leaf:6 C:leaf:8 C:tail:8 C:run:9".split()
    assert shown(quern, root, "--from", "in", "--exe", "app") == [[wanted, wanted]] * 2


@pytest.mark.parametrize("kept", [[2, 3, 4, 5, 6], [0, 1, 3, 4, 5, 6], [0, 1, 2, 3, 4]],
                         ids=["start in mid-stack", "gap", "end in mid-stack"])
def test_incomplete_traces(quern, root, kept):
    branches = build(quern.folder)
    (quern.folder / "in").write_bytes(pack(branches[index] for index in kept))
    theirs, ours = shown(quern, root, "--from", "in", "--exe", "app")
    assert ours and theirs == ours


@pytest.mark.parametrize("words", [[], ["--inline"]])
def test_a_sample_recording(quern, root, samples, words):
    theirs, ours = shown(quern, root, "--from", samples / "bts/walk-bts.perf.data",
                         "--exe", samples / "bin/walk", *words)
    assert ours and theirs == ours


@pytest.mark.parametrize("words", [[], ["--last", 300]], ids=["whole", "last"])
@pytest.mark.parametrize("scene", ["unwinding", "signals", "coroutines", "threads"])
def test_a_running_program(quern, root, guest, scene, words):
    theirs, ours = shown(quern, root, *words, guest("story.c"), scene, 3)
    assert ours and theirs == ours


def test_a_process_tree(quern, root, guest):
    theirs, ours = shown(quern, root, guest("family.S"))
    assert len(ours) == 3 and theirs == ours
