"""The calls of every layer get their context, and it leads to the user's line."""

import sys
from pathlib import Path

import pytest

from recording.probes.ccl import jobs as ccl
from recording.probes.cuda import runs as cuda
from recording.probes.gpu_shmem import test_stream_calls as gpu_shmem
from recording.probes.mpi.jobs import PROGRAMS as MPI_PROGRAMS
from recording.probes.rocm import test_rocm as hip
from recording.probes.shmem import test_shmem as shmem
from recording.probes.ucx import test_ucx as ucx
from recording.record.recorded_contexts import read_sites
from support import nvidia
from support.native import record
from support.stacks import OPEN_MPI_4
from support.storage import cufile
from support.tools import Report

PROGRAMS = Path(__file__).with_name("programs")


def after(_result):
    return "out"


RECORDINGS = {
    "shmem": lambda: shmem.record_operations(shmem.DEBIAN, 3),
    "ucx": lambda: ucx.record_operations("debian")[0],
    "nccl": lambda: after(record("out", ccl.program("operations", ccl.nccl()), 2, 1)),
    "storage": lambda: after(cufile().record("direct data", "write 4096")),
    "nvshmem": lambda: after(record("out", gpu_shmem.program("nvshmem"), env=hip.NO_SAMPLES)),
    "rocshmem": lambda: after(record("out", gpu_shmem.program("rocshmem"), env=hip.NO_SAMPLES)),
    "cuda": lambda: after(cuda.play("everything")),
    "hip": lambda: after(hip.play()),
}


@pytest.mark.parametrize("layer", RECORDINGS)
def test_each_site_is_a_whole_stack_that_starts_outside_strait(layer):
    folder = RECORDINGS[layer]()
    sites = read_sites(folder)
    stacks = [frames for frames in sites if len(frames) > 1]
    # The site of a handler of active messages is the handler itself.
    handlers = [site for site in Report(folder)["sites"] if site["name"] == "ucp_am_recv_callback"]
    assert len(stacks) == len(sites) - len(handlers) >= 2
    for frames in stacks:
        assert frames[-2].startswith("libc.so") and not frames[0].startswith(("libstrait", "libcu")), frames


def lines_of(report, name):
    return {(Path(s["file"]).name, s["line"]): s["count"] for s in report["sites"] if s["name"] == name}


def line_with(path, text):
    [line] = [n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line]
    return path.name, line


def test_cuda_calls_have_their_lines_and_queries_need_none():
    _, report = cuda.play("everything", env={"STRAIT_GPU_API_CALLS": "all"})
    source = cuda.PROGRAMS / "scenarios.c"
    assert lines_of(report, "cudaLaunchKernel") == {line_with(source, "(dim3){100, 2, 3}"): 3}
    assert lines_of(report, "cudaMemcpyPeer") == {line_with(source, "cudaMemcpyPeer("): 1}
    assert list(lines_of(report, "cudaDeviceSynchronize").values()) == [1, 1]
    assert cuda.counts(report, "cuda")["cudaGetDevice"] == 1 and lines_of(report, "cudaGetDevice") == {}


def test_cuda_calls_from_python_have_the_scripts_lines():
    script = PROGRAMS / "launches.py"
    record("out", sys.executable, script, nvidia.driver(), env=nvidia.installed())
    report = Report("out")
    assert lines_of(report, "cudaLaunchKernel") == {
        line_with(script, "# twice"): 2,
        line_with(script, "# once"): 1,
    }
    assert lines_of(report, "cudaDeviceSynchronize") == {line_with(script, "cudaDeviceSynchronize"): 1}


def test_a_pmpi_tool_does_not_hide_the_programs_line():
    program = OPEN_MPI_4.compile(MPI_PROGRAMS / "point_to_point.c", MPI_PROGRAMS / "own_wrappers.c")
    OPEN_MPI_4.record(2, "out", program)
    assert {file for file, _ in lines_of(Report("out"), "MPI_Send")} == {"point_to_point.c"}


def test_two_callers_of_a_fortran_wrapper_are_two_sites():
    OPEN_MPI_4.record(1, "out", OPEN_MPI_4.compile(PROGRAMS / "wrapped.f90", "-fno-inline"))
    assert {s["site"]: s["count"] for s in Report("out")["sites"] if s["name"] == "MPI_Allreduce"} == {
        "wrapped.f90:7 (mp_sum) from wrapped.f90:15 (MAIN__)": 6,
        "wrapped.f90:7 (mp_sum) from wrapped.f90:17 (MAIN__)": 1,
    }
