"""A damaged recording gives what is intact, says what is not, and never gives a wrong count."""

import json
import random
import shutil
import struct
from pathlib import Path

import pytest

from support.stacks import OPEN_MPI_4
from support.tools import ROOT, STRAIT, Report, query_perfetto, run

FILE_HEADER_BYTES = 40
CHUNK_HEADER_BYTES = 80
EVENTS, DEFINITIONS = 1, 2


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("halo") / "out"
    # The tests choose a chunk of calls by its position, among which those of samples would come at random.
    flags = ("--output-format", "raw", "--sample=off")
    OPEN_MPI_4.record(2, folder, OPEN_MPI_4.compile(ROOT / "examples/halo.c"), flags=flags)
    return folder


@pytest.fixture
def log(original):
    """Rank 1's log, in a copy of the recording."""
    shutil.copytree(original, "out")
    return next(Path("out/recording").glob("rank-1.*.strait"))


def chunks(log, kind):
    """The offsets at which the payloads of that kind start."""
    data, offset, found = log.read_bytes(), FILE_HEADER_BYTES, []
    while offset < len(data):
        if data[offset + 20] == kind:
            found.append(offset + CHUNK_HEADER_BYTES)
        offset += CHUNK_HEADER_BYTES + struct.unpack_from("<I", data, offset + 36)[0]
    return found


def flip(log, offset):
    data = bytearray(log.read_bytes())
    data[offset] ^= 0x10
    log.write_bytes(data)


def test_a_bad_byte_costs_one_chunk(log, original):
    flip(log, chunks(log, EVENTS)[1] + 100)
    report, whole = Report("out"), Report(original)
    assert not report["complete"]
    assert [line[:36] for line in report["problems"]] == ["rank 1: the log is damaged or cut sh"]
    assert report.calls(0) == whole.calls(0)
    assert report.calls(1)["MPI_Init"] == report.calls(1)["MPI_Finalize"] == (1, 0, 0)
    assert 0 < report.calls(1)["MPI_Allreduce"][0] < 300
    assert "The recording is incomplete" in run(STRAIT, "report", "out").stdout


def test_no_arrow_is_guessed_across_a_hole(log):
    flip(log, chunks(log, EVENTS)[1] + 100)
    assert "damaged" in run(STRAIT, "export", "out", "-o", "trace").stderr
    # In each step the receive is request 1 or 2 of four, and the send 3 or 4.
    slices, arrows = query_perfetto(
        "trace",
        "select count(*) from slice",
        """
        select distinct (extract_arg(a.arg_set_id, 'debug.request') - 1) / 4
                        - (extract_arg(b.arg_set_id, 'debug.results[0].request') - 1) / 4
        from flow join slice a on a.id = slice_out join slice b on b.id = slice_in""",
    )
    assert slices == [(Report("out")["records"],)]
    assert arrows == [(0,)]


def test_the_definitions_have_a_spare_copy(log, original):
    flip(log, chunks(log, DEFINITIONS)[0] + 10)
    assert Report("out") == Report(original)


def test_a_file_cut_between_chunks_is_noticed(log):
    log.write_bytes(log.read_bytes()[: chunks(log, EVENTS)[-1] - CHUNK_HEADER_BYTES])
    report = Report("out")
    assert not report["complete"] and report["open_calls"] == []
    assert "MPI_Init" in report.calls(1) and "MPI_Finalize" not in report.calls(1)


@pytest.mark.parametrize(
    "name, contents, complaint",
    [
        ("rank-1.*.strait", None, "rank 1: a log is missing"),
        ("rank-1.*.strait", b"", "is damaged beyond use"),
        ("rank-1.done", None, "rank 1: no end was recorded"),
        ("rank-1.json", b'{"host": 3', "rank-1.json is damaged"),
        ("job.json", b"\0\0", "job.json is damaged"),
        ("rank-1*", None, "rank 1: not in the recording"),
    ],
)
def test_a_lost_file_is_named_and_the_other_rank_is_whole(log, original, name, contents, complaint):
    for path in log.parent.glob(name):
        path.unlink() if contents is None else path.write_bytes(contents)
    report = Report("out")
    assert (report["ranks"], report["complete"]) == (2, False)
    assert any(complaint in line for line in report["problems"]), report["problems"]
    assert report.calls(0) == Report(original).calls(0)


def test_random_damage_never_inflates_a_count_or_passes_unnoticed(log, original):
    whole, data, generator = Report(original).calls(1), log.read_bytes(), random.Random(1)
    for attempt in range(150):
        damaged = bytearray(data)
        offset = generator.randrange(160 if attempt % 5 == 0 else len(data))
        if attempt % 3 == 0:
            del damaged[offset:]
        else:
            damaged[offset : offset + 8] = generator.randbytes(8)
        log.write_bytes(damaged)
        report = Report("out")
        assert all(found <= whole[name] for name, found in report.calls(1).items()), offset
        assert report.calls(1) == whole or not report["complete"], offset


def test_random_damage_to_an_unsealed_log_never_crashes_a_reader():
    shutil.copytree(ROOT / "tests/fixtures/version-1-killed", "out")
    log = next(Path("out/recording").glob("rank-0.spool/*.live"))
    data, generator = log.read_bytes(), random.Random(2)
    used = [offset for offset, byte in enumerate(data) if byte != 0 and offset > FILE_HEADER_BYTES]
    for attempt in range(120):
        damaged = bytearray(data)
        for offset in generator.sample(used, 3):
            damaged[offset] = generator.randrange(256)
        log.write_bytes(damaged)
        assert "MPI_Init" in Report("out").calls(1)
        run(STRAIT, "export", "out", "--format", ("perfetto", "rocpd", "json")[attempt % 3], "-o", ".")


def test_a_newer_format_is_refused_by_name(log):
    job = Path("out/recording/job.json")
    job.write_text(json.dumps(json.loads(job.read_text()) | {"version": 99}))
    assert "format version 99" in run(STRAIT, "report", "out", status=1).stderr


def test_a_folder_without_a_recording_is_refused():
    assert "holds no recording" in run(STRAIT, "report", ".", status=1).stderr
    assert "No such file" in run(STRAIT, "report", "nowhere", status=1).stderr
