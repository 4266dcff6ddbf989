"""The watch for hangs, on real MPI jobs and on the doubles of NCCL and CUDA."""

import os
import signal
import time
from pathlib import Path

import pytest

from recording.launch.jobs import PROGRAMS, RAW, run_together, running
from recording.probes.ccl.jobs import nccl
from support import nvidia
from support.native import build_program
from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import STRAIT, Report, finish, run, wait_until

HANG, LONG_WAIT = "the job seems to hang", "a long wait"
ABORTED = "ended by Strait, because the job hung and --on-hang is abort"


def watched(*flags):
    return [STRAIT, "run", "-o", "out", *RAW, "--hang-timeout", "1", *flags, "--"]


def stalls(stack, *arguments):
    return [stack.compile(PROGRAMS / "stalls.c"), *arguments]


def places(report):
    """{ranks: (state, call, functions)}"""
    return {
        tuple(group["ranks"]): (
            group["state"],
            group["call"],
            [frame["function"] for frame in group["stack"]],
        )
        for group in report["stacks"]
    }


def one_line(text):
    return " ".join(text.split())


def test_abort_ends_a_hung_job_and_keeps_its_recording():
    strait = watched("--on-hang", "abort")
    said = run(*strait, *OPEN_MPI_4.mpirun(3), *stalls(OPEN_MPI_4, "sleep", "poll"), status=124).stderr
    assert said.count(HANG) == 1
    assert "Ranks 0,2 waited for rank 1" in one_line(said)
    assert "  rank 1: asleep at stalls.c:13 in stay_away\n" in said
    assert "  ranks 0,2: polling MPI_Test at stalls.c:20 in meet\n" in said
    report = Report("out")
    assert report["problems"] == [f"ranks 0-2: {ABORTED}"]
    assert report["hang"]["missing"] == [1]
    found = places(report)
    assert list(found) == [(1,), (0, 2)]
    assert found[1,][:2] == ("asleep", None) and {"stay_away", "main"} < set(found[1,][2])
    assert found[0, 2][2][:2] == ["meet", "main"]


def test_abort_inside_hydra_with_logs_on_the_node():
    strait = watched("--on-hang", "abort", "--tmpdir", "node", "--flush-interval", "0.2")
    job = run(*MPICH_4.mpirun(2), *strait, *stalls(MPICH_4, "sleep"), status=None)
    said = job.stderr
    assert job.returncode != 0 and said.count(HANG) == 1
    assert "  rank 0: inside MPI_Wait at stalls.c:21 in meet\n" in said
    assert Report("out")["problems"] == [f"ranks 0-1: {ABORTED}"]
    assert list(Path("node").iterdir()) == []


@pytest.mark.parametrize(
    "how, on_hang, words",
    [("sleep", "report", HANG), ("compute", "abort", LONG_WAIT), ("write", "abort", LONG_WAIT)],
)
def test_job_runs_on_after_one_report(how, on_hang, words):
    command = (*watched("--on-hang", on_hang), *MPICH_4.mpirun(2), *stalls(MPICH_4, how, "poll"))
    with open("said", "w") as file, running(*command, stderr=file) as job:
        wait_until(lambda: words in Path("said").read_text(), "the report")
        time.sleep(0.5)
        Path("go").touch()
        finish(job)
    said = Path("said").read_text()
    assert (said.count(words), said.count(HANG)) == (1, words == HANG)
    assert "in stay_away" in said and "Rank 0 waited for rank 1" in one_line(said)
    report = Report("out")
    assert (report["complete"], report["stacks"]) == (True, [])
    assert not list(Path("out/recording").glob("*.idle"))


def test_ranks_that_sleep_and_wait_for_nobody_are_left_alone():
    said = run(*watched("--on-hang", "abort"), *MPICH_4.mpirun(2), "sleep", "2").stderr
    assert HANG not in said and LONG_WAIT not in said


