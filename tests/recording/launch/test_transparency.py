"""The program runs as if the launcher were not there."""

import os
import signal
from pathlib import Path

import pytest

from recording.launch.jobs import PROGRAMS, RAW, errors, names, running, strait_run
from support.stacks import MPICH_4
from support.tools import STRAIT, finish, run


@pytest.mark.parametrize("status", [0, 1, 42, 255])
def test_exit_status_passes_through(status):
    strait_run("--", "sh", "-c", f"exit {status}", status=status)


@pytest.mark.parametrize("name", ["SIGKILL", "SIGSEGV", "SIGTERM", "SIGINT", "SIGXFSZ"])
def test_launcher_dies_of_the_programs_signal(name):
    strait_run("--", "sh", "-c", f"kill -{name[3:]} $$", status=-signal.Signals[name])


def test_standard_streams_belong_to_the_program():
    Path("input").write_text("one\ntwo\n")
    with open("input") as stdin:
        result = strait_run("-v", "2", "--", "sh", "-c", "cat; echo own >&2", stdin=stdin)
    assert result.stdout == "one\ntwo\n"
    assert "own" in result.stderr.splitlines()


def test_message_that_nobody_reads_does_not_stop_the_program():
    reader, writer = os.pipe()
    os.close(reader)
    strait_run("-v", "2", "--", "sh", "-c", "exit 3", stderr=writer, status=3)
    os.close(writer)


def test_environment_gains_only_what_loads_the_probe():
    given = {"ODD": "a b\n=c", "LD_PRELOAD": "libm.so.6"}
    plain, traced = (
        dict(entry.split("=", 1) for entry in result.stdout.split("\0")[:-1])
        for result in (run("env", "-0", env=given), strait_run("env", "-0", env=given))
    )
    changed = {name for name in plain | traced if plain.get(name) != traced.get(name)}
    assert {name for name in changed if not name.startswith("_STRAIT_")} == {
        "LD_PRELOAD",
        "ASAN_OPTIONS",
        "CUDA_INJECTION64_PATH",
        "NVTX_INJECTION64_PATH",
    }
    assert traced["LD_PRELOAD"].endswith(":libm.so.6")


@pytest.mark.parametrize("before", [[], ["env", "--ignore-signal=HUP,PIPE,XFSZ,CHLD", "--block-signal=USR1"]])
@pytest.mark.parametrize(
    "probe", [["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"]]
)
def test_signal_state_and_descriptors_are_inherited_unchanged(before, probe):
    assert run(*before, STRAIT, "run", "--", *probe).stdout == run(*before, *probe).stdout


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["launcher", "group"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGRTMIN], ids=str)
def test_signal_arrives_exactly_once(send, number):
    counter = MPICH_4.compile(PROGRAMS / "count_signals.c")
    with running(STRAIT, "run", *RAW, "--", counter, int(number)) as launcher:
        assert launcher.stdout.readline() == "ready\n"
        send(launcher.pid, number)
        assert launcher.stdout.readline() == "got\n"
        os.kill(launcher.pid, signal.SIGRTMAX)
        assert launcher.stdout.read() == ""
        finish(launcher)


@pytest.mark.parametrize("program, status", [("no-such-program", 127), ("./absent", 127), ("./data", 126)])
def test_program_that_cannot_run_fails_as_in_a_shell(program, status):
    Path("data").touch()
    [message] = errors(strait_run("--", program, status=status).stderr)
    assert f"cannot run {program}" in message
    assert names() == ["data"]


@pytest.mark.parametrize("separators", [0, 1, 2])
def test_zero_one_or_two_separators(separators):
    result = strait_run("-o", "out", *["--"] * separators, "echo", "x", "--", "-o", "--help")
    assert result.stdout == "x -- -o --help\n"
    assert names() == ["out"]
