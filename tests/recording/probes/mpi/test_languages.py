import importlib.util
import struct
import sys

import pytest

from recording.probes.mpi.jobs import INIT_AND_FINALIZE, PROGRAMS, Job, line_of, only_if
from support.stacks import MPICH_5, OPEN_MPI_4, STANDARD_ABI
from support.tools import require

# mpif.h declares no interfaces, and many names that the program does not use.
FLAGS = {"MPIF_H": ["-Wno-unused-parameter"], "USE_MPI": [], "USE_MPI_F08": []}
WITH_BUFFERS = ["MPI_Send", "MPI_Recv", "MPI_Isend", "MPI_Irecv", "MPI_Allreduce", "MPI_File_write_all"]
BOTH_RANKS = INIT_AND_FINALIZE | {
    "MPI_Comm_split": (1, 0, 0),
    "MPI_Irecv": (1, 0, 24),
    "MPI_Isend": (1, 24, 0),
    "MPI_Waitall": (1, 0, 0),
    "MPI_Iprobe": (1, 0, 0),
    "MPI_Allreduce": (1, 8, 8),
    "MPI_Allgather": (1, 4, 8),
    "MPI_File_open": (1, 0, 0),
    "MPI_File_set_view": (1, 0, 0),
    "MPI_File_write_all": (1, 16, 0),
    "MPI_File_close": (1, 0, 0),
    "MPI_Barrier": (1, 0, 0),
}


@pytest.mark.parametrize("binding", FLAGS)
def test_fortran(stack, binding):
    only_if(stack != STANDARD_ABI, "Fortran bindings")
    only_if(stack != MPICH_5 or binding == "MPIF_H", "modules that Debian's gfortran can read")
    job = Job(stack, 2, stack.compile(PROGRAMS / "bindings.F90", f"-D{binding}", *FLAGS[binding]))
    assert job.report.calls(0) == BOTH_RANKS | {"MPI_Send": (1, 20, 0)}
    assert job.report.calls(1) == BOTH_RANKS | {"MPI_Recv": (1, 0, 20)}
    assert job.report.traffic() == {(0, 1): (2, 44), (1, 0): (1, 24)}
    assert job.pick(1, "Recv", "peer", "tag", "datatype") == [(0, 7, "MPI_INTEGER")]
    assert job.pick(0, "File_write_all", "file") == [("fortran.bin",)]
    assert (job.folder / "fortran.bin").read_bytes() == struct.pack("8i", 1, 1, 1, 1, 2, 2, 2, 2)
    for site in job.report["sites"]:
        assert site["file"].endswith("bindings.F90"), site
        # With a module, gfortran's own line table is only right for calls that pass a buffer.
        if binding == "MPIF_H" or site["name"] in WITH_BUFFERS:
            assert site["line"] == line_of("bindings.F90", f"call {site['name']}("), site


def test_mpi4py():
    require(importlib.util.find_spec("mpi4py"), "mpi4py")
    job = Job(OPEN_MPI_4, 2, sys.executable, PROGRAMS / "with_mpi4py.py")
    pickled = job.printed()["pickled"]
    both = {"MPI_Init_thread": (1, 0, 0), "MPI_Finalize": (1, 0, 0), "MPI_Allreduce": (1, 8, 8)}
    assert job.report.calls(0) == both | {"MPI_Send": (1, 20, 0), "MPI_Ssend": (1, pickled, 0)}
    assert job.report.calls(1) == both | {
        "MPI_Irecv": (1, 0, 20),
        "MPI_Wait": (1, 0, 0),
        "MPI_Mprobe": (1, 0, 0),
        "MPI_Mrecv": (1, 0, pickled),
    }
    assert job.report.traffic() == {(0, 1): (2, 20 + pickled)}
