"""The perf readers against perf itself, and against recordings from other machines."""

import subprocess
from collections import Counter

import pytest
from perf_recordings import build, folded, need_perf_events, run


def self_counts(report, event=None):
    event = event or report["events"][0]
    return {row["name"]: row["self"][event] for row in report["functions"] if row["self"][event]}


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    return build(tmp_path_factory.mktemp("split"), "split.c", "-g")


def record(quern, program, *options):
    need_perf_events(quern)
    run("perf", "record", "-N", "-e", "cpu-clock:u", "-F", 500, "-o", "perf.data", *options, "--",
        program, 0.2, cwd=quern.folder)


@pytest.mark.parametrize("options", ["", "-g -z", "--call-graph dwarf", "-e page-faults:u -s -d",
                                     "-e {task-clock,cpu-clock}:Su"])
def test_agrees_with_perf_script(quern, split, options):
    record(quern, split, *options.split())
    totals = Counter()
    for line in run("perf", "script", "-F", "event,period", cwd=quern.folder).splitlines():
        period, event = line.split()
        totals.update({event[:-1]: 1, event[:-1] + " period": int(period)})
    (quern.folder / "text").write_text(run("perf", "script", "--no-inline", cwd=quern.folder))
    data, text = quern.report("perf.data"), quern.report("text")
    assert data["totals"] == text["totals"] == totals
    assert self_counts(data)["spin"] == self_counts(text, "cpu-clock:u")["spin"]


def test_reads_perf_from_a_pipe_and_unwinds_its_stacks(quern, split):
    need_perf_events(quern)
    run("perf", "--version")
    with open(quern.folder / "piped", "wb") as piped:
        subprocess.run(["perf", "record", "-q", "-e", "cpu-clock:u", "-F", "500", "--call-graph",
                        "dwarf", "-o", "-", split, "0.2"], stdout=piped, check=True)
    stacks = {stack: count for stack, count in folded(quern, "piped").items() if "spin" in stack}
    assert {stack[-3:] for stack in stacks} == {
        ("main", name, "spin") for name in ("sixty", "thirty", "ten")}


def test_warns_of_a_rebuilt_program_and_takes_another(quern, tmp_path):
    program = build(tmp_path, "split.c")
    record(quern, program, "--buildid-mmap")
    program.rename(tmp_path / "kept")
    build(tmp_path, "split.c", "-O1")
    done = quern("report", "perf.data")
    assert "build ID differs" in done.stderr and "spin" not in done.stdout
    assert "spin" in self_counts(quern.report("--exe", "kept", "perf.data"))


@pytest.mark.parametrize("name, totals, count", [
    ("perf.data.branch-4.14", {"cycles:ppp": 13, "cycles:ppp period": 2668332}, 13),
    ("perf.data.singleprocess-3.4", {"cache-references": 12, "cache-references period": 18192,
                                     "cache-misses": 11, "cache-misses period": 7116}, 77),
    ("perf.data.group_desc-4.14", {"cache-references": 7, "cache-references period": 165909,
                                   "branch-misses": 6, "branch-misses period": 23813}, 13),
    ("perf.data.piped.lost_samples-4.4", {"cycles:ppH": 98, "cycles:ppH period": 1960294,
                                          "instructions:ppH": 79,
                                          "instructions:ppH period": 1580237}, 191),
    ("perf.data.i686-3.4", {"instructions": 155, "instructions period": 85205501,
                            "cache-misses": 89, "cache-misses period": 65138}, 703),
    ("perf.data.callgraph-3.8", {"cycles period": 291177942}, 1768),
    ("hot.perf.data", {"cpu-clock:u period": 625250496}, 312),
])
def test_totals_of_sample_recordings(quern, samples, name, totals, count):
    found = quern.report(samples / "perf-data" / name)["totals"]
    assert totals.items() <= found.items()
    assert sum(value for event, value in found.items() if not event.endswith(" period")) == count


def test_names_in_a_sample_recording(quern, samples):
    report = quern.report("--exe", samples / "bin/hot", samples / "perf-data/hot.perf.data")
    assert self_counts(report)["leaf"] == 146


@pytest.mark.parametrize("name, totals, leaf, count", [
    ("perf-cycles-instructions-01", [333, 111], "main", 274),
    ("perf-dd-stacks-01", [11, 111111110], "__srcu_read_unlock", 3),
    ("perf-java-faults-01", [23, 200], "cmd_record", 5),
    ("perf-js-stacks-01", [2], r"RegExp:[&<>\"\']", 1),
    ("cpp-stacks-std-function", [46, 80567950],
     "std::__timepunct<wchar_t>::_M_initialize_timepunct", 1),
    ("go-stacks", [5, 1250000], "runtime.growslice", 2),
    ("simple-with-header.linux-perf", [136, 136136136], "beta()", 47),
    ("hot", [312, 625250496], "leaf", 146),
])
def test_sample_scripts(quern, samples, name, totals, leaf, count):
    report = quern.report(samples / f"perf-script/{name}.txt")
    assert list(report["totals"].values()) == totals
    assert self_counts(report)[leaf] == count
