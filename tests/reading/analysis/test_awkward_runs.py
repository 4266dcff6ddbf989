import contextlib
import re
from pathlib import Path

import pytest

from support.stacks import OPEN_MPI_4
from support.tools import STRAIT, Report, finish, query_perfetto, run, start, wait_until


def awkward():
    return OPEN_MPI_4.compile(Path(__file__).parent / "programs/awkward.c")


@contextlib.contextmanager
def hanging(ranks, mode, *flags):
    job = start(STRAIT, "run", "-o", "out", *flags, "--", *OPEN_MPI_4.mpirun(ranks), awkward(), mode)
    try:
        wait_until(Path("out/recording/job.json").exists, "the job to start")
        yield
    finally:
        job.terminate()
        finish(job, status=None)


@pytest.mark.parametrize(
    "mode, flags, expected",
    [
        ("overtake", [], [(1, 4, 4), (1, 8, 8), (2, 0, 0), (2, 0, 0)]),
        ("across_cap", ["--max-size", "400K"], [(1, 8, 8), (3, 4, 4)]),
        ("open_wildcard", [], [(3, 4, 4)]),
    ],
)
def test_an_arrow_joins_the_right_ends_or_is_not_drawn(mode, flags, expected):
    OPEN_MPI_4.record(2, "out", awkward(), mode, flags=["--output-format", "raw", *flags], status=None)
    run(STRAIT, "export", "out", "-o", "trace")
    [arrows] = query_perfetto(
        "trace",
        """select extract_arg(a.arg_set_id, 'debug.tag'), extract_arg(a.arg_set_id, 'debug.bytes'),
                  extract_arg(b.arg_set_id, 'debug.bytes')
           from flow join slice a on a.id = slice_out join slice b on b.id = slice_in order by 1, 2""",
    )
    assert arrows == expected


@pytest.mark.parametrize("cap", ["400K", "100K"])
def test_whereabouts_stay_true_after_the_cap(cap):
    def places():
        report = Report("out")
        return [
            [(call["rank"], call["name"]) for call in report[key]] for key in ("open_calls", "last_calls")
        ]

    expected = [[(0, "MPI_Iprobe")], [(1, "MPI_Barrier")]]
    with hanging(2, "hang_after_cap", "--max-size", cap):
        wait_until(lambda: places() == expected, "the ranks to hang")
    assert Report("out")["dropped"] > 0
    assert Report("out").calls(1)["MPI_Send"][0] == 200_000


def test_the_odd_rank_out_of_a_large_hung_job_comes_first():
    with hanging(8, "one_stray"):
        wait_until(
            lambda: [len(Report("out")[key]) for key in ("open_requests", "open_calls")] == [28, 7], "a hang"
        )
    assert re.search(
        r"ranks were\n  rank 7: asleep at awkward.c:\d+ in one_stray\n(      .*\n)+"
        r"  ranks 0-6: inside MPI_Waitall at .*\n(      .*\n)+\n",
        run(STRAIT, "report", "out").stdout,
    )


def test_a_sender_that_was_not_recorded_is_not_shown_as_silent():
    text = OPEN_MPI_4.record(2, "out", awkward(), "overtake", flags=["--rank-filter-output", "1"]).stderr
    assert re.search(r"from 0 +\? +\? +\(not recorded\)\n +from 1 +0 B +-\n", text)


def test_jobs_of_one_script_are_charged_only_their_own_time():
    job = [*OPEN_MPI_4.mpirun(2), awkward(), "overtake"]
    text = run(STRAIT, "run", "-o", "out", "--", "sh", "-c", '"$@" && "$@"', "sh", *job).stderr
    assert "ran 2 MPI jobs" in text
    report = Report("out")
    # Nobody ran between the two jobs.
    assert all(rank["wall_ns"] < report["end_ns"] - rank["start_ns"] for rank in report["recorded"])
    assert query_perfetto("out/perfetto-trace.pftrace", "select count(*) from flow") == [[(8,)]]
