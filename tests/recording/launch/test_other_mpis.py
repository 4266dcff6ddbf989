"""Intel MPI and MVAPICH give exact counts and bytes, on either side of their launchers."""

import pytest

from recording.launch.jobs import PLACEMENTS, summaries
from recording.probes.mpi.jobs import PROGRAMS, record
from support.stacks import INTEL_MPI, MPICH_4, MVAPICH
from support.tools import STRAIT, Report, run


@pytest.mark.parametrize(
    "placement, source, ranks", zip(PLACEMENTS, ["collectives.c", "point_to_point.c"], [3, 2])
)
@pytest.mark.parametrize("mpi, library", [(INTEL_MPI, "Intel"), (MVAPICH, "MVAPICH")], ids=str)
def test_same_counts_and_bytes_as_mpich(mpi, library, placement, source, ranks):
    """The tests of the MPI probe compare MPICH's figures for these programs with those worked out by hand."""
    strait, mpirun = [STRAIT, "run", "-o", "out", "--"], mpi.mpirun(ranks)
    launchers = mpirun + strait if placement == "inside" else strait + mpirun
    assert summaries(run(*mpi.around(), *launchers, mpi.compile(PROGRAMS / source)).stderr) == 1
    report, expected = Report("out"), record(MPICH_4, source, ranks).report
    assert (report["complete"], report["problems"]) == (True, [])
    assert [library in rank["library"] for rank in report["recorded"]] == [True] * ranks
    assert [report.calls(rank) for rank in range(ranks)] == [expected.calls(rank) for rank in range(ranks)]
    assert report.traffic() == expected.traffic()
