"""The real NCCL with one rank, and the double with real kernels."""

import collections
import importlib.util
import re
import sys
from pathlib import Path

import pytest

from recording.probes.ccl.jobs import (
    calls_in,
    check_attribution,
    check_known_lengths,
    collectives,
    nccl,
    program,
)
from support.native import build_library, build_program, has_nvidia_gpu, record
from support.tools import Report

pytestmark = pytest.mark.skipif(not has_nvidia_gpu(), reason="needs an NVIDIA GPU and nvcc")
PROGRAMS = Path(__file__).parent / "programs"
LOOPBACK = {
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
    "NCCL_NET_PLUGIN": "none",
    "NCCL_RAS_ENABLE": "0",
}


def test_one_rank_from_c():
    record("out", build_program(PROGRAMS / "nccl_one_rank.cu", "-lnccl"), env=LOOPBACK)
    report = Report("out")
    assert report["complete"], report["problems"]
    size = 4_000_000
    keys = "count", "tied", "bytes_sent", "bytes_received"
    assert {row["name"]: tuple(row[key] for key in keys) for row in report["collectives"]} == {
        "ncclAllReduce": (2, 2, 2 * size, 2 * size),
        "ncclAllGather": (1, 1, size, size),
        "ncclReduceScatter": (1, 1, size, size),
        "ncclReduce": (1, 1, size, size),
        "ncclSend": (3, 3, 3 * size, 0),
        "ncclRecv": (3, 3, 0, 3 * size),
        "ncclBcast": (1, 0, size, 0),  # in place
        "ncclBroadcast": (1, 0, size, 0),  # in a graph
    }
    assert report.traffic() == {(0, 0): (3, 3 * size)}
    assert collectives(report)["ncclSend", 0, 1]["algorithm_bytes_per_s"] > 0
    labels = [call["communicator"] for call in calls_in("out") if call["name"] == "ncclAllReduce"]
    assert [label.split("#")[0] for label in labels] == ["ncclCommInitRank", "ncclCommSplit"]


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_a_pytorch_loop_agrees_with_the_log_of_nccl_itself():
    logging = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "COLL", "NCCL_DEBUG_FILE": "nccl.log"}
    record("out", sys.executable, PROGRAMS / "data_parallel.py", env=LOOPBACK | logging)
    logged = collections.defaultdict(list)
    for name, count, datatype in re.findall(
        r"(\w+): opCount .* count (\d+) datatype (\d+)", Path("nccl.log").read_text()
    ):
        logged[f"nccl{name}"].append(int(count) * (1, 1, 4, 4, 8, 8, 2, 4, 8, 2)[int(datatype)])
    report = Report("out")
    assert report["complete"], report["problems"]
    assert report.calls(0)["ncclAllReduce"] == (5, 5 * 4 * 2410, 5 * 4 * 2410)
    assert {
        row["name"].replace("Bcast", "Broadcast"): (row["count"], row["bytes_sent"])
        for row in report["collectives"]
    } == {name: (len(sizes), sum(sizes)) for name, sizes in logged.items()}


def test_real_kernels_of_known_length_give_the_bandwidth():
    work = build_library(PROGRAMS / "spin.cu", "libspin.so")
    record("out", program("kernels", "-DSTREAM=NULL", nccl(), work), 1)
    check_known_lengths(check_attribution("out", [0]))
