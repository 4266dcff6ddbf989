"""Who is blamed, on recordings whose times are exact. Times are in microseconds."""

import json

import pytest
from pytest import approx

from support.logs import ANY_SOURCE, BYTES, Job
from support.tools import STRAIT, Report, run

WORK, DELAY, STEPS = 10_000, 5_000, 10


def blamed(report):
    """(id, rank, line, cost) of each finding."""
    return [
        (found["id"], found["rank"], int(found["location"].split("+")[1], 16), found["cost_ns"] / 1000)
        for found in report["findings"]
    ]


def about(cost):
    return approx(cost, rel=0.01)


def report_of(job, **options):
    return Report(job.write("out", **options))


def ring(size, steps, work, reduce_every=None):
    """A halo exchange with both neighbours. work(rank, step) is how long each computes."""
    job = Job(size)
    for step in range(steps):
        posted = []
        for number, rank in enumerate(job):
            peers = ((number - 1) % size, (number + 1) % size)
            rank.work(work(number, step))
            requests = [(rank.start("MPI_Irecv", peer, 0, line=2), peer, 0) for peer in peers]
            requests += [
                rank.start("MPI_Isend", peer, 0, BYTES, line=3 + side) for side, peer in enumerate(peers)
            ]
            posted.append((requests, peers, rank.now))
        for rank, (requests, peers, _) in zip(job, posted):
            rank.wait(*requests, until=max(posted[peer][2] for peer in peers), line=5)
        if reduce_every and step % reduce_every == reduce_every - 1:
            job.together("MPI_Allreduce", 8, line=6)
    return job


def chain(steps=STEPS):
    job = Job(4)
    for _ in range(steps):
        sent = job[0].work(WORK + DELAY).send(1, line=2)
        for number in (1, 2, 3):
            job[number].work(WORK).recv(number - 1, until=sent, line=3)
            if number < 3:
                sent = job[number].send(number + 1, line=4)
    return job


def test_an_even_run_is_healthy():
    report = report_of(ring(4, STEPS, lambda rank, step: WORK))
    assert (report["healthy"], report["findings"], report["unknowns"], report["hang"]) == (True, [], [], None)
    assert report["efficiency"]["parallel"] == approx(1, abs=0.001)
    assert report["clock_uncertainty_ns"] == 0
    assert "healthy" in run(STRAIT, "report", "out").stdout.split("Where the time went")[0]


def test_a_run_that_gave_a_warning_is_not_healthy():
    job = ring(4, STEPS, lambda rank, step: WORK)
    job[2].notices.append("some calls are not recorded")
    report = report_of(job)
    assert not report["healthy"] and "not everything is known" in report["verdict"]


def test_a_chain_is_followed_to_its_first_rank():
    report = report_of(chain())
    assert blamed(report) == [("late_sender", 0, 2, about(3 * STEPS * DELAY))]
    assert [rank["waited_ns"] / 1000 for rank in report["waits"]] == [approx(0, abs=20)] + [
        about(STEPS * DELAY)
    ] * 3
    assert report["efficiency"]["load_balance"] == approx(0.75, abs=0.001)
    assert report["efficiency"]["communication"] == approx(1, abs=0.001)
    assert report["critical_path"]["length_ns"] / 1000 == about(STEPS * (WORK + DELAY))
    assert [leg["rank"] for leg in report["critical_path"]["legs"]] == [0, 1, 2]


@pytest.mark.parametrize("reduce_every", [None, 1, 7])
def test_a_delay_that_spreads_round_a_ring_has_one_finding(reduce_every):
    def work(rank, step):
        return WORK + DELAY * (rank == 3) + (rank * 7 + step * 13) % 50

    report = report_of(ring(16, 70, work, reduce_every))
    ((name, rank, line, cost),) = blamed(report)
    assert (name, rank, line in (3, 4)) == ("late_sender", 3, True)
    # The delay takes some steps to get round, and the last of it is waited for in MPI_Finalize.
    assert cost == approx(15 * 70 * DELAY, rel=0.05)
    assert report["waits"][3]["caused_ns"] / 1000 == about(15 * 70 * DELAY)
    assert "late in 100% of 70 calls" in report["findings"][0]["summary"]


