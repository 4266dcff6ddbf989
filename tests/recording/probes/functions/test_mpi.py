import re
import shutil
from pathlib import Path

import pytest

from recording.probes.functions.runs import PROGRAMS, callers, counts, only_on_x86_64
from recording.probes.mpi.jobs import run_bare
from recording.probes.mpi.test_applications import MELT, thermodynamics
from support.native import build_library
from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import COMPAT, STRAIT, Report, query_perfetto, require, run

pytestmark = only_on_x86_64
INSTRUMENT = (STRAIT, "instrument", "-i", "0", "--output-path", "out", "--output-format", "raw", "--")
FUNCTIONS = {"main": 1, "exchange": 5, "scale": 5, "synchronise": 1, "descend": 47}
MPI_CALLS = {
    "MPI_Init": 1,
    "MPI_Sendrecv_replace": 5,
    "MPI_Barrier": 1,
    "MPI_Allreduce": 1,
    "MPI_Finalize": 1,
}


def library(factor=2, *flags):
    return build_library(PROGRAMS / "scale.c", "libscale.so", f"-DFACTOR={factor}", *flags)


def exchange(stack=OPEN_MPI_4):
    return stack.compile(PROGRAMS / "exchange.c", "-O2", library(), f"-Wl,-rpath,{library().parent}")


def sites(folder):
    return {(site["name"], site["site"]) for site in Report(folder)["sites"]}


@pytest.mark.parametrize("stack", [OPEN_MPI_4, MPICH_4], ids=str)
@pytest.mark.parametrize("inside", [True, False])
def test_on_either_side_of_mpirun(stack, inside):
    words = (*stack.mpirun(2), *INSTRUMENT) if inside else (*INSTRUMENT, *stack.mpirun(2))
    result = run(*words, exchange(stack))
    assert result.stderr.count("uses MPI") == 1
    for rank in range(2):
        assert counts(rank=rank) == FUNCTIONS
        assert counts(layer="mpi", rank=rank) == MPI_CALLS


def test_mpi_calls_nest_in_functions_and_keep_their_sites():
    run(*OPEN_MPI_4.mpirun(2), *INSTRUMENT, exchange())
    found = callers()
    assert (found["MPI_Barrier"], found["MPI_Allreduce"]) == ({"synchronise"}, {"descend"})
    OPEN_MPI_4.record(2, "plain", exchange())
    assert sites("out") == sites("plain")
    run(STRAIT, "export", "out", "--format", "perfetto", "-o", "trace")
    assert query_perfetto("trace", "select count(*) from flow") == [[(10,)]]


def test_the_commands_of_rocprof_sys():
    shutil.copy(exchange(), "app")
    run(COMPAT / "rocprof-sys-instrument", "-o", "app.inst", "-I", "exchange", "--", "./app")
    run(*OPEN_MPI_4.mpirun(4), COMPAT / "rocprof-sys-run", "--", "./app.inst")
    [folder] = Path("rocprofsys-app.inst-output").iterdir()
    for rank in range(4):
        assert counts(folder, rank=rank) == {"main": 1, "exchange": 5}
        assert counts(folder, "mpi", rank) == MPI_CALLS


def test_a_library_that_was_rebuilt_is_left_alone():
    run(STRAIT, "instrument", "-o", "copy", "-i", "0", "--", exchange())
    result = OPEN_MPI_4.record(2, "out", "./copy", env={"LD_LIBRARY_PATH": str(library(3).parent)})
    assert result.stderr.count("libscale.so are not recorded, because it is not the build") == 1
    assert counts() == {name: count for name, count in FUNCTIONS.items() if name != "scale"}


@pytest.mark.parametrize(
    "flags, modules",
    [
        ((), "exchange libscale"),
        (("--exe-only",), "exchange"),
        (("-MR", "scale"), "libscale"),
        (("-MI", r"libopen-rte\.", r"libc\."), "exchange libscale libopen-rte"),
        (("-MI", r"libopen-rte\.", "--max-library-functions", "50"), "exchange libscale"),
    ],
)
def test_which_libraries(flags, modules):
    listing = run(STRAIT, "instrument", "--simulate", "--print-available=modules", *flags, "--", exchange())
    assert [re.sub(r".*/|\.so.*", "", line) for line in listing.stdout.splitlines()] == modules.split()


def test_lammps_gives_the_same_results_with_every_function_patched():
    require(shutil.which("lmp") and MELT.exists(), "lammps and its examples")
    command = ["lmp", "-in", MELT, "-log", "none"]
    result = run(*OPEN_MPI_4.mpirun(2), *INSTRUMENT, *command)
    assert thermodynamics(result.stdout) == thermodynamics(run_bare(OPEN_MPI_4, 2, *command).stdout)
    # Once to set up, and then at each of the 250 steps.
    assert counts()["LAMMPS_NS::PairLJCut::compute(int, int)"] == 251
