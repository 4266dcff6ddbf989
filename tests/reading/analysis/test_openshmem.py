"""OpenSHMEM's collectives get blame, hang reports and OTF2 records from what its table says of them."""

import json
from pathlib import Path

import pytest

from recording.probes.shmem.test_shmem import DEBIAN
from support.otf2 import Archive, number
from support.tools import STRAIT, Report, finish, start, wait_until

STEPS, DELAY_NS, LATE = 10, 100e6, 2


def program():
    return DEBIAN.compile(Path(__file__).parent / "programs/late_pe.c", "-loshmem")


def report_of(mode):
    DEBIAN.record(3, "out", program(), mode)
    return Report("out")


def imbalances(report):
    return [found for found in report["findings"] if found["id"] == "collective_imbalance"]


def assert_silent_about_mpi(report):
    # The advice of cpu_starved names the launchers of MPI, which also start these jobs.
    words = [imbalances(report), report["verdict"], report["unknowns"], report["hang"]]
    assert "MPI" not in json.dumps(words) and "communicator" not in json.dumps(words)


@pytest.mark.parametrize(
    "mode, function, operation, members",
    [
        ("barrier", "shmem_barrier_all", "BARRIER", [0, 1, 2]),
        ("reduction", "shmem_long_sum_to_all", "ALLREDUCE", [0, 1, 2]),
        ("broadcast", "shmem_broadcast64", "BCAST", [0, 1, 2]),
        ("active_set", "shmem_barrier", "BARRIER", [0, 2]),
    ],
)
def test_the_pe_that_sleeps_is_blamed(mode, function, operation, members):
    report = report_of(mode)
    top = imbalances(report)[0]
    assert (top["rank"], top["name"], Path(top["file"]).name) == (LATE, function, "late_pe.c")
    assert top["cost_ns"] > 0.5 * (len(members) - 1) * STEPS * DELAY_NS and "nonblocking" not in top["advice"]
    assert_silent_about_mpi(report)

    # The first three are of the barrier that all start with.
    ends = sorted(Archive.of("out").find("RMA_COLLECTIVE_END"), key=lambda event: event.location)
    ends = [end for before, end in zip(ends, ends[1:]) if before.location == end.location]
    assert [end.location for end in ends] == sorted(members * STEPS)
    assert all(f"Operation: {operation}," in end.text for end in ends)
    assert mode != "broadcast" or {number("Root", end) for end in ends} == {LATE}


@pytest.mark.parametrize("mode", ["wait", "test"])
def test_a_pe_that_waits_for_a_flag_is_not_blamed_for_coming_late(mode):
    report = report_of(mode)
    assert all(found["cost_ns"] < 0.5 * STEPS * DELAY_NS for found in imbalances(report))
    assert any("in OpenSHMEM calls that may have waited" in unknown for unknown in report["unknowns"])
    assert_silent_about_mpi(report)


@pytest.mark.parametrize(
    "mode, sentence",
    [
        ("missing", "Ranks 0-1 waited for rank 2 (blocked at late_pe.c:"),
        ("missing_from_set", "Rank 0 waited for rank 2 (blocked at late_pe.c:"),
        (
            "mismatch",
            "The ranks disagree on collective number 2 of a team or an active set: ranks 0-1 in "
            "shmem_barrier_all; rank 2 in shmem_long_sum_to_all.",
        ),
    ],
)
def test_a_hang_names_the_pe_that_did_not_come(mode, sentence):
    job = start(STRAIT, "run", "-o", "out", "--", *DEBIAN.mpirun(3), program(), mode)
    try:
        wait_until(Path("out/recording/job.json").exists, "the job to start")
        wait_until(lambda: Report("out")["verdict"].startswith(sentence), "the hang")
    finally:
        job.terminate()
        finish(job, status=None)
    assert_silent_about_mpi(Report("out"))
