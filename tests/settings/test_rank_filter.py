"""Rank filtering, as rocprofiler-systems documents it."""

from pathlib import Path

import pytest

from recording.launch.jobs import (
    PLACEMENTS,
    RAW,
    errors,
    job,
    names,
    recorded_ranks,
    ring,
    run_together,
    slurm,
    strait_run,
    summaries,
)
from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import STRAIT, Report, run

DETECTION_ORDER = [
    "MPI_RANKID",
    "PMI_RANK",
    "MV2_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_RANK",
    "SLURM_PROCID",
    "PMIX_RANK",
    "PALS_RANKID",
]
SIZE_VARIABLES = ["OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS", "SLURM_NPROCS"]


def run_job(size, *flags, variables=lambda rank: {}):
    """What each rank of a Slurm step wrote to stderr."""
    return run_together(
        [slurm(rank, size) | variables(rank) for rank in range(size)],
        STRAIT,
        "run",
        "-o",
        "out",
        *flags,
        "--",
        "true",
    )


def is_recorded(environment, ranks, *flags):
    result = strait_run(*RAW, "--rank-filter-output", ranks, *flags, "--", "env", env=environment)
    return "libstrait" in result.stdout


@pytest.mark.parametrize(
    "ranks, expected",
    [
        ("0", [0]),
        ("0-3,8", [0, 1, 2, 3, 8]),
        ("0,4,8", [0, 4, 8]),
        ("7-8, 2,1-2", [1, 2, 7, 8]),
        ("", range(9)),
    ],
)
def test_only_listed_ranks_are_recorded_and_they_still_merge(ranks, expected):
    said = "".join(run_job(9, "--rank-filter-output", ranks))
    assert recorded_ranks() == list(expected)
    assert (summaries(said), said.count("warning")) == (1, 0)
    assert Report("out")["complete"]


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("mpi", [OPEN_MPI_4, MPICH_4], ids=str)
def test_real_job_without_rank_0(mpi, placement):
    result = run(*job(mpi, placement, ["--rank-filter-output", "1"], 10))
    assert (result.stdout, summaries(result.stderr)) == ("finished\n", 1)
    assert Path("out/perfetto-trace.pftrace").exists()
    report = Report("out")
    assert (report["ranks"], report["complete"], {call["rank"] for call in report["calls"]}) == (2, True, {1})


def test_only_listed_ranks_print_and_all_are_recorded():
    said = run_job(4, "-v", "1", "--rank-filter-logs", "1,3")
    assert [bool(text) for text in said] == [False, True, False, True]
    assert recorded_ranks() == [0, 1, 2, 3]
    assert Path("out/perfetto-trace.pftrace").exists()


def test_filters_are_independent():
    said = run_job(3, "-v", "1", "--rank-filter-output", "0", "--rank-filter-logs", "0-1")
    assert recorded_ranks() == [0]
    assert (summaries(said[0]), "not recorded" in said[1], said[2]) == (1, True, "")


@pytest.mark.parametrize("order, summary_from", [([1, 2, 0], 0), ([0, 2, 1], 1), ([0, 1, 2], None)])
def test_summary_or_a_pointer_comes_from_a_rank_that_may_print(order, summary_from):
    said = {
        rank: strait_run("-o", "out", "--rank-filter-logs", "0-1", "true", env=slurm(rank, 3)).stderr
        for rank in order
    }
    assert [rank for rank in said if summaries(said[rank])] == [summary_from] * (summary_from is not None)
    assert (said[2], "`strait report out`" in said[0]) == ("", summary_from != 0)
    assert Path("out/perfetto-trace.pftrace").exists()


def test_silenced_rank_keeps_its_errors_and_its_programs_output():
    silenced = slurm(1, 2) | {"ROCPROFSYS_RANK_FILTER_LOGS": "0"}
    assert strait_run("sh", "-c", "echo own >&2", env=silenced).stderr == "own\n"
    assert len(errors(strait_run("./absent", env=silenced, status=127).stderr)) == 1


