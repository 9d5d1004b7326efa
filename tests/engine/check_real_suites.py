"""Test suites of other projects pass as they do natively. Run by `make check-real`."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

CPYTHON_TESTS = ["signal", "threading", "subprocess", "os", "posix", "mmap", "ctypes",
                 "faulthandler", "fork1", "threadsignals"]
# Each stressor, and how many operations it does.
STRESSORS = {
    "signal": 20000, "sigsegv": 20000, "sigfpe": 20000, "sigtrap": 20000, "sigq": 20000,
    "sigrt": 5000, "signest": 5000, "sigsuspend": 5000, "sigpending": 20000, "sigpipe": 20000,
    "sigchld": 200, "sigabrt": 200, "longjmp": 5000, "context": 500,
    "pthread": 3000, "mutex": 20000, "futex": 5000,
    "fork": 300, "vfork": 300, "exec": 10, "spawn": 100,
    "mmap": 2, "mremap": 5, "mprotect": 20000, "munmap": 20000, "mmapfixed": 20, "brk": 5000,
}
NOBODY = 65534


def cpython_outcomes(prefix, name, folder):
    results = folder / "results.xml"
    results.unlink(missing_ok=True)
    done = subprocess.run([*prefix, "/usr/bin/python3", "-m", "test", "--timeout", "1500",
                           "--junit-xml", results, f"test_{name}"],
                          cwd=folder, capture_output=True, text=True, errors="replace",
                          stdin=subprocess.DEVNULL, start_new_session=True)
    assert results.exists(), done.stdout[-2000:] + done.stderr[-2000:]
    return {case.get("name"): next((part.tag for part in case
                                    if part.tag in ("failure", "error", "skipped")), "passed")
            for case in ElementTree.parse(results).iter("testcase")}


@pytest.mark.parametrize("name", CPYTHON_TESTS)
def test_cpython(quern, tmp_path, name):
    native = cpython_outcomes([], name, tmp_path)
    recorded = cpython_outcomes([quern.path, "record", "--"], name, tmp_path)
    assert "passed" in native.values()
    differences = [f"{case}: {recorded.get(case)}, natively {outcome}"
                   for case, outcome in native.items() if recorded.get(case) != outcome]
    assert not differences, "\n".join(differences)
    assert quern.report()["totals"]["Ir"] > 0


@pytest.fixture(scope="module")
def unprivileged():
    """A folder, and the options that run a command there without root, as stress-ng asks."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        yield Path(folder), {"cwd": folder, "env": {"PATH": os.environ["PATH"]}, **user}


@pytest.mark.parametrize("name", STRESSORS)
def test_stress_ng(quern, unprivileged, name):
    folder, options = unprivileged
    if not (folder / "bin").exists():  # The checkout may be closed to that user.
        for part in "bin", "libexec":
            shutil.copytree(quern.path.parent.parent / part, folder / part, symlinks=True)
    command = ["stress-ng", f"--{name}", "2", f"--{name}-ops", str(STRESSORS[name]), "--verify",
               "--timeout", "60"]
    for prefix in [], [folder / "bin/quern", "record", "-o", name, "--"]:
        done = subprocess.run([*prefix, *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              text=True, timeout=180, start_new_session=True, **options)
        passed = done.returncode == 0 and " successful run" in done.stdout
        if not prefix and (not passed or "skip" in done.stdout):
            pytest.skip(f"natively: {done.stdout}")
        assert passed and "skip" not in done.stdout, done.stdout
    assert quern.report(folder / name)["totals"]["Ir"] > 0
