"""Programs that do to their own process what a tool inside it finds hard."""

import subprocess
import sys
from pathlib import Path

import pytest

from compiling.cache.stores import HIPRTC, NVRTC, cached, needs_hiprtc, needs_nvrtc, stats
from hostile.ways import EVERYTHING, PROGRAMS, RUN, STEP, complaints, conditions, count, unpatched
from recording.launch.jobs import running
from support.native import build_library
from support.tools import STRAIT, Report, finish, run


def test_thousands_of_short_lived_threads(way):
    way.run(conditions(), "threads", 40)
    assert stats()["compiles"] == 5


def test_forks_from_a_threaded_program(way):
    way.run(conditions(), "fork")


def test_a_chain_of_execs(way):
    way.run(conditions(), "exec")


def own_files():
    return {file.read_bytes() for file in Path().glob("own-*")}


def test_a_program_that_closes_every_descriptor(way):
    assert complaints(run(*way.command(), conditions(), "descriptors").stderr) == []
    way.check(5007, kernels=6)
    assert own_files() == {b""} and stats()["compiles"] == 6


@pytest.mark.parametrize("setting", ["DIR=:memory:", "SYSTEM_DIRS=system"])
def test_the_same_with_kernels_in_memory_or_in_packs(setting):
    run(conditions(), "plain", env={"STRAIT_CACHE_DIR": "first"})
    run(STRAIT, "cache", "merge", "-o", "system", "first")
    run("env", "STRAIT_CACHE_DIR=store", f"STRAIT_CACHE_{setting}", conditions(), "descriptors")
    assert own_files() == {b""}


def test_a_message_does_not_go_into_the_file_that_took_the_number_of_standard_error():
    result = run(*RUN.command(), "prlimit", "--fsize=100000", conditions(), "descriptors")
    assert own_files() == {b""}
    assert result.stderr.count("File too large. The program runs on") == 1


@pytest.mark.parametrize("closed", ["2>&-", "<&- >&-", "<&- >&- 2>&-"])
def test_strait_starts_with_standard_streams_closed(closed):
    script = """for fd in 0 1 2; do test -e /proc/$$/fd/$fd && open="$open$fd"; done
                echo "$open" > open; cat tmp/*/origin > origin; exec "$@" """
    command = [*EVERYTHING.command()[:-1], "-v", "2", "--tmpdir", "tmp", "--", "sh", "-c", script, "sh"]
    run("sh", "-c", f'exec "$@" {closed}', "sh", *command, conditions(), "plain")
    assert Path("open").read_text().strip() == {"2>&-": "01", "<&- >&-": "2"}.get(closed, "")
    assert Path("origin").read_text() == f"0 {Path('out/recording').absolute()}"
    EVERYTHING.check(10)


def test_a_program_that_runs_out_of_descriptors_keeps_exact_totals_and_gets_the_cure():
    result = run(*RUN.command(), conditions(), "exhausted")
    [message] = complaints(result.stderr)
    assert "Too many open files" in message and "ulimit -n" in message
    assert count(Report("out"), "step") == int(result.stdout)


def test_a_child_that_outlives_the_launcher(way):
    with running(*way.command(), conditions(), "orphan", stdin=subprocess.PIPE) as launcher:
        assert launcher.wait(timeout=120) == 0
        launcher.stdin.write("\n")
        assert finish(launcher).stdout == "5010\n"
    assert count(Report("out"), "step") == 5010


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_multiprocessing(way, method):
    library = build_library(STEP[0], "libstep.so", *STEP[1:])
    # A library that is opened with dlopen is not instrumented.
    unpatched(way).run(sys.executable, PROGRAMS / "pools.py", method, library)
    assert stats()["compiles"] == 5


@pytest.mark.parametrize(
    "compiler",
    [pytest.param(NVRTC, marks=needs_nvrtc), pytest.param(HIPRTC, marks=needs_hiprtc)],
    ids=["nvrtc", "hiprtc"],
)
def test_workers_that_are_forked_with_a_real_compiler_loaded_compile_once(compiler):
    result = cached(sys.executable, PROGRAMS / "compiling_pool.py", compiler)
    assert len(set(result.stdout.split())) == 1 and len(result.stdout.split()) == 6
    assert (stats()["entries"], stats()["compiles"]) == (1, 1)
