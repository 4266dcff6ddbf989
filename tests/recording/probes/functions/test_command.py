"""Choosing functions, instrumented copies, and programs that cannot be instrumented."""

import shutil
from pathlib import Path

import pytest

from recording.probes.functions.runs import (
    NEST_CALLS,
    build,
    callers,
    counts,
    instrument,
    only_on_x86_64,
    patched,
)
from support.native import record
from support.tools import COMPAT, ROOT, STRAIT, run

pytestmark = only_on_x86_64
ROCM = COMPAT / "rocprof-sys-instrument"


def nest(*flags):
    return build("nest.c", *flags)


def script(text):
    Path("job.sh").write_text(f"#!/bin/sh\n{text}\n")
    Path("job.sh").chmod(0o755)
    return "./job.sh"


def test_a_program_without_mpi_gets_its_functions_and_keeps_its_status():
    result = run(STRAIT, "instrument", "-i", "0", nest(), "7", status=7)
    assert result.stdout == "93 \n"
    assert "local_loop" in result.stderr and "uses MPI" not in result.stderr
    assert counts("strait-nest-output") == NEST_CALLS | {"tiny": 36}
    assert callers("strait-nest-output") == {
        "main": {None},
        "outer": {"main"},
        "local_loop": {"outer"},
        "tiny": {"local_loop"},
    }


@pytest.mark.parametrize(
    "command, expected",
    [
        ((STRAIT, "instrument"), "main local_loop"),
        ((ROCM,), "main"),
        ((ROCM, "-i", "6"), "main local_loop outer"),
        ((ROCM, "--min-address-range=25"), "main local_loop outer"),
        ((ROCM, "-I", "^tiny$", "out.r"), "main tiny outer"),
        ((ROCM, "-i", "0", "-E", "_loop", "-E", "main"), "tiny outer"),
        ((ROCM, "-R", "tiny|outer", "--function-exclude", "outer"), "tiny"),
        ((ROCM, "--caller-include", "tiny"), "main local_loop"),
        ((ROCM, "-i", "0", "-ME", "nest"), ""),
        ((ROCM, "-i", "0", "-M", "sampling", "-l", "--label", "file", "line", "--mpi"), "main"),
    ],
)
def test_selection(command, expected):
    result = run(*command, "--simulate", "--print-instrumented", "functions", "--", nest())
    assert patched(result.stdout) == set(expected.split())
    assert list(Path().iterdir()) == []


def test_patterns_see_demangled_names_and_say_when_they_match_nothing():
    program = build("control.cpp", "-rdynamic", "-O0", "-no-pie", "-fno-pie", "-fcf-protection")
    result = run(STRAIT, "instrument", "--list", "-R", r"^Loud::~Loud\(", "absent", "--", program)
    assert patched(result.stdout) == {"Loud::~Loud()"}
    assert "the pattern 'absent' matches no function" in result.stderr


def test_a_name_of_any_length_meets_a_pattern():
    name = "f" * 200_000
    Path("long.c").write_text(f"void {name}(void) {{}}\nint main(void) {{}}\n")
    run("gcc", "long.c", "-o", "long")
    assert patched(run(STRAIT, "instrument", "--list", "-R", "^f.*f", "--", "./long").stdout) >= {name}


@pytest.mark.parametrize(
    "flags, message",
    [
        (("-I", "("), "'(' is not a regular expression"),
        (("-i", "many"), "-i: 'many' is not a whole number"),
        (("-i",), "-i needs a value"),
        (("--env", "X"), "'X' is not NAME=VALUE"),
        (("--exe-only=maybe",), "'maybe' is neither true nor false"),
        (("--bogus",), "--bogus is not a flag"),
        (("-o", "."), "--output-path"),
        (("-o", "nest"), "is the program itself"),
    ],
)
def test_bad_flags(flags, message):
    shutil.copy(nest(), "nest")
    assert message in run(STRAIT, "instrument", *flags, "--", "./nest", status=2).stderr
    assert [path.read_bytes() for path in Path().iterdir()] == [nest().read_bytes()]


