"""Which files a run writes, and under which names."""

import hashlib
import os

import pytest

from recording.launch.jobs import (
    PLACEMENTS,
    job,
    names,
    recorded_ranks,
    ring,
    run_together,
    slurm,
    strait_run,
    summaries,
)
from support.stacks import MPICH_4
from support.tools import STRAIT, Report, run

TRACE, ROCPD, TEXT, JSON = "perfetto-trace.pftrace", "rocpd.db", "wall_clock.txt", "wall_clock.json"


@pytest.mark.parametrize(
    "flags, variables, files",
    [
        ("", {}, {TRACE}),
        ("--output-format summary", {}, set()),
        ("--output-format rocpd,txt", {}, {ROCPD, TEXT}),
        ("--output-format proto JSON", {}, {TRACE, JSON}),
        ("--output-format rocpd", {"ROCPROFSYS_TRACE": "ON", "ROCPROFSYS_PROFILE": "ON"}, {ROCPD}),
        ("", {"STRAIT_OUTPUT_FORMAT": "text", "STRAIT_USE_ROCPD": "ON"}, {TEXT}),
        ("-T", {"STRAIT_OUTPUT_FORMAT": "text"}, {TRACE, TEXT}),
        ("", {"ROCPROFSYS_TRACE": "OFF"}, {TEXT, JSON}),
        ("", {"ROCPROFSYS_TRACE": "OFF", "ROCPROFSYS_PROFILE": "OFF", "ROCPROFSYS_USE_ROCPD": "ON"}, {ROCPD}),
        ("-PT", {"ROCPROFSYS_JSON_OUTPUT": "OFF"}, {TRACE, TEXT}),
        ("-F --trace false", {}, {TEXT, JSON}),
        ("--profile-format json", {}, {TRACE, JSON}),
        ("--trace-file t.pb --output-prefix my-", {}, {"my-t.pb"}),
    ],
)
def test_choice_of_outputs(flags, variables, files):
    result = strait_run("-o", "out", *flags.split(), "--", ring(), 1, env=variables)
    assert set(names("out")) == files | {"recording"}
    assert summaries(result.stderr) == 1


def test_raw_is_the_recording_alone():
    assert strait_run("-o", "out", "--output-format", "raw", ring(), 1).stderr == "strait: recorded out\n"
    assert names("out") == ["recording"]


@pytest.mark.parametrize("other", ["--trace", "--profile", "--flat-profile", "--profile-format=text"])
def test_output_format_excludes_the_older_flags(other):
    result = strait_run("--output-format", "rocpd", other, "--", "true", status=2)
    assert f"cannot be used with {other.partition('=')[0]}" in result.stderr


def test_mpi_tracing_can_be_turned_off():
    strait_run("-o", "out", ring(), 1, env={"ROCPROFSYS_USE_MPIP": "OFF"})
    assert Report("out")["calls"] == []


@pytest.mark.parametrize(
    "pattern, expected",
    [
        ("%tag%", "echo"),
        ("%argt%", "echo_a_b_c"),
        ("%args%", "a_b_c"),
        ("%argv%", "_bin_echo_a_b_c"),
        ("%arg2%-%arg9%", "c-"),
        ("%tag_hash%", hashlib.md5(b"echo").hexdigest()),
        ("%m", hashlib.md5(b"echo_a/b_c").hexdigest()),
        ("%job%-%rank%-%size%-%nid%", "7-2-3-2"),
        ("%j-%r-%s", "7-2-3"),
        ("%env{WORD}%-$env{WORD}", "x_y-x_y"),
        ("%cfg{ROCPROFSYS_CLOCK}%-$cfg{CLOCK}", "auto-auto"),
        ("%launch_time%", "fixed"),
        ("%ppid%", str(os.getpid())),
        ("100%-%x%", "100%-%x%"),
    ],
    ids=lambda text: "number" if text.isdigit() else text,
)
def test_path_tokens(pattern, expected):
    strait_run(
        "-o",
        f"runs/{pattern}",
        "/bin/echo",
        "a/b",
        "c",
        env=slurm(2, 3) | {"WORD": "x/y", "STRAIT_TIME_FORMAT": "fixed"},
    )
    assert recorded_ranks(f"runs/{expected}") == [2]


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_folder_for_each_rank(placement):
    mpirun, strait = MPICH_4.mpirun(2), [STRAIT, "run", "-o", "out-%rank%", "--"]
    run(*(mpirun + strait if placement == "inside" else strait + mpirun), "true")
    assert [recorded_ranks(folder) for folder in names()] == [[0], [1]]
    assert all(Report(folder)["complete"] and TRACE in names(folder) for folder in names())


def test_trace_is_written_again_when_a_token_puts_a_later_rank_in_the_same_folder():
    for rank in (0, 1):
        result = strait_run("-o", "out-%ppid%", "true", env=slurm(rank, 2))
    assert f"wrote out-{os.getpid()}/{TRACE}" in result.stderr


def test_ranks_agree_on_the_launch_time():
    ranks = [slurm(rank, 2) | {"STRAIT_TIME_OUTPUT": "ON", "STRAIT_TIME_FORMAT": "%s"} for rank in (0, 1)]
    # The first rank's program runs into the next second.
    strait_run("-o", "out", "sleep", 1, env=ranks[0])
    run_together(ranks[1:], STRAIT, "run", "-o", "out", "true")
    [second] = names("out")
    assert recorded_ranks(f"out/{second}") == [0, 1]


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_use_pid_names_files_by_rank(placement):
    run(*job(MPICH_4, placement, ["--use-pid", "--output-format", "perfetto,text"], 1))
    assert names("out") == [
        "merged.pftrace",
        "perfetto-trace-0.pftrace",
        "perfetto-trace-1.pftrace",
        "recording",
        "wall_clock-0.txt",
        "wall_clock-1.txt",
    ]


def test_use_pid_names_files_by_process_outside_a_job():
    pid = strait_run("-o", "out", "--use-pid", "--", "sh", "-c", "echo $$").stdout.strip()
    assert names("out") == [f"perfetto-trace-{pid}.pftrace", "recording"]
