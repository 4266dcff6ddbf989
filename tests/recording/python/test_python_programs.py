"""Python programs under `strait run`, from their frames to the report."""

import json
import subprocess
from pathlib import Path

import pytest

from recording.launch.jobs import running
from recording.probes.sampling.sampled import sample, seconds_in
from recording.python.frame_log import Log
from recording.python.interpreters import PROGRAMS, VERSIONS, python
from support.native import build_library
from support.stacks import OPEN_MPI_4
from support.tools import CONDA, STRAIT, Report, finish, not_sanitized, require, run, skip_without, wait_until

pytestmark = not_sanitized("Python would need its runtime preloaded")


def test_a_finding_has_the_line_and_its_callers():
    OPEN_MPI_4.record(2, "out", python("3.11"), PROGRAMS / "late.py")
    [finding] = (finding for finding in Report("out")["findings"] if finding["id"] == "late_sender")
    assert (finding["file"], finding["line"]) == (str(PROGRAMS / "late.py"), 11)
    frames = [
        (frame["function"], frame["line"]) for frame in finding["stack"] if frame["module"] == "late.py"
    ]
    assert frames == [("exchange", 11), ("Solver.steps", 19), ("<module>", 22)]


@pytest.mark.parametrize("version", VERSIONS)
def test_python_and_native_frames_form_one_stack(version):
    native = build_library(PROGRAMS / "native.c", "libnative.so")
    stacks = sample(python(version), PROGRAMS / "mixed.py", native, flags=("realtime",))
    chain = "outer first middle __imatmul__ second inner compute".split()
    ours = {
        tuple(name for name in (full.split(".")[-1] for full in stack) if name in chain) for stack in stacks
    }
    # It computes in the last function, and sleeps in the one before.
    assert {tuple(chain), tuple(chain[:-1])} <= ours
    assert all(list(stack) == chain[: len(stack)] for stack in ours)
    assert seconds_in(stacks, "collect", "[garbage collection]") > 0
    assert not any("compute" in stack and "[garbage collection]" in stack for stack in stacks)


@pytest.mark.parametrize("version", ["3.12", "3.13", "3.14"])
def test_fork_warns_only_of_the_program_s_own_threads(version):
    result = run(STRAIT, "run", "-o", "out", "--", python(version), PROGRAMS / "forks.py")
    assert result.stdout.split() == ["0", "1"]


def sampled_stacks():
    """Without the names of classes, as py-spy gives them."""
    return [
        [[file, name.split(".")[-1], line] for file, name, line in log.stack(frame)]
        for log in map(Log, Path("out").rglob("*.live"))
        for frame in log.frames
    ]


@pytest.mark.parametrize("version", ["3.9", "3.11", "3.14"])
def test_stacks_agree_with_py_spys(version):
    spy = CONDA / "py-spy/bin/py-spy"
    require(spy.exists(), spy)
    command = (
        STRAIT,
        "run",
        "-o",
        "out",
        "--sample",
        "realtime",
        "--",
        python(version),
        PROGRAMS / "waits.py",
    )
    with running(*command, stdin=subprocess.PIPE) as process:
        pid = process.stdout.readline().strip()

        def agree():
            dump = run(spy, "dump", "--json", "--nonblocking", "--pid", pid, status=None)
            skip_without("ermission" not in dump.stderr, "leave to read another process")
            theirs = [
                [[frame["filename"], frame["name"], frame["line"]] for frame in thread["frames"]]
                for thread in json.loads(dump.stdout or "[]")
            ]
            ours = sampled_stacks()
            innermost = sorted(stack[0][1] for stack in theirs if stack)
            return innermost == ["lines", "wait"] and all(stack in ours for stack in theirs)

        wait_until(agree, "both threads to be sampled where py-spy sees them", timeout=30)
        finish(process)
