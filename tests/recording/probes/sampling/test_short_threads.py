"""Threads that are shorter than a tick get their share, and sampled time adds up to the CPU time."""

import pytest

from recording.probes.sampling.sampled import OPTIMISED, PROGRAMS, read_folded, seconds_in
from support.native import build_program, record
from support.tools import ROOT, query_perfetto


def sample(name, argument, *flags):
    """The stacks, and the numbers that the program printed."""
    program = build_program(PROGRAMS / f"{name}.c", *OPTIMISED, f"-I{ROOT}/include")
    printed = record("out", program, argument, flags=("--sample", *flags)).stdout
    return read_folded("out/sampling.folded"), map(float, printed.split())


@pytest.mark.parametrize("milliseconds, frequency", [(3, 300), (1, 300), (0.3, 300), (3, 50)])
def test_short_threads_get_their_share(milliseconds, frequency):
    stacks, (early, late, process) = sample("short_threads", milliseconds, "-f", frequency)
    assert sum(stacks.values()) == pytest.approx(process, rel=0.02)
    # A thread's clock also has its start, which the program's timers miss and a crowded machine prolongs.
    assert -0.05 < (seconds_in(stacks, "worker") - early - late) / process < 0.12
    assert seconds_in(stacks, "serial") == pytest.approx(0.2, abs=0.05 * process)
    assert seconds_in(stacks, "worker", "early") > 0 < seconds_in(stacks, "worker", "late")


def test_unseen_time_is_shown_and_counts_once_across_an_exec():
    stacks, [process] = sample("unsampled", "replaces_itself")
    assert sum(stacks.values()) == pytest.approx(process, abs=0.02)
    assert seconds_in(stacks, "leaves_early") > 0.14 and stacks[("[not sampled]",)] > 0.1
    assert query_perfetto(
        "out/perfetto-trace.pftrace", "select count(*) from slice where name = '[not sampled]'"
    ) == [[(0,)]]


def test_a_pause_leaves_out_unseen_time_too():
    stacks, _ = sample("unsampled", "pauses")
    assert seconds_in(stacks, "leaves_early") == 0 and 0.05 <= sum(stacks.values()) < 0.12


def test_real_time_has_the_sleep_of_short_threads():
    stacks, _ = sample("unsampled", "short_sleeps", "realtime")
    assert seconds_in(stacks, "dozes") > 0.18
