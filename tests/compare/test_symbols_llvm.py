"""Lines and inlined frames against llvm-symbolizer, for each way of writing DWARF."""

import json
import os
import random
import shutil
from collections import Counter

import pytest
from perf_recordings import PERIODS, build, function_symbols, recording_at, run

SOURCE = "inlining.cpp"


def weigh(program):
    """Gives places in the program's own functions random weights, so that sums tell them apart."""
    chance = random.Random(1)
    return {(name, offset): chance.randrange(1, 2**40)
            for name, _, size in sorted(function_symbols(program))
            if name == "main" or "shapes" in name for offset in range(0, size, 4)}


def addresses(program, weights):
    starts = {name: address for name, address, _ in function_symbols(program)}
    return {starts[name] + offset: weight for (name, offset), weight in weights.items()}


def expected(program, weights):
    periods = addresses(program, weights)
    answers = run("llvm-symbolizer", "--output-style=JSON", "--obj", program,
                  input="".join(f"{address:#x}\n" for address in periods))
    lines, inlined = Counter(), 0
    for answer, period in zip(answers.splitlines(), periods.values()):
        frames = json.loads(answer)["Symbol"]
        if frames[0]["Line"]:
            lines[os.path.realpath(frames[0]["FileName"]), frames[0]["Line"]] += period
        if len(frames) > 1:
            inlined += period
    return lines, inlined


def found(quern, program, weights):
    recording_at(program, addresses(program, weights)).save(quern.folder / "in")
    lines = Counter()
    for row in quern.report("--by", "line", "in")["lines"]:
        if row["line"] and row["self"][PERIODS]:
            lines[os.path.realpath(row["file"]), row["line"]] += row["self"][PERIODS]
    rows = quern.report("--by", "inlined", "in")["inlined"]
    assert any("shapes::median<long>(" in row["name"] for row in rows)
    assert any(row["name"].endswith("::size() const") and row["inlined"] for row in rows)
    return lines, sum(row["self"][PERIODS] for row in rows if row.get("inlined"))


@pytest.mark.parametrize("command", [
    "g++ -gdwarf-4", "g++ -gdwarf-5 -flto", "g++ -g -gsplit-dwarf", "g++ -g -fuse-ld=mold",
    "clang++ -gdwarf-5 -fuse-ld=lld"])
def test_agrees_for_each_compiler_and_linker(quern, tmp_path, command):
    compiler, *flags = command.split()
    program = build(tmp_path, SOURCE, *flags, compiler=compiler)
    weights = weigh(program)
    assert found(quern, program, weights) == expected(program, weights)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return build(tmp_path_factory.mktemp("plain"), SOURCE, "-g", "-ffunction-sections",
                 compiler="g++")


@pytest.mark.parametrize("command", [
    "objcopy --compress-debug-sections=zlib one", "objcopy --compress-debug-sections=zlib-gnu one",
    "objcopy --compress-debug-sections=zstd one", "dwz -m shared.dwz one two"])
def test_agrees_after_compression(quern, tmp_path, plain, command):
    for name in "one", "two":
        shutil.copy(plain, tmp_path / name)
    run(*command.split(), cwd=tmp_path)
    assert (tmp_path / "one").stat().st_size < plain.stat().st_size
    weights = weigh(plain)
    assert found(quern, tmp_path / "one", weights) == expected(plain, weights)


def test_ignores_the_lines_of_discarded_code(quern, tmp_path, plain):
    trimmed = build(tmp_path, SOURCE, "-g", "-ffunction-sections", "-Wl,--gc-sections",
                    compiler="g++")
    weights = weigh(plain)
    assert found(quern, trimmed, weights) == expected(plain, weights)
