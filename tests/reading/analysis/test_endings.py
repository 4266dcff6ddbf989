"""Verdicts and times of jobs that fail, hang, are cancelled or leave a process behind."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from recording.launch.jobs import running, wait_for_death
from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import ROOT, STRAIT, Report, finish, run, wait_until

RECORD = [STRAIT, "run", "-o", "out", "--"]


def endings(stack=MPICH_4):
    return stack.compile(Path(__file__).parent / "programs/endings.c", f"-I{ROOT}/include")


def time_ns(report, rank, name):
    return sum(call["time_ns"] for call in report["calls"] if (call["rank"], call["name"]) == (rank, name))


def test_a_job_that_exits_with_1_is_not_healthy():
    summary = run(*RECORD, endings(), "fail", status=1).stderr
    assert "Rank 0 exited with status 1." in summary and "healthy" not in summary
    assert not Report("out")["healthy"]


@pytest.mark.parametrize("flags", [[], ["--tmpdir", "node"]])
@pytest.mark.parametrize("mode", ["orphan", "late_orphan"])
def test_a_child_that_outlives_its_rank_is_neither_lost_nor_healthy(mode, flags):
    try:
        summary = run(STRAIT, "run", "-o", "out", *flags, "--", endings(), mode).stderr
        assert "still running" in summary and "healthy" not in summary
        assert not Report("out")["healthy"]
    finally:
        Path("go").touch()
    wait_until(Path("ended").exists, "the child's end")
    wait_until(lambda: Report("out")["complete"], "the child's log to be packed")
    assert Report("out").calls(0)["step"][0] == 1000


def test_a_job_that_is_cancelled_while_it_makes_progress_does_not_hang():
    with running(*RECORD, *OPEN_MPI_4.mpirun(2), endings(OPEN_MPI_4), "loop") as job:
        wait_until(Path("begun").exists, "some steps")
        job.terminate()
        summary = finish(job, status=None).stderr
    report = Report("out")
    assert (report["hang"], report["healthy"]) == (None, False) and "before the hang" not in summary
    assert ("collective_imbalance", 1) in [(found["id"], found["rank"]) for found in report["findings"]]


def test_a_deadlock_of_polls_inside_ranges_is_no_progress():
    with running(*RECORD, *MPICH_4.mpirun(2), endings(), "poll") as job:
        wait_until(Path("out/recording/job.json").exists, "the job to start")
        cycle = wait_until(lambda: (Report("out")["hang"] or {}).get("cycle"), "the deadlock")
        job.terminate()
        finish(job, status=None)
    assert cycle == [0, 1]


def test_open_calls_last_until_now_and_then_until_the_ranks_were_killed():
    deadlock = MPICH_4.compile(ROOT / "examples/deadlock.c")
    with running(*MPICH_4.mpirun(2), *RECORD, deadlock) as job:
        wait_until(Path("out/recording/job.json").exists, "the job to start")
        wait_until(lambda: (Report("out")["hang"] or {}).get("cycle"), "the deadlock")
        time.sleep(1)
        live = Report("out")
        pids = [rank["pid"] for rank in live["recorded"]]
        launchers = [int(Path(f"/proc/{pid}/stat").read_text().split()[3]) for pid in pids]
        for launcher in launchers:
            os.kill(launcher, signal.SIGSTOP)
        for launcher in launchers:
            os.kill(launcher, signal.SIGKILL)
        for pid in pids:
            wait_for_death(pid)
        finish(job, status=None)
    assert min(time_ns(live, 0, "MPI_Barrier"), time_ns(live, 1, "MPI_Wait")) >= 1e9
    assert min(rank["traced_ns"] for rank in live["recorded"]) >= 1e9

    dead = Report("out")
    assert time_ns(dead, 1, "MPI_Wait") >= 0.5e9 and dead == Report("out")
    compared = json.loads(run(STRAIT, "diff", "out", "out", "--json").stdout)["functions"]
    (wait,) = [row["after"] for row in compared if row["name"] == "MPI_Wait"]
    assert wait["time_ns"] == time_ns(dead, 1, "MPI_Wait") // 2


@pytest.mark.parametrize("flags", [[], ["--max-size", "1K"]])
def test_recursion_counts_once(flags):
    run(STRAIT, "run", "-o", "out", "--output-format", "raw", *flags, "--", endings(), "recurse", 10)
    report = Report("out")
    assert report.calls(0)["recurse"][0] == 11
    assert 100e6 <= time_ns(report, 0, "recurse") <= report["recorded"][0]["wall_ns"]


def test_an_open_range_does_not_outlast_its_process():
    run(*RECORD, endings(), "exec")
    report = Report("out")
    assert time_ns(report, 0, "left open") <= report["recorded"][0]["wall_ns"] - 1e9
