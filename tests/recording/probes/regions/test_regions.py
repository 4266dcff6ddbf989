"""<strait/regions.h>, and the window of TRACE_DELAY and TRACE_DURATION."""

import shutil
from pathlib import Path

import pytest

from recording.probes.functions.runs import callers, counts, instrument, only_on_x86_64
from recording.probes.mpi.jobs import Job
from recording.probes.shmem.test_shmem import DEBIAN as OPEN_SHMEM
from support import nvidia
from support.native import build_program, record
from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import BUILD, ROOT, STRAIT, Report, query_perfetto, require, run

PROGRAMS = Path(__file__).with_name("programs")
INCLUDE = f"-I{ROOT}/include"
RAW = ("--output-format", "raw")
REGIONS = {"outer": 1, "work": 3, "last": 1}
OUTPUT = "working\n" * 4 + "ended\n"


@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -std=c89 -O0",
        "gcc -O2 -fno-pie -no-pie",
        "gcc -O2 -fno-pie -no-pie -fuse-ld=gold",
        "g++ -x c++ -std=c++98 -O2 -fvisibility=hidden",
    ],
)
def test_regions_need_no_library_and_work_under_strait(compiler):
    warnings = "-Wall", "-Wextra", "-Wpedantic", "-Werror"
    run(*compiler.split(), *warnings, INCLUDE, PROGRAMS / "phases.c", "-o", "phases")
    assert run("./phases").stdout == record("out", "./phases").stdout == OUTPUT
    assert counts(layer="region") == REGIONS
    assert callers() == {"outer": {None}, "work": {"outer"}, "last": {None}}


def test_the_header_is_installed():
    require(shutil.which("cmake"), "cmake")
    run(
        "cmake",
        "-DCMAKE_INSTALL_PREFIX=prefix",
        "-P",
        BUILD / "src/recording/probes/regions/cmake_install.cmake",
    )
    assert (
        Path("prefix/include/strait/regions.h").read_text() == (ROOT / "include/strait/regions.h").read_text()
    )


def test_disabled_it_leaves_nothing_in_the_program():
    program = build_program(PROGRAMS / "phases.c", INCLUDE, "-DSTRAIT_DISABLE")
    assert "strait_" not in run("nm", program).stdout


def test_regions_with_every_layer_off():
    off = {f"STRAIT_{name}": "off" for name in ("USE_MPIP", "USE_ROCM", "USE_HIPFILE", "USE_OPENSHMEM")}
    record("out", build_program(PROGRAMS / "phases.c", INCLUDE), env=off)
    assert counts(layer="region") == REGIONS


@only_on_x86_64
def test_regions_and_functions_nest_and_pause_together():
    instrument(build_program(PROGRAMS / "phases.c", INCLUDE))
    assert counts(layer="region") == REGIONS
    assert counts() == {"main": 1, "work": 3, "end_region": 1}
    assert callers()["last"] == {"main"}


@pytest.mark.parametrize("stack", [OPEN_MPI_4, MPICH_4], ids=str)
def test_a_pause_keeps_track_of_mpi_and_matches_no_message_wrongly(stack):
    job = Job(stack, 2, stack.compile(PROGRAMS / "paused_messages.c", INCLUDE))
    assert job.report.calls(0) == {
        "MPI_Init": (1, 0, 0),
        "MPI_Send": (2, 8, 0),
        "MPI_Irecv": (1, 0, 8),
        "MPI_Ssend": (1, 24, 0),
        "MPI_Barrier": (1, 0, 0),
    }
    assert job.report.traffic() == {(0, 1): (3, 32), (1, 0): (1, 8)}
    assert "the program paused recording" in run(STRAIT, "report", job.recording).stdout
    # Counting would pair the send after the pause with the receive of the message that was sent in it.
    [arrows] = query_perfetto(
        job.export("perfetto"),
        """select count(*) from flow join slice on slice.id = slice_out
           where slice.ts > (select min(ts) from slice where name = 'MPI_Barrier')""",
    )
    assert arrows == [(0,)]


