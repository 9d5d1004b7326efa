"""How addresses get their names, seen through recordings with samples at chosen addresses."""

import os
import random
import shutil
from pathlib import Path

import pytest
from perf_recordings import (PERIODS, SOURCES, build, function_symbols, recording_at, run)


def rows_at(quern, program, periods, by="function"):
    recording_at(program, periods).save(quern.folder / "in")
    return quern.report("--by", by, "in")[by + "s"]


def names_at(quern, program, addresses):
    rows = rows_at(quern, program, {address: 1 << i for i, address in enumerate(addresses)})
    return [next(row["name"] for row in rows if row["self"][PERIODS] >> i & 1)
            for i in range(len(addresses))]


def address_of(program, name):
    return next(address for symbol, address, _ in function_symbols(program) if symbol == name)


@pytest.mark.parametrize("target", ["x86_64", "i386", "aarch64_be", "powerpc"])
def test_reconciles_the_symbols_of_assembly(quern, tmp_path, target):
    run("clang", f"--target={target}-linux", "-c", SOURCES / "labels.s", "-o", tmp_path / "a.o")
    run("ld.lld", "-Ttext=0x10000", tmp_path / "a.o", "-o", tmp_path / "a")
    assert names_at(quern, tmp_path / "a", range(0x10004, 0x10070, 8)) == [
        "_start", "_start", "local_routine", "local_routine", "outer", "outer", "nested", "outer",
        "a+0x10040", "a+0x10040", "chooser", "chooser", "last", "last"]


@pytest.mark.parametrize("strip", ["--strip-all", "--strip-sections"])
def test_names_stripped_functions_by_their_starts(quern, tmp_path, strip):
    program = build(tmp_path, "split.c")
    starts = [address_of(program, name) for name in ("main", "sixty", "ten")]
    run("llvm-objcopy", strip, program)
    assert names_at(quern, program, [start + 4 for start in starts]) == [
        f"split+{start:#x}" for start in starts]


def test_keeps_statics_of_one_name_apart(quern, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.c").write_text(
            f"static int twin(void) {{ return '{name}'; }} int {name}(void) {{ return twin(); }}")
    run("gcc", "-g", "-shared", "a.c", "b.c", "-o", "lib.so", cwd=tmp_path)
    twins = sorted(row[1] for row in function_symbols(tmp_path / "lib.so") if row[0] == "twin")
    rows = rows_at(quern, tmp_path / "lib.so", dict(zip(twins, (1, 2))))
    assert sorted((row["name"], row["file"], row["self"][PERIODS]) for row in rows) == [
        ("twin", str(tmp_path / "a.c"), 1), ("twin", str(tmp_path / "b.c"), 2)]


@pytest.fixture(scope="module")
def libc():
    return Path(run("gcc", "-print-file-name=libc.so.6").strip()).resolve()


def test_chooses_the_known_names_of_libc(quern, libc):
    names = ["malloc", "free", "puts", "fopen", "qsort", "printf"]
    rows = (line.split() for line in run("nm", "-D", "--defined-only", libc).splitlines())
    exported = {row[2].split("@@")[0]: int(row[0], 16) for row in rows}
    assert names_at(quern, libc, [exported[name] for name in names]) == names


class Split:
    """A stripped program and its compressed debug file, which is not yet where it belongs."""

    def __init__(self, quern, *flags):
        self.quern = quern
        self.program = build(quern.folder, "split.c", "-g", *flags)
        self.address = address_of(self.program, "sixty")
        self.debug = quern.folder / "split.debug"
        run("objcopy", "--only-keep-debug", "--compress-debug-sections", self.program, self.debug)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={self.debug}", self.program)
        self.named = ("sixty", str(SOURCES / "split.c"))
        self.unnamed = (f"split+{self.address:#x}", "")

    def move_debug_file(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.debug = self.debug.rename(path)

    def described(self):
        row, = rows_at(self.quern, self.program, {self.address: 1})
        return row["name"], row["file"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("QUERN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_follows_a_debug_link_to_the_matching_file_only(quern, tmp_path, build_id):
    split = Split(quern, f"-Wl,--build-id={build_id}")
    assert split.described() == split.named
    split.move_debug_file(tmp_path / ".debug/split.debug")
    assert split.described() == split.named
    build(tmp_path, "split.c", "-g", "-O1", name=split.debug)
    assert split.described() == split.unnamed


def test_finds_a_debug_file_by_build_id(quern, tmp_path, monkeypatch):
    split = Split(quern, "-Wl,--build-id=0xabcdef01")
    split.move_debug_file(tmp_path / "store/.build-id/ab/cdef01.debug")
    assert split.described() == split.unnamed
    monkeypatch.setenv("QUERN_DEBUG_PATH", f"/nowhere:{tmp_path}/store")
    assert split.described() == split.named


def test_cache_is_reused_and_repaired(quern, cache, monkeypatch):
    split = Split(quern, "-Wl,--build-id=0xabcdef01")
    assert split.described() == split.named
    file, = cache.iterdir()
    good, inode = file.read_bytes(), file.stat().st_ino
    assert split.described() == split.named
    assert file.stat().st_ino == inode
    for damaged in b"", good[:60], good[:-1], good.replace(b"split.c", b"spoil.c"):
        file.write_bytes(damaged)
        assert split.described() == split.named
        assert file.read_bytes() == good
    os.utime(split.debug, (1, 1))
    assert split.described() == split.named
    assert file.read_bytes() != good
    shutil.rmtree(cache)
    monkeypatch.setenv("QUERN_CACHE", "")
    assert split.described() == split.named
    assert not cache.exists()


def test_cache_drops_only_its_own_old_files(quern, cache):
    cache.mkdir()
    for name in "old.quern-lines", "old.txt":
        (cache / name).touch()
        os.utime(cache / name, (1, 1))
    Split(quern, "-Wl,--build-id=0xabcdef01").described()
    assert sorted(path.name for path in cache.iterdir()) == ["abcdef01.quern-lines", "old.txt"]


@pytest.mark.parametrize("flags", ["-g", "-gdwarf-4 -gz"])
def test_damage_costs_names_only(quern, tmp_path, flags):
    program = build(tmp_path, "split.c", *flags.split())
    periods = {address + 1: 1 for _, address, _ in function_symbols(program)}
    recording_at(program, periods).save(tmp_path / "in")
    good, chance = program.read_bytes(), random.Random(1)
    first = good.index(b"GCC: (")  # Debug sections, symbols and section headers follow.
    for _ in range(40):
        damaged = bytearray(good)
        for _ in range(chance.choice([2, 20, 200])):
            damaged[chance.randrange(first, len(good))] = chance.choice([0, 1, 127, 128, 255])
        program.write_bytes(damaged)
        assert quern.report("in")["totals"][PERIODS] == len(periods)
