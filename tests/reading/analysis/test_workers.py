"""`mpirun -n K strait report`"""

import json

import pytest

from reading.analysis.test_clocks import two_large_hosts
from reading.analysis.test_waits import DELAY, WORK, ring
from support.logs import spread_over_hosts
from support.stacks import MPICH_4, MPICH_5, OPEN_MPI_4, OPEN_MPI_5
from support.tools import ROOT, STRAIT, not_sanitized, run

FIXTURES = ROOT / "tests/fixtures"
JOINED_4 = pytest.param(MPICH_4, marks=not_sanitized("loading MPICH's UCX crashes any program"))
JOINED_5 = pytest.param(MPICH_5, marks=not_sanitized("MPICH 5.0's MPI_Init reads past an address of UCX's"))


def alone(folder):
    return run(STRAIT, "report", folder, "--json").stdout


def together(stack, workers, *command):
    return run(*stack.around(), *stack.mpirun(workers), *command).stdout


@pytest.mark.parametrize("stack", [OPEN_MPI_4, OPEN_MPI_5, JOINED_4, JOINED_5], ids=str)
def test_workers_give_the_answer_of_one_process(stack):
    job = ring(7, 50, lambda rank, step: WORK + DELAY * (rank == 5) + (rank * 7 + step * 13) % 50, 9)
    folder = spread_over_hosts(
        job.write("out"), "hosts", [(10**9 * rank, 7e-6 * rank) for rank in range(7)]
    )
    assert json.loads(alone(folder))["findings"][0]["rank"] == 5
    assert together(stack, 3, STRAIT, "report", folder, "--json") == alone(folder)


def test_also_when_the_clocks_are_fitted_twice():
    folder = two_large_hosts(20)
    assert together(OPEN_MPI_4, 3, STRAIT, "report", folder, "--json") == alone(folder)


@pytest.mark.parametrize("stack", [OPEN_MPI_4, JOINED_4], ids=str)
def test_a_worker_that_fails_ends_the_others(stack):
    command = [STRAIT, "report", FIXTURES / "version-1", "--html", "absent/page.html"]
    assert "absent/page.html" in run(*stack.around(), *stack.mpirun(3), *command, status=None).stderr


def test_also_over_many_rounds():
    folder = ring(4, 9000, lambda rank, step: 100 + 200 * (rank == step // 3000), 50).write("out")
    assert together(OPEN_MPI_4, 3, STRAIT, "report", folder, "--json") == alone(folder)


@pytest.mark.parametrize(
    "name", ["version-1-killed", "version-1-totals", "findings/exposed_nccl", "findings/storage_fallback"]
)
def test_also_with_more_workers_than_ranks_and_with_every_layer(name):
    assert together(OPEN_MPI_4, 3, STRAIT, "report", FIXTURES / name, "--json") == alone(FIXTURES / name)


@pytest.mark.parametrize("stack", [OPEN_MPI_4, MPICH_4], ids=str)
def test_one_rank_of_a_script_reports_alone(stack):
    script = 'if [ "${PMI_RANK:-$OMPI_COMM_WORLD_RANK}" = 1 ]; then "$@"; fi; true'
    command = [STRAIT, "report", FIXTURES / "version-1", "--json"]
    assert together(stack, 2, "sh", "-c", script, "sh", *command) == alone(FIXTURES / "version-1")


def test_a_named_library_joins_through_a_wrapper():
    command = [STRAIT, "report", FIXTURES / "version-1", "--json", "--mpi-library", "libmpi.so.40"]
    assert together(OPEN_MPI_4, 2, "sh", "-c", '"$@"; true', "sh", *command) == alone(FIXTURES / "version-1")


def test_the_binary_needs_no_mpi():
    assert "mpi" not in run("ldd", STRAIT).stdout
    error = run(STRAIT, "report", FIXTURES / "version-1", "--mpi-library", "absent.so", status=1).stderr
    assert "absent.so" in error
