"""The engine shares the guest's registers and FS, so it must not call the C library."""

import subprocess


def test_the_engine_imports_only_the_decoder(quern):
    engine = quern.path.parent.parent / "libexec/quern/engine"
    lines = subprocess.check_output(["nm", "-Du", engine], text=True).splitlines()
    names = {line.split()[1].split("@")[0] for line in lines if line.split()[0] == "U"}
    assert {name for name in names if not name.startswith("Zydis")} == {"__libc_start_main"}
