"""However a program reaches the library, it behaves as it does alone and its calls are recorded."""

import sys
from pathlib import Path

import pytest

from recording.probes.ccl.jobs import PROGRAMS, nccl, program, rccl
from support.native import DOUBLES, build_library, record
from support.tools import COMPAT, Report, run

NOT_LOADED = "weak reference null\nncclAllReduce absent, error\n"


def record_unchanged(*command):
    alone, recorded = run(*command), record("out", *command)
    assert (recorded.stdout, recorded.stderr) == (alone.stdout, "strait: recorded out\n")
    return recorded.stdout


@pytest.mark.parametrize("way, calls", [("local", 1), ("global", 1), ("reopened", 2)])
def test_dlopen_and_dlsym(way, calls):
    output = record_unchanged(program("loading"), way, nccl("-DOLD_VERSION"))
    assert output == NOT_LOADED + "ncclGather absent, error\n"
    assert Report("out").calls(0)["ncclAllReduce"] == (calls, 100 * calls, 100 * calls)


@pytest.mark.parametrize("flags, reference", [((), "set"), (("-DOLD_VERSION",), "null")])
def test_a_plugin_that_links_it(flags, reference):
    plugin = build_library(PROGRAMS / "plugin.c", "plugin.so", rccl(*flags))
    assert record_unchanged(program("loading"), "plugin", plugin).endswith(f"weak reference {reference}\n")
    assert [(row["layer"], row["comm_size"], row["bytes_sent"]) for row in Report("out")["collectives"]] == [
        ("rccl", 2, 100)
    ]


@pytest.mark.parametrize(
    "ways, recorded", [("link link", 2), ("open link", 2), ("link open", 1), ("open open", 1)]
)
def test_calls_reach_their_own_copy_of_the_library(ways, recorded):
    copies = nccl(), build_library(DOUBLES / "nccl.c", "libnccl-bundled.so.2")
    libraries = [
        build_library(PROGRAMS / "two_copies.c", f"user-{copy.name}", "-DPLUGIN", copy)
        if way == "link"
        else copy
        for way, copy in zip(ways.split(), copies)
    ]
    command = program("two_copies"), *libraries
    assert record("out", *command).stdout == run(*command).stdout
    report = Report("out")
    assert report.calls(0)["ncclAllReduce"] == (recorded, 100 * recorded, 100 * recorded)
    assert [f"{copies[1]} are not recorded" in line for line in report["warnings"]] == [True] * (2 - recorded)


def test_the_library_of_a_plugin_stays_hidden_from_the_program():
    output = record_unchanged(
        program("loading"), "private", build_library(PROGRAMS / "plugin.c", "plugin.so", nccl())
    )
    assert output.endswith("ncclAllReduce absent, error\n" * 2 + "the plugin finds it: 1\n")


def test_python_ctypes():
    record_unchanged(sys.executable, PROGRAMS / "with_ctypes.py", nccl())
    assert Report("out").calls(0) == {
        "ncclCommInitRank": (1, 0, 0),
        "ncclAllGather": (1, 40, 160),
        "ncclCommDestroy": (1, 0, 0),
    }


def test_without_the_library_its_functions_are_absent_and_there_is_no_log():
    assert record_unchanged(program("loading"), "never", "") == NOT_LOADED
    assert list(Path("out").rglob("*.strait")) == []


def test_a_function_that_the_library_lacks_returns_an_error():
    plugin = build_library(PROGRAMS / "gathering_plugin.c", "plugin.so", nccl("-DOLD_VERSION"))
    result = record("out", program("loading"), "missing", plugin)
    assert result.stdout.splitlines()[-1] == "5"
    assert result.stderr.count("the program called ncclGather, which no library") == 1


def test_rtld_next_is_still_the_next_for_other_libraries():
    wrapper = build_library(PROGRAMS / "next.c", "libnext.so")
    assert "wrapped" in record_unchanged(program("operations", wrapper, nccl()), 2, 0)
    assert Report("out").calls(0)["ncclAllReduce"] == (2, 80, 80)


@pytest.mark.parametrize("way, name", [("local", "ncclAllReduce"), ("plugin", "use_plugin")])
def test_another_preloaded_dlsym_still_answers(way, name):
    tool = build_library(PROGRAMS / "own_dlsym.c", "libown_dlsym.so")
    library = nccl() if way == "local" else build_library(PROGRAMS / "plugin.c", "plugin.so", nccl())
    preloading = "sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {tool}" exec "$@"', "sh"
    assert f"asked for {name}\n" in record_unchanged(*preloading, program("loading"), way, library)
    assert Report("out").calls(0)["ncclAllReduce"] == (1, 100, 100)


def test_with_the_layer_off_calls_only_pass_through():
    command = program("operations", rccl()), 2, 0
    assert record("out", *command, env={"STRAIT_USE_RCCLP": "off"}).stdout == run(*command).stdout
    assert list(Path("out").rglob("*.strait")) == []


@pytest.mark.parametrize(
    "settings, calls",
    [
        ({}, None),
        ({"ROCPROFSYS_USE_RCCLP": "ON"}, (2, 80, 80)),
        ({"ROCPROFSYS_ROCM_DOMAINS": "rccl_api"}, (2, 80, 80)),
    ],
)
def test_under_the_rocm_name_it_is_off_until_asked_for(settings, calls):
    run(COMPAT / "rocprof-sys-run", "-o", "out", "--", program("operations", rccl()), 2, 0, env=settings)
    assert Report("out").calls(0).get("ncclAllReduce") == calls
