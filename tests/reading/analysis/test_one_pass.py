"""Counts how often a report reads each chunk of events from the disk, which it must do to decode one."""

import re
import struct
from collections import Counter
from pathlib import Path

import pytest

from compiling.cache.stores import need_strace
from support.logs import CHUNK_HEADER, CHUNK_MAGIC, EVENTS, Job
from support.tools import ROOT, STRAIT, Report, not_sanitized, run

FIXTURES = ROOT / "tests/fixtures"
RECORDINGS = sorted(str(folder.parent.relative_to(FIXTURES)) for folder in FIXTURES.rglob("recording"))
pytestmark = not_sanitized("the leak checker cannot work under strace")


def chunks_of(folder):
    """The process and the number of each chunk of events, by its file and where its payload starts."""
    chunks = {}
    for path in filter(Path.is_file, Path(folder).resolve().rglob("*")):
        data = path.read_bytes()
        for magic in re.finditer(re.escape(struct.pack("<Q", CHUNK_MAGIC)), data):
            _, process, sequence, kind, *_ = CHUNK_HEADER.unpack_from(data, magic.start())
            if kind == EVENTS:
                chunks[str(path), magic.start() + CHUNK_HEADER.size] = process, sequence
    return chunks


def times_read(folder, *options):
    """The different numbers of times that chunks were read."""
    need_strace()
    traces = Path(f"reads{len(options)}")
    traces.mkdir()
    strace = ("strace", "-ff", "-y", "-s0", "-etrace=pread64", f"-o{traces}/thread")
    run(*strace, STRAIT, "report", folder, *options)
    chunks = chunks_of(folder)
    reads = Counter(
        chunks.get((path, int(offset)))
        for trace in traces.iterdir()
        for path, offset in re.findall(r"pread64\(\d+<(.*)>, .*, (\d+)\)", trace.read_text())
    )
    return {reads[chunk] for chunk in chunks.values()}


def check(folder):
    assert times_read(folder) == {1}
    assert times_read(folder, "--html", "page.html") <= {1, 2}


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_stored_recording(name):
    check(FIXTURES / name)


def test_ranks_with_several_threads_that_never_finished():
    job = Job(2)
    for number, rank in enumerate(job):
        for tag, thread in enumerate((rank, rank.thread())):
            thread.send(1 - number, tag)
            thread.wait(thread.start("MPI_Irecv", 1 - number, 9), until=None)
    check(job.write("out", finish=False))


def test_ranks_with_very_many_peers():
    job = Job(512)
    for rank in job[:2]:
        for peer in range(512):
            for line in range(1, 10):
                rank.call("MPI_Send", (1, peer, 0, 8), line=line)
    assert times_read(job.write("out")) == {1}


def test_a_rank_that_needs_more_than_its_share_of_memory_is_read_again():
    job = Job(512)
    for peer in [*range(512)] * 2:
        for line in range(1, 10):
            for _ in range(8):
                job[0].call("MPI_Send", (1, peer, 0, 8), line=line)
        job[0].work(100)
    assert times_read(job.write("out")) == {1, 2}
    report, plain = Report("out"), Report("out", "--no-findings")
    assert (report["calls"], report["traffic"]) == (plain["calls"], plain["traffic"])
    assert report.traffic()[0, 511] == (144, 1152)
