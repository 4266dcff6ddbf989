"""A job that dies, hangs or still runs can be reported."""

import os
import signal
from pathlib import Path

import pytest

from recording.launch.jobs import (
    PLACEMENTS,
    RAW,
    job,
    kill_node,
    names,
    ring,
    rounds,
    running,
    slurm,
    strait_run,
    summaries,
    wait_for_death,
    wait_for_keeper,
    wait_for_rank,
)
from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import STRAIT, Report, finish, run, wait_until

# Enough to seal several chunks and leave one open.
ROUNDS = 100_000
NODE_LOCAL = ("--tmpdir", "spool")
NO_FLUSH = ("--flush-interval", "1000")
# Open MPI otherwise sleeps for seconds between the signals with which it ends a job.
IMPATIENT = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}


def paused(*flags):
    return running(STRAIT, "run", "-o", "out", *RAW, *flags, "--", ring(), ROUNDS, "pause")


def rounds_without_the_spool():
    """What a reader on another host would find."""
    Path("spool").rename("hidden")
    try:
        return rounds(Report("out"))
    finally:
        Path("hidden").rename("spool")


@pytest.mark.parametrize("ending", ["kill", "segv", "term", "abort"])
@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("mpi", [OPEN_MPI_4, MPICH_4], ids=str)
def test_every_completed_call_survives(mpi, placement, ending):
    result = run(*job(mpi, placement, [], 50, ending), status=None, env=IMPATIENT)
    assert result.returncode != 0
    report = Report("out")
    assert report["complete"] is False
    assert report.traffic() == {(0, 1): (50, 400), (1, 0): (50, 400)}
    assert [report.calls(rank)["MPI_Sendrecv"] for rank in (0, 1)] == [(50, 400, 400)] * 2
    assert summaries(result.stderr) in ([1] if placement == "outside" else [0, 1])


def test_rank_that_fails_first_points_to_the_report():
    result = strait_run("-o", "out", "sh", "-c", "exit 9", env=slurm(1, 2), status=9)
    assert "rank 1 ended with status 9. `strait report out`" in result.stderr


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("mpi", [OPEN_MPI_4, MPICH_4], ids=str)
def test_hung_job_shows_where_each_rank_was_stuck(mpi, placement):
    def stuck():
        return [
            (call["rank"], call["name"], call["arguments"]["wanted_tag"])
            for call in Report("out")["open_calls"]
        ]

    expected = [(0, "MPI_Recv", 77), (1, "MPI_Recv", 77)]
    with running(*job(mpi, placement, [], 5, "hang"), env=IMPATIENT) as process:
        programs = [wait_for_rank(rank)[1] for rank in (0, 1)]
        wait_until(lambda: stuck() == expected, "both ranks to hang")
        process.terminate()
        finish(process, status=None)
    for program in programs:
        wait_for_death(program)
    assert stuck() == expected
    lines = run(STRAIT, "report", "out").stdout.splitlines()
    assert sum("MPI_Recv(" in line and "tag=77" in line and "ring.c" in line for line in lines) == 2


@pytest.mark.parametrize(
    "flags", [(), NODE_LOCAL + ("--flush-interval", "0.01")], ids=["in place", "node-local"]
)
def test_report_of_a_running_job(flags):
    with paused(*flags) as launcher:
        wait_for_rank(0)
        # A report misses a chunk that is moved while it reads.
        wait_until(lambda: rounds(Report("out")) == ROUNDS, "a report with every call")
        assert Report("out")["complete"] is False
        assert "left those of 1 rank still running" in run(STRAIT, "collect", "out").stderr
        Path("go").touch()
        finish(launcher)
    report = Report("out")
    assert (rounds(report), report["complete"]) == (2 * ROUNDS, True)
    assert not list(Path().rglob("*.live"))


def test_killed_launcher_takes_the_program_along_and_loses_nothing():
    with paused() as launcher:
        _, program = wait_for_rank(0)
        launcher.kill()
        finish(launcher, -signal.SIGKILL)
    wait_for_death(program)
    before = Report("out")
    assert (rounds(before), before["complete"]) == (ROUNDS, False)
    Path("out").rename("moved")
    run(STRAIT, "collect", "moved")
    assert not list(Path().rglob("*.live"))
    assert Report("moved").calls(0) == before.calls(0)


def test_keeper_moves_the_logs_when_the_whole_group_is_killed():
    with paused(*NODE_LOCAL, *NO_FLUSH) as launcher:
        wait_for_rank(0)
        keeper = wait_for_keeper(launcher.pid)
        os.killpg(launcher.pid, signal.SIGKILL)
        finish(launcher, -signal.SIGKILL)
    wait_for_death(keeper)
    assert names("spool") == []
    report = Report("out")
    assert (rounds(report), report["complete"]) == (ROUNDS, False)
    assert "strait collect" not in str(report["problems"])


def test_sigterm_copies_the_logs_of_a_program_that_ignores_it():
    with running(
        "env",
        "--ignore-signal=TERM",
        STRAIT,
        "run",
        "-o",
        "out",
        *NODE_LOCAL,
        *NO_FLUSH,
        "--",
        ring(),
        ROUNDS,
        "pause",
    ) as launcher:
        ids = wait_for_rank(0)
        assert rounds_without_the_spool() == 0
        launcher.terminate()
        wait_until(lambda: list(Path("out/recording").glob("*.tail")), "the copy")
        kill_node(*ids)
    assert rounds_without_the_spool() == ROUNDS


def test_collect_salvages_what_was_never_copied():
    with paused(*NODE_LOCAL, *NO_FLUSH):
        kill_node(*wait_for_rank(0))
    assert rounds_without_the_spool() == 0
    assert "logs of 1 rank " in run(STRAIT, "collect", "out").stderr
    assert names("spool") == []
    assert rounds(Report("out")) == ROUNDS
    assert "logs of 0 ranks " in run(STRAIT, "collect", "out").stderr
