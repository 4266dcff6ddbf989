"""Recordings of every released format open whole. The fixtures must never be written again."""

import shutil
import tarfile
from pathlib import Path

from support.layers import calls_with_arguments
from support.storage import check_real_cufile_run
from support.tools import ROOT, Report

FIXTURES = ROOT / "tests/fixtures"


def test_version_1_packed():
    """tests/reading/export/programs/ring.c on three ranks."""
    report = Report(FIXTURES / "version-1")
    assert (report["ranks"], report["complete"], report["dropped"], report["records"]) == (3, True, 0, 201)
    assert report.calls(2) == {
        "MPI_Init": (1, 0, 0),
        "MPI_Irecv": (20, 0, 1680),
        "MPI_Isend": (20, 1680, 0),
        "MPI_Waitall": (20, 0, 0),
        "MPI_Iprobe": (1000, 0, 0),
        "MPI_Comm_dup": (1, 0, 0),
        "MPI_Comm_free": (1, 0, 0),
        "MPI_Barrier": (2, 0, 0),
        "MPI_Finalize": (1, 0, 0),
    }
    assert report.traffic() == {(0, 1): (20, 1680), (1, 2): (20, 1680), (2, 0): (20, 1680)}


def test_version_1_live():
    """examples/deadlock.c on two ranks, killed together with their launchers."""
    report = Report(FIXTURES / "version-1-killed")
    assert (report["ranks"], report["complete"]) == (2, False)
    assert report.traffic() == {(0, 1): (1, 8)}
    assert [(call["rank"], call["name"]) for call in report["open_calls"]] == [
        (0, "MPI_Barrier"),
        (1, "MPI_Wait"),
    ]
    [request] = report["open_requests"]
    assert (request["name"], request["arguments"]["peer"], request["arguments"]["tag"]) == ("MPI_Irecv", 0, 2)


def test_version_1_totals():
    """examples/halo.c on two ranks under a size cap, with usage measured."""
    report = Report(FIXTURES / "version-1-totals")
    assert report["complete"] and 0 < report["dropped"] == 3604 - report["records"]
    assert report.calls(0)["MPI_Irecv"] == (600, 0, 300 * 4096)
    assert report.traffic() == {(0, 1): (300, 300 * 4096), (1, 0): (300, 300 * 4096)}


def test_version_2_cufile():
    """tests/hardware/programs/direct_storage.cu on an NVIDIA H200, with cuFile 1.15 and no nvidia-fs."""
    report = Report(FIXTURES / "version-2-cufile")
    check_real_cufile_run(report)
    assert {(row["filesystem"], row["device"], row["reasons"][0]["id"]) for row in report["storage"]} == {
        ("ext4", "vda", "no_driver")
    }


def test_version_2_sampled():
    """The sampling tests' with_mpi.c on two ranks over UCX, with stacks and process counters."""
    report = Report(FIXTURES / "version-2-sampled")
    assert report["complete"] and report.traffic() == {(0, 1): (1, 4), (1, 0): (1, 4)}
    samples = [row for row in report["samples"] if row["rank"] == 0]
    assert [sum(row[key] for row in samples) for key in ("self_samples", "self_ns")] == [16, 322208820]
    assert (samples[0]["function"], samples[0]["self_samples"]) == ("[with_mpi]", 15)
    last = {row["name"]: row["last"] for row in report["counters"] if row["rank"] == 0}
    assert len(last) == 6 and last["CPU Memory Usage (S)"] == 11423744
    assert {(row["caller"], row["name"], row["bytes_sent"]) for row in report["transport"]} == {
        ("MPI_Sendrecv", "ucp_tag_send_nbx", 4),
        ("MPI_Sendrecv", "ucp_tag_recv_nbx", 0),
    }


def test_version_2_meanings():
    """tests/recording/probes/shmem/programs/active_sets.c on four PEs, with stated meanings."""
    folder = shutil.copytree(FIXTURES / "version-2-meanings", "out")
    report = Report(folder)
    assert report["complete"] and report.calls(3)["shmem_broadcast64"] == (1, 8, 0)
    barrier = dict(calls_with_arguments(folder, "shmem"))["shmem_barrier_all"]
    assert barrier == {"communicator": "SHMEM_TEAM_WORLD", "sequence": 1}
    assert [row["rank"] for row in report["waits"]] == [0, 1, 2, 3]


def test_version_3_workers():
    """The launcher's stalls_on_gpu.c as a script's two workers, with a rank filter and --on-hang abort."""
    report = Report(FIXTURES / "version-3-workers")
    keys = "rank", "pid", "signal", "cpu_ns", "peak_rss_bytes"
    assert [tuple(rank[key] for key in keys) for rank in report["recorded"]] == [
        (0, 6668, 15, 112656000, 5017600),
        (1, 6669, 15, 11905000, 5185536),
    ]
    assert report["problems"] == ["ranks 0-1: ended by Strait, because the job hung and --on-hang is abort"]
    assert [report.calls(rank)["ncclAllReduce"] for rank in (0, 1)] == [(2, 2, 2), (1, 1, 1)]
    assert report["hang"]["missing"] == [1]


def test_version_3_filter_of_workers():
    """The same, had the filter asked for rank 1 alone."""
    start = shutil.copytree(FIXTURES / "version-3-workers", Path("out")) / "recording/rank-0.json"
    start.write_text(start.read_text().replace('"recorded_workers":[[0,1]]', '"recorded_workers":[[1,1]]'))
    assert [rank["pid"] for rank in Report("out")["recorded"]] == [6669]


def test_version_3_python():
    """tests/hardware/programs/nccl_faults.py, in `hang`, on three NCCL ranks that shared an NVIDIA H200."""
    with tarfile.open(FIXTURES / "version-3-nccl.tar.xz") as archive:
        archive.extractall(".")
    report = Report("hang")
    assert (report["ranks"], report["records"], report["dropped"]) == (3, 5557, 0)
    assert report.calls(0)["ncclAllReduce"] == (27, 58834944, 58834944)
    contexts = {site["site"] for site in report["sites"] if site["name"] == "ncclAllReduce"}
    assert contexts == {"nccl_faults.py:35 (data_parallel.<locals>.step)"}
    assert [(frame["function"], frame["line"]) for frame in report["stacks"][0]["stack"][:5]] == [
        ("clock_nanosleep", 0),
        ("wait_for_a_lock", 22),
        ("data_parallel.<locals>.step", 34),
        ("train", 113),
        ("<module>", 124),
    ]
