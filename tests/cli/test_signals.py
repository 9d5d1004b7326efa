"""Signals to quern and to its process group reach the program once, and never lose the output."""

import os
import pty
import re
import select
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

pytestmark = pytest.mark.isolated
COMMANDS = {"record": ["record", "-q"], "trace": ["trace", "--last", "10"],
            "sample": ["sample", "-q", "-e", "cpu-clock:u"]}
each_command = pytest.mark.parametrize("name", COMMANDS)


def command_line(quern, name, *program):
    if name == "sample" and quern(*COMMANDS[name], "-o", "trial", "true", status=None).returncode:
        pytest.skip("cannot sample here")
    return [str(word) for word in (quern.path, *COMMANDS[name], "-o", "out", "--", *program)]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_output(quern, name):
    wait_until((quern.folder / "out").exists)
    if name == "trace":
        # The program may end anywhere, so its last events can be all calls or all returns.
        last = (quern.folder / "out").read_text()
        assert "Start in" in last and ("Call to" in last or "Return from" in last)
    else:
        assert "command" in quern.report("out")["facts"]


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "Z"


class Listener:
    """recorded/listener.c under quern, which leads a session."""

    def __init__(self, process):
        self.process, self.quern = process, process.pid
        self.pid = int(process.stdout.readline().split()[1])

    def expect(self, *signals):
        """quern passes signals on in order, so a last one shows that no more are under way."""
        heard = [self.process.stdout.readline() for _ in signals]
        os.kill(self.quern, signal.SIGRTMAX)
        heard.append(self.process.stdout.readline())
        assert heard == [f"{number:02} {value}\n"
                         for number, value in (*signals, (signal.SIGRTMAX, 0))]


@contextmanager
def listening(quern, guest, name, *words):
    with subprocess.Popen(command_line(quern, name, guest("listener.c"), *words), cwd=quern.folder,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          start_new_session=True) as process:
        yield Listener(process)


@each_command
def test_a_signal_arrives_once(quern, guest, name):
    with listening(quern, guest, name) as listener:
        for number in signal.SIGTERM, signal.SIGINT, signal.SIGALRM, signal.SIGRTMIN:
            for send in os.killpg, os.kill, os.killpg:
                send(listener.quern, number)
                listener.expect((number, 0))
        for _ in range(5):
            os.killpg(listener.quern, signal.SIGRTMIN)
        listener.expect(*[(signal.SIGRTMIN, 0)] * 5)
        subprocess.run(["kill", "-q", "5", "-s", "USR1", str(listener.quern)], check=True)
        listener.expect((signal.SIGUSR1, 5))
    assert listener.process.returncode == 7
    assert_output(quern, name)


@pytest.mark.parametrize("pattern", [["-x", "quern"], ["-f", "quern record -q"]])
def test_a_signal_by_name_arrives(quern, guest, pattern):
    with listening(quern, guest, "record") as listener:
        wait_until(lambda: subprocess.run(["pgrep", "-x", "signal-witness"]).returncode == 0)
        subprocess.run(["pkill", "-TERM", *pattern], check=True)
        listener.expect((signal.SIGTERM, 0))
    assert listener.process.returncode == 7


def test_a_program_that_would_lead_the_group_stays_within_its_reach(quern, guest):
    with listening(quern, guest, "record", "leave") as listener:
        assert os.getpgid(listener.pid) == listener.pid
        os.killpg(listener.quern, signal.SIGTERM)
        listener.expect((signal.SIGTERM, 0))


@each_command
@pytest.mark.parametrize("number", ["KILL", "ALRM", "RTMIN"])
def test_a_program_signals_its_own_group(quern, translator, name, number):
    script = f"trap 'echo caught' ALRM RTMIN; kill -{number} 0; sleep 0.1"
    done = subprocess.run(command_line(quern, name, "bash", "-c", script), cwd=quern.folder,
                          capture_output=True, text=True, start_new_session=True)
    assert (done.returncode, done.stdout) == ((-9, "") if number == "KILL" else (0, "caught\n"))
    assert_output(quern, name)


@each_command
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["quern", "group"])
def test_sigkill_ends_the_program_and_leaves_the_output(quern, guest, name, send):
    with listening(quern, guest, name) as listener:
        send(listener.quern, signal.SIGKILL)
        wait_until(lambda: state_of(listener.pid) == "Z")
    assert listener.process.returncode == -signal.SIGKILL
    assert_output(quern, name)


def test_the_death_of_the_recording_process_is_a_failure(quern, translator):
    done = quern("record", "--", "sh", "-c", "pkill -KILL -x -P $PPID quern", status=125)
    assert "the recording process died: Killed" in done.stderr


class Shell:
    """An interactive bash on a terminal."""

    def __init__(self, folder):
        self.pid, self.terminal = pty.fork()
        if not self.pid:
            os.chdir(folder)
            os.execvpe("env", ["env", "--default-signal", "bash", "--norc", "--noediting", "-ib"],
                       {**os.environ, "PS1": "", "HISTFILE": ""})

    def say(self, keys, answer):
        os.write(self.terminal, keys.encode())
        text = ""
        while not (found := re.search(answer, text)):
            assert select.select([self.terminal], [], [], 60)[0], text
            text += os.read(self.terminal, 1).decode()
        return found


@each_command
def test_job_control(quern, guest, name):
    shell = Shell(quern.folder)
    line = " ".join(command_line(quern, name, guest("listener.c")))
    program = int(shell.say(f"{line}\n", r"ready (\d+)\s")[1])
    processes = [program, *subprocess.check_output(["pgrep", "-x", "quern"], text=True).split()]
    shell.say("one\n", "read one")
    shell.say("\x03", "02 0")
    assert "02 0" not in shell.say("", r"\n").string + shell.say("two\n", "read two").string

    shell.say("\x1a", "Stopped")
    wait_until(lambda: [state_of(pid) for pid in processes] == ["T"] * 3)
    shell.say("bg\n", "Stopped")  # Again, since it reads the terminal.
    shell.say("fg\n", "listener")
    wait_until(lambda: "T" not in map(state_of, processes))
    shell.say("three\n", "read three")

    if name == "record":
        shell.say("\x1a", "Stopped")
        shell.say("kill -KILL %1\n", "%1")  # bash may never report the death of a stopped job.
        wait_until(lambda: {state_of(pid) for pid in processes} <= {"Z", "X"})
    else:
        shell.say("\x04echo status $?\n", "status 7")
    assert_output(quern, name)
