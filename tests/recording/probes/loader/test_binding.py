"""Calls are recorded, under their own lines, however the program loads and binds its libraries."""

import re
import sys
from pathlib import Path

import pytest

from compiling.cache.stores import NVRTC, needs_nvrtc
from recording.probes.ccl import jobs as ccl
from recording.probes.functions.runs import only_on_x86_64
from recording.probes.mpi import jobs as mpi
from recording.probes.mpi.jobs import INIT_AND_FINALIZE, Job
from recording.probes.sampling.sampled import sample, seconds_in
from recording.probes.shmem.test_shmem import DEBIAN as OPEN_SHMEM
from support.layers import exports_of
from support.native import DOUBLES, build_library, build_program, record
from support.stacks import MPICH_4, OPEN_MPI_4
from support.storage import cufile, hipfile
from support.tools import ROOT, Report, run

PROGRAMS = Path(__file__).with_name("programs")
PROBES = ROOT / "tests/recording/probes"
RAW = ("--output-format", "raw")
SHARED = ("-shared", "-fPIC")
HOST_CALLS = {"MPI_Init_thread": (1, 0, 0), "MPI_Finalize": (1, 0, 0)}
SENDS, RECEIVES = {"MPI_Send": (10, 4000, 0)}, {"MPI_Recv": (10, 0, 4000)}


def mpi_host(stack, *flags):
    # With a copy of Open MPI's handles in the program, a plug-in under RTLD_DEEPBIND would not work at all.
    return stack.compile(PROGRAMS / "mpi_host.c", "-fPIC", *flags)


def deep_host():
    return build_program(PROGRAMS / "deep_host.c")


def solver(stack, *flags):
    dependency = stack.compile(PROGRAMS / "solver.c", "-DDEPENDENCY", *SHARED, *flags)
    return stack.compile(PROGRAMS / "solver.c", dependency, *SHARED, *flags)


def library_of(stack):
    return re.search(r"libmpi\w*\.so\S* => (\S+)", run("ldd", mpi_host(stack)).stdout)[1]


def line_of(text):
    return mpi.line_of(PROGRAMS / "twins.c", text)


def twin_sites(*host_flags, way="plain", rounds=1):
    twins = [MPICH_4.compile(PROGRAMS / "twins.c", *SHARED, *flags) for flags in ((), ("-DSECOND",))]
    job = Job(MPICH_4, 1, mpi_host(MPICH_4, *host_flags), *[way, twins[0], way, twins[1]] * rounds)
    assert len(set(job.stdout.split())) == 1, "the plug-ins must take each other's place"
    return {site["line"]: site["count"] for site in job.report["sites"] if site["name"] == "MPI_Barrier"}


@pytest.mark.parametrize("way", ["plain", "deep"])
def test_a_library_at_a_closed_one_s_address_has_its_own_lines(way):
    texts = ["first's run", "first's start", "second's run", "second's start"]
    assert twin_sites(way=way, rounds=3) == {line_of(text): 3 for text in texts}


def test_also_in_a_program_that_was_built_for_gprof():
    sites = twin_sites("-pg")
    assert (sites[line_of("first's run")], sites[line_of("second's run")]) == (1, 1)


def test_a_call_at_a_closed_library_s_address_reaches_its_own_copy_of_nccl():
    copies = ccl.nccl(), build_library(DOUBLES / "nccl.c", "libnccl-bundled.so.2")
    source = ccl.PROGRAMS / "two_copies.c"
    users = [build_library(source, f"user-{copy.name}", "-DPLUGIN", copy) for copy in copies]
    # With the copies loaded first, each user lands where the one before it was.
    script = """if 1:
        import ctypes, _ctypes, sys
        copies = [ctypes.CDLL(path) for path in sys.argv[1:3]]
        for path in sys.argv[3:]:
            user = ctypes.CDLL(path)
            user.use_copy(None)
            print(ctypes.cast(user.use_copy, ctypes.c_void_p).value, file=sys.stderr)
            _ctypes.dlclose(user._handle)"""
    command = sys.executable, "-c", script, *copies, *users
    result = record("out", *command)
    assert len(set(re.findall(r"^\d+$", result.stderr, re.MULTILINE))) == 1
    assert result.stdout == run(*command).stdout
    assert Report("out").calls(0)["ncclAllReduce"] == (2, 200, 200)


