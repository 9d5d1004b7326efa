"""Reads the lists of workloads, and measures a command natively and under tools."""

import functools
import os
import random
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
ENVIRONMENT = {"PATH": os.environ["PATH"], "LC_ALL": "C", "PYTHONHASHSEED": "0",
               "PERL_HASH_SEED": "0"}
REPEAT_BELOW_SECONDS = 8.0
MEMORY_POLL_SECONDS = 0.01
TOOL = "@tool"

Command = list[str]


class RunFailed(Exception):
    """A command failed, or a tool changed its output or wrote no profile."""


@functools.cache
def prose() -> str:
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(2, 9))) for _ in range(20_000)]
    lines = (" ".join(words[int(rng.paretovariate(0.35)) % len(words)] for _ in range(10))
             for _ in range(300_000))
    return "\n".join(lines) + "\n"


def many_functions(count: int) -> str:
    """A C program that calls each of its functions 100 times."""
    functions = [f"static unsigned f{n}(unsigned x) {{ return x & 4 ? x * 3 + {n} : x / 2; }}\n"
                 for n in range(count)]
    return f"""{"".join(functions)}
static unsigned (*const table[])(unsigned) = {{{", ".join(f"f{n}" for n in range(count))}}};
int main(void) {{
    for (unsigned i = 0, x = 1; i < 100 * {count}; i++)
        x = table[i % {count}](x) + i;
}}
"""


class Inputs(dict[str, str]):
    """What the names in braces in a workload stand for. Each is made when it is first used."""

    def __init__(self, scratch: Path) -> None:
        super().__init__(here=str(WORKLOADS))
        self.scratch = scratch

    def __missing__(self, name: str) -> str:
        path = self.scratch / name
        if name == "text_20mb":
            path.write_text(prose())
        elif name == "text_1mb":
            path.write_text(prose()[:1_000_000])
        elif name == "cc1plus":
            path = Path(output_of(["g++", f"-print-prog-name={name}"]).decode().strip())
        elif name == "java":  # Valgrind 3.27 does not find its libraries through a link.
            path = Path(shutil.which(name) or name).resolve()
        elif name == "preprocessed":
            path = path.with_suffix(".ii")
            output_of(["g++", "-E", "-P", f"{WORKLOADS}/templates.cpp", "-o", str(path)])
        elif name.startswith("functions_"):
            source = path.with_suffix(".c")
            source.write_text(many_functions(int(name.removeprefix("functions_"))))
            output_of(["gcc", "-g", str(source), "-o", str(path)])
        else:
            source, = WORKLOADS.glob(f"{name}.c*")
            compiler = "gcc" if source.suffix == ".c" else "g++"
            output_of([compiler, "-O2", "-g", "-pthread", str(source), "-o", str(path)])
        self[name] = str(path)
        return self[name]

    def command(self, template: str) -> Command:
        return [word.format_map(self) for word in shlex.split(template)]


def read_workloads(path: Path) -> dict[str, str]:
    """The command of each workload, before its inputs are filled in."""
    lines = [line for line in path.read_text().splitlines() if line and not line.startswith("#")]
    return dict(line.split(": ", 1) for line in lines)


def output_of(command: Command,
              watch: Callable[[subprocess.Popen[bytes]], None] | None = None) -> bytes:
    """Runs a command in a session of its own. `watch` is called while it runs."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output,
                                       stderr=errors, env=ENVIRONMENT, start_new_session=True)
        except OSError as error:
            raise RunFailed(f"{command[0]}: {error.strerror}") from error
        try:
            if watch:
                watch(process)
            process.wait()
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            last_words = " ".join(errors.read().decode(errors="replace").split())[-300:]
            raise RunFailed(f"{Path(command[0]).name}: status {process.returncode}: {last_words}")
        return output.read()


def seconds_of(command: Command) -> tuple[float, bytes]:
    start = time.perf_counter()
    output = output_of(command)
    return time.perf_counter() - start, output


def session_pss(session: int) -> int:
    """The proportional set sizes of a session's processes, summed, in bytes."""
    total = 0
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if os.getsid(int(pid)) == session:
                rollup = Path("/proc", pid, "smaps_rollup").read_text()
                total += int(rollup.split("\nPss:")[1].split()[0]) * 1024
        except (OSError, IndexError):  # The process has just ended.
            continue
    return total


def megabytes_of(command: Command) -> tuple[float, bytes]:
    """The peak of the summed PSS. Polling slows the run, so it is never timed as well."""
    peak = 0

    def watch(process: subprocess.Popen[bytes]) -> None:
        nonlocal peak
        while process.poll() is None:
            peak = max(peak, session_pss(process.pid))
            time.sleep(MEMORY_POLL_SECONDS)

    output = output_of(command, watch)
    return peak / 1e6, output


def prefixed(prefix: Command, command: Command) -> Command:
    """A command that starts the program to be measured itself has TOOL where the prefix goes."""
    if TOOL not in command:
        return prefix + command
    return command[:command.index(TOOL)] + prefix + command[command.index(TOOL) + 1:]


def measure(command: Command, tools: list[str], runs: int, scratch: Path,
            meter: Callable[[Command], tuple[float, bytes]] = seconds_of) -> list[float]:
    """The best figure of the native runs, and then of each tool's. The runs are interleaved.

    A tool is a command prefix in which {out} stands for the profile. Slow ones run only once.
    """
    profiles = scratch / "profiles"
    figures: list[list[float]] = [[] for _ in range(len(tools) + 1)]
    for _ in range(runs):
        figure, expected = meter(prefixed([], command))
        figures[0].append(figure)
        for tool, taken in zip(tools, figures[1:]):
            if taken and taken[0] > REPEAT_BELOW_SECONDS:
                continue
            shutil.rmtree(profiles, ignore_errors=True)
            profiles.mkdir()
            prefix = [word.replace("{out}", str(profiles / "out")) for word in shlex.split(tool)]
            figure, output = meter(prefixed(prefix, command))
            if output != expected:
                raise RunFailed(f"{tool}: changed the output of {command[0]}")
            if "{out}" in tool and not any(path.stat().st_size for path in profiles.iterdir()):
                raise RunFailed(f"{tool}: wrote no profile for {command[0]}")
            taken.append(figure)
    return [min(taken) for taken in figures]
