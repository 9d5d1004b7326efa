"""DynamoRIO's pc-sample logs, and the pcprof stand-in."""

import subprocess

import pytest

from named_program import Program, costs

BREAKDOWN = """
BREAKDOWN:
    1 hit(s) =  5.0% for DynamoRIO
    2 hit(s) = 10.0% for the app
    3 hit(s) = 15.0% for DynamoRIO dispatch
    4 hit(s) = 20.0% for fragment 17 (0x0000000000401200)
   10 hit(s) = 50.0% for trace 123456 (0x0000000000401136)

   10 hit(s) = 50.0% for ALL TRACES
    4 hit(s) = 20.0% for ALL FRAGMENTS
"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("pcsamples"), "-no-pie")


def release_log(quern, *entries):
    lines = ["DynamoRIO library: 0x70000000-0x70100000",
             f"ITIMER distribution ({sum(hits for _, hits, _ in entries)}):", "",
             "PC PROFILING RESULTS"]
    lines += [f"pc={pc:#010x}\t#={hits}\tin {place}" for pc, hits, place in entries]
    (quern.folder / "dynamorio_pcsample.log").write_text("\n".join(lines) + "\n")
    return "dynamorio_pcsample.log"


def test_breakdown(quern, root):
    log = root / "tests/fuzz/seeds/debug.pcsamples"
    assert quern("pcprof", "-file", log).stdout == log.read_text().split("\nPC")[0] + BREAKDOWN


def test_only_report_names_the_traces(quern, app):
    tag = f"{app.at['leaf']:#010x}"
    log = release_log(quern, (0x100, 8, f"trace @{tag} w/ offs 0x00000900"),
                      (0x200, 4, f"fragment @{tag} w/ offs 0x00000000"),
                      (app.at["left"] + 4, 2, "the app"), (0x70000010, 1, "DynamoRIO monitor"))
    assert costs(quern.report(log, "--exe", app.path)) == {
        "leaf": 12, "left": 2, "DynamoRIO monitor": 1}
    assert quern("pcprof", "-exe", app.path).stdout.split("BREAKDOWN:\n")[1].splitlines() == [
        "    1 hit(s) =  6.7% for DynamoRIO monitor: <couldn't find it>",
        "    2 hit(s) = 13.3% for the app: left",
        f"   12 hit(s) = 80.0% for fragment {tag} ({tag})", "",
        "    8 hit(s) = 53.3% for ALL TRACES", "    4 hit(s) = 26.7% for ALL FRAGMENTS"]


def test_a_linked_runtime_is_searched_instead(quern, app):
    library = Program(quern.folder / "lib", "-shared", "-fPIC")
    library.path.rename(quern.folder / "lib/libdynamorio.so")
    subprocess.run(["gcc", "-o", "linked", "-Llib", "-ldynamorio", "-Wl,-rpath,$ORIGIN/lib"],
                   cwd=quern.folder, check=True)
    release_log(quern, (0x70000000 + library.at["right"], 1, "DynamoRIO dispatch"))
    assert "for DynamoRIO dispatch: right\n" in quern("pcprof", "-exe", "linked", env={}).stdout


def test_pcprof_exits_0_with_nothing_to_show(quern):
    assert quern("pcprof", "-file", "none").stderr == "*** none is empty, no output produced\n"
    log = release_log(quern)
    assert quern("pcprof").stderr == f"*** {log} has no information, no output produced\n"
    assert "-file LOG" in quern("pcprof", "-colour").stdout


@pytest.mark.parametrize("cut, message", [
    (31, ":5: the log is cut off or damaged: it announces 3 hits but has 2"),
    (12, ":6: expected 'in' and a place"),
])
def test_a_cut_log_is_refused(quern, cut, message):
    log = quern.folder / release_log(quern, (1, 2, "the app"), (0x10000000, 1, "the app"))
    log.write_text(log.read_text()[:-cut + 1])
    assert message in quern("report", log, status=2).stderr
