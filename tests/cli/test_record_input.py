"""What `quern record` says to programs and paths that it cannot use, and to damaged files."""

import random
import re
import subprocess

import pytest
from perf_recordings import run

pytestmark = pytest.mark.usefixtures("translator")
MACHINE_OFFSET, AARCH64 = 18, 183


def refusal(quern, status, *words):
    """The one line that a refused run writes, which leaves nothing behind."""
    before = set(quern.folder.iterdir())
    done = quern("record", *words, status=status)
    assert (done.stdout, set(quern.folder.iterdir())) == ("", before)
    line, = done.stderr.splitlines()
    return line


@pytest.mark.parametrize("name", ["./absent", "absent-from-path"])
def test_a_missing_program(quern, name):
    assert re.search(f"{name}: (No such file|command not found)", refusal(quern, 127, "--", name))


def test_a_program_that_may_not_be_executed(quern, guest):
    guest("family.S").chmod(0o644)
    assert "./family: Permission denied" in refusal(quern, 126, "--", "./family")


def test_a_folder_for_a_program(quern, tmp_path):
    assert f"{tmp_path}: Is a directory" in refusal(quern, 126, "--", tmp_path)


def test_a_32_bit_program(quern, guest):
    assert re.search("i386.*32-bit", refusal(quern, 126, "--", guest("i386.S")))


def test_a_program_for_another_processor(quern, guest):
    program = guest("family.S")
    image = bytearray(program.read_bytes())
    image[MACHINE_OFFSET] = AARCH64
    program.write_bytes(image)
    assert re.search("family.*(x86-64|processor|architecture)", refusal(quern, 126, "--", program))


@pytest.mark.parametrize("size", [20, 100])
def test_a_program_cut_off_in_its_headers(quern, guest, size):
    program = guest("family.S")
    program.write_bytes(program.read_bytes()[:size])
    assert "family" in refusal(quern, 126, "--", program)


@pytest.mark.parametrize("first_line", ["#!/absent/shell\n", "#!/bin/sh\r\n"])
def test_a_script_whose_interpreter_is_missing(quern, tmp_path, first_line):
    (tmp_path / "script").write_bytes(first_line.encode() + b"echo ran\n")
    (tmp_path / "script").chmod(0o755)
    done = quern("record", "--", "./script", status=None)
    assert done.returncode in (126, 127) and done.stdout == ""
    assert re.fullmatch(".*script.*interpreter.*\n", done.stderr)


@pytest.mark.parametrize("path, cause", [
    ("absent/out", "No such file"), ("absent/out.%p", "No such file"), (".", "Is a directory"),
    ("/dev/null/out", "Not a directory"), ("x" * 300, "File name too long"),
], ids=lambda text: text[:16])
def test_an_unwritable_output_stops_the_run_before_it_starts(quern, path, cause):
    line = refusal(quern, 125, "-o", path, "--", "touch", "ran")
    assert path.removesuffix("%p") in line and cause in line


def test_a_damaged_recording_is_refused_by_name(quern, guest, tmp_path):
    quern("record", "--", guest("workers.c"), 1, 10)
    good = (tmp_path / "quern.prof").read_bytes()
    middle = len(good) // 2
    for content, cause in [(good[:middle], "cut off"), (good[:-1], "cut off"),
                           (good[:middle] + bytes(16) + good[middle + 16:], "offset"),
                           (good[:8] + b"\x7f" + good[9:], "newer version")]:
        (tmp_path / "damaged.prof").write_bytes(content)
        done = quern("report", "damaged.prof", status=2)
        assert re.fullmatch(f".*damaged.prof.*{cause}.*\n", done.stderr) and done.stdout == ""


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line", ".debug_str",
                                     ".symtab", ".strtab", ".shstrtab", ".eh_frame"])
def test_damaged_debug_information_costs_no_count(quern, guest, section):
    def own_cost():
        quern("record", "--", program, 1, 1000)
        rows = quern.report("--by", "object")["objects"]
        return [row["self"]["Ir"] for row in rows if row["object"] == str(program)]

    program = guest("workers.c")
    expected = own_cost()
    place = re.search(rf" {section} +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", program))
    start, size = (int(field, 16) for field in place.groups())
    image, chance = bytearray(program.read_bytes()), random.Random(section)
    for _ in range(size // 8):
        image[start + chance.randrange(size)] = chance.choice([0, 1, 127, 128, 255])
    program.write_bytes(image)
    subprocess.run([program, "1", "1"], cwd=quern.folder, check=True)
    assert len(expected) == 1 and own_cost() == expected
