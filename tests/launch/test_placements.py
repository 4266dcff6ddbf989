"""`mpirun strait run` and `strait run -- mpirun` give one summary and one trace."""

import shlex
import shutil
from pathlib import Path

import pytest

from launch.jobs import (
    DOUBLES,
    PLACEMENTS,
    RAW,
    job,
    names,
    recorded_ranks,
    ring,
    rounds,
    strait_run,
    summaries,
)
from support.stacks import MPICH_4, MPICH_5, OPEN_MPI_4, OPEN_MPI_5
from support.tools import STRAIT, Report, query_perfetto, run

SRUN = DOUBLES / "srun"


def check_whole_job(result, folder="out"):
    assert result.stdout == "finished\n"
    assert summaries(result.stderr) == 1
    assert "warning" not in result.stderr
    assert names(folder) == ["perfetto-trace.pftrace", "recording"]
    report = Report(folder)
    assert report["complete"]
    assert report.traffic() == {(0, 1): (10, 80), (1, 0): (10, 80)}


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("mpi", [OPEN_MPI_4, OPEN_MPI_5, MPICH_4, MPICH_5], ids=str)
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


@pytest.mark.parametrize(
    "options", [["-n", "3"], ["-N1", "-n3"], ["--ntasks=3", "-J", "true", "--mpi", "pmi2"]]
)
def test_before_srun_settings_reach_tasks_that_lack_the_environment(options):
    result = strait_run(
        "--",
        SRUN,
        *options,
        "true",
        env={"STRAIT_OUTPUT_PATH": "out-%size%", "STRAIT_RANK_FILTER_OUTPUT": "1-2"},
    )
    assert summaries(result.stderr) == 1
    assert recorded_ranks("out-3") == [1, 2]


@pytest.mark.parametrize("last_option", ["-l", "-N1"])
def test_program_that_only_the_tasks_can_find(last_option):
    Path("elsewhere").mkdir()
    shutil.copy(shutil.which("echo"), "elsewhere/app")
    result = strait_run("-o", "out", "--", SRUN, "-D", "elsewhere", last_option, "app", "word")
    assert result.stdout == "word\n"
    assert recorded_ranks() == [0]


def test_job_that_never_starts_leaves_the_folder_to_the_next_run():
    result = strait_run("-o", "out", "--", SRUN, "-n", 2, "./absent-app", status=127)
    assert (summaries(result.stderr), names("out")) == (0, [])
    assert "no rank was recorded in out" in result.stderr


def test_strait_on_both_sides_records_once():
    result = strait_run("-o", "outer", "--", SRUN, "-n", 2, STRAIT, "run", "-o", "out", "true")
    assert (summaries(result.stderr), names()) == (1, ["out"])
    assert "both sides" in result.stderr


def test_after_srun():
    assert summaries(run(SRUN, "-n", 3, STRAIT, "run", "-o", "out", "true").stderr) == 1
    assert recorded_ranks() == [0, 1, 2]


def test_script_that_calls_mpirun():
    Path("job.sh").write_text(shlex.join(map(str, [*OPEN_MPI_4.mpirun(2), ring(OPEN_MPI_4), 10])))
    check_whole_job(strait_run("-o", "out", "--", "sh", "job.sh"))


def test_programs_listed_in_a_file_are_recorded_on_this_host_with_a_warning():
    Path("programs").write_text(f"-n 2 {ring()} 10\n")
    result = strait_run("-o", "out", *RAW, "--", *MPICH_4.launcher, "-configfile", "programs")
    assert result.stderr.count("cannot tell which program") == 1
    assert rounds(Report("out"), 1) == 10


def test_program_in_the_working_directory_is_found_as_mpirun_finds_it():
    shutil.copy(ring(OPEN_MPI_4), "app")
    check_whole_job(run(*OPEN_MPI_4.mpirun(2), STRAIT, "run", "-o", "out", "app", 10))
