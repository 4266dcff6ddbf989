"""`strait diff` on sampled runs, and on three or more."""

import json
import re
from pathlib import Path

import pytest

from support.logs import Job
from support.page import rows, titles
from support.stacks import OPEN_MPI_4
from support.tools import ROOT, STRAIT, run

SOURCE = Path(__file__).parent / "programs/amdahl.c"


def diff(*words, status=0):
    return run(STRAIT, "diff", *words, status=status)


def amdahl(ranks, serial_ms, flags=()):
    folder = f"on-{ranks}-{serial_ms}{len(flags)}"
    OPEN_MPI_4.record(
        ranks, folder, OPEN_MPI_4.compile(SOURCE), str(serial_ms), flags=["--output-format", "raw", *flags]
    )
    return folder


def generated(ranks, work_us, barrier_us):
    job = Job(ranks)
    for rank in job:
        rank.work(work_us)
        rank.call("MPI_Barrier", (1, 1), until=rank.now + barrier_us)
    return job.write(f"ranks-{ranks}-{work_us}")


def test_the_function_and_the_library_that_became_slower():
    before, after = amdahl(2, 20), amdahl(2, 80)
    result = json.loads(diff(before, after, "--json").stdout)
    first = result["samples"][0]
    assert (first["name"], first["place"], first["beyond_chance"]) == ("read_mesh", "amdahl.c:8", True)
    assert first["change_ns"] == pytest.approx(600e6, rel=0.25)
    library = next(each for each in result["libraries"] if each["name"].startswith("amdahl"))
    assert library["change_ns"] == pytest.approx(600e6, rel=0.25)
    assert result["after"]["step_ns"] - result["before"]["step_ns"] == pytest.approx(60e6, rel=0.4)

    text = diff(before, after, "-t", 100, "--function", "read_mesh", "--html", "page.html", status=3).stdout
    assert re.search(r"Sampled functions.*\n.*\n(.*\n)?.* read_mesh +amdahl\.c:8\n", text)
    assert "A steady step: +" in text and "Regression: read_mesh is +" in text
    assert titles(Path("page.html")) == ["What changed", f"Step times of {before}", f"Step times of {after}"]

    declined = amdahl(2, 20, ["--sample=off"])
    assert "Sampled functions are not compared" in diff(declined, after).stdout
    assert json.loads(diff(declined, after, "--json").stdout)["samples"] == []


def test_the_serial_part_is_what_stops_scaling():
    runs = [amdahl(ranks, 60) for ranks in (3, 1, 2)]
    result = json.loads(diff(*runs, "--json", "--html", "page.html").stdout)
    assert [each["world_size"] for each in result["runs"]] == [1, 2, 3]
    excess_ns = {function["name"]: function["excess_ns"] for function in result["functions"]}
    assert excess_ns["read_mesh"] == pytest.approx(400e6, rel=0.25)
    assert excess_ns.get("relax", 0) < excess_ns["read_mesh"] / 3
    assert titles(Path("page.html")) == ["Speed-up", "Functions that stop scaling", "Runs"]
    assert "read_mesh" in [row[0] for row in rows(Path("page.html"), "Functions that stop scaling")]


def test_speed_up_and_efficiency():
    runs = [generated(8, 250_000, 250_000), generated(2, 1_000_000, 0), generated(4, 500_000, 0)]
    result = json.loads(diff(*runs, "--json").stdout)
    assert [each["speed_up"] for each in result["runs"]] == pytest.approx([1, 2, 2], rel=1e-3)
    assert [each["efficiency"] for each in result["runs"]] == pytest.approx([1, 1, 0.5], rel=1e-3)
    [barrier] = result["functions"]
    assert (barrier["name"], barrier["excess_ns"]) == ("MPI_Barrier", pytest.approx(250e6, rel=1e-3))
    assert re.search(r"^Strong scaling\n.*\n.*\n.*\n +8 +500 ms +2\.00 +50\.0% ", diff(*runs).stdout)

    weak = json.loads(diff(*runs, "--weak", "--json").stdout)
    assert [each["efficiency"] for each in weak["runs"]] == pytest.approx([1, 2, 2], rel=1e-3)


def test_runs_of_one_size_have_no_efficiency():
    runs = [generated(2, work_us, 0) for work_us in (900_000, 300_000, 450_000)]
    result = json.loads(diff(*runs, "--json", "--html", "page.html").stdout)
    assert [each["speed_up"] for each in result["runs"]] == pytest.approx([1, 3, 2], rel=1e-3)
    assert {each["efficiency"] for each in result["runs"]} == {None}
    assert "nan" not in Path("page.html").read_text()


def test_what_a_study_of_scaling_refuses():
    runs = [ROOT / "tests/fixtures/version-1"] * 3
    assert "--threshold applies to two runs" in diff(*runs, "-t", 5, status=2).stderr
    Path("notes.html").write_text("mine")
    assert "--force" in diff(*runs, "--html", "notes.html", status=1).stderr
    assert Path("notes.html").read_text() == "mine"