def stalls_on_gpu():
    return build_program(PROGRAMS / "stalls_on_gpu.c", nccl(), nvidia.driver(), "-rdynamic")


def workers(host):
    return f"for rank in 0 1; do RANK=$rank WORLD_SIZE=2 {stalls_on_gpu()} {host} & done; wait"


@pytest.mark.parametrize("host", ["synchronise", "sleep"])
def test_nccl_hang_under_a_script_that_ignores_sigterm(host):
    script = workers(host)
    if host == "sleep":
        script = f"trap '' TERM; {script}"
    strait = watched("--on-hang", "abort", "--hang-timeout", "2.5")
    said = run(*strait, "sh", "-c", script, env=nvidia.installed(), status=124).stderr
    assert said.count(HANG) == 1 and "rank 0 has waited" in said
    assert "in stay_away" in said
    report = Report("out")
    assert report["problems"] == [f"ranks 0-1: {ABORTED}"]
    assert report["hang"]["missing"] == [1]


def test_nccl_hang_with_strait_inside_torchrun():
    job = {"WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "none", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "1"}
    ranks = [nvidia.installed() | job | {"RANK": rank, "LOCAL_RANK": rank} for rank in "01"]
    strait = watched("--on-hang", "abort", "--hang-timeout", "2.5")
    said = one_line("".join(run_together(ranks, *strait, stalls_on_gpu(), "synchronise", status=124)))
    assert said.count(HANG) == 1 and "(stay_away)) never called ncclAllReduce" in said
    assert Report("out")["problems"] == [f"ranks 0-1: {ABORTED}"]


def test_a_thread_that_writes_beside_a_waiting_gpu_is_work():
    command = *watched("--on-hang", "abort", "--hang-timeout", "2.5"), "sh", "-c", workers("save")
    with open("said", "w") as file, running(*command, stderr=file, env=nvidia.installed()) as job:
        wait_until(lambda: "waited" in Path("said").read_text(), "the report")
        Path("go").touch()
        finish(job)
    assert HANG not in Path("said").read_text()


def test_a_job_that_was_suspended_has_not_hung():
    command = *watched("--on-hang", "abort", "--hang-timeout", "4"), "sh", "-c", workers("sleep")
    with running(*command, env=nvidia.installed()) as job:
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children")
        wait_until(lambda: Path("out/recording/rank-0.idle").exists(), "a rank at rest")
        stopped = {job.pid, *map(int, children.read_text().split())}
        for pid in stopped:
            os.kill(pid, signal.SIGSTOP)
        time.sleep(2.5)
        for pid in stopped:
            os.kill(pid, signal.SIGCONT)
        # It may still hang later, but not on the strength of the time in which it could not run.
        wait_until(lambda: not Path("out/recording/rank-0.idle").exists(), "the end of the rest")
        assert not Path("out/recording/said-hang").exists()
        Path("go").touch()
        finish(job, status=None)


def test_the_hang_of_a_restarted_job_is_its_own():
    crashed = f"RANK=0 WORLD_SIZE=2 timeout 0.5 {stalls_on_gpu()} sleep &"
    first = f"{crashed} RANK=1 WORLD_SIZE=2 {stalls_on_gpu()} & sleep 0.3; touch go; wait; rm go"
    script = f"{first}; export TORCHELASTIC_RESTART_COUNT=1; {workers('synchronise')}"
    strait = watched("--on-hang", "abort", "--hang-timeout", "2.5")
    said = one_line(run(*strait, "sh", "-c", script, env=nvidia.installed(), status=124).stderr)
    assert "(stay_away)) never called ncclAllReduce" in said
    assert "(stay_away)) never called" in Report("out")["verdict"]


def test_a_worker_that_died_under_a_script_is_called_dead():
    strait = watched("--on-hang", "abort", "--hang-timeout", "2.5")
    said = run(*strait, "bash", "-c", workers("crash"), env=nvidia.installed(), status=124).stderr
    assert said.count(HANG) == 1 and "Rank 1 ended by SIGKILL" in said
