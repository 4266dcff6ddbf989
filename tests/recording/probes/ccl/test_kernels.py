"""Calls get the time of the GPU work that they launched: on both vendors' doubles, and in real recordings."""

from pytest import approx

from recording.probes.ccl.jobs import (
    PROGRAMS,
    check_attribution,
    check_known_lengths,
    collectives,
    nccl,
    program,
    rccl,
)
from support import nvidia, rocm
from support.native import build_library, build_program, record
from support.tools import ROOT, STRAIT, Report, query_perfetto, run

FIXTURES = ROOT / "tests/fixtures"


def hip_work():
    return build_library(PROGRAMS / "hip_work.c", "libwork.so", rocm.hip_runtime())


def cuda_work():
    return build_library(PROGRAMS / "cuda_work.c", "libwork.so", nvidia.driver())


def test_on_masked_amd_gpus():
    record("out", program("kernels", rccl(), hip_work()), 3, env={"HIP_VISIBLE_DEVICES": "3,1,2"})
    check_attribution("out", [3, 1, 2])
    run(STRAIT, "export", "out", "--format", "perfetto", "-o", "out.proto")
    tracks = """select distinct t.name, s.name from slice s join track t on t.id = track_id
                where t.name like 'GPU % rccl' and s.name = 'ncclBroadcast' order by 1"""
    assert query_perfetto("out.proto", tracks) == [
        [(f"GPU {gpu} rccl", "ncclBroadcast") for gpu in (1, 2, 3)]
    ]


def test_on_a_masked_nvidia_gpu():
    settings = nvidia.installed() | {"CUDA_VISIBLE_DEVICES": "2"}
    record("out", program("kernels", nccl(), cuda_work()), 1, env=settings)
    rows = check_attribution("out", [2])
    assert rows["ncclAllReduce", 2, 4]["bus_bytes_per_s"] == approx(1.5e9, rel=0.02)
    [line] = [line for line in run(STRAIT, "report", "out").stdout.splitlines() if "6.00 ms" in line]
    assert line.split() == "ncclAllReduce 4 3 5.72 MiB 6.00 ms 1.00 1.50".split()


def test_a_long_run_is_tied_to_its_end():
    record("out", program("many", nccl(), cuda_work()), env=nvidia.installed())
    report = Report("out")
    [row] = report["collectives"]
    assert (row["count"], row["tied"], row["gpu_ns"]) == (100000, 100000, report["gpus"][0]["kernel_ns"])


def record_without_blocking(*arguments):
    worker = build_program(PROGRAMS / "handed_over.c", nccl(), nvidia.driver(), "-rdynamic")
    script = f'for rank in 0 1; do RANK=$rank WORLD_SIZE=2 {worker} "$@" & done; wait'
    record("out", "sh", "-c", script, "sh", *arguments, env=nvidia.installed())
    return Report("out")


def test_a_nonblocking_call_gets_the_kernels_that_can_be_of_no_other():
    rows = [row for row in record_without_blocking()["collectives"] if row["rank"] == 0]
    assert {row["name"]: (row["count"], row["tied"]) for row in rows} == {
        "ncclAllReduce": (4, 4),
        "ncclBcast": (4, 3),
    }
    assert all(row["gpu_ns"] < 1_000_000 for row in rows)


def test_a_nonblocking_operation_that_never_ends():
    assert "suspect the link" in record_without_blocking("hang")["verdict"]


def test_without_kernels_there_is_no_bandwidth_and_time_is_the_hosts():
    settings = {"STRAIT_ROCM_DOMAINS": "hip_runtime_api,memory_copy"}
    record("out", program("kernels", rccl(), hip_work()), 2, env=settings)
    report = Report("out")
    rows = collectives(report)
    assert [key for key, row in rows.items() if row["algorithm_bytes_per_s"]] == [("ncclAllReduce", 0, 1)]
    [call] = [call for call in report["calls"] if call["name"] == "ncclAllGather"]
    assert call["time_ns"] == rows["ncclAllGather", 0, 4]["host_ns"] and "host_ns" not in call


def test_a_library_that_uses_hip_is_rccl_under_any_name():
    record("out", program("operations", nccl("-Wl,--no-as-needed", rocm.hip_runtime())), 1, 0)
    assert {row["layer"] for row in Report("out")["collectives"]} == {"rccl"}


def test_real_kernels_of_known_length():
    """programs/kernels.c with the double, whose kernels ran on an NVIDIA H200."""
    check_known_lengths(check_attribution(FIXTURES / "version-2-nccl-kernels", [0]))


def test_a_real_pytorch_loop():
    """tests/hardware/programs/data_parallel.py on an NVIDIA H200. The calls are those in NCCL's own log."""
    report = Report(FIXTURES / "version-2-pytorch")
    assert (report["complete"], report["dropped"], report["warnings"]) == (True, 0, [])
    keys = "count", "tied", "bytes_sent", "bytes_received"
    assert {row["name"]: tuple(row[key] for key in keys) for row in report["collectives"]} == {
        "ncclAllGather": (1, 1, 8, 8),
        "ncclBcast": (4, 0, 12 * 8 + (2410 + 5 + 1) * 4, 0),
        "ncclAllReduce": (5, 0, 5 * 2410 * 4, 5 * 2410 * 4),
    }
    calls = report.calls(0)
    [gpu] = report["gpus"]
    assert gpu["kernels"] == calls["cudaLaunchKernel"][0] + calls["cudaLaunchKernelExC"][0] == 101
    assert gpu["copies"] == calls["cudaMemcpyAsync"][0] + calls["cudaMemsetAsync"][0] == 373
    assert calls["step"] == (5, 0, 0)
