"""What docs/limits.md allows is read, and what it does not is refused.

The inputs that are refused would otherwise take hours, or more memory than there is.
"""

import ctypes
import gzip
import json
import os
import shutil
import struct
from pathlib import Path

import pytest

from compiling.cache.stores import cache
from support import logs
from support.tools import ROOT, STRAIT, Report, run

MIB = 1 << 20


def read_config(contents, status=0):
    Path("config").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return run(STRAIT, "settings", "--json", env={"STRAIT_CONFIG_FILE": "config"}, status=status)


def nested_json(depth):
    return '{"a":' * (depth - 1) + '{"STRAIT_OUTPUT_PATH": "found"}' + "}" * (depth - 1)


FOUND = "STRAIT_OUTPUT_PATH = found\n"
ALLOWED_CONFIGS = {
    "size": FOUND.ljust(4 * MIB, "#"),
    "unbreakable spaces": FOUND + "\xa0" * (2 * MIB - 100),
    "settings": "STRAIT_VERBOSE = 0\n" * 9999 + FOUND,
    "expansion": f"$A = {'x' * MIB}\n$B = $A$A$A$A\n" + FOUND,
    "JSON nesting": nested_json(32),
    "JSON list": '{"STRAIT_OUTPUT_PATH": "found", "a": [' + "{}," * 400_000 + "{}]}",
    "XML nesting": "<a>" * 200_000 + "<STRAIT_OUTPUT_PATH>found</STRAIT_OUTPUT_PATH>" + "</a>" * 200_000,
    "stray halves of UTF-16": (FOUND + "#" + "\udc00" * 9).encode("utf-16", "surrogatepass"),
}
REFUSED_CONFIGS = {
    "config: a config file can have at most 4 MiB": "#" * (4 * MIB + 1),
    "config:10001: more than 10000 settings": "STRAIT_VERBOSE = 0\n" * 10001,
    "config: more than 10000 settings": "<a>" + "<STRAIT_VERBOSE/>" * 10001 + "</a>",
    "config:10001: more than 10000 environment variables": "$env:A = 0\n" * 10001,
    "config:23: the variables expand to more than 4 MiB": "$A = x\n" + "$A = $A$A\n" * 60,
    "config:23: the variables expand": "$env:A = x\n" + "$env:A = $env:A$env:A\n" * 60,
    "config: nested more than 32 deep": nested_json(33),
    "config: nested more than 32": nested_json(200_000),
    "config: the value of STRAIT_OUTPUT_PATH has a NUL byte": r'{"STRAIT_OUTPUT_PATH": "a\u0000/b"}',
}


@pytest.mark.parametrize("name", ALLOWED_CONFIGS)
def test_a_config_file_at_a_limit_is_read(name):
    assert '"found"' in read_config(ALLOWED_CONFIGS[name]).stdout


@pytest.mark.parametrize("message", REFUSED_CONFIGS)
def test_a_config_file_past_a_limit_is_refused(message):
    assert message in read_config(REFUSED_CONFIGS[message], status=2).stderr


def test_a_config_file_that_never_ends_is_refused():
    result = run(STRAIT, "settings", env={"STRAIT_CONFIG_FILE": "/dev/zero"}, status=2)
    assert "at most 4 MiB" in result.stderr


def test_the_largest_rank_of_a_list():
    assert "2147483647" in read_config("STRAIT_RANK_FILTER_OUTPUT = 0-2147483647").stdout
    assert "is not a rank" in read_config("STRAIT_RANK_FILTER_OUTPUT = 0-2147483648", status=2).stderr


@pytest.fixture
def inside():
    """The files of a recording of three ranks."""
    return Path(shutil.copytree(ROOT / "tests/fixtures/version-1", "out"), "recording")


