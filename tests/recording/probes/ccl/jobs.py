"""What the tests of NCCL and RCCL share, with or without a GPU."""

import sqlite3
from pathlib import Path

from pytest import approx

from support.native import DOUBLES, build_library, build_program
from support.tools import STRAIT, Report, run

PROGRAMS = Path(__file__).parent / "programs"
MILLION = 1_000_000


def nccl(*flags):
    return build_library(DOUBLES / "nccl.c", "libnccl.so.2", *flags)


def rccl(*flags):
    return build_library(DOUBLES / "nccl.c", "librccl.so.1", *flags)


def program(name, *flags):
    return build_program(PROGRAMS / f"{name}.c", *flags)


def database(folder):
    run(STRAIT, "export", folder, "--format", "rocpd", "-o", "exported.db")
    return sqlite3.connect("exported.db")


def calls_in(folder):
    """Each NCCL or RCCL call with its arguments, in the order of time."""
    rocpd = database(folder)
    regions = "select id, name, pid from regions where category = 'rocm_rccl_api' order by start"
    calls = {key: {"name": name, "pid": pid} for key, name, pid in rocpd.execute(regions)}
    for key, name, value in rocpd.execute("select id, name, value from region_args"):
        if key in calls:
            calls[key][name] = int(value) if str(value).lstrip("-").isdigit() else value
    return list(calls.values())


def collectives(report):
    return {(row["name"], row["gpu"], row["comm_size"]): row for row in report["collectives"]}


def check_attribution(folder, gpus):
    """Holds the report of programs/kernels.c against its kernels' times. `gpus` are those of its ranks."""
    rocpd = database(folder)
    kernels = rocpd.execute('select start, "end" from kernels order by start').fetchall()
    [(copy_ns,)] = rocpd.execute(f"select duration from memory_copies where size = {MILLION}")
    assert len(kernels) == 13 + len(gpus)
    lengths = [end - start for start, end in kernels]
    (first_start, first_end), (second_start, second_end) = kernels[5:7]
    overlap_ns = max(0, min(first_end, second_end) - max(first_start, second_start))
    exchange_ns, gather_ns, scatter_ns, reduce_scatter_ns, all_to_all_ns = lengths[-6:-1]

    # GPU time, the time that bandwidth goes by, payload, and the ratio of bus to algorithm bandwidth.
    own = gpus[0]
    expected = {
        ("ncclAllReduce", own, 4): (sum(lengths[1:4]), None, 6, 1.5),
        ("ncclAllGather", own, 4): (sum(lengths[5:7]) - overlap_ns, None, 16, 0.75),
        ("ncclSend", own, 4): (exchange_ns / 2, exchange_ns, 1, 1),
        ("ncclRecv", own, 4): (exchange_ns / 2, exchange_ns, 1, 1),
        ("ncclGather", own, 4): (gather_ns, None, 4, 0.75),
        ("ncclScatter", own, 4): (scatter_ns, None, 4, 0.75),
        ("ncclReduceScatter", own, 4): (reduce_scatter_ns, None, 4, 0.75),
        ("ncclAlltoAll", own, 4): (all_to_all_ns, None, 4, 0.75),
        ("ncclAllReduce", own, 1): (copy_ns, None, 1, 0),
    }
    for rank, gpu in enumerate(gpus):
        group_ns = lengths[7 + rank]
        expected["ncclBroadcast", gpu, 4] = (group_ns * (rank + 1) / (rank + 4), None, rank + 1, 1)
        expected["ncclReduce", gpu, 4] = (group_ns * 3 / (rank + 4), None, 3, 1)

    report = Report(folder)
    assert report["complete"]
    rows = collectives(report)
    untied = rows.pop(("ncclAllReduce", own, 2))
    assert (untied["count"], untied["tied"], untied["payload_bytes"]) == (1, 0, MILLION)
    assert untied["gpu_ns"] is untied["algorithm_bytes_per_s"] is untied["bus_bytes_per_s"] is None
    assert rows.keys() == expected.keys()
    for key, (gpu_ns, transfer_ns, millions, bus_factor) in expected.items():
        row = rows[key]
        bandwidth = millions * MILLION * 1e9 / (transfer_ns or gpu_ns)
        assert row["tied"] == (1 if key[2] == 1 else row["count"]), key
        assert row["gpu_ns"] == approx(gpu_ns, abs=1), key
        assert row["algorithm_bytes_per_s"] == approx(bandwidth, rel=0.01), key
        assert row["bus_bytes_per_s"] == approx(bandwidth * bus_factor, rel=0.01), key
    [call] = [call for call in report["calls"] if call["name"] == "ncclAllReduce"]
    assert (call["count"], call["time_ns"]) == (6, sum(lengths[1:4]) + copy_ns)
    assert call["host_ns"] == sum(
        row["host_ns"] for row in report["collectives"] if row["name"] == call["name"]
    )
    return rows


def check_known_lengths(rows):
    """The same, where a kernel really takes a nanosecond for each byte."""
    assert rows["ncclAllReduce", 0, 4]["bus_bytes_per_s"] == approx(1.5e9, rel=0.02)
    # Two kernels of 4 ms, side by side.
    assert rows["ncclAllGather", 0, 4]["gpu_ns"] == approx(4 * MILLION, rel=0.1)
    assert rows["ncclReduce", 0, 4]["gpu_ns"] == approx(3 * MILLION, rel=0.02)
