"""Seeds in the binary formats, of each width, byte order and layout. Addresses suit program.c."""

import gzip

import profile_files as files

STACK = [0x401126, 0x401136, 0x401025]
USER_CONTEXT = (1 << 64) - 512
MAGIC = int.from_bytes(b"PERFILE2", "little")
AUX_INFO, AUX = 70, 71
COMM, FORK, MMAP2, SAMPLE, LOST, ROUND, ATTRIBUTE, COMPRESSED = 3, 7, 10, 9, 2, 68, 64, 81


def perf_record(words, kind, body, misc=2):
    body += bytes(-len(body) % 8)
    return words("IHH", kind, misc, len(body) + 8) + body


def perf_text(words, text):
    return words("I24s", 24, text)


def perf_attribute(words, unwound):
    """Samples have an id, ip, thread, time, period and call chain, and perhaps a stack copy."""
    fields = 0x10127 | (0x3000 if unwound else 0)
    return words("II4Q", 1, 112, 0, 1000, fields, 0).ljust(80, b"\0") + \
        words("QI20x", 0x1c0 * unwound, 32 * unwound)


def perf_records(words, unwound):
    sample = words("QQIIQQQ4Q", 1, STACK[0], 7, 8, 100, 1000, 4, USER_CONTEXT, *STACK)
    if unwound:
        sample += words("10Q", 2, 0x7ff010, 0x7ff000, STACK[0], 32, *STACK, 0, 32)
    mapping = words("IIQQQ24xII16s", 7, 7, 0x401000, 0x1000, 0x1000, 5, 2, b"/opt/app")
    records = [(COMM, words("II8s", 7, 7, b"app")), (MMAP2, mapping),
               (FORK, words("4IQ", 7, 7, 8, 7, 50)), (SAMPLE, sample), (LOST, words("QQ", 1, 3)),
               (ROUND, b""), (SAMPLE, sample)]
    return b"".join(perf_record(words, *record) for record in records)


def perf_file(words, unwound):
    """With the sections for build IDs, the command line and the names of events."""
    attribute, data = perf_attribute(words, unwound), perf_records(words, unwound)
    features = [perf_record(words, 0, words("i24s16s", -1, bytes(range(20)), b"/opt/app")),
                words("I", 1) + perf_text(words, b"perf"),
                words("II", 1, 112) + attribute + words("I", 1) + perf_text(words, b"cpu-clock")
                + words("Q", 1)]
    head = words("9Q4Q", MAGIC, 104, 128, 112, 128, 240, len(data), 0, 0,
                 1 << 2 | 1 << 11 | 1 << 12, 0, 0, 0)
    head += words("Q", 1) + attribute + words("QQ", 104, 8) + data
    offset = len(head) + 16 * len(features)
    for feature in features:
        head += words("QQ", offset, len(feature))
        offset += len(feature)
    return head + b"".join(features)


def perf_pipe(words, compressed):
    data = perf_records(words, False)
    if compressed:  # A zstd frame with one stored block.
        frame = b"\x28\xb5\x2f\xfd\0\0" + (len(data) << 3 | 1).to_bytes(3, "little") + data
        data = words("IHH", COMPRESSED, 0, len(frame) + 8) + frame
    return (words("QQ", MAGIC, 16)
            + perf_record(words, ATTRIBUTE, perf_attribute(words, False) + words("Q", 1)) + data)


def branch_files():
    """BTS records of each size, bare and in perf's AUX area, and perf's branch stacks."""
    words = files.Words()
    branches = [(0x401025, 0x401136, 0), (0x40113a, 0x401126, 0), (0x401135, 0x40113f, 0)] * 2
    records = b"".join(words("3Q", *branch) for branch in branches)
    yield records
    yield b"\xff" * 24 + records
    yield b"".join(words("3I", *branch) for branch in branches)
    yield (perf_pipe(words, False) + perf_record(words, AUX_INFO, words("II7Q", 2, 0, *range(7)))
           + perf_record(words, AUX, words("3Q4I", len(records), 0, 1, 0, 7, 0, 0)) + records)
    attribute = words("II4Q", 0, 112, 0, 1000, 0x803, 0).ljust(112, b"\0")
    yield (words("QQ", MAGIC, 16) + perf_record(words, ATTRIBUTE, attribute + words("Q", 1))
           + perf_record(words, SAMPLE, words("QIIQ", STACK[0], 7, 7, len(branches)) + records))


def binary_seeds():
    yield from branch_files()
    stacks = [(3, STACK), (1, STACK[:1] * 2)]
    for words in files.ALL_WORDS:
        yield files.gmon(words, [(0x401000, 0x401180, [0, 3, 9] * 8)], [(0x401020, 0x401126, 4)],
                         [(0x401126, 2)])
        yield files.pprof_cpu(words, stacks, "00401000-00402000 r-xp 00001000 08:01 7 /opt/app\n")
        yield files.pprof_cpu(words, stacks, "0x401126 A.run (A.java:3)\n", java=True)
        yield perf_file(words, words.width == 8)
        yield perf_pipe(words, words.width == 8)
    for index, layout in enumerate(files.OPROFILE_LAYOUTS):
        yield files.oprofile([(0x1126, 5), (0x1020, 1)], layout, "<>"[index % 2], 99, size=4)
    yield files.pprof()
    yield gzip.compress(files.pprof()[:40]) + gzip.compress(files.pprof()[40:])
