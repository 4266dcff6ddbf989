"""A rank that has no core is not blamed for work. Generated recordings have their times in microseconds."""

import os
from pathlib import Path

import pytest
from pytest import approx

from support.logs import Job
from support.stacks import OPEN_MPI_4
from support.tools import STRAIT, Report, run, skip_without

WORK, STEPS = 10_000, 10
CPU = min(os.sched_getaffinity(0))


def costs(report):
    return {(found["id"], found["rank"]): found["cost_ns"] / 1000 for found in report["findings"]}


def starved(report):
    (found,) = [found for found in report["findings"] if found["id"] == "cpu_starved"]
    return found


def taking_turns(works, **supply):
    """The ranks run one after another on one core."""
    job = Job(len(works))
    for _ in range(STEPS):
        for number, rank in enumerate(job):
            rank.lack_core(sum(works[:number]) + 1, **supply).work(works[number])
        job.together()
    return job


def test_equal_work_blames_nobody():
    report = Report(taking_turns([WORK, WORK], cores=1).write("out"))
    assert costs(report) == {("cpu_starved", -1): approx(2 * STEPS * WORK, rel=0.01)}
    assert report["efficiency"]["load_balance"] == approx(1, abs=0.001) and not report["healthy"]
    assert [rank["no_core_ns"] / 1000 for rank in report["waits"]] == approx([0, STEPS * WORK], abs=20)


@pytest.mark.parametrize("works", [[4, 1, 1], [1, 4, 1], [1, 1, 4]])
def test_the_busiest_rank_is_found_whenever_its_turn_is(works):
    found = costs(Report(taking_turns([WORK * work for work in works], cores=1).write("out")))
    assert set(found) == {("cpu_starved", -1), ("collective_imbalance", works.index(4))}
    assert found["collective_imbalance", works.index(4)] <= 2 * 3 * STEPS * WORK * 1.01


def test_a_late_sender_is_charged_only_for_its_work():
    job = Job(2)
    for _ in range(STEPS):
        job[1].recv(0, until=job[0].lack_core(2 * WORK).work(WORK).send(1))
    found = costs(Report(job.write("out")))
    assert found["late_sender", 0] == approx(STEPS * WORK, rel=0.01)
    assert found["cpu_starved", -1] == approx(4 * STEPS * WORK, rel=0.01)


@pytest.mark.parametrize(
    "supply, said, advised",
    [
        ({"cores": 1, "threads": 4, "host_cores": 64}, "8 busy threads on 1 core (CPU 0 of a)", "slot:PE=4"),
        ({"cores": 2, "threads": 4}, "8 busy threads on 2 cores (CPUs 0-1 of a)", "OMP_NUM_THREADS"),
        ({"quota": 500}, "only 0.5 cores' worth", "Raise the CPU limit"),
        ({}, "something else runs too", "other processes"),
    ],
)
def test_the_advice_fits_the_cause(supply, said, advised):
    found = starved(Report(taking_turns([WORK, WORK], **supply).write("out")))
    assert found["summary"].startswith("Ranks 0-1 run") and said in found["summary"]
    assert advised in found["advice"]


def test_diff_warns_of_the_starved_run_alone():
    taking_turns([WORK, WORK]).write("crowded")
    alone = Job(2)
    for rank in alone:
        rank.work(STEPS * WORK)
    (warning,) = run(STRAIT, "diff", alone.write("alone"), "crowded").stderr.splitlines()
    assert "crowded was starved" in warning


def record(ranks, factor, *flags, before=("taskset", "-c", CPU), **options):
    program = OPEN_MPI_4.compile(Path(__file__).parent / "programs/crowded.c", *flags)
    strait = [STRAIT, "run", "-o", "out", "--output-format", "raw", "--"]
    run(*OPEN_MPI_4.mpirun(ranks), "--bind-to", "none", *before, *strait, program, factor, **options)
    return Report("out")


@pytest.mark.parametrize("factor, blamed", [(1, []), (4, [("collective_imbalance", 3)])])
def test_real_ranks_on_one_core(factor, blamed):
    report = record(4, factor)
    assert sorted(costs(report)) == [*blamed, ("cpu_starved", -1)]
    assert f"Ranks 0-3 run 4 busy threads on 1 core (CPU {CPU} of" in starved(report)["summary"]


def test_the_sampler_is_no_busy_thread_of_the_program():
    report = record(4, 1, env={"STRAIT_SAMPLING_REALTIME": "ON", "STRAIT_SAMPLING_FREQ": "10000"})
    assert "Ranks 0-3 run 4 busy threads on 1 core" in starved(report)["summary"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_real_threads_on_one_core(ranks):
    report = record(ranks, 1, "-fopenmp", env={"OMP_NUM_THREADS": "2"})
    assert list(costs(report)) == [("cpu_starved", -1)]
    assert f"{2 * ranks} busy threads on 1 core" in starved(report)["summary"]


def test_a_rank_that_sleeps_is_not_excused_by_its_other_threads():
    assert costs(record(2, 0))["collective_imbalance", 1] > 1_000_000


@pytest.fixture
def quarter_core():
    """The list of processes of a cgroup that gets a quarter of a core."""
    root = Path("/sys/fs/cgroup")
    is_version_1 = (root / "cpu/cpu.cfs_quota_us").exists()
    group = (root / "cpu" if is_version_1 else root) / f"strait-test-{os.getpid()}"
    skip_without(os.access(group.parent, os.W_OK), "the right to make a cgroup")
    group.mkdir()
    try:
        limit = group / ("cpu.cfs_quota_us" if is_version_1 else "cpu.max")
        skip_without(limit.exists(), "the CPU controller")
        limit.write_text("25000")
        yield group / "cgroup.procs"
    finally:
        group.rmdir()


def test_a_real_quota(quarter_core):
    report = record(1, 2, before=("sh", "-c", f'echo $$ >{quarter_core} && exec "$@"', "sh"))
    assert "a cgroup allows only 0.25 cores' worth" in starved(report)["summary"]
