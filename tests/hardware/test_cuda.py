"""CUPTI, NVTX and NVML on a real GPU."""

import importlib.util
import json
import os
import signal
import sqlite3
import sys
import time
from pathlib import Path

import pytest

from hardware.activity import EXPECTED_WORK, SCALE
from support.native import build_program, has_nvidia_gpu, record
from support.tools import STRAIT, Report, finish, run, start

pytestmark = pytest.mark.skipif(not has_nvidia_gpu(), reason="needs an NVIDIA GPU and nvcc")
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
PROGRAMS = Path(__file__).parent / "programs"


def activity():
    return build_program(PROGRAMS / "activity.cu")


def query(sql):
    if not Path("out.db").exists():
        run(STRAIT, "export", "out", "--format", "rocpd", "-o", "out.db")
    return sqlite3.connect("out.db").execute(sql).fetchall()


@pytest.mark.parametrize("ending", ["return", "reset"])
def test_counts_and_bytes_are_exact(ending):
    record("out", activity(), ending)
    report = Report("out")
    assert (report["complete"], report["dropped"], report["warnings"]) == (True, 0, [])
    calls = report.calls(0)
    assert {name: calls.get(name) for name in EXPECTED_WORK} == EXPECTED_WORK
    assert "cuLaunchKernel" not in calls
    [gpu] = report["gpus"]
    assert (gpu["vendor"], gpu["kernels"], gpu["copies"]) == ("NVIDIA", 3052, 42)
    assert (
        query(
            f"""select distinct grid_x, grid_y, grid_z, workgroup_x, workgroup_y, lds_size
            from kernels where name = '{SCALE}'"""
        )
        == [(4 * 32, 3 * 2, 2, 32, 2, 512)]
    )


@pytest.mark.parametrize("clock", ["tsc", "system"])
def test_a_kernel_lies_between_its_launch_and_the_wait_for_it(clock):
    record("out", activity(), "return", env={"STRAIT_CLOCK": clock})
    delays = query("select k.start - r.start from kernels k join regions r using (stack_id)")
    assert len(delays) == 3052
    # A kernel that the recorder had to move would start within nanoseconds of its launch.
    assert min(delays)[0] > 500
    spins = query("select \"end\", duration from kernels where name = 'spin' order by start")
    waits = query("select \"end\" from regions where name = 'cudaDeviceSynchronize' order by start")
    assert [end <= wait_end for (end, _), (wait_end,) in zip(spins, waits)] == [True] * 20
    assert min(duration for _, duration in spins) >= 990_000


@pytest.mark.parametrize("step", ["begin", "end", "instantiate", "launch"])
def test_a_graph_runs_wherever_a_flush_falls_in_its_building(step):
    record("out", activity(), "return", step)
    assert Report("out").calls(0)["in_graph"] == EXPECTED_WORK["in_graph"]


def test_many_graphs_between_flushes():
    assert record("out", build_program(PROGRAMS / "many_graphs.cu")).stdout == "560\n"
    assert Report("out").calls(0)["count"][0] == 560


def test_a_kill_during_a_hang_keeps_the_kernels_that_finished():
    launcher = start(STRAIT, "run", "-o", "out", "--", activity(), "hang")
    assert launcher.stdout.readline() == "waiting\n"
    time.sleep(1)
    os.killpg(launcher.pid, signal.SIGKILL)
    finish(launcher, status=None)
    report = Report("out")
    assert report.calls(0)["spin"][0] == 21
    assert report.calls(0)["from_thread"][0] == 3000
    assert [call["name"] for call in report["open_calls"]] == ["cudaDeviceSynchronize"]


@pytest.mark.parametrize("traced", ["ON", "OFF"])
def test_the_device_is_sampled(traced):
    record("out", activity(), "return", env={"STRAIT_USE_ROCM": traced})
    counters = {counter["unit"]: counter for counter in Report("out")["counters"]}
    assert set(counters) == {"%", "deg C", "W", "bytes", "MHz"}
    assert counters["bytes"]["max"] > 100e6 and 20 < counters["W"]["mean"] < 1500


@needs_torch
@pytest.mark.parametrize("when, ours", [("before", 0), ("after", 3)])
def test_torch_profiler_gets_cupti_and_strait_says_so(when, ours):
    result = record("out", sys.executable, PROGRAMS / "own_profiler.py", when)
    durations_us = json.loads(result.stdout)
    assert len(durations_us) == 5 and all(500 < duration < 10_000 for duration in durations_us)
    assert result.stderr.count("another profiler (torch.profiler) holds CUPTI") == 1
    report = Report("out")
    assert sum(gpu["kernels"] for gpu in report["gpus"]) == ours
    assert report["complete"] and report.calls(0)["later"][0] == 1


@pytest.mark.parametrize("framework", ["cupy", "jax", "triton"])
def test_kernels_that_are_compiled_at_run_time_have_their_launches(framework):
    if not importlib.util.find_spec(framework):
        pytest.skip(f"needs {framework}")
    env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    assert record("out", sys.executable, PROGRAMS / "frameworks.py", framework, env=env).stdout == "7.0\n"
    report = Report("out")
    assert (report["complete"], report["warnings"]) == (True, [])
    assert (
        query(
            """select count(*) from kernels k join regions r using (stack_id)
           where k.name like '%add%' and r.name like 'cu%Launch%' and r.start <= k.start"""
        )
        == [(7,)]
    )
