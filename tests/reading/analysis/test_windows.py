"""--from, --to and --steps, on recordings whose times are exact. Times are in microseconds."""

import json
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from reading.analysis.test_steps import program, reduce, write
from reading.analysis.test_waits import DELAY, WORK, about, blamed, chain, ring
from support.logs import Job
from support.tools import ROOT, STRAIT, Report, query_perfetto, run


def turns():
    """Rank 0 is late in the first ten steps, nobody in the next ten, and rank 1 in the last."""
    job = Job(2)
    for step in range(30):
        reduce(job, 2, extra=[{0: DELAY}, {}, {1: WORK}][step // 10])
    return job


def test_every_figure_is_of_the_window():
    write(turns())
    assert Report("out", "--steps", "10-19")["healthy"]
    report = Report("out", "--steps", "20-")
    assert blamed(report) == [("collective_imbalance", 1, 2, about(10 * WORK))]
    assert report.calls(0) == report.calls(1) == {"MPI_Allreduce": (10, 80, 0)}
    assert (report["steps"]["first"], report["steps"]["count"]) == (20, 10)
    length_ns = (20 * WORK + 10) * 1000
    assert report["window"]["end_ns"] - report["window"]["start_ns"] == length_ns
    assert [rank["wall_ns"] for rank in report["recorded"]] == [length_ns] * 2
    assert report["critical_path"]["length_ns"] == length_ns
    assert report["efficiency"]["load_balance"] == approx(0.75)
    assert [rank["waited_ns"] for rank in report["waits"]] == [10 * WORK * 1000, 0]
    assert Report("out", "--steps", "20-", "--no-findings")["calls"] == report["calls"]
    run(STRAIT, "report", "out", "--steps", "20-", "--html", "page.html")


def totals(*reports):
    sums = Counter()
    for report in reports:
        for call in report["calls"]:
            for key in ("count", "time_ns", "bytes_sent", "bytes_received"):
                sums[call["rank"], call["name"], key] += call[key]
        for rank in report["waits"]:
            for key in ("useful_ns", "waited_ns", "caused_ns"):
                sums[rank["rank"], key] += rank[key]
    return dict(+sums)


def test_adjoining_windows_add_up_to_the_run():
    write(ring(4, 12, lambda rank, step: WORK + DELAY * (rank == 2), 5))
    parts = ("--to", "58ms"), ("--from", "58ms", "--to", "0.1"), ("--from", "100ms")
    assert totals(*(Report("out", *flags) for flags in parts)) == approx(totals(Report("out")), abs=10)


def test_a_wait_that_is_passed_across_the_edge_goes_to_its_origin():
    job = Job(3)
    job[1].recv(0, until=job[0].work(5 * WORK).send(1, line=2), line=3)
    job[2].work(3 * WORK).recv(1, until=job[1].work(3 * WORK).send(2, line=4), line=5)
    write(job)
    # Rank 1 has had its message by then, and works no longer than rank 2 did.
    assert blamed(Report("out", "--from", "60100us")) == [("late_sender", 0, 2, about(2 * WORK))]


def test_messages_across_the_edges_are_still_matched():
    write(chain())
    report = Report("out", "--from", "42ms", "--to", "102ms")
    assert blamed(report) == [("late_sender", 0, 2, about(3 * 4 * DELAY))] and not report["unknowns"]


def test_gpu_work_and_samples_are_cut_too():
    for name, table, key in (("cuda", "gpus", "kernel_ns"), ("sampled", "samples", "self_ns")):
        folder = ROOT / f"tests/fixtures/version-2-{name}"
        whole = Report(folder)
        edges = [str(whole["end_ns"] * part // 4) + "ns" for part in (1, 2, 3)]
        parts = [("--to", edges[0]), *(("--from", a, "--to", b) for a, b in zip(edges, edges[1:]))]
        parts.append(("--from", edges[2]))
        times = [sum(row[key] for row in Report(folder, *flags)[table]) for flags in parts]
        assert sum(times) == approx(sum(row[key] for row in whole[table]), rel=0.001) and sum(times) > 0


def test_diff_takes_the_same_steps_of_each_run():
    write(turns(), "before")
    write(program("2" * 30), "after")
    for steps, status in (("10-19", 0), ("20-29", 3)):
        run(STRAIT, "diff", "after", "before", "--steps", steps, "--threshold", "1", status=status)
    assert json.loads(run(STRAIT, "diff", "before", "after", "--to", "50ms", "--json").stdout)


def test_export_takes_steps():
    run(STRAIT, "export", write(turns()), "--steps", "25")
    (rows,) = query_perfetto(
        Path("out/perfetto-trace-steps-25-25.pftrace"), "select dur from slice where dur > 1000000"
    )
    # The wait that ends the step before touches its edge.
    assert len(rows) == 2


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--steps 30", "has only the steps 0-29"),
        ("--steps 31-", "has only the steps 0-29"),
        ("--steps 5-2", "is not a step or a range"),
        ("--steps=-3", "is not a step or a range"),
        ("--steps 1--", "is not a step or a range"),
        ("--steps 3 --from 1", "cannot be combined"),
        ("--from 2 --to 1", "must be later"),
        ("--from 1h", "is after the end of out"),
    ],
)
def test_a_part_that_the_run_lacks_is_refused(flags, message):
    assert message in run(STRAIT, "report", write(turns()), *flags.split(), status=2).stderr


def test_steps_cannot_be_named_in_a_run_without_any():
    result = run(STRAIT, "report", write(program("123")), "--steps", "1", status=2)
    assert "no repeating step was found in out" in result.stderr
