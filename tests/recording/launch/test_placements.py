"""`mpirun strait run` and `strait run -- mpirun` give one summary and one trace."""

import shlex
import shutil
from pathlib import Path

import pytest

from recording.launch.jobs import (
    PLACEMENTS,
    check_whole_job,
    job,
    names,
    recorded_ranks,
    ring,
    strait_run,
)
from support.stacks import INTEL_MPI, MPICH_4, MPICH_5, MVAPICH, OPEN_MPI_4, OPEN_MPI_5
from support.tools import STRAIT, query_perfetto, run


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("mpi", [OPEN_MPI_4, OPEN_MPI_5, MPICH_4, MPICH_5, INTEL_MPI, MVAPICH], ids=str)
def test_either_side_of_mpirun(mpi, placement):
    check_whole_job(run(*job(mpi, placement, [], 10)))
    assert names() == ["out"]


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_status_passes_through_mpirun(placement):
    run(*job(MPICH_4, placement, [], 10, "fail"), status=3)


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_trace_has_every_rank(placement):
    run(*job(MPICH_4, placement, [], 10))
    [counts] = query_perfetto(
        "out/perfetto-trace.pftrace",
        "select count(*) from slice where name = 'MPI_Sendrecv' group by track_id",
    )
    assert counts == [(10,), (10,)]


@pytest.mark.parametrize("mpi", [OPEN_MPI_4, MPICH_4], ids=str)
def test_launcher_is_inserted_before_each_program(mpi):
    shutil.copy(ring(mpi), "other")
    check_whole_job(strait_run("-o", "out", "--", *mpi.mpirun(1), ring(mpi), 10, ":", "-n", 1, "./other", 10))
    assert recorded_ranks() == [0, 1]


@pytest.mark.parametrize(
    "mpi, flags, folder",
    [
        (OPEN_MPI_4, [], "strait-mpmd-output"),
        (OPEN_MPI_5, [], "strait-mpmd-output"),
        (MPICH_4, ["-o", "out"], "out"),
    ],
    ids=str,
)
def test_different_programs_of_one_job_share_a_folder(mpi, flags, folder):
    shutil.copy(ring(mpi), "other")
    strait = [STRAIT, "run", *flags]
    programs = [*strait, ring(mpi), 10, ":", "-n", 1, *strait, "./other", 10]
    check_whole_job(run(*mpi.around(), *mpi.mpirun(1), *programs), folder)


@pytest.mark.parametrize(
    "mpi, options",
    [
        (OPEN_MPI_4, ["-x", "WORD=env", "--mca", "unused", "true", "--bind-to", "none"]),
        (MPICH_4, ["-genv", "WORD", "env", "-env", "OTHER", "true", "-wdir", "."]),
    ],
    ids=["openmpi", "mpich"],
)
def test_option_values_are_not_taken_for_the_program(mpi, options):
    result = strait_run("--", *mpi.mpirun(2), *options, "printenv", "WORD")
    assert result.stdout == "env\nenv\n"
    assert recorded_ranks("strait-printenv-output") == [0, 1]


def test_script_that_calls_mpirun():
    Path("job.sh").write_text(shlex.join(map(str, [*OPEN_MPI_4.mpirun(2), ring(OPEN_MPI_4), 10])))
    check_whole_job(strait_run("-o", "out", "--", "sh", "job.sh"))


@pytest.mark.parametrize(
    "mpi, option",
    [(OPEN_MPI_4, "--app"), (OPEN_MPI_5, "--app"), (MPICH_4, "-configfile"), (INTEL_MPI, "-configfile")],
    ids=str,
)
def test_programs_listed_in_a_file_each_get_a_launcher(mpi, option):
    Path("programs").write_text(f"-n 1 {ring(mpi)} 10\n" * 2)
    check_whole_job(run(*mpi.around(), STRAIT, "run", "-o", "out", "--", *mpi.launcher, option, "programs"))
    assert recorded_ranks() == [0, 1]


@pytest.mark.parametrize("option", ["-s", "--preload-binary"])
def test_program_that_open_mpi_copies_to_the_nodes(option):
    # Open MPI 5's mpirun crashes on this option, with or without Strait.
    shutil.copy(ring(OPEN_MPI_4), "app")
    check_whole_job(strait_run("-o", "out", "--", *OPEN_MPI_4.mpirun(2), option, "./app", 10))


@pytest.mark.parametrize("in_file", [False, True])
def test_program_in_a_folder_that_only_mpirun_searches(in_file):
    Path("elsewhere").mkdir()
    shutil.copy(ring(OPEN_MPI_4), "elsewhere/app")
    line = f"-n 2 --path {Path.cwd()}/elsewhere app 10"
    Path("programs").write_text(line + "\n")
    options = ["--app", "programs"] if in_file else line.split()
    check_whole_job(strait_run("-o", "out", "--", *OPEN_MPI_4.launcher, *options))


def test_program_in_the_working_directory_is_found_as_mpirun_finds_it():
    shutil.copy(ring(OPEN_MPI_4), "app")
    check_whole_job(run(*OPEN_MPI_4.mpirun(2), STRAIT, "run", "-o", "out", "app", 10))
