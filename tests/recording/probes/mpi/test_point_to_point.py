import pytest

from recording.probes.mpi.jobs import INIT_AND_FINALIZE, has_mpi_4, line_of, only_if, record
from support.stacks import OPEN_MPI_5

SEND_TAGS = [*range(1, 12), *[12, 13, 14] * 3, 15, 17]


@pytest.fixture
def job(stack):
    return record(stack, "point_to_point.c")


@pytest.fixture
def local(stack):
    return record(stack, "local.c", 1)


def test_sender_totals(job):
    assert job.report.calls(0) == INIT_AND_FINALIZE | {
        "MPI_Send": (4, 4 * (1 + 9 + 10 + 11), 0),
        "MPI_Ssend": (1, 8, 0),
        "MPI_Bsend": (1, 12, 0),
        "MPI_Rsend": (1, 16, 0),
        "MPI_Irsend": (1, 20, 0),
        "MPI_Isend": (1, 24, 0),
        "MPI_Issend": (1, 28, 0),
        "MPI_Ibsend": (1, 32, 0),
        "MPI_Send_init": (1, 0, 0),
        "MPI_Ssend_init": (1, 0, 0),
        "MPI_Bsend_init": (1, 0, 0),
        "MPI_Start": (3, 3 * 48, 0),
        "MPI_Startall": (3, 3 * (52 + 56), 0),
        "MPI_Waitall": (4, 0, 0),
        "MPI_Request_free": (3, 0, 0),
        "MPI_Buffer_detach": (1, 0, 0),
        "MPI_Barrier": (1, 0, 0),
        "MPI_Sendrecv": (1, 60, 64),
        "MPI_Sendrecv_replace": (1, 68, 68),
    }


def test_actual_bytes_go_to_the_call_that_posted_the_receive(job):
    assert job.report.calls(1) == INIT_AND_FINALIZE | {
        "MPI_Recv": (4, 0, 4 * (1 + 2 + 3 + 11)),
        "MPI_Irecv": (5, 0, 4 * (4 + 5 + 6 + 7 + 8)),
        "MPI_Probe": (2, 0, 0),
        "MPI_Iprobe": (1, 0, 0),
        "MPI_Mprobe": (1, 0, 0),
        "MPI_Improbe": (1, 0, 0),
        "MPI_Mrecv": (1, 0, 36),
        "MPI_Imrecv": (1, 0, 40),
        "MPI_Recv_init": (3, 0, 0),
        "MPI_Start": (3, 0, 3 * 48),
        "MPI_Startall": (3, 0, 3 * (52 + 56)),
        "MPI_Wait": (2, 0, 0),
        "MPI_Waitall": (5, 0, 0),
        "MPI_Request_free": (3, 0, 0),
        "MPI_Barrier": (1, 0, 0),
        "MPI_Sendrecv": (1, 64, 60),
        "MPI_Sendrecv_replace": (1, 68, 68),
    }


def test_traffic(job):
    assert job.report.traffic() == {(0, 1): (len(SEND_TAGS), 4 * sum(SEND_TAGS)), (1, 0): (2, 64 + 68)}
    assert job.report["open_requests"] == []


def test_wildcards_are_shown_beside_what_matched_them(job):
    assert job.pick(1, "Recv", "wanted_peer", "wanted_tag", "peer", "tag", "bytes") == [
        ("any", "any", 0, 1, 4),
        ("any", 2, 0, 2, 8),
        (0, "any", 0, 3, 12),
        (0, 11, 0, 11, 44),
    ]
    assert job.pick(0, "Sendrecv", "peer", "tag", "source", "receive_tag") == [(1, 15, 1, 16)]
    assert job.pick(0, "Ssend", "communicator", "peer", "tag", "datatype", "bytes") == [
        ("MPI_COMM_WORLD", 1, 2, "MPI_INT", 8)
    ]


