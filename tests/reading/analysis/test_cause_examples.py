"""The causes in real runs: of examples/causes, and in stored recordings of three of Debian's applications."""

import importlib.util
import json
import re
import sys

import pytest
from pytest import approx

from support.stacks import OPEN_MPI_4
from support.tools import ROOT, STRAIT, Report, require, run

EXAMPLES = ROOT / "examples/causes"
STORED = ROOT / "tests/fixtures/causes"
APPLICATIONS = ["lammps", "gromacs", "espresso"]


def with_cause(folder):
    """On a busy machine, waiting for a core may cost more."""
    return [found for found in Report(folder)["findings"] if found["cause"] and found["cause"]["function"]]


def top_finding(name, *arguments):
    if name.endswith(".py"):
        require(importlib.util.find_spec("mpi4py"), "mpi4py")
        command = [sys.executable, EXAMPLES / name]
    else:
        command = [OPEN_MPI_4.compile(EXAMPLES / name)]
    OPEN_MPI_4.record(2, "out", *command, *arguments)
    return with_cause("out")[0]


def marked(name, mark):
    lines = (EXAMPLES / name).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(mark)]
    return str(EXAMPLES / name), number


def place(frame):
    return frame["file"], frame["line"]


def test_the_caller_of_a_wrapper_is_named():
    found = top_finding("wrapper.f90")
    assert (found["rank"], found["cause"]["function"]) == (1, "chemistry")
    assert place(found["cause"]) == marked("wrapper.f90", "the cause")
    assert "before mp_sum" in found["summary"]


@pytest.mark.parametrize("name", ["bindings.cpp", "late_send.py"])
def test_a_sleep_is_named_at_the_user_s_line(name):
    found = top_finding(name)
    assert (found["rank"], place(found)) == (0, marked(name, "the late call"))
    assert place(found["cause"]) == marked(name, "the cause")
    assert "Remove the sleep" in found["advice"]


@pytest.mark.parametrize(
    "fault, function, kind", [("steady", "chemistry", "host_code"), ("files", "checkpoint", "file_io")]
)
def test_a_python_function_is_named(fault, function, kind):
    found = top_finding("uneven.py", fault)
    assert (found["rank"], found["cause"]["function"], found["cause"]["kind"]) == (1, function, kind)
    assert "of 40 steps" in found["summary"]


def test_formatted_output_in_fortran_is_file_io():
    OPEN_MPI_4.record(2, "out", OPEN_MPI_4.compile(ROOT / "tests/reading/analysis/programs/formatted.f90"))
    cause = with_cause("out")[0]["cause"]
    assert (cause["kind"], cause["line"]) == ("file_io", 12)


def test_mpi4py_finalises_at_python_s_exit():
    require(importlib.util.find_spec("mpi4py"), "mpi4py")
    said = OPEN_MPI_4.record(
        1, "out", sys.executable, "-c", "from mpi4py import MPI", flags=["--top", "9"]
    ).stderr
    assert re.search(r"MPI_Finalize .* Python's exit\n", said)


def test_a_stripped_library_s_names_come_before_its_offsets():
    text = run(STRAIT, "report", STORED / "lammps").stdout
    assert re.search(r"\d  LAMMPS_NS::CommBrick::reverse_comm from LAMMPS_NS::Verlet::run\n", text)


def test_one_slow_step_is_named():
    found = top_finding("uneven.py", "once")
    assert (found["rank"], found["cause"]["function"], found["worst"]["step"]) == (1, "chemistry", 27)
    assert any("--steps 27" in line for line in found["evidence"])


@pytest.mark.parametrize("name", APPLICATIONS)
def test_the_cause_is_what_an_application_s_own_timers_blame(name):
    """bench/run_causes.py stored these, with what the timers said."""
    timed = json.loads((STORED / name / "expected.json").read_text())
    top = with_cause(STORED / name)[0]
    assert top["rank"] == 0 and re.fullmatch(timed["function"], top["cause"]["function"])
    assert [top["cost_ns"], top["cause"]["excess_ns"]] == approx([timed["excess_ns"]] * 2, rel=0.1)


@pytest.mark.parametrize("name", APPLICATIONS)
def test_an_even_run_of_an_application_has_no_cause(name):
    assert Report(STORED / f"{name}-even")["samples"]
    assert with_cause(STORED / f"{name}-even") == []
