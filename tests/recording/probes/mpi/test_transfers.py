"""One-sided accesses, file I/O and large counts."""

import pytest

from recording.probes.mpi.jobs import INIT_AND_FINALIZE, PROGRAMS, Job, has_large_counts, record
from support.stacks import OPEN_MPI_4

ON_BOTH_RANKS = INIT_AND_FINALIZE | {
    "MPI_Comm_split": (1, 0, 0),
    "MPI_Win_allocate": (1, 0, 0),
    "MPI_Win_fence": (2, 0, 0),
    "MPI_Win_free": (1, 0, 0),
    "MPI_Barrier": (1, 0, 0),
    "MPI_Wait": (3, 0, 0),
    "MPI_File_open": (1, 0, 0),
    "MPI_File_close": (1, 0, 0),
    "MPI_File_seek": (1, 0, 0),
    "MPI_File_sync": (1, 0, 0),
    "MPI_File_write_ordered": (1, 4, 0),
    "MPI_File_write_at_all": (1, 128, 0),
    "MPI_File_write": (1, 8, 0),
    "MPI_File_iwrite_at": (1, 12, 0),
    "MPI_File_write_all_begin": (1, 16, 0),
    "MPI_File_write_all_end": (1, 0, 0),
    "MPI_File_read_at": (2, 0, 20),
    "MPI_File_read_all": (1, 0, 24),
    "MPI_File_iread_at": (1, 0, 28),
    "MPI_File_iread_at_all": (1, 0, 32),
    "MPI_File_read_at_all_begin": (1, 0, 0),
    "MPI_File_read_at_all_end": (1, 0, 36),
}
ACCESSES = {
    "MPI_Put": (2, 4, 0),
    "MPI_Get": (1, 0, 8),
    "MPI_Accumulate": (1, 12, 0),
    "MPI_Get_accumulate": (2, 16, 36),
    "MPI_Fetch_and_op": (1, 4, 4),
    "MPI_Compare_and_swap": (1, 8, 4),
    "MPI_Rput": (1, 24, 0),
    "MPI_Rget": (1, 0, 28),
    "MPI_Raccumulate": (1, 32, 0),
    "MPI_Rget_accumulate": (1, 36, 36),
    "MPI_Win_lock": (1, 0, 0),
    "MPI_Win_flush": (1, 0, 0),
    "MPI_Win_unlock": (1, 0, 0),
    "MPI_Waitall": (1, 0, 0),
}


@pytest.fixture
def job(stack):
    return record(stack, "transfers.c")


def test_file_calls_are_counted_without_the_librarys_inner_calls(job):
    assert job.report.calls(1) == ON_BOTH_RANKS


def test_inner_calls_of_a_plug_in_are_not_counted():
    program = OPEN_MPI_4.compile(PROGRAMS / "transfers.c")
    job = Job(OPEN_MPI_4, 2, program, "romio", env={"OMPI_MCA_io": "romio321"})
    assert job.report.calls(1) == {
        name: totals for name, totals in ON_BOTH_RANKS.items() if name != "MPI_File_iread_at_all"
    }


def test_one_sided_bytes_are_counted_at_the_origin(job):
    assert job.report.calls(0) == ON_BOTH_RANKS | ACCESSES


def test_one_sided_traffic_flows_the_way_that_the_data_does(job):
    assert job.report.traffic() == {(0, 1): (8, 136), (1, 0): (7, 116)}


def test_window_arguments(job):
    [(window,)] = job.pick(1, "Win_allocate", "created")
    assert job.pick(0, "Put", "window", "peer", "bytes") == [(window, 1, 4), (window, "none", 0)]
    assert job.pick(0, "Win_lock", "window", "peer") == [(window, 1)]
    started = job.calls(0, "Rput", "Rget", "Raccumulate", "Rget_accumulate")
    assert job.calls(0, "Waitall")[0].results == [{"request": call["request"]} for call in started]


def test_file_arguments_and_short_reads(job):
    assert job.pick(1, "File_read_at", "file", "offset", "wanted_bytes", "bytes") == [
        ("data.bin", 236, 256, 20),
        ("data.bin", 256, 256, 0),
    ]
    assert job.pick(1, "File_iwrite_at", "offset", "request") == [(144, job.calls(1, "Wait")[0]["request"])]
    assert job.pick(1, "File_close", "file") == [("data.bin",)]


def test_large_counts(stack):
    report = record(stack, "large.c").report
    size = 1025 << 22
    expected = [{"MPI_Send": (1, size, 0)}, {"MPI_Recv": (1, 0, size)}]
    if has_large_counts(stack):
        both = {"MPI_Wait": (1, 0, 0), "MPI_Bcast_c": (1, size, 0)}
        expected[0] |= both | {"MPI_Isend_c": (1, 12, 0), "MPI_Allgatherv_c": (1, 8, 20)}
        expected[1] |= both | {"MPI_Irecv_c": (1, 0, 12), "MPI_Allgatherv_c": (1, 12, 20)}
    assert [report.calls(rank) for rank in (0, 1)] == [INIT_AND_FINALIZE | calls for calls in expected]
