"""A run that does not ask for samples has them, and its program does not notice."""

import re
import sqlite3
import sys
from pathlib import Path

import pytest

from recording.launch.jobs import names
from recording.probes.sampling.sampled import OPTIMISED, PROGRAMS, functions, seen_running, shares
from support.native import build_library, build_program, record
from support.stacks import OPEN_MPI_4
from support.tools import COMPAT, STRAIT, Report, query_perfetto, run, skip_without


def program():
    return build_program(PROGRAMS / "by_default.c", *OPTIMISED)


def seconds_of(function):
    return functions().get(function, {"total_ns": 0})["total_ns"] / 1e9


def cpu_clocks_of_timers(listing):
    """The kernel's numbers for them: 5 is a thread's time in user code, and 6 all of its time."""
    return [int(clock) % 8 for clock in re.findall(r"ClockID: (-\d+)", listing)]


def test_running_and_sleeping_time_is_sampled_and_adds_no_output():
    record("out", program(), "steps", flags=())
    [slices] = query_perfetto("out/perfetto-trace.pftrace", "select distinct name from slice")
    assert {"main", "work", "long_sleep"} <= {name for (name,) in slices} and ("usleep",) not in slices
    run(STRAIT, "export", "out", "--format", "rocpd", "-o", "out.db")
    assert sqlite3.connect("out.db").execute("select count(*) from regions").fetchall() == [(0,)]
    assert names("out") == ["perfetto-trace.pftrace", "recording"]
    assert seconds_of("work") > 0.25
    assert seconds_of("long_sleep") > seconds_of("short_sleep") > 0.3
    assert seconds_of("long_sleep") + seconds_of("short_sleep") > 1.5


@pytest.mark.parametrize("command", [(STRAIT, "run", "--sample=off"), (COMPAT / "rocprof-sys-run",)])
def test_declined_and_under_the_rocm_name_there_is_no_timer(command):
    assert run(*command, "-o", "out", "--", program(), "shows_timers").stdout == ""
    assert functions() == {}


def test_asking_for_samples_chooses_cpu_time():
    record("out", shares(), 0.05, flags=(), env={"STRAIT_USE_SAMPLING": "ON"})
    assert functions()["work"]["clock"] == "cputime" and "sampling.folded" in names("out")


def test_a_shell_and_its_short_commands_leave_no_log():
    record("out", "sh", "-c", f"sleep 0.2; for i in $(seq 20); do /bin/true; done; {shares()} 0.3; true")
    assert len(list(Path("out/recording").glob("*.strait"))) == 1 and seconds_of("work") > 0.2


def test_a_static_program_gets_no_warning():
    said = record("out", shares("-static"), 0.01, flags=()).stderr
    assert "sampl" not in said.replace(str(shares("-static")), "") and Report("out")["complete"]


def test_every_thread_of_a_hung_program_is_seen_while_it_runs():
    def sees_all(report):
        return {"getchar", "helper", "stuck"} <= {row["function"] for row in report["samples"]}

    with seen_running([program(), "hangs"], [], sees_all):
        pass


def test_the_summary_has_the_work_and_no_idle_thread():
    plugin = build_library(PROGRAMS / "plugin.c", "libplugin.so")
    source = PROGRAMS / "late_library.c"
    OPEN_MPI_4.record(2, "out", OPEN_MPI_4.compile(source, plugin, f"-Wl,-rpath,{plugin.parent}"))
    section = run(STRAIT, "report", "out").stdout.split("Sampled functions")[1].split("\n\n")[0]
    line = 1 + ["SLEEP" in text for text in source.read_text().splitlines()].index(True)
    assert re.search(rf"main, asleep +late_library\.c:{line}\n", section), section
    assert "in_plugin" in section and "MPI_Barrier" in section and "libplugin.so" in section
    assert "poll" not in section and "opal" not in section and len(section.splitlines()) <= 8
    libraries = {(row["rank"], row["library"].split(".")[0]): row for row in Report("out")["libraries"]}
    assert libraries[0, "libplugin"]["time_ns"] > 2e8 and libraries[1, "libmpi"]["in_calls_ns"] > 5e8
    assert libraries[1, "libmpi"]["in_calls_ns"] > 0.9 * sum(
        row["time_ns"] for (rank, name), row in libraries.items() if rank == 1 and name != "[not sampled]"
    )
    assert "epoll_wait" in functions()


@pytest.mark.parametrize("is_sandbox", [False, True], ids=["Linux", "like gVisor"])
def test_python_frames_of_running_and_sleeping_threads(is_sandbox):
    skip_without(Path("/proc/self/timers").exists(), "the kernel's list of timers")
    preload = ["env", f"LD_PRELOAD={build_library(PROGRAMS / 'tickless.c', 'libtickless.so')}"]
    command = (STRAIT, "run", "-o", "out", "--", sys.executable, PROGRAMS / "sleeper.py")
    result = run(*(preload if is_sandbox else []), *command)
    assert cpu_clocks_of_timers(result.stdout) == ([] if is_sandbox else [6])
    assert re.search(r"augment, asleep +sleeper\.py:13", result.stderr), result.stderr
    assert re.search(r"compute +sleeper\.py:9", result.stderr)
    assert seconds_of("augment") > 0.5


def test_an_old_kernel_gets_a_timer_that_cannot_fire_in_a_system_call():
    skip_without(Path("/proc/self/timers").exists(), "the kernel's list of timers")
    listing = record("out", "setarch", "--uname-2.6", program(), "shows_timers").stdout
    assert cpu_clocks_of_timers(listing) == [5] and seconds_of("work") > 0.2


def test_an_old_kernel_keeps_the_program_s_descriptors_its_own():
    record("out", program(), "without_close_range", "keeps_descriptors")


@pytest.mark.parametrize(
    "case",
    [
        "tiny_signal_stack",
        "tiny_coroutine",
        "handler_swaps_without_signal_stack",
        "handler_swaps_off_signal_stack",
        "signal_stack_of_returned_function",
        "own_thread_storage",
        "forbids_system_calls",
    ],
)
def test_what_a_sample_could_crash(case):
    # The kernel itself refuses so small a stack on processors with larger registers.
    skip_without(run(program(), case, status=None).returncode == 0, "a kernel on which the case runs")
    record("out", program(), case)
    assert seconds_of("work") > 0.2 and seconds_of("on_tiny_signal_stack") == 0


def test_the_child_of_a_threaded_program_gets_no_thread():
    assert record("out", program(), "forks").stdout.split() == ["2", "1"]
