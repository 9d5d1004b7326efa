"""The command lines of tools that run Valgrind, and the readers of its files, with the stand-in."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from valgrind_files import read_parts

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from valgrind_runs import PROGRAMS, build, header, stand_in  # noqa: E402

pytestmark = pytest.mark.usefixtures("translator")

GUNGRAUN = ("--error-exitcode=0 --trace-children=yes --fair-sched=try --vgdb=no --I1=32768,8,64 "
            "--D1=32768,8,64 --LL=8388608,16,64 --cache-sim=yes --log-file=bench.log.#%p").split()
BENCHMARK = """
fn opaque(n: u64) -> u64 { unsafe { std::ptr::read_volatile(&n) } }
mod __gungraun_wrapper_mod {
    #[inline(never)]
    pub fn wrapper(n: u64) -> u64 { (0..n).map(super::opaque).sum() }
}
fn main() { opaque(__gungraun_wrapper_mod::wrapper(opaque(1000))); }
"""
TIMER = """
import ctypes, os, subprocess, sys
status = subprocess.run(["callgrind_control", "--stat", str(os.getpid())], capture_output=True)
print(status.stdout.decode().splitlines()[0])
for rounds in b"100", b"5100":
    words = (ctypes.c_char_p * 5)(b"", b"toggle", rounds, b"toggle", b"dump")
    ctypes.CDLL(sys.argv[1]).main(5, words)