def check_solver(job):
    barriers = {"MPI_Barrier": (4, 0, 0)}
    assert job.report.calls(0) == HOST_CALLS | barriers | SENDS
    assert job.report.calls(1) == HOST_CALLS | barriers | RECEIVES
    assert job.report["warnings"] == []


def test_a_plug_in_under_deepbind_with_its_dependency_and_constructors(stack):
    check_solver(Job(stack, 2, mpi_host(stack), "deep-lazy", solver(stack)))


@pytest.mark.parametrize("flag", ["-Wl,-z,relro,-z,now", "-fno-plt", "-Wl,--hash-style=sysv"])
def test_however_the_plug_in_was_linked(flag):
    check_solver(Job(MPICH_4, 2, mpi_host(MPICH_4), "deep", solver(MPICH_4, flag)))


def test_a_plug_in_without_start_up_code():
    plug_in = MPICH_4.compile(PROGRAMS / "twins.c", *SHARED, "-nostartfiles", "-Dconstructor=unused")
    job = Job(MPICH_4, 1, mpi_host(MPICH_4), "deep-lazy", plug_in)
    assert job.report.calls(0) == HOST_CALLS | {"MPI_Barrier": (1, 0, 0)}


@pytest.mark.parametrize(
    "source, flags", [("point_to_point.c", ()), ("bindings.F90", ("-DUSE_MPI_F08",))], ids=["c", "fortran"]
)
@pytest.mark.parametrize("stack", [OPEN_MPI_4, MPICH_4], ids=str)
def test_a_plug_in_under_deepbind_that_brings_mpi(stack, source, flags):
    job = Job(stack, 2, deep_host(), stack.compile(mpi.PROGRAMS / source, *SHARED, *flags))
    linked = Job(stack, 2, stack.compile(mpi.PROGRAMS / source, *flags))
    assert [job.report.calls(rank).keys() for rank in (0, 1)] == [
        linked.report.calls(rank).keys() for rank in (0, 1)
    ]
    assert job.report.traffic() == linked.report.traffic() != {}


def check_by_handle(stack, scope):
    program = stack.compile(PROGRAMS / "by_handle.c", "-Wl,--as-needed")
    job = Job(stack, 2, program, library_of(stack), scope)
    assert [job.report.calls(0), job.report.calls(1)] == [
        INIT_AND_FINALIZE | SENDS,
        INIT_AND_FINALIZE | RECEIVES,
    ]
    assert job.report["warnings"] == []


def test_calls_through_the_handle_of_a_local_mpi(stack):
    check_by_handle(stack, "local")


@pytest.mark.parametrize("scope", ["global", "deep"])
@pytest.mark.parametrize("stack", [OPEN_MPI_4, MPICH_4], ids=str)
def test_calls_through_the_handle_of_any_other(stack, scope):
    check_by_handle(stack, scope)


def test_a_handle_still_goes_round_another_preloaded_tool():
    tool = MPICH_4.compile(ROOT / "tests/hostile/programs/io_tool.c", *SHARED)
    script = """if 1:
        import ctypes
        mpi = ctypes.CDLL("libmpich.so.12")
        world, integer, nobody = 0x44000000, 0x4C000405, -1
        mpi.MPI_Init(None, None)
        for tag in range(10):
            mpi.MPI_Send(None, 0, integer, nobody, tag, world)
        ctypes.CDLL(None).MPI_Send(None, 0, integer, nobody, 0, world)
        ctypes.CDLL(None).MPI_Finalize()"""
    preloading = "sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {tool}" exec "$@"', "sh"
    job = Job(MPICH_4, 1, *preloading, sys.executable, "-c", script)
    assert "the tool saw 1 sends" in job.stderr
    assert job.report.calls(0) == INIT_AND_FINALIZE | {"MPI_Send": (11, 0, 0)}


