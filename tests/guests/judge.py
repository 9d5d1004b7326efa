"""Judges one guest program under a profiler, by its native run and its directives."""

import signal
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from callgrind_file import Counts, function_counts
from programs import HERE, Failure, Outcome, Skip, build, cache, read_program, run

SKIP_STATUS = 77


@dataclass
class Profiler:
    """How to put a profiler in front of a command, and how to read what it wrote."""

    prefix: Callable[[Path], list[str]]
    parse: Callable[[Iterable[str]], Counts]


def quern_profiler(quern: str, *options: str) -> Profiler:
    record = [quern, "record", *options, "--format", "callgrind"]
    return Profiler(lambda out: [*record, "-o", str(out), "--"], function_counts)


def callgrind_profiler(valgrind: str) -> Profiler:
    tool = [valgrind, "--tool=callgrind", "-q", "--trace-children=yes", "--vgdb=no"]
    return Profiler(lambda out: [*tool, f"--callgrind-out-file={out}"], function_counts)


def stepping_profiler() -> Profiler:
    stepper = str(build(read_program(HERE / "stepcount.c")))
    return Profiler(lambda out: [stepper, str(out)], parse_stepcount)


def parse_stepcount(lines: Iterable[str]) -> Counts:
    return Counts({what: int(amount) for what, amount in (s.rsplit(" ", 1) for s in lines)})


def describe(status: int) -> str:
    return str(status) if status >= 0 else f"signal {-status} ({signal.strsignal(-status)})"


def first_difference(wanted: bytes, got: bytes) -> str:
    for want, have in zip_longest(wanted.splitlines(True), got.splitlines(True), fillvalue=b""):
        if want != have:
            return f"{have[:100]!r}, natively {want[:100]!r}"
    return "nothing"


def compare(native: Outcome, profiled: Outcome) -> None:
    problems = []
    if profiled.status != native.status:
        problems.append(f"exit {describe(profiled.status)}, natively {describe(native.status)}")
    if profiled.stdout != native.stdout:
        problems.append(f"stdout has {first_difference(native.stdout, profiled.stdout)}")
    if native.stderr not in profiled.stderr:
        problems.append("stderr lacks what the program wrote")
    if problems:
        if profiled.stderr.strip():
            problems.append(f"stderr begins {profiled.stderr.strip().splitlines()[0][:160]!r}")
        raise Failure("; ".join(problems))


def check(source: Path, profiler: Profiler | None) -> None:
    program = read_program(source)
    command = [str(build(program)), *program.arguments]
    native = run(command, program.limits, "native")
    if native.status == SKIP_STATUS:
        raise Skip(native.stdout.decode(errors="replace").strip())
    if native.status != program.status:
        raise Failure(f"native exit {describe(native.status)}, not {describe(program.status)}")
    if profiler is None:
        compare(native, run(command, program.limits, "second native"))
        return

    counts = Counts()
    with tempfile.TemporaryDirectory(dir=cache()) as folder:
        output = Path(folder) / ("profile.%p" if program.several_processes else "profile")
        compare(native, run(profiler.prefix(output) + command, program.limits, "profiled"))
        for path in Path(folder).glob("profile*"):
            with path.open(errors="replace") as lines:
                counts.update(profiler.parse(lines))
    if counts["total"] == 0:
        raise Failure("no profile, or an empty one")
    wrong = [
        f"{what} is {counts[what]}, not {amount}"
        for what, amount in program.expected.items()
        if counts[what] != amount
    ]
    if wrong:
        raise Failure("; ".join(wrong))