"""


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    return build(tmp_path_factory.mktemp("script"), "script.c")


def run(folder, *command, **options):
    return subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True,
                          text=True, timeout=300, **options)


def with_stand_ins(quern):
    return {"PATH": f"{stand_in(quern, '')}:{os.environ['PATH']}"}


def tool_of(valgrind, name):
    return Path(shutil.which(valgrind)).with_name(name)


def test_gungraun_with_callgrind(quern, tmp_path):
    run(tmp_path, "rustc", "-O", "-g", "--crate-name=bench", "-", input=BENCHMARK)
    run(tmp_path, "/usr/bin/setarch", "x86_64", "-R", stand_in(quern, "valgrind"),
        "--tool=callgrind", *GUNGRAUN, "--compress-strings=no", "--compress-pos=no",
        "--dump-line=yes", "--dump-instr=no", "--combine-dumps=no", "--separate-threads=yes",
        "--toggle-collect=*::__gungraun_wrapper_mod::*", "--callgrind-out-file=bench.out.#%p",
        "./bench", env={})
    (path,) = (path for path in tmp_path.glob("bench.out*") if path.stat().st_size)
    pid = re.fullmatch(r"bench\.out\.#(\d+)-01", path.name)[1]
    head, body = path.read_text().split("\nevents: Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw\n")
    assert head.startswith("# callgrind format\nversion: 1\n")
    assert f"\npid: {pid}\ncmd:  ./bench\npart: 1\nthread: 1\n" in head
    known = r"(ob|fl|fn|fi|fe|cob|cfi|cfl|cfn|calls)=(?!\(\d).+|\d[\d ]*|(summary|totals): .*|"
    assert [line for line in body.splitlines() if not re.fullmatch(known, line)] == []
    (part,) = read_parts(path.read_text())
    assert {function.name for function, _, _ in part.costs} == {
        "bench::__gungraun_wrapper_mod::wrapper"}
    assert part.figures("totals") == part.figures("summary")
    assert part.figures("totals")["Dw"] >= 1000


def test_gungraun_with_cachegrind(quern, tmp_path, script):
    run(tmp_path, stand_in(quern, "valgrind"), "--tool=cachegrind", *GUNGRAUN,
        "--cachegrind-out-file=bench.out", script, 9, env={})
    (log,) = tmp_path.glob("bench.log.#*")
    prefix = f"=={log.name.split('#')[1]}== "
    opening = log.read_text().split(f"\n{prefix}\n")[0].splitlines()
    assert all(line.startswith(prefix) for line in opening)
    assert opening[-2:] == [f"{prefix}Command: {script} 9", f"{prefix}Parent PID: {os.getpid()}"]
    assert header(tmp_path / "bench.out", "events") == ["Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw"]
    total = int(header(tmp_path / "bench.out", "summary")[0].split()[0])
    assert f"{prefix}I refs:        {total:,}\n" in log.read_text()


@pytest.mark.parametrize("tool, annotator", [("cachegrind", "cg_annotate"),
                                             ("callgrind", "callgrind_annotate")])
def test_rustc_perf(quern, valgrind, tmp_path, script, tool, annotator):
    run(tmp_path, stand_in(quern, "valgrind"), f"--tool={tool}", "--cache-sim=no",
        "--branch-sim=no", f"--{tool}-out-file=out", script, 500000, env={})
    done = run(tmp_path, tool_of(valgrind, annotator), "out")
    assert re.search(r"1,000,002 .*\bwork\b", done.stdout) and done.stderr == ""


def test_sqlite_can_compare_two_listings(quern, tmp_path, script):
    for _ in range(2):
        log = run(tmp_path, "valgrind", "--tool=cachegrind", script, 5, env=with_stand_ins(quern))
        assert re.search(r"== I refs: +[\d,]+\n", log.stderr)
    first, second = (re.findall(r"fl=(\S+script.c)\nfn=(\w+)\n((?:\d+ \d+\n)+)", path.read_text())
                     for path in tmp_path.glob("cachegrind.out.*"))
    assert first == second and "main" in [function for _, function, _ in first]


def test_pytorch(quern, valgrind, tmp_path):
    library = build(tmp_path, "script.c", "-shared", "-fPIC")
    (tmp_path / "timer.py").write_text(TIMER)
    (tmp_path / "python").symlink_to("/usr/bin/python3")
    environment = {"PATH": f"{tmp_path}:{stand_in(quern, '')}"}
    done = run(tmp_path, stand_in(quern, "valgrind"), "--tool=callgrind", "--callgrind-out-file=F",
               "--dump-line=yes", "--dump-instr=yes", "--instr-atstart=yes", "--collect-atstart=no",
               "python", "timer.py", library, env=environment)
    assert re.fullmatch(rf"PID \d+: python timer.py {library}\n", done.stdout)
    assert sorted(path.name for path in tmp_path.glob("F*")) == ["F", "F.1", "F.2"]
    for name, cost in ("F.1", "202"), ("F.2", "10,202"):
        for inclusive in "yes", "no":
            listing = run(tmp_path, tool_of(valgrind, "callgrind_annotate"), "--threshold=100",
                          f"--inclusive={inclusive}", "--show-percs=no", name).stdout
            assert re.search(rf"^ *{cost} +\S*:work \[", listing, re.M)


def test_qt_test(quern, tmp_path):
    flags = subprocess.run(["pkg-config", "--cflags", "--libs", "Qt5Test"], capture_output=True,
                           text=True).stdout.split()
    if not flags:
        pytest.skip("qtbase5-dev is not installed")
    run(tmp_path, "/usr/lib/qt5/bin/moc", PROGRAMS / "qt_benchmark.cpp", "-o", "qt_benchmark.moc")
    program = build(tmp_path, "qt_benchmark.cpp", "-fPIC", f"-I{tmp_path}", *flags)
    output = run(tmp_path, program, "-callgrind", env=with_stand_ins(quern)).stdout
    small, large = (int(figure.replace(",", "")) for figure in
                    re.findall(r"([\d,]+) instruction reads per iteration", output))
    assert 2002 < small < 2500 and large - small == 100000


@pytest.mark.parametrize("options", [
    "--dump-instr=yes --collect-jumps=yes --cache-sim=yes --branch-sim=yes --collect-systime=nsec",
    "--separate-callers=2 --separate-threads=yes --dump-line=no --dump-instr=yes",
    "--cacheuse=yes --compress-strings=no --compress-pos=no"])
def test_callgrind_annotate_reads_it(quern, valgrind, tmp_path, script, options):
    quern("valgrind", "--tool=callgrind", "--callgrind-out-file=out", *options.split(), script, 600)
    path = max(tmp_path.glob("out*"))
    done = run(tmp_path, tool_of(valgrind, "callgrind_annotate"), "--threshold=100", "--auto=no",
               path)
    assert re.search(r"1,202 .*:work\b", done.stdout) and done.stderr == ""
