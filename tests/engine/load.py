"""Competition for the processor, so that threads are preempted at odd moments."""

import os
import subprocess
from contextlib import contextmanager


@contextmanager
def busy_cores(wanted=True):
    cores = os.sched_getaffinity(0) if wanted else []
    spinners = [subprocess.Popen(["sha1sum", "/dev/zero"]) for _ in cores]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
