"""The recorder inside programs that fork, exec and start threads. They are MPI singletons."""

from pathlib import Path

import pytest

from support.stacks import MPICH_4
from support.tools import STRAIT, Report, query_perfetto, run


def record(mode, *flags):
    program = MPICH_4.compile(Path(__file__).parent / "programs/processes.c")
    result = run(STRAIT, "run", "-o", "out", *flags, "--", program, mode)
    report = Report("out")
    assert report["complete"], report["problems"]
    return report, result


def test_forked_children_get_logs_of_their_own():
    report, _ = record("fork", "--output-format", "raw")
    assert report.calls(0)["MPI_Send"][0] == 400_000
    assert report.calls(0)["MPI_Recv"][0] == 50
    assert len(list(Path("out/recording").glob("*.strait"))) == 11


def test_a_child_does_not_inherit_the_loaders_lock_from_the_recorder():
    report, _ = record("loader", "--output-format", "raw")
    assert report.calls(0)["MPI_Ssend"][0] == report.calls(0)["MPI_Rsend"][0] == 1


def test_both_images_of_an_exec_are_recorded():
    report, _ = record("exec")
    assert report.calls(0)["MPI_Send"][0] == 14
    [processes] = query_perfetto(
        "out/perfetto-trace.pftrace",
        """select count(*) from slice join thread_track t on t.id = track_id join thread using (utid)
           group by upid""",
    )
    assert processes == [(9,), (9,)]


def test_thousands_of_threads_each_get_a_track():
    report, _ = record("threads")
    assert report["recorded"][0]["threads"] == 3001
    [tracks] = query_perfetto(
        "out/perfetto-trace.pftrace",
        """select n, count(*) from (select count(*) n from slice where name = 'MPI_Send' group by track_id)
           group by n""",
    )
    assert tracks == [(3, 3000)]


def test_thousands_of_threads_keep_exact_totals_under_a_cap():
    report, _ = record("threads", "--max-size", "1M", "--output-format", "raw")
    assert report.calls(0)["MPI_Send"][0] == 9000
    assert 0 < report["dropped"] < 9000


def test_the_recorder_needs_no_descriptor_environment_or_working_directory():
    report, _ = record("descriptors", "--output-format", "raw")
    assert report.calls(0)["MPI_Send"][0] == 100_000


@pytest.mark.parametrize("clock", ["auto", "system"])
def test_ticks_are_calibrated_to_the_programs_own_clock(clock):
    _, result = record("sleep", "--clock", clock)
    inner_s, outer_s = map(float, result.stdout.split())
    [[(between_ns,)]] = query_perfetto(
        "out/perfetto-trace.pftrace", "select max(ts) - min(ts + dur) from slice where name = 'MPI_Barrier'"
    )
    # However slow the machine, the gap between the barriers lies between the program's two measurements.
    assert 0.999 * inner_s <= between_ns / 1e9 <= 1.001 * outer_s
