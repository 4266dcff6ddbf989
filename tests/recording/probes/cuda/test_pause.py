"""cudaProfilerStop and cudaProfilerStart, on the doubles."""

from recording.probes.cuda.runs import PROGRAMS, counts
from support import nvidia
from support.native import build_program, record
from support.tools import Report


def test_work_launched_in_a_pause_is_left_out():
    record("out", build_program(PROGRAMS / "pauses.c", nvidia.driver()), env=nvidia.installed())
    assert counts(Report("out"), "kernel") == {"before": 1, "after": 1}
