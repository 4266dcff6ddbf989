from pathlib import Path

import pytest

from support.layers import exports_of
from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import Report

PROGRAMS = Path(__file__).with_name("programs")
RAW = ("--output-format", "raw")


def calls(stack, source, *flags):
    stack.record(1, "out", stack.compile(PROGRAMS / source), flags=(*RAW, *flags))
    return {name: count for name, (count, _, _) in Report("out").calls(0).items()}


def test_it_pauses_only_when_asked():
    assert calls(MPICH_4, "controlled.c")["MPI_Barrier"] == 1 + 2 + 4 + 8 + 16


def test_0_pauses_and_1_resumes(stack):
    assert calls(stack, "controlled.c", "--mpi-pcontrol")["MPI_Barrier"] == 4 + 8 + 16


@pytest.mark.parametrize("stack", [OPEN_MPI_4, MPICH_4], ids=str)
def test_fortran(stack):
    assert calls(stack, "controlled.F90", "--mpi-pcontrol") == {"MPI_Init": 1, "MPI_Finalize": 1}


def test_exports():
    assert exports_of("pcontrol") == {"MPI_Pcontrol", "PMPI_Pcontrol"}
