"""What the GPU layers keep must not count as a leak of the program's."""

import pytest

from recording.probes.ccl import jobs
from recording.probes.markers.test_nvtx import DOUBLE, PROGRAMS
from support import storage
from support.native import build_program, record
from support.tools import Report, require, run

CHECKED = "-fsanitize=address"


def nccl():
    return jobs.program("operations", CHECKED, jobs.nccl()), 2, 0


def nvtx():
    return build_program(PROGRAMS / "ranges.c", CHECKED, *DOUBLE), "leapfrog"


def unfinished_batch():
    double = storage.hipfile()
    return (
        double.program(CHECKED, *double.flags, double.library()),
        "buffered data",
        "batch 4",
        "get 4096",
        "submit",
    )


@pytest.mark.parametrize("make_command", [nccl, nvtx, unfinished_batch])
def test_a_program_without_leaks_still_has_none(make_command):
    command = make_command()
    alone = run(*command, status=None)
    require(alone.returncode == 0, "a leak checker that works here")
    assert record("out", *command).stdout == alone.stdout
    assert Report("out")["calls"] != []
