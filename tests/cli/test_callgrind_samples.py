"""Callgrind files from a dozen writers give their known figures, also after a conversion."""

import pytest

MEMSET = ("__memset_avx2_unaligned_erms", 655520)

# File: the leading totals, and one function's self cost in the first event.
EXPECTED = {
    "hot-3.19.callgrind": ([1826603], *MEMSET),
    "hot-3.27-instr-jumps.callgrind": ([1841605], *MEMSET),
    "hot-3.27-sim-callers.callgrind": ([1720916, 141149], *MEMSET),
    "thr-3.27-parts.callgrind": ([50434], "worker", 42022),
    "hot-3.19-mangled.callgrind": ([1720916], *MEMSET),
    "hot-3.19-bbs.callgrind": ([1720916], *MEMSET),
    "hot-3.27.cachegrind": ([1822892], *MEMSET),
    "xtree-memory.kcg": ([272, 1], "allocate_dtv", 272),
    "xdebug-3.2.gz": ([103528, 3616], "{main}", 93436),
    "xdebug-3.2-append.out": ([24075, 7232], "{main}", 12666),
    "pyprof2calltree.callgrind": ([2169175], "<genexpr>", 1305795),
    "yappi.callgrind": ([6865], "fib /srv/demo/fib.py:1", 5173),
    "ruby-prof.callgrind": ([3217], "Object::fib", 1155),
    "gperftools.callgrind": ([169], "leaf", 79),
    "pprof.cpu.callgrind": ([1120], "line1000", 1100),
    "selinux.callgrind": ([95507934985], "avtab_insert_nonunique", 33928948013),
    # These two fold f'2 into f.
    "bool.callgrind": ([309292148], "g_type_create_instance", 36936398 + 93),
    "issue35.callgrind": ([9600070538], "cycfn2", 3199970670 + 3199934654),
    "empty.callgrind": ([0], "main", 0),
    "bzr-excerpt.callgrind": ([1365037], "<built-in method decompress>", 586773),
    "callgrind.when_entry_point.out": ([3471, 889], "0x000000000009b500", 429),
    "example.cachegrind.out.dump": ([1227, 624], "test2", 432),
    "xdebug-2.3.2.out": ([691], "thisIsFun", 309),
}


def rows(report, *keys):
    return sorted([repr([row[key] for key in keys]) for row in report["functions"]])


@pytest.mark.parametrize("name", EXPECTED)
def test_sample(quern, samples, name):
    path = samples / "callgrind" / name
    totals, function, cost = EXPECTED[name]
    assert quern("report", path).stderr == ""
    report = quern.report(path)
    event = report["events"][0]
    assert list(report["totals"].values())[:len(totals)] == totals
    found = sum(row["self"][event] for row in report["functions"] if row["name"] == function)
    assert found == cost
    assert all(row["inclusive"][event] <= totals[0] for row in report["functions"])

    for target in "quern", "callgrind", "cachegrind":
        quern("convert", path, "--to", target, "-o", target)
    assert quern.report("quern") == report
    keys = "name", "object", "file", "self", "inclusive"
    assert rows(quern.report("callgrind"), *keys) == rows(report, *keys)
    assert quern.report("cachegrind")["totals"] == report["totals"]