@pytest.mark.parametrize("first", range(len(DETECTION_ORDER)), ids=DETECTION_ORDER)
def test_first_variable_that_holds_a_rank_decides(first):
    environment = dict(zip(DETECTION_ORDER, ["-1", "x", "", "1.5", "2x", "-7"][:first] + ["5"] + ["6"] * 6))
    assert is_recorded(environment, "5")
    assert not is_recorded(environment, "6")


def test_rank_counts_only_under_torchrun():
    environment = {"SLURM_PROCID": "0", "SLURM_NTASKS": "1", "RANK": "3", "WORLD_SIZE": "4"}
    assert is_recorded(environment | {"SLURM_NTASKS": "4"}, "0")
    assert is_recorded(environment | {"TORCHELASTIC_RUN_ID": "run"}, "3")
    assert not is_recorded(environment | {"TORCHELASTIC_RUN_ID": "run"}, "0")


@pytest.mark.parametrize("ranks, expected", [("1,100", [1]), ("2-5", [2]), ("3,100", [0, 1, 2])])
def test_values_out_of_range_are_reported_once_and_ignored(ranks, expected):
    assert "".join(run_job(3, "--rank-filter-output", ranks)).count("out of range") == 1
    assert recorded_ranks() == expected


@pytest.mark.parametrize("variable", SIZE_VARIABLES)
def test_range_is_checked_only_when_the_size_is_known(variable):
    assert is_recorded({"MPI_RANKID": "0", variable: "4"}, "4")
    assert not is_recorded({"MPI_RANKID": "0"}, "4")


@pytest.mark.parametrize(
    "environment", [{}, {"MPI_RANKID": "4", "PMI_SIZE": "4"}], ids=["none", "out of range"]
)
def test_both_filters_are_off_without_a_usable_rank(environment):
    result = strait_run(
        "-o", "out", "--rank-filter-output", "1", "--rank-filter-logs", "1", "true", env=environment
    )
    assert "the rank filters are off" in result.stderr
    assert (len(recorded_ranks()), summaries(result.stderr)) == (1, 1)


def test_custom_variable_beats_detection():
    said = run_job(
        4,
        "--rank-filter-output",
        "0-1",
        "--rank-filter-id",
        "MINE",
        variables=lambda rank: {"MINE": str(3 - rank)},
    )
    assert (recorded_ranks(), summaries("".join(said))) == ([2, 3], 1)
    assert Report("out")["complete"]


def test_custom_variable_chooses_who_prints_the_summary():
    said = [
        strait_run(
            "-o",
            "out",
            "--rank-filter-logs",
            "0",
            "--rank-filter-id",
            "MINE",
            "true",
            env=slurm(rank, 2) | {"MINE": str(1 - rank)},
        ).stderr
        for rank in (0, 1)
    ]
    assert (said[0], summaries(said[1])) == ("", 1)


@pytest.mark.parametrize("custom", [{}, {"MINE": "x"}])
def test_custom_variable_falls_back_to_detection(custom):
    assert is_recorded({"PMI_RANK": "2"} | custom, "2", "--rank-filter-id", "MINE")
    assert not is_recorded({"PMI_RANK": "2"} | custom, "0", "--rank-filter-id", "MINE")


def test_custom_variable_and_job_id_describe_an_unknown_launcher():
    for rank in "012":
        strait_run(
            "-o",
            "out",
            "--job-id",
            "j",
            "--rank-filter-output",
            "1-2",
            "--rank-filter-id",
            "MINE",
            ring(),
            1,
            env={"MINE": rank},
        )
    assert (names(), recorded_ranks()) == (["out"], [1, 2])


def test_custom_variable_needs_a_filter():
    assert "--rank-filter-output" in strait_run("--rank-filter-id", "MINE", "true", status=2).stderr
    result = strait_run("-o", "out", *MPICH_4.mpirun(2), "true", env={"STRAIT_RANK_FILTER_ID": "MINE"})
    assert (result.stderr.count("does nothing without"), recorded_ranks()) == (1, [0, 1])


@pytest.mark.parametrize("ranks", ["a", "3-1", "1-", "-1", "1-2-3", "99999999999999999999"])
def test_malformed_list_is_refused_before_anything_runs(ranks):
    result = strait_run(f"--rank-filter-output={ranks}", "touch", "ran", status=2)
    assert "--rank-filter-output" in result.stderr
    assert names() == []
