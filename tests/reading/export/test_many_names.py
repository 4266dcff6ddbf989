"""A program may give every range a name of its own."""

import resource
from pathlib import Path

import pytest

from support.native import build_program, record
from support.tools import STRAIT, not_sanitized, run

NAMES = 50_000


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names") / "out"
    record(folder, build_program(Path(__file__).parent / "programs/named_ranges.c"), NAMES)
    return folder


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (2000 * NAMES, 2000 * NAMES))


@not_sanitized("the shadow memory alone is past the limit")
@pytest.mark.parametrize("kind, copies", [("text", 1), ("json", 2), ("perfetto", 1)])
def test_an_export_has_every_name_and_needs_little_memory(recording, kind, copies):
    run(STRAIT, "export", recording, "--format", kind, "-o", "converted", preexec_fn=limit_memory)
    data = Path("converted").read_bytes()
    assert (data.count(b"step "), data.count(b"x" * 2000)) == (copies * NAMES, copies)
    assert len(data) < 1000 * NAMES