def test_probes_say_what_they_found(job):
    probes = job.calls(1, "Probe", "Iprobe", "Mprobe", "Improbe")
    found = [call.pick("peer", "tag", "message_bytes") for call in probes]
    assert found == [(0, 9, 36)] * 2 + [(0, 10, 40)] * 3
    assert job.pick(1, "Mprobe", "request") == job.pick(1, "Mrecv", "matched_request")
    assert job.pick(1, "Improbe", "request") == job.pick(1, "Wait", "request")[:1]


def test_call_site_is_the_programs_line(job):
    [site] = [site for site in job.report["sites"] if site["name"] == "MPI_Ssend"]
    assert site["file"].endswith("point_to_point.c")
    assert (site["function"], site["line"]) == ("sender", line_of("point_to_point.c", "MPI_Ssend("))


def test_proc_null_moves_nothing(local):
    calls = local.report.calls(0)
    for name in ["Send", "Recv", "Sendrecv_replace", "Isend", "Start", "Mprobe", "Mrecv"]:
        assert calls["MPI_" + name] == (1, 0, 0)
        assert local.pick(0, name, "peer") == [("none",)]
    assert calls["MPI_Irecv"] == (2, 0, 0)
    assert local.report.traffic() == {(0, 0): (5, 120)}  # the derived types' messages


def test_derived_types_count_data_without_gaps_even_when_a_handle_is_reused(local):
    assert local.pick(0, "Sendrecv", "bytes_sent", "bytes_received") == [(n, n) for n in (16, 24, 32, 40, 8)]
    assert local.pick(0, "Sendrecv", "datatype")[2:4] == [("derived",), ("five",)]


def test_empty_polls_fold_with_exact_counts(local):
    polls = {
        "Test": 5000,
        "Testany": 3000,
        "Iprobe": 3000,
        "Testall": 70,
        "Testsome": 80,
        "Improbe": 90,
        "Request_get_status": 100,
    }
    for name, count in polls.items():
        assert local.report.calls(0)["MPI_" + name] == (count, 0, 0)
        assert local.pick(0, name, "empty_polls") == [(count,)]


def test_cancelled_receive_names_its_request_and_has_no_bytes(local):
    request = local.calls(0, "Irecv")[-1]["request"]
    assert local.pick(0, "Cancel", "request") == [(request,)]
    assert local.pick(0, "Wait", "cancelled_request", "bytes") == [(request, None)]


def test_partitioned_messages(stack):
    only_if(has_mpi_4(stack), "partitioned messages")
    job = record(stack, "mpi_4.c")
    sender, receiver = job.report.calls(0), job.report.calls(1)
    assert (sender["MPI_Psend_init"], sender["MPI_Start"]) == ((1, 0, 0), (2, 96, 0))
    assert (receiver["MPI_Precv_init"], receiver["MPI_Start"]) == ((1, 0, 0), (2, 0, 96))
    assert [sender["MPI_Pready" + form] for form in ("", "_range", "_list")] == [(2, 0, 0)] * 3
    assert job.pick(1, "Wait", "peer", "tag", "bytes")[:2] == [(0, 7, 48)] * 2


def test_isendrecv(stack):
    only_if(has_mpi_4(stack), "MPI_Isendrecv")
    job = record(stack, "mpi_4.c")
    assert job.report.traffic() == {(0, 1): (6, 96 + 52), (1, 0): (4, 52)}
    for rank, other in [(0, 1), (1, 0)]:
        short = [(other, 5, 16), (other, 5, 0)]
        if stack != OPEN_MPI_5:
            # MPICH does not say what arrived, so what was asked for stands in for it.
            short = [("any", "any", 256), (other, 5, 256)]
        assert job.pick(rank, "Wait", "peer", "tag", "bytes")[2:] == [(other, 5, 12), *short, (other, 6, 24)]
        assert job.report.calls(rank)["MPI_Isendrecv_replace"] == (1, 24, 24)