@pytest.mark.parametrize("flags", [(), ("--trace-duration", "100000")])
def test_a_pause_leaves_out_ucx_calls_and_disturbs_no_callback(flags):
    program = build_program(PROGRAMS / "paused_ucx.c", INCLUDE, "-lucp")
    assert record("out", program, flags=("--ucx", *RAW, *flags)).stdout == "3 callbacks\n"
    calls = Report("out").calls(0)
    assert (calls["ucp_tag_send_nbx"], calls["ucp_tag_recv_nbx"]) == ((2, 1 + 300, 0), (2, 0, 1))


@pytest.mark.parametrize("flags", [(), ("--trace-duration", "100000")])
def test_a_pause_leaves_out_openshmem_calls_and_keeps_the_ranks(flags):
    program = OPEN_SHMEM.compile(PROGRAMS / "paused_shmem.c", INCLUDE, "-loshmem")
    OPEN_SHMEM.record(2, "out", program, flags=(*RAW, *flags))
    assert Report("out").traffic() == {(0, 1): (2, 1 + 300), (1, 0): (2, 1 + 300)}


def test_nothing_of_any_layer_is_recorded_before_the_delay():
    program = OPEN_SHMEM.compile(PROGRAMS / "paused_shmem.c", INCLUDE, "-loshmem")
    result = OPEN_SHMEM.record(2, "out", program, flags=(*RAW, "--ucx", "--trace-wait", "100000", "--sample"))
    report = Report("out")
    assert (report["ranks"], report["complete"], report["calls"], report["samples"]) == (2, True, [], [])
    assert "moved nothing through UCX" not in result.stderr


def test_regions_that_are_too_deep_are_mentioned():
    Path("deep.c").write_text(
        """#include <strait/regions.h>
        int main(void) {
          for (int i = 0; i < 50; ++i) strait_region_begin("level");
          for (int i = 0; i < 50; ++i) strait_region_end();
        }"""
    )
    run("gcc", INCLUDE, "deep.c", "-o", "deep")
    record("out", "./deep")
    assert counts(layer="region") == {"level": 48}
    assert "more than 48 deep are not recorded" in run(STRAIT, "report", "out").stdout


def test_gpu_work_goes_with_its_launch():
    program = build_program(PROGRAMS / "paused_kernels.c", INCLUDE, nvidia.driver())
    record("out", program, env=nvidia.installed())
    found = {name: count for name, (count, _, _) in Report("out").calls(0).items()}
    assert found == {"cudaLaunchKernel": 3, "kept": 3, "cudaDeviceSynchronize": 1}


@pytest.mark.parametrize("delay, duration", [(0.1, 0), (0, 0.1), (0.1, 0.2)])
@pytest.mark.parametrize("layer", ["region", pytest.param("function", marks=only_on_x86_64)])
def test_delay_and_duration(delay, duration, layer):
    flags = "--trace-wait", delay, "--trace-duration", duration
    program = build_program(PROGRAMS / "clocked.c", INCLUDE)
    if layer == "region":
        result = record("out", program, flags=(*RAW, *flags))
    else:
        result = instrument(program, flags=("-R", "^turn$", *flags))
    start_ns, end_ns, least, most = map(int, result.stdout.split())
    assert (start_ns != 0, end_ns != 0) == (delay != 0, duration != 0)
    assert not (delay and duration) or end_ns - start_ns == duration * 1e9
    assert least <= counts(layer=layer).get("turn", 0) <= most


def test_a_job_that_ends_before_its_delay_is_complete_and_says_why_it_is_empty():
    program = OPEN_MPI_4.compile(PROGRAMS / "paused_messages.c", INCLUDE)
    job = Job(OPEN_MPI_4, 2, program, flags=("--trace-wait", "100000"))
    assert (job.report["ranks"], job.report["calls"]) == (2, [])
    assert "calls before TRACE_DELAY" in run(STRAIT, "report", job.recording).stdout
