"""An export's size and memory grow no faster than the job."""

import collections
import json
import resource
import shutil
from pathlib import Path

import pytest

from recording.launch.jobs import names
from recording.probes.sampling.sampled import functions
from support.native import build_program, record
from support.stacks import OPEN_MPI_4
from support.tools import STRAIT, not_sanitized, run

PROGRAMS = Path(__file__).with_name("programs")
REQUESTS = 200_000


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    """The records of its samples take a few kilobytes, and their frames stand for hundreds."""
    folder = tmp_path_factory.mktemp("deep") / "out"
    program = build_program(PROGRAMS / "random_descent.c", "-O0")
    return folder, record(folder, program, flags=("--sample", "--export-limit", "32K")).stderr


def test_sampled_frames_count_against_the_export_limit(deep):
    folder, said = deep
    assert "above the export limit" in said and names(folder) == ["recording"]


def test_default_samples_count_only_with_the_frames_that_a_trace_shows():
    """A program with this name is taken for an interpreter, whose frames are left out."""
    shutil.copy(build_program(PROGRAMS / "random_descent.c", "-O0"), "python_descent")
    said = record("out", "./python_descent", flags=("--export-limit", "32K")).stderr
    assert "above the export limit" not in said and len(names(Path("out"))) > 1


def test_stacks_that_all_differ_give_a_small_profile_with_all_the_time(deep):
    folder, _ = deep
    run(STRAIT, "export", folder, "--format", "json", "-o", "deep.json")
    [[tree]] = json.loads(Path("deep.json").read_text())["timemory"]["sampling_wall_clock"]["graph"]
    own_ns, rows, waiting = collections.Counter(), 0, tree["children"]
    while waiting:
        item = waiting.pop()
        own_ns[item["node"]["prefix"]] += item["node"]["exclusive"]["entry"]["accum"]
        rows += 1
        waiting += item["children"]
    sampled = functions(folder)
    assert +own_ns == {name: row["self_ns"] for name, row in sampled.items() if row["self_ns"]}
    # Each sample has 200 frames.
    assert "[rarely sampled calls]" in own_ns and rows < 20 * sampled["main"]["total_samples"]


@not_sanitized("the shadow memory alone is past the limit")
def test_a_wait_for_many_requests_needs_little_memory():
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (600 * REQUESTS, 600 * REQUESTS))

    OPEN_MPI_4.record(1, "out", OPEN_MPI_4.compile(PROGRAMS / "wide_wait.c"), REQUESTS)
    run(STRAIT, "export", "out", preexec_fn=limit_memory)
    assert Path("out/perfetto-trace.pftrace").stat().st_size > 100 * REQUESTS
