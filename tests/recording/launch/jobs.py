"""What the tests of the launcher, the settings and the commands share."""

import contextlib
import json
import os
import signal
from pathlib import Path

from support.stacks import MPICH_4
from support.tools import ROOT, STRAIT, Report, finish, run, start, wait_until

PROGRAMS = Path(__file__).with_name("programs")
DOUBLES = ROOT / "tests/doubles"
RAW = ("--output-format", "raw")
PLACEMENTS = ["inside", "outside"]


def ring(stack=MPICH_4):
    """MPICH's build also starts quickly with no launcher, as a job of one rank."""
    return stack.compile(PROGRAMS / "ring.c")


def strait_run(*words, **options):
    return run(STRAIT, "run", *words, **options)


def job(stack, placement, flags, *arguments):
    """The command for two ranks of `ring`, with Strait inside or outside the launcher."""
    strait = [STRAIT, "run", "-o", "out", *flags, "--"]
    launchers = stack.mpirun(2) + strait if placement == "inside" else strait + stack.mpirun(2)
    return [*stack.around(), *launchers, ring(stack), *arguments]


def slurm(rank, size, step=0):
    return {
        "SLURM_JOB_ID": "7",
        "SLURM_STEP_ID": str(step),
        "SLURM_PROCID": str(rank),
        "SLURM_LOCALID": str(rank),
        "SLURM_NTASKS": str(size),
        "SLURM_STEP_NUM_TASKS": str(size),
    }


def run_together(environments, *command, **options):
    """Runs the command once in each environment, all at once, and returns what each wrote to stderr."""
    processes = [start(*command, env=environment) for environment in environments]
    return [finish(process, **options).stderr for process in processes]


@contextlib.contextmanager
def running(*command, **options):
    """A started command that a failing test does not leave behind."""
    process = start(*command, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


def wait_for_rank(rank, folder="."):
    """The process ids of the launcher and the program, once `ring` has hung or paused."""
    ready = Path(folder, f"ready-{rank}")
    return [int(word) for word in wait_until(lambda: ready.exists() and ready.read_text().split(), ready)]


def wait_for_keeper(launcher):
    """The process id of a launcher's log-keeper, once that has left the launcher's session."""

    def find():
        children = map(int, Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split())
        return [
            child
            for child in children
            if Path(f"/proc/{child}/comm").read_text() == "log-keeper\n" and os.getsid(child) == child
        ]

    return wait_until(find, "the log-keeper")[0]


def wait_for_death(pid):
    def is_dead():
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] in "ZX"
        except OSError:
            return True

    wait_until(is_dead, f"the end of process {pid}")


def kill_node(launcher, program):
    """Kills all that Strait runs for a rank, leaving none of it the time to react."""
    keeper = wait_for_keeper(launcher)
    os.kill(keeper, signal.SIGKILL)
    wait_for_death(keeper)
    os.kill(launcher, signal.SIGKILL)
    wait_for_death(program)


def rounds(report, rank=0):
    return report.calls(rank).get("MPI_Sendrecv", [0])[0]


def summaries(text):
    return sum(line.startswith("Strait: ") for line in text.splitlines())


def errors(text):
    return [line for line in text.splitlines() if line.startswith("strait") and "error:" in line]


def check_whole_job(result, folder="out"):
    assert result.stdout == "finished\n"
    assert summaries(result.stderr) == 1
    assert "warning" not in result.stderr
    assert names(folder) == ["perfetto-trace.pftrace", "recording"]
    report = Report(folder)
    assert report["complete"]
    assert report.traffic() == {(0, 1): (10, 80), (1, 0): (10, 80)}


def recorded_ranks(folder="out"):
    """Also knows the ranks that made no MPI call, which a report does not list."""
    return sorted(
        int(end.stem.removeprefix("rank-"))
        for end in Path(folder).glob("recording/rank-*.done")
        if not json.loads(end.read_text())["skipped"]
    )


def names(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def settings(*words, **options):
    """{name without its prefix: value}, from `strait settings`."""
    listed = json.loads(run(STRAIT, "settings", "--json", *words, **options).stdout)["settings"]
    return {row["name"].removeprefix("STRAIT_"): row["value"] for row in listed}
