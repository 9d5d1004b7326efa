"""OProfile sessions, and the opgprof stand-in."""

import os
import shutil

import pytest

from named_program import Program, costs
from profile_files import OPROFILE_LAYOUTS, Words, gmon, oprofile, oprofile_session

NAME = "CYCLES.1000.0.all.all.all"
APP = "{root}/opt/app"
OWN = f"{APP}/{{dep}}/{APP}"
MTIME = 1700000000


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    program = Program(tmp_path_factory.mktemp("oprofile"), "-no-pie")
    os.utime(program.path, (MTIME, MTIME))
    return program


def session(quern, files):
    return oprofile_session(quern.folder / "oprofile_data", files)


def arc(app, caller, callee):
    return (app.offset[caller] + 8) << 32 | app.offset[callee] + 4


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("layout", OPROFILE_LAYOUTS, ids=str)
def test_every_layout(quern, app, layout, order):
    form = {"layout": layout, "order": order, "mtime": MTIME}
    leaf = app.offset["leaf"]
    folder = session(quern, {
        f"{OWN}/{NAME}": oprofile([(leaf, 2**32 - 1), (app.offset["left"], 3), (leaf, 2)], **form),
        f"{OWN}/{{cg}}/{APP}/{NAME}": oprofile([(arc(app, "left", "leaf"), 7)], **form)})
    assert not quern("report", folder, "--exe", app.path).stderr
    report = quern.report(folder, "--exe", app.path)
    assert report["totals"] == {"CYCLES": 2**32 + 4, "CYCLES period": 1000 * (2**32 + 4)}
    assert costs(report, "inclusive") == {"leaf": 2**32 + 1, "left": 10}


def test_kernel_anonymous_and_missing_images(quern, app):
    anon = "{anon:anon}/7.0x7000.0x7fff"
    text = app.at["leaf"] - app.text_start()
    folder = session(quern, {
        f"{APP}/{{dep}}/{anon}/{NAME}": oprofile([(1, 1), (2, 2)]),
        f"{APP}/{{dep}}/{{kern}}/no-vmlinux/{NAME}": oprofile([(0xffffffff81000010, 4)]),
        f"{APP}/{{dep}}/{{root}}{app.path}/{NAME}": oprofile([(text, 8)], kernel=(1, 0)),
        f"{OWN}/{NAME}": oprofile([(0x1234, 16)]),
        f"{OWN}/{{cg}}/{{root}}/no-vmlinux/{NAME}": oprofile([(0x1234 << 32 | 0x81000010, 4)],
                                                             kernel=(0, 1)),
        "stats/lost_records_by_kernel": b"12"})
    oprofile_session(quern.folder / "old", {f"{OWN}/{NAME}": oprofile([(1, 99)])})
    shutil.move(quern.folder / "old/samples/current", folder / "samples/previous")
    report = quern.report(folder)
    assert costs(report, "inclusive") == {
        "anon (tgid:7 range:0x7000-0x7fff)": 3, "no-vmlinux+0xffffffff81000010": 4, "leaf": 8,
        "app+0x1234": 20}
    assert report["totals"]["CYCLES"] == 31 and report["facts"]["lost samples"] == "12"


def test_jit_symbols(quern, app):
    anon = f"{APP}/{{dep}}/{{anon:anon}}"
    folder = session(quern, {
        f"{anon}/7.0x400000.0x4fffff/{NAME}": oprofile([(app.offset["left"], 5)]),
        f"{anon}/7.jo": app.path.read_bytes()})
    assert costs(quern.report(folder)) == {"left": 5}


def test_events_and_unit_masks_stay_apart_and_threads_add_up(quern):
    names = "A.1000.0.7.7.0", "A.1000.0.7.8.1", "A.1000.65.7.7.0", "B.X.1000.0.7.7.0"
    folder = session(quern, {f"{OWN}/{name}": oprofile([(16, 2**index)])
                             for index, name in enumerate(names)})
    totals = quern.report(folder)["totals"]
    assert (totals["A"], totals["A:65"], totals["B.X"]) == (3, 4, 8)


