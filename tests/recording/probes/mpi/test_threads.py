from recording.probes.mpi.jobs import record

MESSAGES = 4 * 400
BYTES = 400 * 4 * (1 + 2 + 3 + 4)


def test_totals(stack):
    report = record(stack, "threads.c").report
    assert (
        report.calls(0)
        == report.calls(1)
        == {
            "MPI_Init_thread": (1, 0, 0),
            "MPI_Finalize": (1, 0, 0),
            "MPI_Comm_dup": (4, 0, 0),
            "MPI_Comm_free": (4, 0, 0),
            "MPI_Isend": (MESSAGES, BYTES, 0),
            "MPI_Irecv": (MESSAGES, 0, BYTES),
            "MPI_Waitall": (40, 0, 0),
        }
    )
    assert report.traffic() == {(0, 1): (MESSAGES, BYTES), (1, 0): (MESSAGES, BYTES)}
    assert [rank["threads"] for rank in report["recorded"]] == [5, 5]


def test_each_thread_completes_the_requests_that_it_started(stack):
    job = record(stack, "threads.c")
    for rank in (0, 1):
        started = {call["request"]: call.thread for call in job.calls(rank, "Isend", "Irecv")}
        ended = {
            result["request"]: call.thread for call in job.calls(rank, "Waitall") for result in call.results
        }
        assert len(started) == 2 * MESSAGES
        assert ended == started
        assert all(size == 4 * tag for tag, size in job.pick(rank, "Isend", "tag", "bytes"))
