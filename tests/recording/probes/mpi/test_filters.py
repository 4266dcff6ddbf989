"""A filtered recording must be the full one less the functions that were left out."""

import pytest

from recording.probes.mpi.jobs import record
from support.stacks import MPICH_4, OPEN_MPI_4


def calls(stack, *flags):
    report = record(stack, "point_to_point.c", 2, flags).report
    return {(rank, name[4:]): totals for rank in (0, 1) for name, totals in report.calls(rank).items()}


def only(names, stack=OPEN_MPI_4):
    return {key: totals for key, totals in calls(stack).items() if key[1] in names.split()}


@pytest.mark.parametrize(
    "flags, names",
    [
        (["--mpi-permit", "MPI_Send,mpi_recv,Mrecv"], "Send Recv Mrecv"),
        (["--mpi-permit", "collective,init"], "Barrier Init Finalize"),
        (["--mpi-permit", "MPI_I*send,Start*"], "Isend Issend Ibsend Irsend Start Startall"),
        (["--mpi-permit", "MPI_*probe,Irecv", "--mpi-reject", "MPI_Im*,Irecv"], "Probe Iprobe Mprobe"),
    ],
    ids=["names", "categories", "patterns", "reject wins"],
)
def test_permit(flags, names):
    assert calls(OPEN_MPI_4, *flags) == only(names)


@pytest.mark.parametrize("stack", [OPEN_MPI_4, MPICH_4], ids=str)
def test_rejecting_waits_keeps_the_bytes_of_the_receives(stack):
    assert calls(stack, "--mpi-reject", "MPI_Wait*") == {
        key: totals for key, totals in calls(stack).items() if not key[1].startswith("Wait")
    }


def test_communicators_are_tracked_when_their_calls_are_rejected():
    job = record(OPEN_MPI_4, "communicators.c", 3, ("--mpi-reject", "communicator"))
    full = record(OPEN_MPI_4, "communicators.c", 3)
    assert "MPI_Comm_split" not in job.report.calls(0)
    assert job.pick(0, "Send", "communicator", "peer") == full.pick(0, "Send", "communicator", "peer")