def test_a_manifest_may_hold_the_longest_command(inside):
    job = json.loads((inside / "job.json").read_text())
    (inside / "job.json").write_text(json.dumps(job | {"command": ["./ring", '\\"[{' * (MIB // 2)]}))
    assert Report("out")["complete"]


def test_a_manifest_past_a_limit_is_named_and_the_calls_are_read(inside):
    whole = Report("out")
    os.truncate(inside / "job.json", 1 << 40)
    for rank, depth in enumerate((32, 33)):
        path = inside / f"rank-{rank}.json"
        path.write_text('{"more":' + "[" * (depth - 1) + "]" * (depth - 1) + "," + path.read_text()[1:])
    report = Report("out")
    assert sorted(report["problems"]) == ["job.json cannot be read: File too large", "rank-1.json is damaged"]
    assert report["calls"] == whole["calls"]


def test_a_number_of_a_manifest_must_fit(inside):
    path = inside / "rank-0.done"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"end_unix_ns": 10**27}))
    assert "rank-0.done is damaged" in Report("out")["problems"]


def test_pipes_and_devices_in_a_recording_are_not_read(inside):
    whole = Report("out")
    (inside / "job.json").unlink()
    os.mkfifo(inside / "job.json")
    os.mkfifo(inside / "rank-0.1.tail")
    (inside / "rank-0.2.strait").symlink_to("/dev/zero")
    report = Report("out")
    assert len(report["problems"]) == 3 and report["calls"] == whole["calls"]


def with_chunk(kind, payload, sequence=None):
    """A recording of one rank, with one more chunk."""
    logs.Job(1).write("out")
    chunks = logs.read_chunks(next(Path("out/recording").glob("*/*.live")))
    fields = list(chunks[-1][0])
    fields[2], fields[3], fields[6] = sequence or len(chunks), kind, 7
    logs.write_log("out", 0, 1, [*chunks, (fields, payload)])
    return "out"


@pytest.mark.parametrize("size, complete", [(4 * MIB, True), (4 * MIB + 1, False)])
def test_the_size_of_a_chunk_of_events(size, complete):
    nothing = logs.varint(6 << 2 | 3)
    assert Report(with_chunk(logs.EVENTS, bytes(112).ljust(size, nothing)))["complete"] == complete


@pytest.mark.parametrize("depth, complete", [(64, True), (66, False)])
def test_the_nesting_of_calls(depth, complete):
    define = b"".join(map(logs.varint, (3, 0, logs.SHAPE_IDS["MPI_Waitall"], 1)))
    calls = (logs.varint(1) + logs.varint(5)) * depth + logs.varint(5 << 2) * depth
    assert Report(with_chunk(logs.EVENTS, bytes(112) + define + calls))["complete"] == complete


def test_the_last_number_of_a_chunk_does_not_wrap():
    (problem,) = Report(with_chunk(logs.EVENTS, bytes(112), sequence=2**32 - 1))["problems"]
    assert "4294967293 of 4,294,967,296 chunks lost" in problem


def test_the_size_of_a_job(inside):
    path = inside / "rank-0.json"
    recorded = [[7, 2**62], [1, 4], [5, 5], [-9, 3]] * 1000
    path.write_text(json.dumps(json.loads(path.read_text()) | {"job_size": 2**62, "recorded": recorded}))
    assert Report("out")["problems"] == ["ranks 3-5,7-16777215: not in the recording"]


def test_no_time_is_later_than_146_years():
    job = logs.Job(2)
    job[0].work(2**63 // 1000 - 1000).send(1)
    job[1].work(job[0].now - 200).recv(0, until=job[0].now)
    assert Report(job.write("out"), "--html", "page.html")["end_ns"] == 2**62 - 1


def test_ids_that_leap_do_not_size_a_table():
    sampled_thread = 18
    leaps = b"".join(logs.definition(sampled_thread, (step * 65000, 1)) for step in range(50_000))
    assert Report(with_chunk(logs.DEFINITIONS, leaps))["complete"]


def test_a_sampled_stack_keeps_its_outer_1024_frames():
    stack, sampled_thread, frames = 17, 18, 100_000
    shape = logs.definition(logs.SHAPE, (1700, 4, 32, 33), ("cputime", "sampling", "time_ns", "stack"))
    chain = b"".join(logs.definition(stack, (id, id - 1, 1, 16)) for id in range(1, frames + 1))
    with_chunk(logs.DEFINITIONS, shape + chain + logs.definition(sampled_thread, (1, 100)))
    chunks = logs.read_chunks(next(Path("out/recording").glob("*/*.live")))
    sample = b"".join(map(logs.varint, (3, 0, 1700, 0, 7 << 2 | 3, 0, 3, 2 * 5000, 2 * frames, 0, 0)))
    chunks[1] = (chunks[1][0], chunks[1][1] + sample)
    logs.write_log("out", 0, 1, chunks)
    run(STRAIT, "export", "out", "--format", "folded", "-o", "folded")
    assert Path("folded").read_text().count("[app]") == 1024


def analyze(rows, status=0, more_columns=""):
    Path("sysinfo.csv").write_text("gpu_arch\ngfx942\n")
    table = f"Dispatch_ID,Kernel_Name,Start_Timestamp,End_Timestamp{more_columns}\n{rows}"
    Path("pmc_perf.csv.gz").write_bytes(gzip.compress(table.encode(), 1))
    return run(STRAIT, "kernel", "analyze", "-p", ".", "--json", status=status)


def test_a_long_cell_of_quotes_is_read():
    assert "pmc_perf.csv.gz:2: Start_Timestamp is" in analyze('0,"' + '""' * 8 * MIB + '",x,1\n', 1).stderr


def test_counter_files_past_a_limit_are_refused():
    assert "pmc_perf.csv.gz:2: the row does not end" in analyze("0," + "k" * 70 * MIB + ",0,1\n", 1).stderr
    assert "more than 1000000 columns" in analyze("", 1, "," * 999_997).stderr
    Path("profiling_config.yaml").symlink_to("/dev/zero")
    assert "profiling_config.yaml has more than 16 MiB" in analyze("0,k,0,1\n", 1).stderr


def checksum(key, data):
    digest = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    digest.restype = ctypes.c_uint64
    return digest(key, ctypes.c_size_t(len(key))) ^ digest(data, ctypes.c_size_t(len(data)))


def write_pack(count, frame, damaged=False):
    """Its entries all name the one frame."""
    keys = [number.to_bytes(32, "big") for number in range(count)]
    sums = [0 if damaged else checksum(key, frame) for key in keys]
    index = b"".join(
        struct.pack("<32s3Q2I", k, 32 + 64 * count, len(frame), s, 1, 0) for k, s in zip(keys, sums)
    )
    header = struct.pack("<8s3Q", b"STRAITPK", 1, count, checksum(bytes(32), index))
    Path("one.pack").write_bytes(header + index + frame)
    Path("one.pack").chmod(0o600)


def zeros_frame(blocks, claimed_bytes):
    """Zstandard at its densest: four bytes for 128 KiB."""
    heads = [(128 << 10) << 3 | 2 | (block == blocks - 1) for block in range(blocks)]
    return struct.pack("<IBQ", 0xFD2FB528, 0xE0, claimed_bytes) + b"".join(
        struct.pack("<I", h) for h in heads
    )


def test_an_entry_is_no_larger_than_its_frame_can_be():
    write_pack(1, zeros_frame(100, 100 << 17))
    assert "added 1 kernel" in cache("merge", "-o", "store", "one.pack").stdout
    write_pack(1, zeros_frame(100, 1 << 50))
    assert "one.pack is damaged" in cache("merge", "-o", "store", "one.pack", status=1).stderr


@pytest.mark.parametrize("count, blocks, damaged", [(20, 1000, False), (200_000, MIB, True)])
def test_a_pack_whose_entries_overlap_is_damaged(count, blocks, damaged):
    write_pack(count, zeros_frame(1, 128 << 10) * blocks, damaged)
    assert "one.pack is damaged" in cache("merge", "-o", "store", "one.pack", status=int(damaged)).stderr
