"""Faults that users have reported of other MPI tracers, and that no other test would show in Strait."""

import signal
import sqlite3
from contextlib import closing

import pytest

from hostile.ways import EVERYTHING, PROGRAMS, complaints, conditions, count, unpatched
from recording.launch.jobs import names, recorded_ranks, run_together, slurm, summaries
from recording.probes.sampling.sampled import cases
from support.native import record
from support.stacks import MPICH_4
from support.tools import ROOT, STRAIT, Report, query_perfetto, run


def endings():
    return MPICH_4.compile(PROGRAMS / "endings.c", f"-I{ROOT}/include")


def test_a_program_that_never_finalises_gets_its_summary_and_trace():
    assert summaries(record("out", endings(), "unfinalised", flags=()).stderr) == 1
    query = "select count(*) from slice where name = 'MPI_Send'"
    assert query_perfetto("out/perfetto-trace.pftrace", query) == [[(10,)]]


def test_a_long_run_that_starts_mpi_late_has_every_slice_and_each_one_ends():
    assert complaints(record("out", endings(), "early", flags=()).stderr) == []
    query = """select name, depth, count(*), min(dur) >= 0 from slice where category != 'sampling'
               group by 1, 2 order by min(ts)"""
    [slices] = query_perfetto("out/perfetto-trace.pftrace", query)
    assert slices == [
        ("whole", 0, 1, 1),
        ("before MPI", 1, 100_000, 1),
        ("MPI_Init", 1, 1, 1),
        ("MPI_Send", 1, 100_000, 1),
        ("MPI_Finalize", 1, 1, 1),
    ]


def test_an_abort_inside_mpi_whose_handler_calls_mpi_and_aborts_again(way):
    run(*unpatched(way).command(), endings(), "abort", status=-signal.SIGABRT)
    report = Report("out")
    assert (count(report, "MPI_Send"), report["complete"]) == (11, False)


def test_the_processes_and_layers_of_a_run_share_one_time_axis():
    run(*EVERYTHING.command(formats="rocpd"), conditions(), "exec")
    with closing(sqlite3.connect("out/rocpd.db")) as database:
        query = 'select min(start), max("end") from regions where {}'
        first_ns, last_ns = database.execute(query.format("name = 'step'")).fetchone()
        start_ns, end_ns = database.execute(query.format("1")).fetchone()
        steps = database.execute(
            """select start, "end" from regions where name = 'step' order by 1"""
        ).fetchall()
    # The steps of the seven programs follow one another, and the run would have timed out after two minutes.
    assert len(steps) == 35 and all(one[1] <= other[0] for one, other in zip(steps, steps[1:]))
    assert end_ns - 120e9 < start_ns <= first_ns < last_ns <= end_ns


def test_ranks_race_to_make_the_temporary_folder():
    command = [STRAIT, "run", "-o", "out", "--tmpdir", "not/yet/there", "--", "true"]
    assert complaints("".join(run_together([slurm(rank, 12) for rank in range(12)], *command))) == []
    assert recorded_ranks() == list(range(12)) and names("not/yet/there") == []


def test_more_threads_at_once_than_a_fixed_table_would_hold():
    result = run(*EVERYTHING.command(), conditions(), "crowd", 2100, status=None)
    if result.returncode == 77:
        pytest.skip("needs the right to have 2,100 threads")
    assert result.returncode == 0
    EVERYTHING.check(2110)


@pytest.mark.parametrize("clock", ["cputime", "realtime"])
def test_sleeps_are_whole_while_sampling_is_paused(clock):
    record("out", cases(), "sleeps", flags=("--sample", clock, 1000, "--trace-wait", 100_000))
    assert not Report("out").get("samples")
