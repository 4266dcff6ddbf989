import pytest

from recording.probes.mpi.jobs import record

FORMS = ["Wait", "Waitall", "Waitany", "Waitsome", "Test", "Testall", "Testany", "Testsome"]
# The tag of each message, which is also its length in ints, and the function that completes it.
MESSAGES = [(1 + i, FORMS[i // 6]) for i in range(48)] + [(i % 7, "Waitall") for i in range(3000)]


@pytest.fixture
def job(stack):
    return record(stack, "requests.c")


def completions(job, rank):
    """{request: (the function that completed it, the result)}"""
    ended = [
        (result["request"], (call.name[4:], result))
        for call in job.calls(rank, *FORMS)
        for result in call.results or [call]
        if "request" in result
    ]
    assert len(ended) == len(dict(ended))
    return dict(ended)


def test_every_poll_is_counted(job):
    assert {form: job.report.calls(1)["MPI_" + form] for form in FORMS} == {
        form: (count, 0, 0) for form, count in job.printed().items()
    }


def test_totals(job):
    size = 4 * sum(tag for tag, _ in MESSAGES)
    assert job.report.calls(0)["MPI_Isend"] == (len(MESSAGES), size, 0)
    assert job.report.calls(1)["MPI_Irecv"] == (len(MESSAGES), 0, size)
    assert job.report.traffic() == {(0, 1): (len(MESSAGES) + 1, size + 200)}


def test_each_receive_is_linked_to_the_call_that_completed_it(job):
    ended = completions(job, 1)
    linked = [ended[call["request"]] for call in job.calls(1, "Irecv")]
    assert [(form, result["peer"], result["tag"], result["bytes"]) for form, result in linked] == [
        (form, 0, tag, 4 * tag) for tag, form in MESSAGES
    ]


def test_each_send_is_linked_to_the_call_that_completed_it(job):
    ended = completions(job, 0)
    assert [(call["tag"], ended[call["request"]][0]) for call in job.calls(0, "Isend")] == MESSAGES


def test_sends_that_share_a_handle_are_told_apart(job):
    """Sends that finish at once get one handle, and the program waits for them last to first."""
    assert job.pick(0, "Wait", "request")[:3] == job.pick(0, "Isend", "request")[2::-1]


def test_freeing_an_active_request_ends_it(job):
    assert job.pick(0, "Request_free", "freed_request") == job.pick(0, "Issend", "request")
