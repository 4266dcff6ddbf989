"""Launches that look alike, or that come apart, must not end in a mixed folder or in silence."""

from pathlib import Path

from recording.launch.jobs import RAW, ring
from support.stacks import OPEN_MPI_4
from support.tools import STRAIT, Report, can_unshare, require, run


def test_a_job_id_that_is_used_again_for_a_larger_job():
    for ranks in (2, 3):
        OPEN_MPI_4.record(ranks, "out", "true", env={"STRAIT_JOB_ID": "same"})
    assert [(Report(folder)["ranks"], Report(folder)["complete"]) for folder in ("out", "out-2")] == [
        (2, True),
        (3, True),
    ]


def test_a_run_does_not_fill_the_places_that_a_filter_left_free():
    OPEN_MPI_4.record(
        2, "out", "true", flags=[*RAW, "--rank-filter-output", "0"], env={"STRAIT_JOB_ID": "same"}
    )
    OPEN_MPI_4.record(2, "out", "true", env={"STRAIT_JOB_ID": "same"})
    assert sorted(str(path) for path in Path().glob("out*/*/*.done")) == [
        "out-2/recording/rank-0.done",
        "out-2/recording/rank-1.done",
        "out/recording/rank-0.done",
    ]


def test_ranks_in_folders_that_they_do_not_share_say_so():
    apart = 'mkdir node$OMPI_COMM_WORLD_RANK && cd node$OMPI_COMM_WORLD_RANK && exec "$@"'
    result = run(
        *OPEN_MPI_4.mpirun(2), "sh", "-c", apart, "sh", STRAIT, "run", "-o", "out", ring(OPEN_MPI_4), 1
    )
    assert "rank 1 did not record into" in result.stderr and "rank 0 did not record into" in result.stderr


def test_mpirun_is_found_behind_env_and_timeout():
    run(STRAIT, "run", *RAW, "--", "env", "A=1", "timeout", "100", *OPEN_MPI_4.mpirun(2), ring(OPEN_MPI_4), 1)
    assert len(list(Path("strait-ring-output/recording").glob("*.done"))) == 2


def test_a_program_with_its_own_process_ids_is_packed():
    require(can_unshare("--pid"), "process namespaces")
    run(
        STRAIT,
        "run",
        "-o",
        "out",
        *RAW,
        "--tmpdir",
        "node",
        "--",
        "unshare",
        "-rpf",
        "--mount-proc",
        ring(),
        1
    )
    assert Report("out")["complete"] and Report("out")["records"] > 0
    assert list(Path("node").iterdir()) == []
