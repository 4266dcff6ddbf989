"""Programs that change their ids, start others, or have little stack run as they do without sampling."""

import subprocess
from pathlib import Path

import pytest

from recording.launch.jobs import running
from recording.probes.sampling.sampled import CLOCKS, OPTIMISED, PROGRAMS, sample, seconds_in
from support.native import build_program, record
from support.tools import STRAIT, Report, finish, not_sanitized, run, wait_until


def program(*flags):
    return build_program(PROGRAMS / "unnoticed.c", *OPTIMISED, *flags)


def test_every_form_of_exec_keeps_arguments_and_samples():
    assert record("out", program(), "execs", 0, flags=["--sample"]).stdout.split() == list("012345678")
    # A program without a sample leaves no log.
    assert Report("out")["complete"] and len(list(Path("out/recording").glob("*.strait"))) == 9


@pytest.mark.parametrize("clock", CLOCKS)
def test_children_inherit_no_timer(clock):
    assert seconds_in(sample(program(), "children", flags=(clock, 1000)), "work") > 0.1


def test_ids_change_with_the_capabilities_of_the_calling_thread():
    if run(program(), "ids", status=None).returncode != 0:
        pytest.skip("only root can change its ids")
    assert seconds_in(sample(program(), "ids"), "work") > 0.1


SMALLEST_THREAD = pytest.param("smallest_thread", marks=not_sanitized("the recorder's frames outgrow it"))


@pytest.mark.parametrize("case", ["alternate_stack", SMALLEST_THREAD])
def test_exit_from_a_small_stack(case):
    run(program(), case, status=7)
    record("out", program(), case, flags=["--sample", "--host"], status=7)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitizers(sanitizer):
    checked = program(f"-fsanitize={sanitizer}")
    if run(checked, "thread_and_child", status=None).returncode != 0:
        pytest.skip("this sanitizer does not run on this kernel")
    assert seconds_in(sample(checked, "thread_and_child"), "work") > 0.1


def test_sampler_says_that_the_log_has_no_room():
    command = (STRAIT, "run", "-o", "out", "--sample", "--", program(), "no_room")
    with open("said", "w") as said, running(*command, stdin=subprocess.PIPE, stderr=said) as process:
        wait_until(lambda: "cannot write the recording" in Path("said").read_text(), "the error")
        finish(process, status=None)
    assert "File too large. The program runs on" in Path("said").read_text()