def test_a_copy_runs_alone_is_recorded_and_keeps_its_variables():
    run(ROCM, "-o", "-i", "0", "--env", "GREETING=hello", "--", nest())
    assert run("./nest.inst").stdout == "63 \n"
    assert record("out", "./nest.inst").stdout == "63 hello\n"
    assert counts() == NEST_CALLS
    assert record("again", "./nest.inst", env={"GREETING": "mine"}).stdout == "63 mine\n"

    run(ROCM, "-o", "less.inst", "-R", "outer", "--", "./nest.inst")
    record("less", "./less.inst")
    assert counts("less") == {"outer": 3}


def test_a_released_copy_is_still_recorded():
    """The fixture must never be written again."""
    record("out", ROOT / "tests/fixtures/instrumented-1/nest.inst")
    assert counts() == NEST_CALLS


@pytest.mark.parametrize(
    "offset, message",
    [(-40, "the instrumented program is damaged"), (-15, "a newer Strait instrumented the program")],
)
def test_a_copy_that_cannot_be_read_runs_and_says_why(offset, message):
    run(STRAIT, "instrument", "-o", "copy", "--", nest())
    data = bytearray(Path("copy").read_bytes())
    data[offset] ^= 1
    Path("copy").write_bytes(data)
    result = record("out", "./copy")
    assert result.stdout == "63 \n" and message in result.stderr
    assert counts() == {}


def test_a_copy_that_lost_its_plan_or_is_hidden_in_a_script_says_so():
    run(STRAIT, "instrument", "-o", "nést 1.inst", "--", nest())
    assert "not recorded" not in record("named", "./nést 1.inst").stderr
    hidden = record("hidden", script("'./nést 1.inst'"))
    assert "nést 1.inst are not recorded, because the command does not name it" in hidden.stderr
    run("strip", "nést 1.inst")
    stripped = record("stripped", "./nést 1.inst")
    assert stripped.stdout == "63 \n" and "because it has no plan" in stripped.stderr


def test_code_that_changed_under_the_same_build_id_is_left_alone():
    listing = run(STRAIT, "instrument", "-o", "copy", "-i", "0", "--print-instrumented", "--", nest()).stdout
    [address] = [int(line.split()[0], 16) for line in listing.splitlines() if line.endswith(" tiny")]
    data = bytearray(Path("copy").read_bytes())
    data[address] = 0xC3  # ret
    Path("copy").write_bytes(data)
    result = record("out", "./copy")
    assert result.stdout == "3 \n" and "1 of the functions of nest are not recorded" in result.stderr
    assert counts() == {"main": 1, "outer": 3, "local_loop": 6}


def test_a_stripped_program_has_functions_named_by_address():
    assert "It is stripped" in instrument(nest("-s")).stderr
    assert all(name.startswith("nest+0x") for name in counts())
    assert sorted(counts().values()) == sorted(NEST_CALLS.values())


def test_a_static_program_runs_and_gets_the_reason():
    result = instrument(nest("-static"))
    assert result.stdout == "63 \n" and "is linked statically" in result.stderr
    assert "is linked statically" in run(ROCM, "-o", "copy", "--", nest("-static"), status=1).stderr
    assert not Path("copy").exists()


def test_a_script_gets_the_reason_and_the_copies_that_it_starts_are_recorded():
    run(STRAIT, "instrument", "-o", "copy", "-i", "0", "--", nest())
    result = instrument(script("./copy; ./copy"))
    assert result.stdout == "63 \n63 \n" and "job.sh is a script" in result.stderr
    assert counts() == {name: 2 * count for name, count in NEST_CALLS.items()}
    assert "job.sh is a script" in run(ROCM, "-o", "x", "--", "./job.sh", status=1).stderr


def test_wrappers_before_the_program_are_passed_over():
    instrument("env", "GREETING=hello", script('exec "$@"'), nest())
    assert counts() == NEST_CALLS


def test_files_that_are_no_programs():
    Path("cut").write_bytes(nest().read_bytes()[:5000])
    Path("text").write_text("hello")
    for word, message in (
        ("./cut", "./cut is "),
        ("./text", "not an ELF program"),
        ("./absent", "cannot find"),
    ):
        assert message in run(STRAIT, "instrument", "--list", "--", word, status=1).stderr
    assert "cannot run ./absent" in instrument("./absent", status=127).stderr
