"""Calls that fail, and callbacks that MPI runs."""

import pytest

from recording.probes.mpi.jobs import INIT_AND_FINALIZE, PROGRAMS, line_of, record, run_bare


@pytest.fixture
def errors(stack):
    return record(stack, "errors.c", 1)


@pytest.fixture
def callbacks(stack):
    return record(stack, "callbacks.cpp", 1)


def test_program_sees_the_same_errors_as_without_strait(stack, errors):
    assert errors.stdout == run_bare(stack, 1, stack.compile(PROGRAMS / "errors.c")).stdout
    assert errors.printed()["rank"] != 0


def test_failed_calls_are_counted_and_move_nothing(errors):
    calls = errors.report.calls(0)
    assert calls["MPI_Send"] == (5, 0, 0)
    for name in ["Issend", "Ssend", "Bcast", "Allreduce", "Comm_free", "File_open"]:
        assert calls["MPI_" + name] == (1, 0, 0)
    assert errors.report.traffic() == {(0, 0): (1, 32)}  # the message that is truncated
    [(code,)] = errors.pick(0, "Ssend", "error")
    assert f"returned {code}\n" in errors.stderr


def test_errno_is_untouched(errors):
    assert errors.printed()["errno changed"] == 0


def test_calls_in_callbacks_and_after_escapes_are_counted(callbacks):
    assert callbacks.report.calls(0) == INIT_AND_FINALIZE | {
        "MPI_Comm_dup": (4, 0, 0),
        "MPI_Comm_free": (4, 0, 0),
        "MPI_Sendrecv_replace": (3, 24, 24),
        "MPI_Send": (40, 0, 0),
        "MPI_Barrier": (40, 0, 0),
        "MPI_Ssend": (1, 0, 0),
        "MPI_Bcast": (1, 4, 0),
    }
    assert callbacks.report.traffic() == {(0, 0): (3, 24)}


def ancestors(job, call):
    return [
        outer.name
        for outer in job.timelines[0]
        if outer is not call and outer.start <= call.start < call.end <= outer.end
    ]


def test_calls_in_callbacks_nest(callbacks):
    assert [ancestors(callbacks, call) for call in callbacks.calls(0, "Sendrecv_replace")] == [
        ["MPI_Comm_free"],
        ["MPI_Comm_free", "MPI_Comm_free"],
        ["MPI_Finalize"],
    ]


def test_calls_after_an_escape_do_not_nest(callbacks):
    assert [ancestors(callbacks, call) for call in callbacks.calls(0, "Barrier", "Bcast")] == [[]] * 41


def test_cpp_call_site(callbacks):
    [site] = [site for site in callbacks.report["sites"] if site["name"] == "MPI_Barrier"]
    assert site["file"].endswith("callbacks.cpp")
    assert site["line"] == line_of("callbacks.cpp", "after the exception")
