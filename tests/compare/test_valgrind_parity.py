"""The stand-in and Valgrind agree on a program's own functions.

Each set of options runs on the C program, and every fourth on the others. With PARITY=all, as in
`make parity`, each runs on all three.
"""

import os
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from valgrind_files import Part, read_parts

SOURCES = Path(__file__).parent / "parity"
COMPILERS = {
    "flow.c": "gcc -O2 -g",
    "objects.cpp": "g++ -O2 -g",
    "generics.rs": "rustc -O -g",
    "requests.c": "gcc -O2 -g -pthread",
}
EXACT = ["calls", "Ir", "Dr", "Dw", "Bc", "Bi", "Ge", "sysCount"]
MISSES = ["D1mr", "D1mw", "DLmr", "DLmw", "DLdmr", "DLdmw", "AcCost1", "SpLoss1", "AcCost2",
          "SpLoss2"]
CACHES = "--I1=32768,8,64 --D1=32768,8,64 --LL=262144,16,64"
PLAIN = "--compress-strings=no --compress-pos=no"
# Callgrind's relative positions go wrong after a call from a line that has no cost. Cachegrind
# counts what it has run speculatively, unless it is kept from joining blocks.
EXACTLY = {"callgrind": "--compress-pos=no",
           "cachegrind": "--vex-guest-chase=no --vex-iropt-unroll-thresh=0"}
# After such a call Callgrind may also omit a change of file.
CUTS_FUNCTIONS = "--dump-before", "--dump-after", "--dump-every", "--zero-before", "--toggle"

CALLGRIND = [
    "",
    f"{PLAIN} --dump-instr=yes",
    "--dump-line=no --dump-instr=yes",
    "--dump-bb=yes",
    f"--cache-sim=yes {CACHES} --branch-sim=yes --collect-bus=yes --dump-instr=yes",
    f"--dump-bbs=yes {PLAIN}",
    "--demangle=no --show-below-main=yes",
    "--separate-threads=yes",
    "--collect-jumps=yes --dump-instr=yes",
    "--collect-jumps=yes",
    "--separate-callers=1",
    "--separate-callers=3 --compress-mangled=yes",
    "--separate-callers=2 --separate-recs=3",
    "--separate-callers2=*leaf*",
    "--separate-recs=4 --separate-recs3=*descend*",
    f"--mangle-names=no --separate-recs=3 {PLAIN}",
    "--separate-recs=1",
    "--toggle-collect=*work*",
    "--skip-plt=no",
    "--skip-direct-rec=yes",
    "--fn-skip=*forward* --fn-skip=*descend*",
    "--fn-skip=*descend* --separate-callers=1",
    "--pop-on-jump=*forward*",
    "--dump-every-bb=5000",
    "--dump-before=*work*",
    "--dump-after=*descend* --combine-dumps=yes",
    "--zero-before=*work*",
    "--toggle-collect=*work* --toggle-collect=*le?f* --collect-atstart=yes",
    f"--toggle-collect=*work* --separate-threads=yes {CACHES} {PLAIN}",
    "--collect-systime=yes",
    "--collect-systime=nsec --collect-bus=yes",
    "--branch-sim=yes",
    f"--simulate-wb=yes {CACHES}",
    f"--simulate-hwpref=yes {CACHES}",
    f"--cacheuse=yes {CACHES}",
    "--I1=16384,4,32 --D1=24576,6,128 --LL=131072,2,64",
]
CACHEGRIND = ["--cache-sim=no", f"--cache-sim=yes --branch-sim=yes {CACHES}",
              "--cache-sim=no --branch-sim=yes --demangle=no"]
REQUESTS = [
    ("dumps", "callgrind", ""),
    ("dumps", "callgrind", "--combine-dumps=yes --collect-jumps=yes"),
    ("toggles", "callgrind", ""),
    ("toggles", "callgrind", "--collect-atstart=no --dump-instr=yes"),
    ("toggles", "callgrind", "--collect-atstart=no --separate-callers=1"),
    ("switches", "callgrind", ""),
    ("switches", "callgrind", "--instr-atstart=no"),
    ("switches", "cachegrind", "--cache-sim=no --instr-at-start=no"),
    ("switches", "cachegrind", f"--cache-sim=yes --instr-at-start=yes {CACHES}"),
    ("threads", "callgrind", ""),
    ("threads", "callgrind", "--separate-threads=yes"),
    ("threads", "callgrind", "--separate-threads=yes --combine-dumps=yes --branch-sim=yes"),
    ("children", "callgrind", ""),
    ("children", "callgrind", f"--trace-children=yes {CACHES}"),
    ("children", "callgrind", "--trace-children=yes --trace-children-skip-by-arg=x,ot*"),
    ("children", "callgrind", "--trace-children=yes --trace-children-skip=*/req*"),
    ("children", "cachegrind", "--cache-sim=no --trace-children=yes"),
]


def cases():
    sets = [("callgrind", each) for each in CALLGRIND]
    sets += [("cachegrind", each) for each in CACHEGRIND]
    for number, (tool, options) in enumerate(sets):
        for source in "flow.c", "objects.cpp", "generics.rs":
            if source == "flow.c" or number % 4 == 0 or os.environ.get("PARITY") == "all":
                yield source, "", tool, options
    yield "generics.rs", "", "callgrind", "--pop-on-jump"  # With a signal, Callgrind fails.
    yield from (("requests.c", *each) for each in REQUESTS)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parity")

    def build(source):
        program = folder / Path(source).stem
        if not program.exists():
            subprocess.run([*COMPILERS[source].split(), SOURCES / source, "-o", program],
                           check=True, cwd=folder)
        return program

    return build