@pytest.mark.parametrize(
    "way, cause", [("deep", "another library of the process"), ("apart", "with dlmopen")]
)
def test_calls_that_cannot_be_recorded_are_not_passed_over_in_silence(way, cause):
    job = Job(MPICH_4, 1, mpi_host(MPICH_4), way, OPEN_MPI_4.compile(PROGRAMS / "other_mpi.c", *SHARED))
    [warning] = job.report["warnings"]
    assert cause in warning and job.stderr.count(cause) == 1
    assert not job.report["healthy"]


def check_like_linked(source, *flags, arguments=(), options=RAW):
    record("linked", build_program(source, *flags), *arguments, flags=options)
    record("deep", deep_host(), build_library(source, "libplug-in.so", *flags), *arguments, flags=options)
    assert Report("deep").calls(0) == Report("linked").calls(0) != {}


def test_nccl_under_deepbind():
    check_like_linked(ccl.PROGRAMS / "operations.c", ccl.nccl(), arguments=(2, 0))


@pytest.mark.parametrize("double", [hipfile(), cufile()], ids=str)
def test_storage_under_deepbind(double):
    flags = *double.flags, double.library(), double.runtime()
    check_like_linked(PROBES / "storage/programs/script.c", *flags, arguments=("open",))


def test_regions_under_deepbind():
    check_like_linked(PROBES / "regions/programs/phases.c", f"-I{ROOT}/include")


def test_ucx_under_deepbind():
    flags = "-lucp", "-Wno-deprecated-declarations"
    check_like_linked(PROBES / "ucx/programs/operations.c", *flags, options=(*RAW, "--ucx"))


def test_ucx_through_a_handle_keeps_its_copy_when_another_becomes_global():
    copies = [build_library(DOUBLES / "ucx_copies.c", f"libucp-{n}.so", f"-DCOPY={n}") for n in (1, 2)]
    script = """if 1:
        import ctypes, sys
        first = ctypes.CDLL(sys.argv[1])
        flush = first.ucp_ep_flush
        second = ctypes.CDLL(sys.argv[2], ctypes.RTLD_GLOBAL | 2)
        print(first.ucp_init_version(), second.ucp_init_version(), flush() % 10, flush() % 10)"""
    assert record("out", sys.executable, "-c", script, *copies, flags=(*RAW, "--ucx")).stdout == "1 2 1 1\n"
    assert Report("out").calls(0)["ucp_ep_flush"] == (2, 0, 0)


def test_openshmem_under_deepbind_and_through_a_handle():
    source = PROGRAMS / "shmem_user.c"
    # Open MPI's library is reliable only in a program that links it.
    host = OPEN_SHMEM.compile(PROGRAMS / "deep_host.c", "-Wl,--no-as-needed", "-loshmem")
    OPEN_SHMEM.record(2, "out", host, OPEN_SHMEM.compile(source, *SHARED, "-loshmem"))
    calls = Report("out").calls(0)
    assert (calls["shmem_putmem"], calls["shmem_getmem"]) == ((1, 8, 0), (1, 0, 4))
    assert [name for name in calls if not name.startswith("shmem_")] == []


@needs_nvrtc
def test_nvrtc_under_deepbind():
    Path("kernel.cu").write_text("__global__ void kernel() {}\n")
    check_like_linked(ROOT / "tests/compiling/cache/programs/compile.c", NVRTC, arguments=("kernel.cu",))


@only_on_x86_64
def test_a_thread_that_starts_under_deepbind_is_sampled_from_its_start():
    stacks = sample(deep_host(), build_library(PROGRAMS / "worker.c", "libworker.so"))
    assert seconds_in(stacks, "work") == pytest.approx(0.2, abs=0.04)


def test_exports():
    waits = {"waitpid", "wait3", "wait4"}
    assert exports_of("loader") == {"dlsym", "dlmopen", "__gmon_start__", "__cxa_finalize", *waits}
