"""Each row is a function, and the bytes that world ranks 0, 1 and 2 send and receive in it."""

import re

import pytest

from recording.probes.mpi.jobs import has_mpi_4, record

# The communicator is the world reversed, so its root is world rank 2.
TWO_BUFFERS = [
    ("Barrier", (0, 0, 0), (0, 0, 0)),
    ("Bcast", (0, 0, 20), (20, 20, 0)),
    ("Gather", (8, 8, 8), (0, 0, 24)),
    ("Gatherv", (12, 8, 4), (0, 0, 24)),
    ("Scatter", (0, 0, 24), (8, 8, 8)),
    ("Scatterv", (0, 0, 24), (12, 8, 4)),
    ("Allgather", (8, 8, 8), (24, 24, 24)),
    ("Allgatherv", (12, 8, 4), (24, 24, 24)),
    ("Alltoall", (24, 24, 24), (24, 24, 24)),
    ("Alltoallv", (24, 24, 24), (36, 24, 12)),
    ("Alltoallw", (17, 17, 17), (36, 12, 3)),
    ("Reduce", (12, 12, 12), (0, 0, 12)),
    ("Allreduce", (12, 12, 12), (12, 12, 12)),
    ("Scan", (12, 12, 12), (12, 12, 12)),
    ("Exscan", (12, 12, 12), (12, 12, 0)),
    ("Reduce_scatter", (24, 24, 24), (12, 8, 4)),
    ("Reduce_scatter_block", (24, 24, 24), (8, 8, 8)),
]
BY_NAME = {row[0]: row for row in TWO_BUFFERS}
IN_PLACE = [
    *(BY_NAME[name] for name in ["Gather", "Gatherv", "Scatter", "Scatterv", "Reduce"]),
    *(BY_NAME[name] for name in ["Allgather", "Allgatherv", "Alltoall"]),
    ("Alltoallv", (24, 24, 24), (24, 24, 24)),
    ("Alltoallw", (24, 24, 24), (24, 24, 24)),
    BY_NAME["Reduce_scatter"],
    BY_NAME["Allreduce"],
]
BETWEEN_GROUPS = [
    ("Bcast", (20, 0, 0), (0, 0, 20)),
    ("Gather", (0, 0, 8), (8, 0, 0)),
    ("Scatterv", (12, 0, 0), (0, 0, 12)),
    ("Reduce", (0, 0, 12), (12, 0, 0)),
    ("Allgather", (8, 8, 8), (8, 8, 16)),
    ("Alltoall", (8, 8, 16), (8, 8, 16)),
    ("Allreduce", (12, 12, 12), (12, 12, 12)),
    ("Reduce_scatter_block", (16, 16, 16), (8, 8, 16)),
]
GRID = [
    ("Neighbor_allgather", (8, 8, 8), (8, 16, 8)),
    ("Neighbor_allgatherv", (4, 8, 12), (8, 16, 8)),
    ("Neighbor_alltoall", (8, 16, 8), (8, 16, 8)),
    ("Neighbor_alltoallv", (8, 12, 4), (4, 12, 8)),
    ("Neighbor_alltoallw", (4, 6, 2), (2, 6, 4)),
]
GRAPH = [("Neighbor_alltoall", (16, 8, 8), (16, 8, 8))]
DISTRIBUTED_GRAPH = [
    ("Neighbor_alltoall", (16, 0, 0), (0, 8, 8)),
    ("Neighbor_allgather", (8, 0, 0), (0, 8, 8)),
]


@pytest.fixture
def job(stack):
    return record(stack, "collectives.c", 3)


def collectives(job, rank, creator):
    """The collectives on the communicator that this function made, and the calls that start them."""
    return [
        call
        for call in job.timelines[rank]
        if ("sequence" in call or call.name == "MPI_Start")
        and call["communicator"].startswith(f"MPI_{creator}#")
    ]


def rows(job, creator):
    return [
        (
            calls[0].name[4:],
            *(tuple(call.get(key, 0) for call in calls) for key in ("bytes_sent", "bytes_received")),
        )
        for calls in zip(*(collectives(job, rank, creator) for rank in range(3)), strict=True)
    ]


def in_every_form(stack, table):
    expanded = []
    for name, *sizes in table:
        expanded += [(name, *sizes), ("I" + name.lower(), *sizes)]
        if has_mpi_4(stack):
            expanded += [(name + "_init", (0, 0, 0), (0, 0, 0)), ("Start", *sizes)]
    return expanded


def test_every_form(stack, job):
    assert rows(job, "Comm_split")[: -len(IN_PLACE)] == in_every_form(stack, TWO_BUFFERS)


def test_in_place_counts_the_same_and_reads_no_ignored_argument(job):
    assert rows(job, "Comm_split")[-len(IN_PLACE) :] == IN_PLACE


def test_intercommunicator(job):
    assert rows(job, "Intercomm_create") == BETWEEN_GROUPS
    assert [collectives(job, rank, "Intercomm_create")[0]["root"] for rank in range(3)] == [0, "none", 0]


def test_neighbourhoods(stack, job):
    assert rows(job, "Cart_create") == in_every_form(stack, GRID)
    assert rows(job, "Graph_create") == GRAPH
    assert rows(job, "Dist_graph_create_adjacent") == DISTRIBUTED_GRAPH


def test_roots_are_world_ranks_and_sequence_numbers_count_up(job):
    for rank in range(3):
        calls = [call for call in collectives(job, rank, "Comm_split") if call.name != "MPI_Start"]
        assert [call["sequence"] for call in calls] == list(range(1, len(calls) + 1))
        for call in calls:
            rooted = re.fullmatch("mpi_i?(bcast|gatherv?|scatterv?|reduce)(_init)?", call.name.lower())
            assert call.get("root") == (2 if rooted else None)


def test_report_has_the_bytes_and_no_traffic(job):
    assert job.report.calls(0)["MPI_Ialltoallw"] == (1, 17, 36)
    assert job.report.traffic() == {}
