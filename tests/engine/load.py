"""Competition for the processor, so that threads are preempted at odd moments."""

import os
import subprocess
from contextlib import contextmanager


@contextmanager
def busy_cores(wanted=True):
    cores = os.sched_getaffinity(0) if wanted else []
    spin = ["setpriv", "--pdeathsig", "KILL", "sha1sum", "/dev/zero"]
    spinners = [subprocess.Popen(spin) for _ in cores]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
