"""Other tools in the same process."""

import shutil

import pytest

from compiling.cache.stores import LIBRARY, skip_unless_it_works
from hostile.ways import EVERYTHING, PROGRAMS, STEP, complaints, conditions, count, mpi_conditions, unpatched
from support.stacks import MPICH_4
from support.tools import Report, not_sanitized, require, run

# Older sanitizers fail at random where addresses have 32 random bits.
FIXED_ADDRESSES = ("setarch", "-R")


def library(name):
    path = run("gcc", f"-print-file-name={name}").stdout.strip()
    require(path != name, name)
    return path


def preloaded(path, place):
    """(what comes before Strait, what comes before the program)"""
    if place == "outside":
        return ["env", f"LD_PRELOAD={path}"], []
    return [], ["sh", "-c", f'LD_PRELOAD="{path} $LD_PRELOAD" exec "$@"', "sh"]


OUTSIDE = pytest.param("outside", marks=not_sanitized("loading MPICH's UCX crashes any program"))


@pytest.mark.parametrize("place", [OUTSIDE, "inside"])
def test_another_preloaded_tool_that_wraps_mpi_and_libc(way, place):
    tool = MPICH_4.compile(PROGRAMS / "io_tool.c", "-shared", "-fPIC")
    before, between = preloaded(tool, place)
    result = run(*before, *way.command(), *between, mpi_conditions(), "plain")
    assert "the tool saw 10 sends" in result.stderr and complaints(result.stderr) == []
    assert count(way.check(10), "MPI_Send") == 10


@pytest.mark.parametrize("name", ["libc_malloc_debug.so.0", "libasan.so"])
def test_another_preloaded_allocator(way, name):
    _, between = preloaded(library(name), "inside")
    command = [*FIXED_ADDRESSES, *between, conditions(), "exec"]
    env = {"MALLOC_CHECK_": "3", "ASAN_OPTIONS": "detect_leaks=0"}
    way.run(*command, env=env)


@pytest.mark.parametrize("sanitizer", ["address", "thread", "leak"])
def test_a_sanitized_program(way, sanitizer):
    program = conditions(f"-fsanitize={sanitizer}")
    skip_unless_it_works("a sanitizer that works here", *FIXED_ADDRESSES, program, "plain")
    # Under ThreadSanitizer every function reads its return address, and so is left alone.
    (unpatched(way) if sanitizer == "thread" else way).run(*FIXED_ADDRESSES, program, "threads", 1)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitizer_that_clang_links_into_the_program(sanitizer):
    build = [
        f"-fsanitize={sanitizer}",
        "-O1",
        "-w",
        PROGRAMS / "conditions.c",
        *STEP,
        f"-Wl,-rpath,{LIBRARY.parent}",
    ]
    require(shutil.which("clang-22"), "clang-22 and libclang-rt-22-dev")
    run("clang-22", *build, "-o", "program")
    skip_unless_it_works("a sanitizer that works here", *FIXED_ADDRESSES, "./program", "plain")
    assert run(*EVERYTHING.command(), *FIXED_ADDRESSES, "./program", "plain").stdout == "10\n"
    assert count(Report("out"), "step") == 10


def test_a_sanitized_mpi_program(way):
    program = mpi_conditions("-fsanitize=address")
    # MPI has leaks of its own.
    command = [*FIXED_ADDRESSES, program, "plain"]
    assert count(way.run(*command, env={"ASAN_OPTIONS": "detect_leaks=0"}), "MPI_Send") == 10
