"""Names and lines outlast the program's files, and never come from another build."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from recording.launch.jobs import PLACEMENTS, RAW, running
from support import logs
from support.native import record
from support.stacks import MPICH_4
from support.tools import ROOT, STRAIT, Report, finish, require, run, wait_until

PROGRAMS = Path(__file__).with_name("programs")
SOURCE = (PROGRAMS / "solver.c").read_text()
STORED = Path("out/recording/locations")
NO_BUILD_ID = "-Wl,--build-id=none"
each_identity = pytest.mark.parametrize("identity", ["-Wl,--build-id", NO_BUILD_ID])


def line_of(text, source=SOURCE):
    return source[: source.index(text)].count("\n") + 1


BARRIER = ("solve", "solver.c", line_of("MPI_Barrier"))
NOWHERE = ("", "", 0)


def build(*flags, moved_by=0, name="app"):
    """The code is the same wherever its lines are."""
    Path("solver.c").write_text("\n" * moved_by + SOURCE)
    run(MPICH_4.compiler("mpicc"), "-g", "-O1", "solver.c", "-o", name, *flags)


def barriers(report):
    return {
        (site["function"], Path(site["file"]).name, site["line"])
        for site in report["sites"]
        if site["name"] == "MPI_Barrier"
    }


def assert_changed(name="app"):
    report = Report("out")
    assert barriers(report) == {NOWHERE} and report["complete"]
    assert [f"{Path.cwd() / name} has changed" in line for line in report["warnings"]] == [True]


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("flags", [RAW, ("--export-limit", 1, "-v", -1)], ids=["raw", "above the limit"])
def test_lines_survive_a_rebuild(placement, flags):
    build(NO_BUILD_ID)
    strait, mpirun = [STRAIT, "run", "-o", "out", *flags, "--"], MPICH_4.mpirun(2)
    run(*(mpirun + strait if placement == "inside" else strait + mpirun), "./app")
    build(NO_BUILD_ID, moved_by=7)
    report = Report("out")
    assert barriers(report) == {BARRIER} and report["warnings"] == []


def test_a_copy_without_the_program_has_the_same_sites_and_frames():
    build()
    record("out", "./app", flags=("--sample", *RAW))
    shutil.copytree("out", "copy")
    STORED.unlink()
    from_files = Report("out")
    os.remove("app")
    copy = Report("copy")
    assert (copy["sites"], copy["samples"], copy["warnings"]) == (
        from_files["sites"],
        from_files["samples"],
        [],
    )
    assert [row["line"] for row in copy["samples"] if row["function"] == "relax"] == [line_of("volatile")]
    assert "app cannot be read here" in run(STRAIT, "report", "out").stdout


@each_identity
def test_without_stored_lines_the_file_is_checked(identity):
    build(identity)
    record("out", "./app")
    STORED.unlink()
    assert barriers(Report("out")) == {BARRIER}
    os.rename("app", "earlier")
    build(identity, moved_by=7)
    assert_changed()
    assert "app has changed" in run(STRAIT, "report", "out", "--html", "page.html").stdout
    assert "app has changed" in Path("page.html").read_text()
    assert "app has changed" in run(STRAIT, "export", "out").stderr
    os.rename("earlier", "app" if identity == NO_BUILD_ID else "out/app")
    report = Report("out")
    assert barriers(report) == {BARRIER} and report["warnings"] == []


@each_identity
@pytest.mark.parametrize("name", ["app", "libsolver.so"])
def test_a_rebuild_before_the_first_call_gives_no_wrong_line(identity, name):
    flags = (identity,) if name == "app" else (identity, "-shared", "-fPIC")
    build(*flags, name=name)
    if name != "app":
        run("gcc", "-o", "app", Path(name).resolve())
    with running(STRAIT, "run", "-o", "out", *RAW, "--", "./app", "ready", stdin=subprocess.PIPE) as process:
        wait_until(Path("ready").exists, "the program")
        build(*flags, name=name, moved_by=7)
        finish(process)
    assert_changed(name)


def test_a_log_without_a_stamp_trusts_only_a_file_that_is_older():
    build(NO_BUILD_ID)
    record("out", "./app")
    STORED.unlink()
    [log] = Path("out/recording").glob("*.strait")
    chunks = logs.read_chunks(log)
    log.unlink()
    for index, (fields, payload) in enumerate(chunks):
        if fields[3] == logs.DEFINITIONS:
            chunks[index] = fields, b"".join(
                logs.definition(kind, numbers[:2] if kind == logs.MODULE else numbers, texts)
                for kind, numbers, texts in logs.read_definitions(payload)
            )
    logs.write_log("out", 0, chunks[0][0][1], chunks)
    assert barriers(Report("out")) == {BARRIER}
    build(NO_BUILD_ID, moved_by=7)
    assert_changed()


def test_debug_information_that_comes_later_is_used():
    build()
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("objcopy", "--strip-debug", "app")
    record("out", "./app")
    os.remove("app")
    assert barriers(Report("out")) == {("solve", "", 0)}
    os.rename("app.debug", "out/app")
    assert barriers(Report("out")) == {BARRIER}


def test_stored_lines_of_version_1():
    """programs/solver.c on two ranks, sampled, and without a build id."""
    report = Report(ROOT / "tests/fixtures/locations-1")
    assert barriers(report) == {("solve", "solver.c", 13)}
    assert report["complete"] and report["warnings"] == []
    rows = {row["function"]: row for row in report["samples"] if row["rank"] == 0}
    assert (rows["relax"]["line"], rows["solve"]["line"]) == (8, 12)
    assert rows["[not sampled]"]["self_samples"] == 0 < rows["[not sampled]"]["self_ns"]


@pytest.mark.parametrize(
    "damage, complaint",
    [
        (lambda data: data[:-1], "is damaged"),
        (lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:], "is damaged"),
        (lambda data: b"", "is damaged"),
        (lambda data: data[:8] + struct.pack("<I", 2) + data[12:], "has version 2"),
    ],
    ids=["cut", "bad bit", "empty", "newer"],
)
def test_unusable_stored_lines_are_named(damage, complaint):
    shutil.copytree(ROOT / "tests/fixtures/locations-1", "out")
    STORED.write_bytes(damage(STORED.read_bytes()))
    report = Report("out")
    assert barriers(report) == {NOWHERE} and report["complete"]
    assert report["warnings"][0].startswith(f"{STORED} {complaint}")


def test_thousands_of_units_without_an_index_of_addresses():
    """A search of all the units for each site would take several times the limit on CPU time."""
    require(shutil.which("clang-22"), "clang-22")
    source, mpicc = PROGRAMS / "units.c", MPICH_4.compiler("mpicc")
    for flags in (("-o", "main.o", "-DMAIN"), ("-o", "u.o")):
        run(mpicc, "-g", "-c", source, *flags, env={"MPICH_CC": "clang-22"})
    # The linker is itself quadratic in its inputs.
    run("ld", "-r", "-o", "many.o", *["u.o"] * 80)
    run(mpicc, "-o", "app", "main.o", *["many.o"] * 75)
    assert ".debug_aranges" not in run("readelf", "-S", "app").stdout
    run("prlimit", "--cpu=4", STRAIT, "run", "-o", "out", *RAW, "--", "./app")
    os.remove("app")
    assert barriers(Report("out")) == {("step", "units.c", line_of("static void step", source.read_text()))}
