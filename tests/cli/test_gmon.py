"""Reading and writing gmon.out."""

import random
import subprocess

import pytest

from named_program import Program, calls, costs, stacks
from profile_files import ALL_WORDS, Words, gmon

HOST = Words()


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("gmon"), "-pie", "-fPIE")


def save(quern, data):
    (quern.folder / "gmon.out").write_bytes(data)
    return "gmon.out"


def sampled(app, bias=0):
    at = {name: address + bias for name, address in app.at.items()}
    bins = [0] * ((app.at["_fini"] + 4) // 4)
    bins[app.at["leaf"] // 4 + 1], bins[app.at["right"] // 4] = 40, 2
    arcs = [(at["left"] + 8, at["leaf"] + 4, 1), (at["right"] + 8, at["leaf"] + 4, 3),
            (at["main"] + 8, at["left"] + 4, 1), (at["main"] + 12, at["right"] + 4, 1)]
    return gmon(HOST, [(bias, bias + 4 * len(bins), bins)], arcs)


@pytest.mark.parametrize("words", ALL_WORDS, ids=repr)
def test_any_width_and_order_without_the_program(quern, words):
    data = gmon(words, [(0x1000, 0x1008, [65535, 4])] * 2, [(0x1000, 0x1004, 2**32 - 1)] * 2,
                [(0x1004, 6)])
    report = quern.report(save(quern, data))
    assert report["totals"] == {"samples": 131078, "cpu": 131078 * 10**7, "block executions": 6}
    assert costs(report) == {"0x1000": 131070, "0x1004": 8}
    assert calls(report) == {"0x1004": 2**33 - 2}


@pytest.mark.parametrize("bias", [0, 0x55550000_0000], ids=["link", "run-time"])
def test_callers_share_cost_by_their_calls(quern, app, bias):
    words = save(quern, sampled(app, bias)), "--exe", app.path
    assert costs(quern.report(*words), "inclusive") == {
        "main": 42, "leaf": 40, "right": 32, "left": 10}
    done = quern("report", "--inclusive", *words)
    assert "estimate" in done.stdout and not done.stderr
    assert stacks(quern, *words) == {"[estimated];main;left;leaf": 10, "[estimated];main;right": 2,
                                     "[estimated];main;right;leaf": 30}


def test_a_symbol_list_stands_in_for_the_program(quern, app):
    (quern.folder / "app.nm").write_bytes(subprocess.check_output(["nm", app.path]))
    report = quern.report(save(quern, sampled(app)), "--exe", "app.nm")
    assert costs(report) == {"leaf": 40, "right": 2}
    (quern.folder / "app.nm").write_text(
        (quern.folder / "app.nm").read_text().replace(" leaf\n", " leaf(int, char const*)\n"))
    assert costs(quern.report("gmon.out", "--exe", "app.nm"))["leaf(int, char const*)"] == 40
    assert "not an ELF" in quern("report", "gmon.out", "--exe", app.path.with_suffix(".c"),
                                 status=2).stderr


def test_a_bin_across_functions_loses_nothing(quern, app):
    data = gmon(HOST, [(app.at["leaf"], app.at["main"], [1001])])
    shares = costs(quern.report(save(quern, data), "--exe", app.path))
    assert set(shares) == {"leaf", "left", "right"} and sum(shares.values()) == 1001


def test_another_program_draws_a_warning(quern, app):
    done = quern("report", save(quern, gmon(HOST, [(0, 0x40000, [1] * 8)])), "--exe", app.path)
    assert "does not match" in done.stderr


@pytest.mark.parametrize("words", ALL_WORDS, ids=repr)
def test_damage_is_placed(quern, words):
    whole = gmon(words, [(0x1000, 0x1100, [1] * 64)], [(0x1000, 0x1004, 1)])
    arc = len(whole) - 5 - 2 * words.width
    huge = gmon(words) + words("BWWII15sc", 0, 0, 2**32 - 1, 2**31, 100, b"seconds", b"s")
    for data, message in [(whole[:11], "offset 11: the file is cut off"),
                          (whole[:100], "offset 20: the file is cut off: a histogram"),
                          (whole[:-1], f"offset {arc}: the file is cut off: an arc"),
                          (whole + b"\x09", f"offset {len(whole)}: unknown record tag 9"),
                          (huge, "offset 20: the file is cut off: a histogram needs 42949673")]:
        assert f"gmon.out: {message}" in quern("report", save(quern, data), status=2).stderr


def by_name(quern, app, self_costs, call_count=1):
    """A Callgrind file without addresses."""
    text = f"events: Ir\nob={app.path}\nfl=app.c\n"
    text += "".join(f"fn={name}\n1 {cost}\n" for name, cost in self_costs.items())
    text += f"fn=left\ncfn=leaf\ncalls={call_count} 1\n1 {self_costs['leaf']}\n"
    (quern.folder / "in.out").write_text(text)
    return "in.out"


@pytest.mark.parametrize("seed", range(4))
def test_large_counts_survive_a_round_trip(quern, app, seed):
    rng = random.Random(seed)
    wanted = {name: rng.choice([1, 65535, 65536, rng.randrange(1, 6 * 10**9)])
              for name in ("leaf", "left", "right", "main")}
    count = rng.randrange(2**32, 2**35)
    quern("convert", by_name(quern, app, wanted, count), "--to", "gmon", "-o", "gmon.out")
    report = quern.report("gmon.out", "--exe", app.path)
    assert (report["events"], costs(report), calls(report)) == (["Ir"], wanted, {"leaf": count})


def test_time_survives_a_round_trip(quern, app):
    words = save(quern, sampled(app)), "--exe", app.path
    quern("convert", *words, "--to", "gmon", "-o", "again.out")
    assert quern.report("again.out", "--exe", app.path) == quern.report(*words)


def test_what_cannot_be_written_is_said(quern, app):
    (quern.folder / "in.txt").write_text("main;leaf 5\nmain;memcpy 2\n")
    words = "convert", "in.txt", "--to", "gmon", "-o", "gmon.out"
    assert "--exe" in quern(*words, status=2).stderr
    assert "2 of 7 samples lie outside" in quern(*words, "--exe", app.path).stderr
    (quern.folder / "in.txt").write_text(f"leaf {2**62}\n")
    assert "limit of 2 GiB" in quern(*words, "--exe", app.path, status=2).stderr
    assert costs(quern.report("gmon.out", "--exe", app.path)) == {"leaf": 5}
