"""Waits that look like one rank's doing, and are not known to be. Times are in microseconds."""

from pathlib import Path

import pytest

from reading.analysis.test_clocks import flows
from reading.analysis.test_waits import DELAY, STEPS, WORK, about, blamed, report_of
from support.logs import BYTES, NO_PEER, OTHER_JOB, Job, spread_over_hosts
from support.otf2 import Archive
from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import Report


def cancel(rank, request):
    rank.call("MPI_Cancel", (request,))
    rank.wait(request)


@pytest.mark.parametrize("messages_between", [0, 20_000])
def test_nobody_is_blamed_on_the_channel_of_a_cancelled_send(messages_between):
    """With many calls before the cancellation, the receiver's log is read first."""
    job = Job(2)
    request = job[0].start("MPI_Isend", 1, 0, BYTES)
    for _ in range(messages_between):
        job[0].send(NO_PEER)
    cancel(job[0], request)
    for _ in range(STEPS):
        job[1].recv(0, until=job[0].work(WORK).send(1, line=2))
        job[1].recv(0, tag=1, until=job[0].work(2 * WORK).send(1, tag=1, line=3))
    report = report_of(job)
    assert blamed(report) == [("late_sender", 0, 3, about(2 * STEPS * WORK))]
    assert f"{(STEPS * WORK + messages_between) // 1000} ms in MPI calls" in report["unknowns"][0]
    assert flows("out")[0] == STEPS
    assert [message.tag for message in Archive.of("out").messages] == [1] * STEPS


@pytest.mark.parametrize("calls_between", [16_381, 16_382, 16_383])
def test_a_send_that_is_held_back_in_case_of_a_cancellation_still_passes_a_wait_on(calls_between):
    """One of these leaves the send unfinished where a batch of 16,384 calls ends."""
    job = Job(3)
    for _ in range(calls_between):
        job[0].send(NO_PEER)
    for rank in job[1:]:
        rank.work(calls_between)
    job[0].work(10 * WORK)
    sent = job[0].now
    job[0].wait(job[0].start("MPI_Isend", 1, 0, BYTES, line=2))
    job[1].recv(0, until=sent)
    job[2].recv(1, until=job[1].send(2, line=3))
    assert blamed(report_of(job)) == [("late_sender", 0, 2, about(20 * WORK))]


def test_a_cancelled_receive_puts_nothing_in_doubt():
    job = Job(2)
    cancel(job[0], job[0].start("MPI_Irecv", 1, 0))
    job[1].recv(0, until=job[0].work(WORK).send(1, line=2))
    assert blamed(report_of(job)) == [("late_sender", 0, 2, about(WORK))]


def between(first, second, size=4):
    job = Job(size)
    job.groups = first, second
    return job


def test_a_barrier_between_two_groups_need_not_wait_for_its_own():
    job = between([0, 1], [2, 3])
    for rank, arrives, leaves in ((0, 0, 1), (1, 3, 3), (2, 1, 3), (3, 0, 3)):
        job[rank].work(arrives * WORK).call("MPI_Barrier", (2, 1), until=100 + leaves * WORK, line=2)
    report = report_of(job)
    assert blamed(report) == [
        ("collective_imbalance", 1, 2, about(5 * WORK)),
        ("collective_imbalance", 2, 2, about(WORK)),
    ]
    # Nor does rank 0 seem to have a wrong clock.
    hosts = Report(spread_over_hosts("out", "hosts", [(0, 0)] * 4))
    assert blamed(hosts) == blamed(report)


@pytest.mark.parametrize("transfer, cost", [(0, 3 * WORK), (3 * WORK, 2 * WORK)])
def test_its_own_group_is_blamed_only_if_the_call_ends_soon_after(transfer, cost):
    job = between([0, 1], [2, 3])
    job[1].work(WORK)
    for rank in job:
        rank.call("MPI_Barrier", (2, 1), until=100 + WORK + transfer, line=2)
    assert blamed(report_of(job)) == [("collective_imbalance", 1, 2, about(cost))]


def test_the_idle_members_of_a_root_s_group_hold_nobody_up():
    job = between([0, 1], [2], size=3)
    job[1].work(2 * WORK).call("MPI_Reduce", (2, 1, 0, NO_PEER))
    job[2].work(WORK).call("MPI_Reduce", (2, 1, BYTES, 0), line=2)
    job[0].call("MPI_Reduce", (2, 1, 0, 0), until=job[1].now)
    assert blamed(report_of(job)) == [("collective_imbalance", 2, 2, about(WORK))]


def test_a_collective_with_another_job_blames_nobody():
    job = between([0, 1], [OTHER_JOB], size=2)
    job[1].work(WORK)
    for rank in job:
        rank.call("MPI_Barrier", (2, 1), until=100 + 4 * WORK)
    report = report_of(job)
    assert report["findings"] == [] and "70.0 ms in MPI calls" in report["unknowns"][0]


@pytest.mark.parametrize("stack", [OPEN_MPI_4, MPICH_4], ids=str)
def test_a_real_log_shows_the_cancelled_send(stack):
    stack.record(2, "out", stack.compile(Path(__file__).parent / "programs/awkward.c"), "cancel")
    assert flows("out")[0] == 2


def exchange_after_a_slow_call(size):
    """Rank 1 is kept in a receive after the message has been sent, and so comes late to the next."""
    job = Job(2)
    for _ in range(STEPS):
        for rank in job:
            rank.work(WORK)
        sent = job[0].call("MPI_Send", (1, 1, 0, size))
        job[1].call("MPI_Recv", (1, 0, 0), [("received", 0, 0, size)], until=sent + DELAY)
        job[0].send(1, tag=1, until=job[1].recv(0, tag=1, line=2))
    return report_of(job)


def test_a_rank_that_is_held_inside_mpi_is_not_blamed_for_its_work():
    report = exchange_after_a_slow_call(BYTES)
    assert (report["findings"], report["healthy"]) == ([], False)
    assert "waited 50.0 ms for others that were held inside MPI" in report["unknowns"][0]


def test_unless_its_bytes_take_that_long():
    assert blamed(exchange_after_a_slow_call(10**7)) == [("late_receiver", 1, 2, about(STEPS * DELAY))]


def test_calls_that_are_slow_on_every_rank_excuse_nobody():
    job = Job(2)
    for step in range(STEPS):
        last = job[1].work(WORK).now
        for rank in job:
            rank.call("MPI_Barrier", (1, step + 1), until=last + DELAY, line=2)
    assert blamed(report_of(job)) == [("collective_imbalance", 1, 2, about(STEPS * WORK))]
