"""KCachegrind opens a recording without a warning. Run by `make check-kcachegrind`."""

import os
import re
import subprocess
import time
from contextlib import contextmanager

import pytest


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def complaints(tmp_path):
    """Opens a file on a private display, and returns what the loader said."""
    def load(name):
        with open(tmp_path / "log", "w+") as log:
            with running("kcachegrind", name, cwd=tmp_path, env=environment, stderr=log) as viewer:
                deadline = time.monotonic() + 120
                # The title names the file once it is loaded.
                while subprocess.run(["xdotool", "search", "--name", name], env=environment,
                                     capture_output=True).returncode:
                    assert viewer.poll() is None and time.monotonic() < deadline
                    time.sleep(0.2)
            log.seek(0)
            return [line for line in log if re.search(f"Loading|{name}", line)]

    piped = {"stdout": subprocess.PIPE, "text": True}
    with (running("Xvfb", "-displayfd", "1", "-nolisten", "tcp", **piped) as server,
          running("dbus-daemon", "--session", "--print-address", **piped) as bus):
        environment = {"DISPLAY": f":{server.stdout.readline().strip()}", "LANG": "C.UTF-8",
                       "PATH": os.environ["PATH"], "HOME": str(tmp_path),
                       "XDG_RUNTIME_DIR": str(tmp_path),
                       "DBUS_SESSION_BUS_ADDRESS": bus.stdout.readline().strip()}
        yield load


def test_a_warning_would_be_seen(complaints, tmp_path):
    (tmp_path / "callgrind.out.bad").write_text("events: Ir\nfn=main\n1 5\nfn=(7)\nnonsense\n")
    assert complaints("callgrind.out.bad")


@pytest.mark.usefixtures("translator")
@pytest.mark.parametrize("command", [
    ["ls", "-l", "/usr"],
    ["sh", "-c", "sqlite3 :memory: 'select 1' | sort"],
    ["/usr/bin/python3", "-c", "import threading; threading.Thread(target=print).start()"],
], ids=["ls", "processes", "threads"])
def test_a_recording_opens_without_a_warning(quern, complaints, command):
    quern("record", "--format", "callgrind", "-o", "callgrind.out.quern", "--", *command)
    assert complaints("callgrind.out.quern") == []


@pytest.mark.usefixtures("translator")
@pytest.mark.parametrize("options", [
    "--tool=callgrind",
    "--tool=callgrind --dump-instr=yes --collect-jumps=yes --cache-sim=yes --branch-sim=yes",
    "--tool=callgrind --separate-callers=2 --collect-systime=nsec --compress-strings=no",
    "--tool=callgrind --dump-every-bb=50000 --combine-dumps=yes --compress-strings=no",
    "--tool=cachegrind --cache-sim=yes",
])
def test_a_stand_ins_file_opens_without_a_warning(quern, complaints, options):
    tool = options.split()[0].removeprefix("--tool=")
    quern("valgrind", *options.split(), f"--{tool}-out-file={tool}.out.quern", "ls", "-l", "/usr")
    assert complaints(f"{tool}.out.quern") == []
