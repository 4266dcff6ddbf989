"""A log says what its functions mean, and readers go by that alone."""

import functools
import tempfile
from pathlib import Path

from support import logs
from support.stacks import OPEN_MPI_4, program_folder
from support.tools import ROOT, Report


@functools.cache
def record_a_late_rank():
    folder = Path(tempfile.mkdtemp(dir=program_folder().name)) / "out"
    program = OPEN_MPI_4.compile(ROOT / "tests/reading/analysis/programs/together.c")
    OPEN_MPI_4.record(2, folder, program, "MPI_Comm_split")
    return folder


def blame(folder):
    report = Report(folder)
    findings = [(found["id"], found["rank"], found["cost_ns"]) for found in report["findings"]]
    return findings, report["waits"], report["critical_path"] is None


def test_a_log_without_its_meanings_gives_the_same_report():
    def forget(kind, numbers, texts):
        if kind in (logs.SHAPE, logs.COMMUNICATOR, logs.RANK):
            assert len(texts) == {logs.SHAPE: len(numbers) + 2, logs.COMMUNICATOR: 2, logs.RANK: 3}[kind]
            texts.pop()

    logs.rewrite_definitions(record_a_late_rank(), "out", lambda *_: None)
    stated = Report("out")
    Path("out").rename("stated")
    assert Report(logs.rewrite_definitions(record_a_late_rank(), "out", forget)) == stated


def test_a_layer_that_no_reader_knows_gets_the_same_blame():
    def rename(kind, numbers, texts):
        if kind == logs.SHAPE:
            texts[:-1] = [text[::-1] for text in texts[:-1]]
        elif kind == logs.COMMUNICATOR:
            texts[0] = texts[0][::-1]

    known = blame(record_a_late_rank())
    assert ("collective_imbalance", 1) in [found[:2] for found in known[0]]
    assert blame(logs.rewrite_definitions(record_a_late_rank(), "out", rename)) == known
