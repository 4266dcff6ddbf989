"""The ranks of a job agree on one folder, and no other job gets into it."""

from pathlib import Path

import pytest

from recording.launch.jobs import (
    RAW,
    errors,
    job,
    names,
    recorded_ranks,
    ring,
    rounds,
    run_together,
    slurm,
    strait_run,
    summaries,
)
from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import STRAIT, Report, finish, run, start

RECORD = (STRAIT, "run", "-o", "out", "--", "true")

# The variables of rank `r` of job `j`, of two ranks.
LAUNCHERS = {
    "pmix": lambda j, r: {"PMIX_NAMESPACE": f"job@{j}", "PMIX_RANK": r, "OMPI_COMM_WORLD_SIZE": "2"},
    "pmix in slurm": lambda j, r: slurm(0, 1)
    | {"PMIX_NAMESPACE": f"job@{j}", "OMPI_COMM_WORLD_RANK": r, "OMPI_COMM_WORLD_SIZE": "2"},
    "slurm": lambda j, r: slurm(r, 2, step=j),
    "pals": lambda j, r: {"PALS_APID": f"app-{j}", "PALS_RANKID": r, "PMI_SIZE": "2"},
    "torchrun in slurm": lambda j, r: slurm(0, 1)
    | {"TORCHELASTIC_RUN_ID": "none", "MASTER_PORT": f"2950{j}", "RANK": r, "WORLD_SIZE": "2"},
    "job id": lambda j, r: {"STRAIT_JOB_ID": f"mine-{j}", "MPI_RANKID": r, "PMI_SIZE": "2"},
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_interleaved_jobs_keep_apart(launcher):
    # In this order, ranks that could not tell the jobs apart would pair up wrongly.
    def rank(job_number, number):
        return run(*RECORD, env=LAUNCHERS[launcher](job_number, str(number))).stderr

    assert [summaries(rank(1, 0)), summaries(rank(2, 1))] == [0, 0]
    assert (recorded_ranks("out"), recorded_ranks("out-2")) == ([0], [1])
    assert [summaries(rank(2, 0)), summaries(rank(1, 1))] == [1, 1]
    assert recorded_ranks("out") == recorded_ranks("out-2") == [0, 1]


def test_ranks_of_an_unknown_launcher_are_grouped_by_their_parent():
    script = 'for rank in $RANKS; do MPI_RANKID=$rank PMI_SIZE=3 "$@"; done; true'
    for ranks in ("0 1", "2"):
        run("sh", "-c", script, "sh", *RECORD, env={"RANKS": ranks})
    assert (recorded_ranks("out"), recorded_ranks("out-2")) == ([0, 1], [2])


def test_batch_script_is_one_process_and_not_rank_0_of_its_allocation():
    result = run(*RECORD, env={"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": "64"})
    assert summaries(result.stderr) == 1
    assert Report("out")["complete"]


@pytest.mark.parametrize("mpi", [OPEN_MPI_4, MPICH_4], ids=str)
def test_two_jobs_started_at_once_into_one_folder(mpi):
    # Two of Open MPI 4's launchers race to make their session folder.
    for count in (3, 5):
        Path(f"t{count}").mkdir()
    jobs = [
        start(*job(mpi, "inside", RAW, count), env={"TMPDIR": str(Path(f"t{count}").resolve())})
        for count in (3, 5)
    ]
    for process in jobs:
        finish(process)
    reports = [Report("out"), Report("out-2")]
    assert sorted((rounds(report, 0), rounds(report, 1)) for report in reports) == [(3, 3), (5, 5)]
    assert all(report["complete"] for report in reports)


def test_later_runs_go_to_numbered_siblings_and_say_so():
    said = [strait_run("-o", "out/", "--", ring(), count).stderr for count in (1, 2, 3)]
    assert [rounds(Report(folder)) for folder in ("out", "out-2", "out-3")] == [1, 2, 3]
    assert "earlier run" not in said[0]
    assert "out holds an earlier run, so this one goes to out-3" in said[2]


def test_trace_whose_recording_was_deleted_is_not_overwritten():
    Path("out").mkdir()
    Path("out/perfetto-trace.pftrace").write_text("precious")
    run(*RECORD)
    assert Path("out/perfetto-trace.pftrace").read_text() == "precious"
    assert recorded_ranks("out-2") == [0]


def test_many_ranks_race_for_the_folder_and_the_summary():
    run(*RECORD)
    said = "".join(run_together([slurm(rank, 48) for rank in range(48)], *RECORD))
    assert names() == ["out", "out-2"]
    assert recorded_ranks("out-2") == list(range(48))
    assert (summaries(said), said.count("earlier run"), errors(said)) == (1, 1, [])


def test_processes_that_claim_the_same_rank_get_a_folder_each():
    said = "".join(run_together([slurm(0, 1)] * 24, *RECORD))
    assert errors(said) == []
    assert [recorded_ranks(folder) for folder in names()] == [[0]] * 24


def test_last_rank_merges_when_no_launcher_tells_the_size():
    hidden = [
        "env",
        "-u",
        "OMPI_COMM_WORLD_SIZE",
        STRAIT,
        "run",
        "-o",
        "out",
        "--",
        "env",
        "OMPI_COMM_WORLD_SIZE=2",
    ]
    result = run(*OPEN_MPI_4.mpirun(2), *hidden, ring(OPEN_MPI_4), 1)
    assert result.stderr.count("wrote out/perfetto-trace.pftrace") == 1
    assert Report("out").traffic() == {(0, 1): (1, 8), (1, 0): (1, 8)}
