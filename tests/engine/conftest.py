"""The tests here run the optimised build: a sanitized launcher cannot live under the limits that
some guests set."""

import os
import subprocess

import pytest


def pytest_addoption(parser):
    parser.addoption("--rounds", type=int, default=1,
                     help="how often to run the guests that use threads or signals")
    parser.addoption("--busy", action="store_true", help="keep every core busy meanwhile")
    parser.addoption("--seeds", default="0:48", metavar="FIRST:END",
                     help="the random programs of the differential test")


@pytest.fixture(autouse=True)
def needs_translator(translator):
    pass


@pytest.fixture(scope="session", autouse=True)
def load(request):
    cores = os.sched_getaffinity(0) if request.config.getoption("busy") else []
    spinners = [subprocess.Popen(["sha1sum", "/dev/zero"]) for _ in cores]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()
