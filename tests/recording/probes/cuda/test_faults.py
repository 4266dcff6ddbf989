"""Kills, lost records, forks, and a CUPTI that cannot be used."""

import os
import signal
import time

import pytest

from recording.launch.jobs import running
from recording.probes.cuda.runs import PROGRAMS, counts, play, scenarios, warnings
from support import nvidia
from support.native import build_program, record
from support.tools import STRAIT, Report, finish, run, wait_until

FINISHED = {"plain": 5, "void scale<float>(float*, int)": 4}


def work_in(report):
    return [(gpu["kernels"], gpu["copies"]) for gpu in report["gpus"]]


def test_a_kill_keeps_the_work_that_finished_beside_a_hung_kernel():
    with running(STRAIT, "run", "-o", "out", "--", scenarios(), "hang", env=nvidia.installed()) as launcher:
        program = int(launcher.stdout.readline())
        wait_until(lambda: work_in(Report("out")) == [(9, 1)], "the finished work")
        os.kill(program, signal.SIGKILL)
        result = finish(launcher, status=None)
    report = Report("out")
    assert (report["complete"], counts(report, "kernel")) == (False, FINISHED)
    assert report.calls(0)["MEMORY_COPY_HOST_TO_DEVICE"] == (1, 77, 0)
    assert [call["name"] for call in report["open_calls"]] == ["cudaDeviceSynchronize"]
    assert "cudaDeviceSynchronize" in result.stderr


def test_without_flushes_work_is_collected_only_at_exit():
    off = {"STRAIT_CUPTI_FLUSH": "OFF"}
    assert counts(play("leave_running", env=off)[1], "kernel") == FINISHED
    with running(
        STRAIT, "run", "-o", "hung", "--", scenarios(), "hang", env=nvidia.installed() | off
    ) as launcher:
        program = int(launcher.stdout.readline())
        time.sleep(1)
        os.kill(program, signal.SIGKILL)
        finish(launcher, status=None)
    report = Report("hung")
    assert (counts(report, "kernel"), len(report["open_calls"])) == ({}, 1)


def test_work_that_is_still_running_at_exit_hides_no_other():
    _, report = play("leave_running")
    assert (report["complete"], counts(report, "kernel")) == (True, FINISHED)


def test_work_that_was_found_early_is_not_recorded_again():
    _, report = play("slow")
    assert (report["complete"], counts(report, "kernel")) == (True, {"plain": 6, "slow": 1})


def test_dropped_records_make_the_recording_incomplete():
    _, report = play("many", env={"DOUBLE_CUPTI_DROPS": "3"})
    assert (report["complete"], report["dropped"], counts(report, "kernel")) == (False, 3, {"plain": 7})
    assert "CUPTI dropped 3 records" in run(STRAIT, "report", "out").stdout


def test_max_size_keeps_the_totals():
    _, report = play("many", 100_000, flags=["--output-format", "raw", "--max-size", "512K"])
    assert report["dropped"] > 0
    assert (counts(report, "kernel"), counts(report, "cuda")["cudaLaunchKernel"]) == (
        {"plain": 100_000},
        100_000,
    )
    assert counts(report, "cuda")["cudaDeviceSynchronize"] == 1
    [gpu] = report["gpus"]
    assert (gpu["kernels"], gpu["busy_ns"]) == (100_000, pytest.approx(100e6, rel=0.05))


def test_work_past_max_size_on_several_gpus_is_counted_and_the_report_says_so():
    _, report = play("two_gpus", 50_000, flags=["--output-format", "raw", "--max-size", "512K"])
    kernels = {gpu["gpu"]: gpu["kernels"] for gpu in report["gpus"]}
    assert (sorted(kernels), sum(kernels.values())) == ([-1, 0, 1], 100_000)
    text = run(STRAIT, "report", "out").stdout
    assert "unknown GPU" in text and "rows are too low" in text and "storage stop there" in text


def test_children_of_a_fork_have_their_own_records():
    stderr, report = play("forks")
    assert (report["complete"], warnings(stderr)) == (True, [])
    assert counts(report, "kernel") == {"plain": 30}
    assert counts(report, "cuda") == {"cudaLaunchKernel": 31, "cudaDeviceSynchronize": 3}


def check_only_cupti_is_off(stderr, report, message):
    [warning] = warnings(stderr)
    assert message in warning
    assert [message in text for text in report["warnings"]] == [True]
    assert (report["complete"], report["calls"], len(report["counters"])) == (True, [], 4)


@pytest.mark.parametrize(
    "env, message",
    [
        # No CUPTI that is installed here serves so old a driver.
        ({"DOUBLE_CUDA_VERSION": "10020"}, "CUPTI was not found"),
        (
            {"STRAIT_CUPTI_LIBRARY": "/nowhere/libcupti.so"},
            "CUPTI_LIBRARY cannot be used: /nowhere/libcupti.so",
        ),
        ({"DOUBLE_CUPTI_VERSION": "17"}, "has version 17 of CUPTI's interface, and Strait needs 18"),
        ({"DOUBLE_CUPTI_REFUSES": "1"}, "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"),
        ({"DOUBLE_CUPTI_HELD": "1"}, "another profiler (in this process) holds CUPTI"),
    ],
)
def test_an_unusable_cupti_turns_off_that_layer_alone(env, message):
    check_only_cupti_is_off(*play("many", env=env), message)


def test_a_cupti_that_lacks_a_function():
    env = {"STRAIT_CUPTI_LIBRARY": str(nvidia.cupti("-DWITHOUT_DROPPED_RECORDS"))}
    check_only_cupti_is_off(*play("many", env=env), "lacks cuptiActivityGetNumDroppedRecords")


@pytest.mark.parametrize("arguments, ours", [([], {}), (["late"], {"early": 3})], ids=["before", "after"])
def test_the_programs_own_profiler_gets_all_of_its_records(arguments, ours):
    program = build_program(PROGRAMS / "own_profiler.c", nvidia.driver(), nvidia.cupti())
    result = record("out", program, *arguments, env=nvidia.installed())
    assert result.stdout == "5\n"
    [warning] = warnings(result.stderr)
    assert "another profiler (own_profiler) holds CUPTI" in warning
    report = Report("out")
    assert (report["complete"], counts(report, "kernel")) == (True, ours)


def test_a_call_that_is_open_at_the_hand_over_gets_its_end():
    program = build_program(PROGRAMS / "late_profiler.c", nvidia.driver(), nvidia.cupti())
    record("out", program, env=nvidia.installed())
    calls = Report("out").calls(0)
    assert [calls[name][0] for name in ("slow", "cudaDeviceSynchronize", "step")] == [1, 1, 1]


def test_another_tools_injection_is_left_alone():
    other = {"CUDA_INJECTION64_PATH": "/nowhere/libother.so"}
    stderr, report = play("many", env=other)
    [warning] = warnings(stderr)
    assert "CUDA_INJECTION64_PATH names another profiler, /nowhere/libother.so" in warning
    assert report["calls"] == []
    assert record("again", "printenv", *other, env=other).stdout == "/nowhere/libother.so\n"