def test_two_causes_in_one_chain_share_the_cost():
    job = Job(3)
    for _ in range(STEPS):
        job[1].recv(0, until=job[0].work(2 * DELAY).send(1, line=2))
        job[2].recv(1, until=job[1].work(DELAY).send(2, line=3))
        job.together()
    # Rank 0 then waits in the barrier for rank 1's work.
    assert blamed(report_of(job)) == [
        ("late_sender", 0, 2, about(4 * STEPS * DELAY)),
        ("late_sender", 1, 3, about(2 * STEPS * DELAY)),
    ]


def test_a_wait_before_a_barrier_does_not_excuse_lateness_after_it():
    job = Job(3)
    for _ in range(STEPS):
        job[2].work(3 * DELAY)
        job.together(line=2)
        job[0].recv(1, until=job[1].work(DELAY).send(0, line=3))
        job[2].work(DELAY)
    assert blamed(report_of(job)) == [
        ("collective_imbalance", 2, 2, about(6 * STEPS * DELAY)),
        ("late_sender", 1, 3, about(STEPS * DELAY)),
    ]


def test_ranks_that_take_turns_share_a_finding():
    job = Job(8)
    for step in range(16):
        job[step % 8].work(DELAY)
        job.together(line=2)
    report = report_of(job)
    assert blamed(report) == [("collective_imbalance", -1, 2, about(16 * 7 * DELAY))]
    assert [leg["rank"] for leg in report["critical_path"]["legs"]][:16] == [*range(8)] * 2


@pytest.mark.parametrize("buffered", [False, True])
def test_a_receiver_is_late_only_if_the_send_waits_for_it(buffered):
    job = Job(2)
    for _ in range(STEPS):
        posted = job[1].work(WORK + DELAY).recv(0, line=2)
        job[0].work(WORK).send(1, until=0 if buffered else posted)
    assert blamed(report_of(job)) == ([] if buffered else [("late_receiver", 1, 2, about(STEPS * DELAY))])


def test_receives_match_in_the_order_of_posting_not_of_completion():
    job = Job(2)
    first, second = (job[1].start("MPI_Irecv", wanted, 0) for wanted in (ANY_SOURCE, 0))
    job[0].send(1, line=2)
    job[1].wait((second, 0, 0), until=job[0].work(WORK).send(1, line=3))
    job[1].wait((first, 0, 0))
    assert blamed(report_of(job)) == [("late_sender", 0, 3, about(WORK))]


def test_tags_keep_messages_apart():
    job = Job(2)
    job[0].send(1, tag=1, line=2)
    job[1].recv(0, tag=2, until=job[0].work(WORK).send(1, tag=2, line=3))
    job[1].recv(0, tag=1)
    assert blamed(report_of(job)) == [("late_sender", 0, 3, about(WORK))]


def test_a_wait_in_a_probe_counts():
    job = Job(2)
    job[1].call(
        "MPI_Probe", (1, ANY_SOURCE, 4), [("found", 0, 4)], until=job[0].work(WORK).send(1, 4, line=2)
    )
    job[1].recv(0, 4)
    assert blamed(report_of(job)) == [("late_sender", 0, 2, about(WORK))]


def test_a_broadcast_waits_for_its_root_and_a_reduction_for_the_last():
    job = Job(3)
    sent = job[1].work(WORK).call("MPI_Bcast", (1, 1, 8, 1), line=2)
    job[0].call("MPI_Bcast", (1, 1, 8, 1), until=sent)
    job[2].work(4 * WORK).call("MPI_Bcast", (1, 1, 8, 1))
    job[1].call("MPI_Reduce", (1, 2, 8, 0))
    job[0].call("MPI_Reduce", (1, 2, 8, 0), until=job[2].call("MPI_Reduce", (1, 2, 8, 0), line=3))
    assert blamed(report_of(job)) == [
        ("collective_imbalance", 2, 3, about(3 * WORK)),
        ("collective_imbalance", 1, 2, about(WORK)),
    ]


def test_a_nonblocking_collective_costs_only_what_is_not_overlapped():
    job = Job(2)
    request = job[0].start("MPI_Ibarrier", 1)
    job[1].wait(job[1].work(3 * WORK).start("MPI_Ibarrier", 1, line=2))
    job[0].work(WORK).wait(request, until=job[1].now)
    assert blamed(report_of(job)) == [("collective_imbalance", 1, 2, about(2 * WORK))]


