"""The code that made a rank late, on recordings whose times are exact. Times are in microseconds."""

import random

import pytest
from pytest import approx

from support.sampled_logs import SampledJob
from support.stacks import OPEN_MPI_4
from support.tools import STRAIT, Report, run

WORK, DELAY, STEPS = 10_000, 8_000, 50


def stepped(work, size=2, steps=STEPS, **options):
    """In each step all ranks do the same, then work(rank, its number, step), and then reduce."""
    job = SampledJob(size, **options)
    for step in range(steps):
        for number, rank in enumerate(job):
            work(rank.run("main:2/dynamics:10", WORK), number, step)
        job.reduce("main:9/mp_sum:7")
    return job


def on_rank_1(work):
    return lambda rank, number, step: number == 1 and work(rank)


def findings(job):
    return Report(job.write("out"))["findings"]


def causes(found):
    """(rank, function, cost) of each finding."""
    return [(f["rank"], f["cause"] and f["cause"]["function"], f["cost_ns"] / 1000) for f in found]


def about(time, within=0.02):
    return approx(time, rel=within)


def said(finding):
    return " ".join([finding["summary"], *finding["evidence"], finding["advice"]])


@pytest.mark.parametrize("size", [2, 16])
def test_the_excess_is_named_and_not_the_work_that_all_do(size):
    def chemistry(rank):
        rank.run("main:3/chemistry:13", DELAY // 4).run("main:3/chemistry:14", DELAY * 3 // 4)

    [found] = findings(stepped(on_rank_1(chemistry), size))
    assert causes([found]) == [(1, "chemistry", about((size - 1) * STEPS * DELAY))]
    assert (found["cause"]["kind"], found["cause"]["file"], found["cause"]["line"]) == (
        "host_code",
        "app.py",
        14,
    )
    assert found["cause"]["excess_ns"] / 1000 == about(STEPS * DELAY)
    assert found["summary"].startswith(
        "Rank 1 spends 400 ms more than the others in chemistry (app.py:14) before mp_sum, in 50 of 50 steps;"
    )
    assert (found["worst"]["end_ns"] - found["worst"]["start_ns"]) / 1000 == about(DELAY)


def test_the_deepest_function_with_most_of_the_excess_is_named():
    def physics(rank):
        rank.run("main:3/physics:20/chemistry:30/rates:40/~dgemm:1", 2 * DELAY)
        rank.run("main:3/physics:20/chemistry:31", DELAY // 10)

    top = findings(stepped(on_rank_1(physics)))[0]
    assert causes([top]) == [(1, "rates", about(2 * STEPS * DELAY, 0.06))]
    assert "Libraries take part of that time: dgemm (100%)." in said(top)


def test_a_function_with_many_small_parts_is_named_itself():
    def physics(rank):
        for part in range(8):
            rank.run(f"main:3/physics:20/part{part}:30", DELAY)

    assert causes(findings(stepped(on_rank_1(physics)))) == [(1, "physics", about(8 * STEPS * DELAY))]


@pytest.mark.parametrize("caller", ["main:3", "main:3/physics:20"])
def test_two_causes_before_one_call_are_two_findings(caller):
    def both(rank):
        rank.run(f"{caller}/chemistry:14", 3 * DELAY).run(f"{caller}/radiation:24", 2 * DELAY)

    assert causes(findings(stepped(on_rank_1(both)))) == [
        (1, "chemistry", about(3 * STEPS * DELAY, 0.05)),
        (1, "radiation", about(2 * STEPS * DELAY, 0.05)),
    ]


def test_each_late_rank_has_its_own_cause():
    job = SampledJob(3)
    for _ in range(STEPS):
        for late, name, time in ((0, "output", 2 * DELAY), (2, "chemistry", DELAY)):
            job[late].run(f"main:3/{name}:14", time)
            job.reduce(f"main:{4 + late}")
    assert causes(findings(job)) == [
        (0, "output", about(4 * STEPS * DELAY)),
        (2, "chemistry", about(2 * STEPS * DELAY)),
    ]


def through_many_contexts(period):
    job = SampledJob(2, period)
    for caller in range(150):
        for number, rank in enumerate(job):
            rank.run(f"main:{caller + 1}/solver{caller}:5/fft:14", 2000 + 3000 * number)
        job.reduce(f"main:{caller + 1}/solver{caller}:6/mp_sum:7")
    return job


@pytest.mark.parametrize("period, cause", [(4000, "fft"), (0, None)])
def test_an_imbalance_that_is_spread_over_many_contexts_is_one_finding(period, cause):
    assert causes(findings(through_many_contexts(period))) == [(1, cause, about(150 * 3000))]


def test_ranks_that_take_turns_share_a_cause():
    """Over the whole run every rank spends the same time in it."""
    job = stepped(
        lambda rank, number, step: step % 8 == number and rank.run("main:3/refine:14", DELAY), 8, 64
    )
    [found] = findings(job)
    assert causes([found]) == [(-1, "refine", about(7 * 64 * DELAY, 0.05))]
    assert "8 ranks take turns to spend longer than the others in refine (app.py:14)" in found["summary"]


@pytest.mark.parametrize("ranks, advice", [((0, 1), "at other times"), ((1, 1), "Move some of this work")])
def test_work_is_moved_only_from_a_rank_that_has_more_of_it(ranks, advice):
    job = stepped(lambda rank, number, step: ranks[step % 2] == number and rank.run("main:3/io:14", DELAY))
    found = findings(job)
    assert {finding["rank"] for finding in found} == set(ranks)
    assert all(advice in finding["advice"] for finding in found)


def test_equal_totals_of_main_do_not_make_one_of_its_lines_the_work_of_all():
    job = SampledJob(2)
    for _ in range(STEPS):
        for late, path in ((0, "main:2/output:14"), (1, "main:5")):
            job[1 - late].run("main:1/dynamics:10", WORK)
            job[late].run("main:1/dynamics:10", WORK).run(path, DELAY)
            job.reduce(f"main:{3 + 3 * late}")
    advice = {found["cause"]["function"]: found["advice"][:9] for found in findings(job)}
    assert advice == {"output": "Move some", "main": "Move some"}


def test_a_chain_of_messages_goes_back_to_the_function():
    job = SampledJob(3)
    for _ in range(STEPS):
        for rank in job:
            rank.run("main:2/dynamics:10", WORK)
        sent = job[0].run("main:3/chemistry:14", DELAY).send(1)
        job[1].recv(0, until=sent)
        job[2].recv(1, until=job[1].send(2))
    [found] = findings(job)
    assert causes([found]) == [(0, "chemistry", about(2 * STEPS * DELAY))]
    assert found["cause"]["excess_ns"] / 1000 == about(STEPS * DELAY)


def test_with_too_few_samples_no_function_is_guessed():
    job = stepped(on_rank_1(lambda rank: rank.run("main:3/chemistry:14", DELAY)), steps=3, period=10_000)
    [found] = findings(job)
    assert causes([found]) == [(1, None, about(3 * DELAY))]
    assert "too few samples" in said(found)


def test_lateness_that_samples_did_not_see_is_not_given_to_a_function():
    [unseen, seen] = findings(
        stepped(on_rank_1(lambda rank: rank.run("main:3/chemistry:14", DELAY).work(4 * DELAY)))
    )
    assert causes([unseen, seen]) == [
        (1, None, about(4 * STEPS * DELAY, 0.05)),
        (1, "chemistry", about(STEPS * DELAY, 0.1)),
    ]


def test_a_rank_without_samples_is_not_compared():
    job = SampledJob(2)
    for _ in range(STEPS):
        job[0].work(WORK)
        job[1].run("main:2/dynamics:10", WORK).run("main:3/chemistry:14", DELAY // 2)
        job.reduce("main:4")
    assert causes(findings(job)) == [(1, None, about(STEPS * DELAY // 2))]


def test_jitter_has_no_cause():
    noise = random.Random(1)
    job = stepped(
        lambda rank, *_: rank.run("main:3/forces:14", round(noise.gauss(100_000, 16_000))), steps=200
    )
    found = findings(job)
    assert found and [finding["cause"] for finding in found] == [None] * len(found)


@pytest.mark.parametrize(
    "work, kind, phrase",
    [
        (
            lambda rank: rank.run("main:3/load:14/[garbage collection]", DELAY),
            "garbage_collection",
            "gc.disable()",
        ),
        (lambda rank: rank.block("main:3/load:14", DELAY), "host_code", "blocked"),
        (lambda rank: rank.block("main:3", DELAY, "worker:1/load:14"), "host_code", "waits for them in main"),
        (lambda rank: rank.run("main:3/load:14/%_load:1/~setup:2", DELAY), "host_code", "mostly importing"),
        (
            lambda rank: rank.run("main:3/load:14/~wrap.<locals>.inner:1/~Sorter._call:2/~sort:3", DELAY),
            "host_code",
            "that time: sort (100%)",
        ),
        (lambda rank: rank.run("main:3/@fetch:1/load:14", DELAY), "data_loading", "load"),
    ],
    ids=["collecting", "blocked", "another thread", "importing", "behind a decorator", "for a loader"],
)
def test_the_advice_fits_what_the_rank_does(work, kind, phrase):
    [found] = findings(stepped(on_rank_1(work)))
    assert (found["cause"]["function"], found["cause"]["kind"]) == ("load", kind)
    assert phrase in said(found)


def test_a_range_takes_its_line_from_samples_that_are_too_few_to_name_a_cause():
    job = SampledJob(2, period=DELAY)
    for _ in range(3):
        for number, rank in enumerate(job):
            rank.run("main:1/dynamics:10", WORK)
            rank.enter("chemistry").run("main:2/chemistry:14", 1 + DELAY * number).leave()
        job.reduce("main:3")
    [found] = findings(job)
    assert "in this range" in said(found)
    assert (found["cause"]["function"], found["cause"]["line"]) == ("chemistry", 14)


def test_ranges_name_a_cause_without_samples():
    job = SampledJob(2, period=0)
    for _ in range(3):
        for number, rank in enumerate(job):
            rank.enter("step").enter("dynamics").work(WORK).leave().enter("chemistry").work(
                100 + DELAY * number
            )
        job.reduce("main:3")
        for rank in job:
            rank.leave().leave()
    [found] = findings(job)
    assert causes([found]) == [(1, "chemistry", about(3 * DELAY))]
    assert found["cause"]["excess_ns"] / 1000 == about(3 * DELAY)


def test_one_slow_step_is_told_from_a_steady_imbalance():
    def work(rank, number, step):
        if number == 1:
            rank.run("main:3/chemistry:14", DELAY).run("main:4/remesh:24", 900_000 * (step == 27))

    slow, steady = findings(stepped(work))
    assert causes([slow, steady]) == [
        (1, "remesh", about(900_000)),
        (1, "chemistry", about(STEPS * DELAY, 0.05)),
    ]
    assert slow["worst"]["step"] == 27 and "in step 27" in slow["summary"]
    assert "strait export" in said(slow) and "strait export" not in said(steady)


def test_start_up_is_kept_apart():
    job = SampledJob(2)
    job[0].run("main:1/read_input:5", 300_000)
    job.reduce("main:1/read_input:6")
    for _ in range(STEPS):
        for rank in job:
            rank.run("main:2/dynamics:10", WORK)
        job.reduce("main:3")
    [found] = findings(job)
    assert "in read_input (app.py:5) before MPI_Allreduce, during start-up;" in found["summary"]
    assert found["worst"]["step"] is None


def test_workers_find_the_same_causes():
    """A step is half the sampling period, so samples hit dynamics in long streaks. That is no excess."""

    def work(rank, number, step):
        rank.run(f"main:3/part{number % 2}:14", 300 * (number == step // 1000))

    job = SampledJob(5, period=1000)
    for step in range(5000):
        for number, rank in enumerate(job):
            work(rank.run("main:2/dynamics:10", 200), number, step)
        job.reduce("main:4")
    command = [STRAIT, "report", job.write("out"), "--json"]
    assert {function for _, function, _ in causes(Report("out")["findings"]) if function} == {
        "part0",
        "part1",
    }
    assert run(*OPEN_MPI_4.around(), *OPEN_MPI_4.mpirun(3), *command).stdout == run(*command).stdout
