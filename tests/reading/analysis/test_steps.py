"""Which loop is the step, on recordings whose times are exact. Times are in microseconds."""

import json
import random
import shutil
import sys
from pathlib import Path

import pytest
from pytest import approx

from reading.analysis.test_waits import DELAY, WORK, ring
from reading.analysis.test_workers import alone, together
from recording.probes.mpi.test_applications import MELT
from support import nvidia
from support.logs import Job
from support.stacks import OPEN_MPI_4
from support.tools import STRAIT, Report, require, run


def write(job, folder="out", **options):
    """In the version whose sites are contexts."""
    manifest = Path(job.write(folder, **options), "recording/job.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 3}))
    return folder


def reduce(job, line, work=WORK, extra=None):
    for number, rank in enumerate(job):
        rank.work(work + (extra or {}).get(number, 0))
    job.together("MPI_Allreduce", 8, line=line)


def program(text):
    """Each digit is a collective on that line."""
    job = Job(2)
    for line in text:
        reduce(job, int(line))
    return job


def varying(turns, body):
    choose = random.Random(1)
    return "".join(body(choose.randint(3, 12)) for _ in range(turns))


def every(period, steps, usual, rare, offset=0):
    return "".join(rare if step % period == offset else usual for step in range(steps))


LOOPS = {
    "one call": ("2" * 30, 30),
    "start-up and end": ("111" + "23" * 30 + "45", 30),
    "solver": (varying(20, lambda n: "2" + "34" * n + "5"), 20),
    "solver that starts the step": (varying(20, lambda n: "3" * n + "5"), 20),
    "solver with a check in mid-run": (varying(9, lambda n: "23" * n + "4") + "9" + "234" * 3, 12),
    "four stages": (("23" * 4 + "4") * 25, 25),
    "two solvers": (("2" * 10 + "3" * 10 + "4") * 12, 12),
    "print at the end of every tenth": (every(10, 100, "23", "234", 9), 100),
    "print in the first and every tenth": (every(10, 101, "23", "1234"), 101),
    "checkpoint before the only call": (every(7, 42, "2", "12", 6), 42),
    "irregular reneighbouring": (varying(9, lambda n: "25" * n + "345") + "25", None),
    "epochs": (("23" * 47 + "4" * 5) * 3, 141),
    "two epochs": (("23" * 47 + "4" * 9) * 2 + "23" * 6, 100),
    "a first step that is done again": ("123" + "23" + "123" * 9, 10),
    "two odd calls": ("2" * 7 + "8" + "2" * 19 + "9" + "2" * 4, 30),
    "a call that the first step lacks": ("24" + "234" * 19, 20),
    "a call in the condition": ("23" * 20 + "2", 20),
}


@pytest.mark.parametrize("name", LOOPS)
def test_the_step_is_the_outer_time_step(name):
    text, count = LOOPS[name]
    assert Report(write(program(text)))["steps"]["count"] == (count or text.count("5"))


@pytest.mark.parametrize("writing", [(80, 50, 54, 70), (10, 10, 10, 90), (90, 10, 10, 10)])
def test_a_few_long_checkpoints_are_not_the_steps(writing):
    job = Job(2)
    for step in range(40):
        if step % 10 == 9:
            reduce(job, 1, work=1000)
        reduce(job, 2, work=1000, extra={0: 10_000 * writing[step // 10] * (step % 10 == 9)})
    assert Report(write(job))["steps"]["count"] == 40


NO_LOOPS = {
    "too few": "23" * 4,
    "too few round a solver": varying(4, lambda n: "2" + "3" * n + "4"),
    "two loops alike": "2" * 30 + "3" * 25,
    "nothing repeats": "123456789",
}


@pytest.mark.parametrize("name", NO_LOOPS)
def test_no_steps_are_better_than_wrong_ones(name):
    assert Report(write(program(NO_LOOPS[name])))["steps"] is None


def test_a_solver_that_was_killed_is_not_taken_for_the_step():
    text = varying(20, lambda n: "3" * n + "5") + "33"
    assert Report(write(program(text), finish=False))["steps"] is None


def test_checkpoints_that_take_nearly_all_the_time_are_not_the_steps():
    job = Job(2)
    for step in range(40):
        if step % 10 == 9:
            reduce(job, 1, work=1000 * WORK)
        reduce(job, 2)
    steps = Report(write(job))["steps"]
    assert (steps["count"], [slow["step"] for slow in steps["slow"]]) == (40, [9, 19, 29, 39])


def test_a_short_loop_before_the_real_work_is_no_step():
    job = program("2" * 10)
    reduce(job, 3, work=100 * WORK)
    assert Report(write(job))["steps"] is None


def test_ranks_that_disagree_give_no_steps():
    job = Job(2)
    for _ in range(10):
        for line in (2, 3):
            job[1].recv(0, until=job[0].work(WORK).send(1, line=line), line=4)
    assert Report(write(job))["steps"] is None


@pytest.mark.parametrize("calls_per_step, count", [(3, 10), (30, 300)])
def test_the_main_thread_has_the_loop_unless_it_only_looks_in(calls_per_step, count):
    job = Job(2)
    for number, rank in enumerate(job):
        helper = rank.thread()
        for _ in range(10):
            rank.work(WORK).send(1 - number, line=2)
            for _ in range(calls_per_step):
                helper.work(WORK // calls_per_step).send(1 - number, line=3)
    assert Report(write(job))["steps"]["count"] == count


def test_sites_without_contexts_give_no_steps():
    assert Report(program("2" * 30).write("out"))["steps"] is None


@pytest.mark.parametrize("works, count", [((WORK, 0), 12), ((WORK, WORK), 24)])
def test_a_burst_over_the_neighbours_is_one_step_but_a_changing_peer_is_not(works, count):
    job = Job(3)
    for _ in range(12):
        for shift, work in zip((1, 2), works):
            sent = [rank.work(work).send((number + shift) % 3, line=2) for number, rank in enumerate(job)]
            for number, rank in enumerate(job):
                rank.recv((number - shift) % 3, until=max(sent), line=3)
    assert Report(write(job))["steps"]["count"] == count


def test_the_efficiency_and_the_path_are_of_the_steady_steps():
    job = Job(2)
    reduce(job, 1, extra={0: 100 * WORK})
    for step in range(20):
        reduce(job, 2, extra={0: 30 * WORK} if step < 2 else {1: WORK})
    reduce(job, 3, extra={0: 50 * WORK})
    report = Report(write(job))
    steps = report["steps"]
    assert (steps["count"], steps["warm_up"], steps["slow"]) == (20, 2, [])
    phases = [steps[f"{name}_ns"] / 1000 / WORK for name in ("start_up", "warm_up", "steady", "shutdown")]
    assert phases == approx([101, 62, 36, 51], rel=0.001)
    assert report["efficiency"]["load_balance"] == approx(0.75, abs=0.001)
    assert report["critical_path"]["length_ns"] == steps["steady_ns"]
    assert report["waits"][1]["critical_ns"] == approx(steps["steady_ns"], rel=0.06)


@pytest.mark.parametrize("extra, rank", [({2: 40 * WORK}, 2), (dict.fromkeys(range(5), 40 * WORK), -1)])
def test_a_slow_step_has_its_time_and_its_rank(extra, rank):
    job = Job(5)
    for step in range(40):
        reduce(job, 2, extra=extra if step == 27 else {})
    report = Report(write(job))
    assert report["steps"]["slow"] == [{"step": 27, "duration_ns": (41 * WORK + 1) * 1000, "rank": rank}]
    assert report["steps"]["median_ns"] == (WORK + 1) * 1000 and not report["healthy"]
    assert "`strait export out --steps 27`" in " ".join(run(STRAIT, "report", "out").stdout.split())


def test_a_run_too_long_to_keep_every_step():
    job = Job(2)
    for step in range(40_000):
        reduce(job, 2, work=100, extra={1: 50 + 200_000 * (step == 31_234)})
    report = Report(write(job))
    steps = report["steps"]
    assert (steps["count"], steps["median_ns"]) == (40_000, 151_000)
    assert steps["slow"] == [{"step": 31_234, "duration_ns": 200_151_000, "rank": 1}]
    assert sum(part["count"] for part in steps["series"]) == 40_000 and len(steps["series"]) <= 200
    assert max(part["longest_ns"] for part in steps["series"]) == 200_151_000
    assert report["efficiency"]["load_balance"] == approx((4 + 6.2) / 2 / 6.2, abs=0.001)
    assert report["critical_path"]["length_ns"] == approx(steps["steady_ns"], rel=0.001)
    part = Report("out", "--steps", "20001-31233")
    assert (part["steps"]["first"], part["steps"]["count"], part["steps"]["slow"]) == (20_001, 11_233, [])
    assert part.calls(0)["MPI_Allreduce"][0] == 11_233


def test_workers_find_the_same_steps():
    folder = write(ring(7, 50, lambda rank, step: WORK + 20 * DELAY * ((rank, step) == (6, 20)), 9))
    assert json.loads(alone(folder))["steps"]["count"] == 50
    for flags in ([], ["--steps", "15-30"]):
        command = (STRAIT, "report", folder, "--json", *flags)
        assert together(OPEN_MPI_4, 3, *command) == run(*command).stdout


def test_a_real_program_with_wrappers_inner_iterations_and_duplicated_calls():
    loops = OPEN_MPI_4.compile(Path(__file__).parent / "programs/loops.c", "-O2")
    OPEN_MPI_4.record(2, "out", loops)
    steps = Report("out")["steps"]
    assert steps["count"] == 30 and {17, 22} <= {slow["step"] for slow in steps["slow"]}


@pytest.mark.parametrize("name, count", [("training", 45), ("compiling", 40)])
def test_a_python_loop_on_a_gpu_without_mpi(name, count):
    command = (sys.executable, Path(__file__).parent / f"programs/{name}.py", nvidia.driver())
    run(STRAIT, "run", "-o", "out", "--output-format", "raw", "--", *command, env=nvidia.installed())
    assert Report("out")["steps"]["count"] == count


def test_lammps_has_as_many_steps_as_its_run():
    require(shutil.which("lmp") and MELT.exists(), "lammps and its examples")
    script = MELT.read_text().replace("every 20 delay 0 check no", "every 1 delay 0 check yes")
    Path("in.melt").write_text(script.replace("250", "87"))
    OPEN_MPI_4.record(2, "out", "lmp", "-in", "in.melt", "-log", "none")
    assert Report("out")["steps"]["count"] == 87
