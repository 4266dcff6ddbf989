import pytest

from recording.probes.mpi.jobs import has_mpi_4, only_if, record

CREATORS = """COMM_WORLD Comm_split Comm_split Comm_create_group Comm_create_group Comm_dup Comm_dup
              Comm_create Comm_idup Comm_split_type Intercomm_create Comm_dup Intercomm_merge""".split()


@pytest.fixture
def job(stack):
    return record(stack, "communicators.c", 3)


def test_peers_are_world_ranks(job):
    tags = range(1, len(CREATORS) + 1)
    assert job.pick(0, "Send", "peer", "tag") == [(2, tag) for tag in tags]
    assert job.pick(2, "Recv", "peer", "tag") == [(0, tag) for tag in tags]
    assert job.report.traffic() == {(0, 2): (len(tags) + 1, 4 * len(tags) + 12)}


def test_members_agree_on_a_label_that_no_other_communicator_has(job):
    labels = [call["communicator"] for call in job.calls(0, "Send")]
    assert [call["communicator"] for call in job.calls(2, "Recv")] == labels
    assert len(set(labels)) == len(labels)
    assert [label.split("#")[0] for label in labels] == ["MPI_" + name for name in CREATORS]


def test_rank_that_was_left_out_agrees_on_later_labels(job):
    for name in ["Comm_dup", "Comm_create", "Comm_idup", "Intercomm_create", "Intercomm_merge"]:
        assert job.pick(1, name, "created") == job.pick(0, name, "created") != [(None,)]


def test_the_parts_of_a_split_differ(job):
    [first, second, third] = [job.pick(rank, "Intercomm_create", "communicator") for rank in range(3)]
    assert first == second != third


def test_idup_is_linked_to_its_wait(job):
    assert job.pick(0, "Wait", "request") == job.pick(0, "Comm_idup", "request") == [(1,)]


def test_receive_that_completes_after_its_communicator_is_freed(job):
    [(label,)] = job.pick(0, "Ssend", "communicator")
    assert job.pick(2, "Waitall", "communicator", "peer", "tag", "bytes") == [(label, 0, 50, 12)]


def test_sessions(stack):
    only_if(has_mpi_4(stack), "sessions")
    job = record(stack, "sessions.c")
    both = {
        f"MPI_{name}": (2, 0, 0)
        for name in ["Session_init", "Session_finalize", "Comm_create_from_group", "Comm_free"]
    }
    assert job.report.calls(0) == both | {"MPI_Send": (2, 16, 0)}
    assert job.report.calls(1) == both | {"MPI_Recv": (2, 0, 16)}
    assert job.report.traffic() == {(0, 1): (2, 16)}
    first, second = job.pick(0, "Send", "communicator")
    assert job.pick(1, "Recv", "communicator") == [first, second] and first != second
