"""Input past a stated limit is refused within 1 GB of address space."""

import gzip
import resource

import pytest

MEGABYTE = 1_000_000


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1000 * MEGABYTE, 1000 * MEGABYTE))


@pytest.mark.parametrize("head, unit, megabytes, cause", [
    (b"events: Ir\nfn=f\n", b"1 1\n", 4000, "in: more than the limit of 512 MiB"),
    (b"events: Ir\nfn=", b"f", 100, "in:2: the line is longer than the limit of 16 MiB"),
    (b"heap profile: 1: 8 [1: 8] @ heap/2\n1: 8 [1: 8] @", b" 0x1", 15,
     "in:2: the stack is deeper than the limit of 1000000 frames"),
    (b"--- threadz 1 ---\n--- Thread 7f (name: main/1) stack: ---\n", b"  0x1\n", 100,
     "in:1000003: the stack is deeper than the limit of 1000000 frames"),
    (b"app 1 1.0: 1 cycles:\n", b"\t1 f (app)\n", 100,
     "in:65538: a stack has more than 65536 frames"),
    (b"\x0a\x04\x08\x01\x10\x01\x32\x00\x32\x01a", b"\x32\x00", 100,
     "more than the limit of 8000000 strings"),
], ids=["size", "line", "heap stack", "thread stack", "perf stack", "pprof table"])
def test_refusal(quern, head, unit, megabytes, cause):
    member = gzip.compress(unit * (MEGABYTE // len(unit)))
    (quern.folder / "in").write_bytes(gzip.compress(head) + member * megabytes)
    # AddressSanitizer reserves terabytes before the program starts.
    cap = None if b"__asan_init" in quern.path.read_bytes() else cap_memory
    assert cause in quern("report", "in", status=2, preexec_fn=cap).stderr
