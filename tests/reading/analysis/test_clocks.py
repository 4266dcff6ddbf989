"""Recordings of one host, rewritten as if each rank had had a host with a wrong clock."""

import pytest
from pytest import approx

from reading.analysis.test_waits import DELAY, WORK, blamed, chain, ring
from support.logs import Job, spread_over_hosts
from support.stacks import OPEN_MPI_4
from support.tools import ROOT, STRAIT, Report, query_perfetto, run

FIXTURES = ROOT / "tests/fixtures"
SECOND = 10**9
# Messages, and the least time from the start of a send to the end of its receive.
FLOWS = """select count(*), min(taken.ts + taken.dur - sent.ts) from flow
           join slice sent on sent.id = slice_out join slice taken on taken.id = slice_in"""


def skewed(source, ranks):
    clocks = [(5 * SECOND * rank * (-1) ** rank, 50e-6 * (-1) ** (rank // 2 + rank)) for rank in range(ranks)]
    return spread_over_hosts(source, "skewed", clocks)


def flows(folder):
    run(STRAIT, "export", folder, "--format", "perfetto", "-o", "trace.pftrace")
    return query_perfetto("trace.pftrace", FLOWS)[0][0]


def causes(report):
    return [(found["id"], found["rank"], found["location"]) for found in report["findings"]]


@pytest.mark.parametrize(
    "name", ["late_sender", "late_receiver", "collective_imbalance", "chain", "chain-repaired"]
)
def test_real_recordings_come_back_with_the_same_findings(name):
    before = Report(FIXTURES / "findings" / name)
    after = Report(skewed(FIXTURES / "findings" / name, before["ranks"]))
    assert len({rank["host"] for rank in after["recorded"]}) == before["ranks"]
    assert causes(after) == causes(before)
    assert [f["cost_ns"] for f in after["findings"]] == approx(
        [f["cost_ns"] for f in before["findings"]], rel=0.02
    )
    assert after["end_ns"] == approx(before["end_ns"], rel=0.02)


@pytest.mark.parametrize("source", ["findings/chain", "findings/small_messages", "version-1"])
def test_no_message_of_a_real_recording_runs_backwards(source):
    messages, fastest_ns = flows(skewed(FIXTURES / source, Report(FIXTURES / source)["ranks"]))
    assert messages == sum(count for count, _ in Report("skewed").traffic().values()) and fastest_ns >= 0


def test_nor_of_a_fresh_one():
    OPEN_MPI_4.record(4, "out", OPEN_MPI_4.compile(ROOT / "examples/halo.c"))
    messages, fastest_ns = flows(skewed("out", 4))
    assert messages == 1800 and fastest_ns >= 0


def test_a_ring_of_hosts_closes_and_the_uncertainty_covers_the_error():
    job = ring(12, 200, lambda rank, step: WORK + (rank * 7 + step * 13) % 50)
    before = Report(job.write("out"))
    after = Report(skewed("out", 12))
    assert after["healthy"] and 0 < after["clock_uncertainty_ns"] < 10_000 and flows("skewed")[1] >= 0
    # The starts are all the same in truth.
    starts = [rank["start_ns"] for rank in after["recorded"]]
    assert max(abs(a - b) for a, b in zip(starts, starts[1:])) <= after["clock_uncertainty_ns"]
    assert after["efficiency"] == approx(before["efficiency"], abs=0.001)
    assert "aligned to within" in run(STRAIT, "report", "skewed").stdout


def test_a_wait_in_every_step_is_not_taken_for_an_offset():
    job = Job(2)
    for _ in range(100):
        job[0].work(WORK)
        job[1].work(WORK + DELAY)
        job.together(line=2)
    report = Report(skewed(job.write("out"), 2))
    assert blamed(report) == [("collective_imbalance", 1, 2, approx(100 * DELAY, rel=0.01))]
    # Only the returns from the barriers say so, and the order of events alone would allow more.
    assert report["clock_uncertainty_ns"] == approx(DELAY * 1000, rel=0.01)
    assert "The clocks may be" in report["unknowns"][0]


def test_messages_in_one_direction_bound_nothing():
    report = Report(skewed(chain().write("out"), 4))
    assert report["clock_uncertainty_ns"] is None and "both ways" in report["unknowns"][0]


def test_clocks_that_contradict_nothing_are_left_alone():
    job = ring(4, 10, lambda rank, step: WORK + DELAY * (rank == 1))
    before = Report(job.write("out"))
    after = Report(spread_over_hosts("out", "hosts", [(0, 0)] * 4))
    assert (after["waits"], after["critical_path"]) == (before["waits"], before["critical_path"])


def two_large_hosts(outer_latency):
    """Ranks n and n + 8 exchange messages. Those of the first and last rank of a host take this long."""
    job = Job(16)
    for _ in range(50):
        for number in range(8):
            pair = {number: job[number], number + 8: job[number + 8]}
            sent = {n: r.work(WORK + 3 * DELAY * (n == 3)).send(n ^ 8, line=2) for n, r in pair.items()}
            for n, rank in pair.items():
                rank.recv(n ^ 8, until=sent[n ^ 8] + (outer_latency if number in (0, 7) else 0), line=3)
        last = max(rank.now for rank in job)
        for rank in job:
            rank.now = last
    return spread_over_hosts(job.write("out"), "skewed", [(0, 0), (5 * SECOND, 50e-6)], per_host=8)


# A draft from the outer ranks is right, is refuted by the others' messages, or is too vague to be tried.
@pytest.mark.parametrize("outer_latency", [0, 20, 500])
def test_all_ranks_of_a_host_have_a_say(outer_latency):
    after, before = Report(two_large_hosts(outer_latency)), Report("out")
    assert 0 < after["clock_uncertainty_ns"] < 5000 and flows("skewed")[1] >= 0
    assert blamed(after) == [("late_sender", 3, 2, approx(blamed(before)[0][3], rel=0.001))]
    assert after["recorded"] == Report("skewed", "--no-findings")["recorded"]
