"""A call's site is its whole calling context, as an independent unwinder finds it."""

import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from recording.record.recorded_contexts import read_contexts
from support.native import build_library
from support.stacks import MPICH_4
from support.tools import BUILD, STRAIT, Report, run

PROGRAMS = Path(__file__).with_name("programs")
TREE_CALLS = 2**17


def record(*arguments, flags=(), optimisation="-O2", strait=STRAIT):
    program = MPICH_4.compile(PROGRAMS / "contexts.c", optimisation)
    return run(strait, "run", "-o", "out", "--output-format", "raw", *flags, "--", program, *arguments)


def without_find_object():
    """A copy of Strait whose recorder cannot bind _dl_find_object, as before glibc 2.35."""
    shutil.copytree(BUILD / "lib/strait", "old/lib/strait")
    recorder = Path("old/lib/strait/libstrait-record.so")
    assert b"_dl_find_object\0" in recorder.read_bytes()
    recorder.write_bytes(recorder.read_bytes().replace(b"_dl_find_object\0", b"_dl_lost_object\0"))
    Path("old/bin").mkdir()
    return Path(shutil.copy(STRAIT, "old/bin")).resolve()


@pytest.mark.parametrize("optimisation, is_old", [("-O2", False), ("-O0", False), ("-O2", True)])
def test_every_context_is_glibcs_backtrace(optimisation, is_old):
    plugins = [
        build_library(PROGRAMS / "contexts_plugin.c", f"libframe{size}.so", f"-DFRAME_BYTES={size}")
        for size in (16, 48)
    ]
    result = record(
        "random", *plugins, optimisation=optimisation, strait=without_find_object() if is_old else STRAIT
    )
    expected = defaultdict(list)
    for line in result.stdout.splitlines():
        thread, *callers = line.split()
        expected[int(thread)].append(callers)
    assert sum(map(len, expected.values())) == 13 * 400
    assert "libframe16.so" in result.stdout and "libframe48.so" in result.stdout

    recorded = read_contexts("out", "MPI_Send")
    assert recorded.keys() == expected.keys()
    for thread, calls in recorded.items():
        assert [frames[1:] for frames in calls] == expected[thread]
    assert len({frames[0] for calls in recorded.values() for frames in calls}) == 1


def test_endless_contexts_fall_back_on_the_plain_site_and_spare_other_calls():
    result = record("recursion")
    assert result.stderr.count("some calls are recorded without their callers") == 1
    [sends] = read_contexts("out", "MPI_Send").values()
    whole = [tuple(frames) for frames in sends if len(frames) > 1]
    assert len(sends) == TREE_CALLS and len({frames[0] for frames in sends}) == 1
    assert 5000 < len(set(whole)) == len(whole) < 20_000
    [[barrier]] = read_contexts("out", "MPI_Barrier").values()
    assert len(barrier) > 2


@pytest.mark.parametrize("size", ["64K", "256K"])
def test_contexts_leave_room_for_exact_totals(size):
    record("recursion", flags=("--max-size", size))
    report = Report("out")
    assert report.calls(0)["MPI_Send"][0] == TREE_CALLS and report.calls(0)["MPI_Barrier"][0] == 1
    assert report["dropped"] > 0
