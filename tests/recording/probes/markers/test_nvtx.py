"""NVTX ranges and marks, through the real header where it is installed and through its double."""

import os
import signal
from pathlib import Path

import pytest

from recording.probes.cuda.runs import counts, export, query_rocpd, warnings
from support.native import DOUBLES, build_program, record
from support.stacks import MPICH_4
from support.tools import Report, query_perfetto

PROGRAMS = Path(__file__).with_name("programs")
DOUBLE = (f"-I{DOUBLES}", "-DNVTX_HEADER=<nvtx.h>")


@pytest.fixture(params=["real", "double"])
def header(request):
    """The compiler's flags."""
    if request.param == "double":
        return DOUBLE
    folder = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
    if not (folder / "nvtx3/nvToolsExt.h").exists():
        pytest.skip("needs NVTX's header")
    return (f"-isystem{folder}", "-DNVTX_HEADER=<nvtx3/nvToolsExt.h>")


def play(header, scenario):
    """Returns the levels that it printed, and the count of each range."""
    result = record("out", build_program(PROGRAMS / "ranges.c", *header), scenario)
    report = Report("out")
    assert (report["complete"], report["open_calls"], warnings(result.stderr)) == (True, [], [])
    return [int(word) for word in result.stdout.split()], counts(report, "nvtx")


def times():
    return {name: (start, end) for name, start, end in query_rocpd('select name, start, "end" from regions')}


def test_pushed_ranges_nest_and_return_their_levels(header):
    assert play(header, "nested") == ([0, 1, 1, 1, 1, 0, -1], {"outer": 1, "inner": 2, "mark": 2})
    [slices] = query_perfetto(
        export("perfetto"),
        "select distinct name, depth, category from slice where category != 'sampling' order by depth",
    )
    assert slices == [
        (name, depth, "rocm_marker_api") for depth, name in enumerate(["outer", "inner", "mark"])
    ]


def test_every_kind_of_string(header):
    names = [
        "registered",
        "registered é",
        "mark é€🚀",
        "push €",
        "start €",
        "attributes €",
        '"quoted"\n\ufffd',
        "range",
    ]
    assert play(header, "strings")[1] == dict.fromkeys(names, 1)
    assert set(times()) == set(names)


def test_started_ranges_overlap_and_end_on_any_thread(header):
    assert play(header, "across_threads")[1] == {"first": 1, "second": 1}
    first, second = times()["first"], times()["second"]
    assert first[0] < second[0] < first[1] < second[1]
    [slices] = query_perfetto(
        export("perfetto"), "select dur from slice where category != 'sampling' order by name"
    )
    assert slices == [(end - start,) for start, end in (first, second)]


def test_each_domain_has_its_own_stack(header):
    assert play(header, "domains") == (
        [0, 0, -1, 0, 0],
        dict.fromkeys(["in a", "in b", "between", "after"], 1),
    )
    at = times()
    assert at["between"][1] <= at["in b"][1] <= at["after"][0]
    assert at["in a"][0] <= at["in b"][0] <= at["in a"][1] <= at["between"][0]


def test_domains_that_always_overlap_keep_every_range_and_its_end(header):
    assert play(header, "leapfrog")[1] == {"default": 100, "own": 100}
    ranges = query_rocpd('select start, "end" from regions order by start')
    assert all(b[0] <= a[1] <= c[0] for a, b, c in zip(ranges, ranges[1:], ranges[2:]))


def test_unpopped_ranges_of_a_domain_end_with_their_thread(header):
    assert play(header, "unpopped_in_domain") == ([1999, 1999], {"forgotten": 2000, "whole run": 1})


def test_ranges_beyond_the_deepest_level_are_left_out(header):
    assert play(header, "deep") == ([99, 0], {"level": 48, "after": 1})
    assert query_rocpd("select max(\"end\") from regions where name = 'level'")[0][0] <= times()["after"][0]


def test_unpopped_ranges_are_drawn_and_leave_the_recording_complete(header):
    assert play(header, "unpopped")[1] == {"in main": 0, "in thread": 0, "mark": 1}
    at = times()
    assert set(at) == {"in main", "in thread", "mark"}
    assert at["in main"][0] <= at["mark"][0] <= at["in main"][1]


def test_a_child_leaves_its_parents_ranges_to_the_parent(header):
    assert play(header, "forks")[1] == {"started": 1, "pushed": 1, "in domain": 1, "in both": 2}


def test_exit_from_a_signal_handler_while_the_log_changes_chunks():
    record("out", build_program(PROGRAMS / "exit_in_handler.c"), status=signal.SIGTERM.value)
    report = Report("out")
    assert (report["problems"], counts(report, "nvtx")["at exit"]) == ([], 1)


def test_the_time_of_a_range_is_not_traced_time(header):
    MPICH_4.record(2, "out", MPICH_4.compile(PROGRAMS / "steps.c", *header))
    report = Report("out")
    assert report["complete"], report["problems"]
    for rank in report["recorded"]:
        calls = [call for call in report["calls"] if call["rank"] == rank["rank"]]
        assert rank["traced_ns"] == sum(call["time_ns"] for call in calls if call["layer"] == "mpi")
        assert counts(report, "nvtx", rank["rank"])["step"] == 3
        assert counts(report, "mpi", rank["rank"])["MPI_Bcast"] == 1
    assert (
        query_rocpd(
            """select count(*) from regions b join regions s on s.tid = b.tid
           and s.start < b.start and b."end" <= s."end"
           where b.name = 'MPI_Barrier' and s.name = 'step'"""
        )
        == [(6,)]
    )


@pytest.mark.parametrize(
    "env, is_recorded, warning_count",
    [
        ({"STRAIT_ROCM_DOMAINS": "nvtx"}, True, 0),
        ({"STRAIT_ROCM_DOMAINS": "kernel_dispatch"}, False, 0),
        ({"STRAIT_USE_ROCM": "OFF"}, False, 0),
        ({"NVTX_INJECTION64_PATH": "/nowhere/libother.so"}, False, 1),
    ],
)
def test_settings(env, is_recorded, warning_count):
    result = record("out", build_program(PROGRAMS / "ranges.c", *DOUBLE), "nested", env=env)
    assert ("outer" in Report("out").calls(0), len(warnings(result.stderr))) == (is_recorded, warning_count)