def test_threads_that_race_on_one_channel_blame_nobody():
    job = Job(2)
    other = job[1].thread()
    job[1].recv(0, until=job[0].work(WORK).send(1))
    other.recv(0, until=job[0].work(WORK).send(1))
    job[1].now = other.now
    report = report_of(job)
    assert (report["findings"], report["healthy"]) == ([], False)
    assert "cannot be traced" in str(report["unknowns"])


def test_nobody_is_blamed_after_a_gap():
    job = chain()
    job[0].gap = 4 * (WORK + DELAY) + 1000
    report = report_of(job)
    assert blamed(report) == [("late_sender", 0, 2, about(3 * 4 * DELAY))]
    assert (report["efficiency"], report["critical_path"]) == (None, None)
    assert "Calls of rank 0 are missing" in report["unknowns"][0]


def test_the_delay_of_a_rank_without_a_log_is_not_put_on_those_that_pass_it_on():
    report = report_of(chain(), without=[0])
    assert (report["findings"], report["healthy"], report["efficiency"]) == ([], False, None)
    assert "Without a log of rank 0" in report["unknowns"][0] and "150 ms" in report["unknowns"][1]


@pytest.mark.parametrize("absent, expected", [(0, [2]), (2, [])])
def test_a_collective_with_an_unrecorded_member(absent, expected):
    job = Job(4)
    job[1].work(WORK)
    job[2].work(3 * WORK)
    job.together()
    assert [rank for _, rank, _, _ in blamed(report_of(job, without=[absent]))] == expected


def test_uneven_work_without_messages_is_not_healthy():
    job = Job(2)
    job[0].work(10 * WORK)
    report = report_of(job)
    assert (report["findings"], report["healthy"]) == ([], False)
    assert report["efficiency"]["load_balance"] == approx(0.5) and "uneven" in report["verdict"]


def test_a_run_of_many_batches_loses_no_wait():
    """A send is always under way, and the critical path changes rank 70,000 times."""
    job, steps = Job(2), 35_000
    request = job[0].start("MPI_Isend", 1, 0, BYTES)
    for _ in range(steps):
        posted = job[1].work(300).recv(0, line=2)
        request, ending = job[0].start("MPI_Isend", 1, 0, BYTES), request
        job[0].wait(ending, until=posted)
        job[1].recv(0, tag=1, until=job[0].work(100).send(1, tag=1, line=3))
    job[1].recv(0)
    job[0].wait(request)
    report = report_of(job)
    assert blamed(report) == [("late_receiver", 1, 2, steps * 299 - 1), ("late_sender", 0, 3, steps * 100)]
    assert [rank["critical_ns"] / 1000 for rank in report["waits"]] == [
        about(steps * 101),
        about(steps * 301),
    ]
    legs = report["critical_path"]["legs"]
    assert (
        len(legs) <= 1000 and legs[-1]["end_ns"] - legs[0]["start_ns"] == report["critical_path"]["length_ns"]
    )


def test_the_plain_summary_has_no_diagnosis():
    text = run(STRAIT, "report", chain().write("out"), "--no-findings").stdout
    assert "Where the time went" in text and "Findings" not in text


def test_small_puts_are_not_described_as_messages():
    job = Job(2)
    for _ in range(10_000):
        job[0].call("shmem_putmem", (1, 8))
    (found,) = report_of(job)["findings"]
    assert (found["id"], found["rank"]) == ("small_messages", 0) and "one put or get" in found["advice"]
    assert "two ends" not in " ".join(found["evidence"])


def test_ranks_with_very_many_peers_have_the_same_profile():
    job = Job(512)
    for rank in job[:2]:
        for peer in range(512):
            for line in range(1, 10):
                rank.call("MPI_Send", (1, peer, 0, 8), line=line)
    report = report_of(job)
    plain = json.loads(run(STRAIT, "report", "out", "--json", "--no-findings").stdout)
    assert (report["calls"], report["traffic"]) == (plain["calls"], plain["traffic"])
    assert report.traffic()[1, 511] == (9, 72)