def run(launcher, folder, tool, options, command):
    """Returns the parts of each file, by its name with each pid replaced by its rank."""
    folder.mkdir()
    last_pid = int(Path("/proc/loadavg").read_text().split()[-1])  # Pids wrap around.
    done = subprocess.run(
        [*launcher, "-q", f"--tool={tool}", *options.split(), *command], cwd=folder, text=True,
        capture_output=True, env={"PATH": os.environ["PATH"]}, timeout=300)
    if "Unknown option: --instr-at-start" in done.stderr:
        pytest.skip("this Valgrind is older than Cachegrind's requests")
    assert done.returncode == 0, done.stderr
    names = {path: re.fullmatch(rf"{tool}\.out\.(\d+)(.*)", path.name) for path in folder.iterdir()}
    pids = sorted({int(name[1]) for name in names.values()}, key=lambda pid: (pid < last_pid, pid))
    return {(pids.index(int(name[1])), name[2]): read_parts(path.read_text())
            for path, name in names.items()}


def added_up(files):
    total = Part()
    for part in (part for parts in files.values() for part in parts):
        total.header = {"events": part.header["events"]}
        for table in "costs", "calls", "jumps":
            for key, row in getattr(part, table).items():
                getattr(total, table)[key].update(row)
    return {(0, ""): [total]}


def anywhere(function):
    """Code outside .text is named by where it was loaded. A chain may name such callers too."""
    unnamed = r"0x[0-9a-f]{16}" if function.object == "???" else r"(?<=')0x[0-9a-f]{16}"
    return function._replace(name=re.sub(unnamed, "0x", function.name))


def own_figures(part, is_own, with_files):
    """Inclusive costs are kept for the calls that stay within the program."""
    callers = defaultdict(set)
    for (caller, _, _), callee, _ in part.calls:
        callers[callee.name].add(caller.name.split(" at level")[0])
    leaving = {callee.name for _, callee, _ in part.calls if not is_own(callee)}
    while more := set().union(*map(callers.__getitem__, leaving)) - leaving:
        leaving |= more

    def named(function):
        return anywhere(function) if with_files else anywhere(function).name

    def at(function, file, position):
        return named(function), file if with_files else "", position

    figures = defaultdict(Counter)
    for place, row in part.costs.items():
        if is_own(place[0]):
            figures["self", *at(*place)].update({event: row[event] for event in EXACT})
    for (place, callee, target), row in part.calls.items():
        ends_handler = place[0].name == "on_signal" and not is_own(callee)
        if is_own(place[0]) and not ends_handler:
            events = EXACT[:1] if callee.name in leaving else EXACT
            aim = (named(callee), target) if is_own(callee) else anywhere(callee).name
            figures["call", *at(*place), aim].update({event: row[event] for event in events})
    for (place, _, target), row in part.jumps.items():
        if is_own(place[0]):
            figures["jump", *at(*place), target].update(taken=row["taken"])
    return {key: dict(+row) for key, row in figures.items() if +row}


def misses_of_sweep(part):
    return sum((row for (function, _, _), row in part.costs.items()
                if function.name.startswith("sweep")), Counter())


def comparable_header(part):
    differing = "creator", "pid", "Timerange", "summary", "totals"
    return [(key, None if key in differing else value) for key, value in part.header.items()
            if value or "cache" not in key]


@pytest.mark.parametrize("source, argument, tool, options", list(cases()))
def test_parity(translator, quern, valgrind, built, tmp_path, source, argument, tool, options):
    command = [built(source), *argument.split()]
    theirs = run([valgrind], tmp_path / "theirs", tool, f"{options} {EXACTLY[tool]}", command)
    ours = run([quern.path, "valgrind"], tmp_path / "ours", tool, options, command)
    if "--dump-every-bb" in options:
        assert len(ours) > 3
        theirs, ours = added_up(theirs), added_up(ours)

    def is_own(function):
        if tool == "cachegrind":
            return function.file.startswith((str(SOURCES), "/usr/include/c++", "/rustc"))
        return function.object == str(command[0])

    assert {name: len(parts) for name, parts in ours.items()} == {
        name: len(parts) for name, parts in theirs.items()}
    compared = 0
    for name in theirs:
        for their_part, our_part in zip(theirs[name], ours[name]):
            if tool == "callgrind" or "--cache-sim=yes" in options:
                assert comparable_header(our_part) == comparable_header(their_part)
            with_files = not any(option in options for option in CUTS_FUNCTIONS)
            expected = own_figures(their_part, is_own, with_files)
            found = own_figures(our_part, is_own, with_files)
            differences = [f"{name} {key}: {found.get(key)}, not {expected.get(key)}"
                           for key in expected | found if found.get(key) != expected.get(key)]
            assert not differences, "\n- ".join(["", *differences])
            compared += len(expected)
            expected, found = misses_of_sweep(their_part), misses_of_sweep(our_part)
            for event in MISSES:
                allowed = 0.01 * max(expected[event], expected["D1mr"])
                assert abs(found[event] - expected[event]) <= allowed, event
    assert compared > 3
