"""Collective I/O and the creation of communicators wait like any collective."""

from pathlib import Path

import pytest

from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import Report


@pytest.mark.parametrize("stack", [OPEN_MPI_4, MPICH_4], ids=str)
@pytest.mark.parametrize("function", ["MPI_File_write_at_all", "MPI_Comm_split", "MPI_Comm_create_group"])
def test_the_rank_that_sleeps_is_blamed_and_holds_the_critical_path(stack, function):
    stack.record(2, "out", stack.compile(Path(__file__).parent / "programs/together.c"), function)
    report = Report("out")
    top = next(found for found in report["findings"] if found["id"] != "cpu_starved")
    # Open MPI lets two ranks write without each other, so they meet only when they close the file.
    met_in = "MPI_File_close" if stack == OPEN_MPI_4 and "File" in function else function
    assert (top["id"], top["rank"], top["name"]) == ("collective_imbalance", 1, met_in)
    waiter, sleeper = Report("out", "--from", "0")["waits"]
    assert sleeper["critical_ns"] >= 500e6 > waiter["critical_ns"]
