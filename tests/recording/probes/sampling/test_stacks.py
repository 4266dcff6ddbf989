"""Call stacks are right, and the program does not notice that they are taken."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from recording.probes.sampling.sampled import (
    CLOCKS,
    OPTIMISED,
    PROGRAMS,
    cases,
    functions,
    read_folded,
    sample,
    seconds_in,
    seen_running,
    shares,
)
from support.native import build_library, record
from support.stacks import OPEN_MPI_4
from support.tools import ROOT, STRAIT, Report, can_unshare, require, run, skip_without

# Each function of cases.c spins for 0.2 s of CPU time.
SPUN = pytest.approx(0.2, abs=0.1)


def has_function(name):
    return lambda report: any(row["function"] == name for row in report["samples"])


def test_shares_are_within_three_points():
    stacks = sample(shares(), 2)
    whole = sum(stacks.values())
    assert whole == pytest.approx(2, rel=0.05)
    for name, share in {"seventy": 70, "twenty": 20, "ten": 10}.items():
        assert 100 * seconds_in(stacks, "main", "work", name) / whole == pytest.approx(share, abs=3)
    source = (PROGRAMS / "shares.c").read_text().splitlines()
    found = functions()
    assert "void ten(" in source[found["ten"]["line"] - 1] and found["ten"]["file"].endswith("shares.c")
    assert source[found["work"]["line"] - 1].strip() == "seventy(seconds);"


def test_frequency_sets_the_count_and_not_the_time():
    sample(shares(), 0.5, flags=("-f", 20))
    work = functions()["work"]
    assert 5 <= work["total_samples"] <= 11 and work["total_ns"] == pytest.approx(0.5e9, rel=0.25)


def test_thread_that_blocks_every_signal():
    stacks = sample(cases(), "threads")
    assert seconds_in(stacks, "with_signals_blocked") == SPUN and seconds_in(stacks, "first") == SPUN


def test_thread_that_does_not_come_from_pthread_create():
    with seen_running([cases(), "c11_thread"], ["--sample"], has_function("from_c11")):
        pass
    assert seconds_in(read_folded("out/sampling.folded"), "from_c11") > 0


@pytest.mark.parametrize("clock", CLOCKS)
def test_sleeps_system_calls_errno_and_descriptors_are_undisturbed(clock):
    assert seconds_in(sample(cases(), "sleeps", flags=(clock, 1000)), "sleeps") > 0.1


@pytest.mark.parametrize("flags", [OPTIMISED, ("-O0",)], ids=["optimised", "frame pointers"])
def test_real_time_finds_a_waiting_thread(flags):
    def has_waited(report):
        return any(row["function"] == "await_input" and row["total_ns"] > 2e8 for row in report["samples"])

    with seen_running([cases(flags), "waits"], ["--realtime"], has_waited):
        pass
    stacks = read_folded("out/sampling.folded")
    assert seconds_in(stacks, "main", "waits", "await_input") > 0.2
    assert seconds_in(stacks, "main", "waits", "first") > 0.1
    assert functions()["main"]["clock"] == "realtime"


def test_real_time_finds_short_sleeps_between_long_work():
    def has_napped(report):
        return any(row["function"] == "nap" and row["total_samples"] >= 5 for row in report["samples"])

    with seen_running([cases(), "naps"], ["--realtime"], has_napped):
        pass
    assert seconds_in(read_folded("out/sampling.folded"), "main", "naps", "nap") > 0


def test_program_with_its_own_profiling_signal():
    stacks = sample(cases(), "own_profiler")
    in_handler = {stack: seconds for stack, seconds in stacks.items() if "in_handler" in stack}
    assert seconds_in(in_handler, "main", "own_profiler") == SPUN


@pytest.mark.parametrize("clock", CLOCKS)
def test_malloc_the_loader_and_fork_do_not_deadlock(clock):
    plugin = build_library(PROGRAMS / "plugin.c", "libplugin.so")
    other = build_library(PROGRAMS / "plugin.c", "libother.so", "-Din_plugin=in_other")
    stacks = sample(cases(), "loader", plugin, other, flags=(clock, 1000))
    assert all(seconds_in(stacks, "loader", name) > 0.05 for name in ("churn", "in_plugin", "in_other"))


def test_a_library_at_a_closed_one_s_address_has_its_own_frames():
    plugin = build_library(PROGRAMS / "plugin.c", "libplugin.so", "-DSLOW_TO_CLOSE")
    other = build_library(PROGRAMS / "plugin.c", "libother.so", "-Din_plugin=in_other")
    stacks = sample(cases(), "reloads", plugin, other)
    for name in ("in_plugin", "in_other"):
        assert (
            seconds_in(stacks, name) == seconds_in(stacks, "reloads", name) == pytest.approx(0.12, abs=0.05)
        )


def test_fork_exit_and_exec_lose_nothing():
    stacks = sample(cases(), "forks", shares(), 0.2)
    assert [seconds_in(stacks, name) for name in ("first", "second", "work")] == [SPUN] * 3
    assert Report("out")["complete"]


def test_awkward_stacks():
    stacks = sample(cases(), "stacks")
    assert seconds_in(stacks, "recurse", "recurse", "first") == SPUN
    assert functions()["recurse"]["total_ns"] / 1e9 == SPUN
    assert seconds_in(stacks, "main", "stacks", "realigned", "second") == SPUN
    assert seconds_in(stacks, "in_coroutine") == SPUN
    assert seconds_in(stacks, "[unknown code]") == SPUN


def test_pause_stops_samples():
    stacks = sample(cases(), "pauses")
    assert seconds_in(stacks, "first") == SPUN and seconds_in(stacks, "second") == 0


def test_delay_and_duration():
    assert sample(shares(), 0.1, flags=("--sampling-wait", 1000)) == {}
    shutil.rmtree("out")
    # CPU time cannot run ahead of the clock.
    assert sum(sample(shares(), 0.6, flags=("--sampling-duration", 0.2)).values()) < 0.25


@pytest.mark.parametrize("clock", CLOCKS)
def test_main_may_end_before_the_other_threads(clock):
    assert record("out", cases(), "main_leaves", flags=["--sample", clock]).stdout == "buffered"
    assert functions()["first"]["total_ns"] > 1e8


def test_program_may_enter_a_user_namespace():
    skip_without(can_unshare("--user"), "user namespaces")
    assert seconds_in(sample(cases(), "new_namespace"), "first") == SPUN


def test_kill_keeps_the_samples():
    with seen_running([cases(), "waits"], ["--sample"], has_function("first")) as process:
        os.killpg(process.pid, signal.SIGKILL)
    assert functions()["first"]["self_ns"] > 0 and not Report("out")["complete"]


def test_stripped_program_has_functions_by_address():
    shutil.copy(shares(), "bare")
    run("strip", "bare")
    said = record("out", "./bare", 0.5, flags=["--sample"]).stderr
    [address] = [
        line.split()[0] for line in run("nm", shares()).stdout.splitlines() if line.endswith(" seventy")
    ]
    assert next(iter(functions())) == f"bare+{int(address, 16):#x}"
    assert "without a symbol" in said


def test_static_program_gets_the_reason():
    said = record("out", shares("-static"), 0.05, flags=["--sample"]).stderr
    assert "no call stack was sampled" in said and "linked statically" in said


def test_script_has_the_samples_of_its_programs():
    Path("script").write_text(f"#!/bin/sh\n{shares()} 0.2\n/bin/true\n{cases()} pauses\n")
    Path("script").chmod(0o755)
    stacks = sample("./script")
    assert seconds_in(stacks, "work") == SPUN and seconds_in(stacks, "first") == SPUN
    assert Report("out")["complete"]


def test_lammps_has_whole_stacks():
    require(shutil.which("lmp"), "lammps")
    lammps = ["lmp", "-in", ROOT / "bench/melt.lammps", "-var", "steps", 5000, "-log", "none"]
    OPEN_MPI_4.record(1, "out", *lammps, flags=("--sample", "--output-format", "folded"))
    stacks = read_folded("out/sampling.folded")
    stepping = {stack: seconds for stack, seconds in stacks.items() if "LAMMPS_NS::Verlet::run" in stack}
    forces = seconds_in(stepping, "LAMMPS_NS::Verlet::run", "LAMMPS_NS::PairLJCut::compute")
    assert forces > 0.3 * sum(stepping.values())
    callers = {stack[-2] for stack in stacks if stack[-1] == "LAMMPS_NS::PairLJCut::compute"}
    # The forces are also computed once before the first step.
    assert callers - {"LAMMPS_NS::Verlet::setup"} == {"LAMMPS_NS::Verlet::run"}
    assert all("LAMMPS_NS::Input::file" in stack and stack[0].startswith("lmp") for stack in stepping)


def test_stacks_pass_through_instrumented_functions():
    run(STRAIT, "instrument", "-o", "shares.inst", "--function-include", "work|seventy", "--", shares())
    assert seconds_in(sample("./shares.inst", 0.3), "main", "work", "seventy") == SPUN
    assert Report("out").calls(0)["seventy"][0] == 1
