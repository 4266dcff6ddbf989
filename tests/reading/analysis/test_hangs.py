"""Who was waiting for whom, on recordings of killed jobs whose times are exact."""

import signal

import pytest

from support.logs import ANY_SOURCE, BYTES, Job
from support.tools import ROOT, STRAIT, Report, run


def hang_of(job, **options):
    return Report(job.write("out", finish=False, **options))["hang"]


def test_a_real_deadlock():
    report = Report(ROOT / "tests/fixtures/version-1-killed")
    assert (report["hang"]["cycle"], report["hang"]["missing"]) == ([0, 1], [])
    assert report["verdict"].startswith("Deadlock: ranks 0-1") and not report["healthy"]


def test_the_cycle_leaves_out_those_that_only_wait_for_it():
    job = Job(4)
    for rank, source in zip(job, (2, 3, 1, 2)):
        rank.recv(source, until=None)
    hang = hang_of(job)
    assert (hang["cycle"], hang["missing"]) == ([1, 3, 2], [])
    assert hang["description"][-1] == "That also holds up rank 0."


def test_two_sends_that_nobody_receives():
    job = Job(2)
    job[0].send(1, until=None)
    job[1].send(0, until=None)
    assert hang_of(job)["cycle"] == [0, 1]


def test_a_job_that_was_stopped_in_an_exchange_has_no_hang():
    job = Job(2)
    for number, rank in enumerate(job):
        requests = rank.start("MPI_Irecv", 1 - number, 0), rank.start("MPI_Isend", 1 - number, 0, BYTES)
        rank.wait(*requests, until=None)
    assert hang_of(job) is None


def test_the_rank_that_never_reached_a_barrier():
    job = Job(4)
    job.together()
    for number in (0, 1, 3):
        job[number].call("MPI_Barrier", (1, 2), until=None)
    job[2].signal = signal.SIGSEGV
    hang = hang_of(job)
    assert (hang["cycle"], hang["missing"]) == ([], [2])
    assert hang["waits"] == [{"rank": rank, "for_rank": 2} for rank in (0, 1, 3)]
    assert hang["description"][0].startswith(
        "Ranks 0-1,3 waited for rank 2 (ended by SIGSEGV in the program's own"
    )


def test_a_rank_that_finalised_without_sending():
    job = Job(2)
    job[0].recv(1, until=None)
    job[1].call("MPI_Finalize", until=None)
    assert hang_of(job)["description"] == ["Rank 0 waited for rank 1 (gone on to MPI_Finalize)."]


def test_a_wildcard_is_no_deadlock_while_somebody_may_still_send():
    job = Job(3)
    job[0].recv(1, wanted=ANY_SOURCE, until=None)
    job[1].recv(0, until=None)
    hang = hang_of(job, without=[2])
    assert (hang["cycle"], hang["missing"]) == ([], [2])
    assert "not recorded" in hang["description"][0]


def stepping(slow_step, last_step):
    """Rank 1 is 5 ms late for 40 barriers, and 2 s for one. Then rank 0 is left waiting in the next."""
    job = Job(2)
    for step in range(40):
        job[1].work(2_000_000 if step == slow_step else 5_000)
        job.together()
    job[0].call("MPI_Barrier", (1, 41), until=None)
    job[1].work(last_step)
    return job


@pytest.mark.parametrize(
    "slow_step, last_step, hangs",
    [(0, 5_000, False), (30, 3_000_000, False), (30, 20_000_000, True), (0, 3_000_000, True)],
)
def test_a_stopped_job_hangs_only_if_the_wait_is_out_of_the_ordinary(slow_step, last_step, hangs):
    job = stepping(slow_step, last_step)
    # The scheduler may get round to the other rank much later.
    job[0].work(30_000_000)
    assert (hang_of(job) is not None) == hangs
    assert ("was making progress" in run(STRAIT, "report", "out").stdout) != hangs


@pytest.mark.parametrize(
    "signals, waited, missing",
    [
        ((signal.SIGTERM, signal.SIGKILL), 1_000_000, [1]),
        ((signal.SIGKILL, signal.SIGKILL), 1_000_000, None),
        ((signal.SIGTERM, signal.SIGTERM), 3600_000_000, [1]),
    ],
)
def test_a_rank_that_was_killed_alone_is_named(signals, waited, missing):
    job = stepping(0, 5_000)
    job[0].work(waited)
    job[0].signal, job[1].signal = signals
    assert (hang_of(job) or {}).get("missing") == missing


def test_a_stopped_job_keeps_the_blame_for_its_last_steps():
    job = Job(2)
    for step in range(10):
        arrival = job[1].work(10_000).now
        for rank in job:
            rank.call("MPI_Barrier", (1, step + 1), until=arrival + 5_000)
    job[0].work(1_000).call("MPI_Barrier", (1, 11), until=None)
    job[1].work(1_000).send(0)
    report = Report(job.write("out", finish=False))
    assert report["waits"][1]["caused_ns"] == 100e6


def test_ranks_in_different_collectives():
    job = Job(3)
    job[0].call("MPI_Allreduce", (1, 1, 8), until=None)
    for rank in job[1:]:
        rank.call("MPI_Barrier", (1, 1), until=None)
    assert "ranks 1-2 in MPI_Barrier; rank 0 in MPI_Allreduce" in hang_of(job)["description"][0]