def test_a_changed_program_draws_a_warning(quern, app):
    folder = session(quern, {f"{OWN}/{NAME}": oprofile([(app.offset["leaf"], 1)], mtime=5)})
    assert "does not match" in quern("report", folder, "--exe", app.path).stderr


@pytest.mark.parametrize("data, message", [
    (oprofile([(1, 1)])[:500], "offset 500: the file is cut off"),
    (oprofile([(1, 1)])[:72] + Words()("II24x", 2**31, 5), "offset 104: the file is cut off"),
    (oprofile([(1, 1)], layout=(0x14, 72, 40, 8, 48)), "offset 4: unknown OProfile file version"),
    (b"", "offset 0: the file is cut off"),
], ids=["cut", "huge", "version", "empty"])
def test_damage_is_placed(quern, data, message):
    folder = session(quern, {f"{OWN}/{NAME}": data})
    assert f"{NAME}: {message}" in quern("report", folder, status=2).stderr


def opgprof_output(histogram, arcs=()):
    data = gmon(Words(), [histogram], arcs, rate=1, dimension=b"samples")
    return data[:60] + b"1" + data[61:]


def test_opgprof_bins_caps_and_arcs(quern, app):
    leaf, at = app.offset["leaf"], app.at["leaf"]
    session(quern, {
        f"{OWN}/CYCLES.1000.0.7.7.0": oprofile([(leaf, 40000), (leaf + 5, 3)], mtime=MTIME),
        f"{OWN}/CYCLES.1000.0.7.8.1": oprofile([(leaf + 1, 30000)], mtime=MTIME),
        f"{OWN}/{{cg}}/{APP}/CYCLES.1000.0.7.7.0": oprofile([(arc(app, "left", "leaf"), 9)]),
        f"{APP}/{{dep}}/{{root}}/lib/libc.so/CYCLES.1000.0.7.7.0": oprofile([(1, 1)])})
    done = quern("opgprof", "-p", app.path.parent, "app")
    assert done.stderr == "Warning: capping sample count by 30000\n"
    assert (quern.folder / "gmon.out").read_bytes() == opgprof_output(
        (at, at + 6, [65535, 0, 3]), [(app.at["left"] + 8, at + 4, 9)])
    quern("opgprof", f"--image-path={app.path.parent}", "tid:8", "-oother.out")
    assert (quern.folder / "other.out").read_bytes() == opgprof_output((at, at + 2, [30000]))


def test_opgprof_threshold_root_and_wide_bins(quern, app):
    folder = oprofile_session(quern.folder / "run", {
        f"{OWN}/{NAME}": oprofile([(app.offset["leaf"] + 4, 9), (app.offset["left"], 1)])})
    (quern.folder / "tree/opt").mkdir(parents=True)
    shutil.copy(app.path, quern.folder / "tree/opt")
    done = quern("opgprof", "--session-dir", folder, "-R", "tree", "-t", "11", "/opt/app")
    assert done.stderr.startswith("warning: could not check")
    low, high = app.at["leaf"], app.at["left"] + 8
    assert (quern.folder / "gmon.out").read_bytes() == opgprof_output(
        (low, high, [9] + [0] * ((high - low) // 8 - 1)))


@pytest.mark.parametrize("words, message", [
    ([], "exactly one binary"), (["app"], "exactly one event"), (["nothing"], "no sample files"),
    (["event:A", "app"], "--image-path"), (["tid:x"], "not a number"), (["-t", "101"], "threshold"),
    (["--colour"], "unknown option"), (["session:old"], "no sample files"),
    (["event:A", "image-exclude:a*"], "/opt/other"),
])
def test_opgprof_refusals(quern, words, message):
    other = "{root}/opt/other/{dep}/{root}/opt/other"
    names = f"{OWN}/A.1000.0.all.all.all", f"{OWN}/{NAME}", f"{other}/A.1000.0.all.all.all"
    session(quern, {name: oprofile([(16, 1)]) for name in names})
    assert message in quern("opgprof", *words, status=1).stderr
    assert not (quern.folder / "gmon.out").exists()
