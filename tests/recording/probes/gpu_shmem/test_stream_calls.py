"""rocSHMEM through the SDK's double, and NVSHMEM through the wrappers."""

import sqlite3
import sys
from pathlib import Path

import pytest

from hardware.nvshmem_calls import check_recording
from support import rocm
from support.native import DOUBLES, build_library, build_program, record
from support.stacks import MPICH_4
from support.tools import COMPAT, ROOT, Report, query_perfetto, run

SOURCE = Path(__file__).parent / "programs/stream_calls.c"
PREFIXES = {"rocshmem": "rocshmem_", "nvshmem": "nvshmemx_"}
NO_SAMPLES = {"STRAIT_USE_AMD_SMI": "off"}
layers = pytest.mark.parametrize("layer", PREFIXES)


def nvshmem():
    versions = f"-Wl,--version-script={DOUBLES}/nvshmem.map"
    return build_library(DOUBLES / "gpu_shmem.c", "libnvshmem_host.so.3", versions, rocm.hip_runtime())


def program(layer, *flags):
    """rocSHMEM is linked statically."""
    if layer == "nvshmem":
        return build_program(SOURCE, nvshmem(), rocm.hip_runtime())
    return build_program(
        SOURCE, "-DROCSHMEM", DOUBLES / "gpu_shmem.c", rocm.hip_runtime(), rocm.register(), *flags
    )


def calls(report, rank, layer):
    return {
        call["name"]
        .removeprefix(PREFIXES[layer])
        .removesuffix("_on_stream"): report.calls(rank)[call["name"]]
        for call in report["calls"]
        if (call["rank"], call["layer"]) == (rank, layer)
    }


@layers
def test_four_pes_have_exact_counts_volumes_and_traffic(layer):
    assert MPICH_4.record(4, "out", program(layer, "-rdynamic"), env=NO_SAMPLES).stderr.count("warning") == 0
    report = Report("out")
    for pe, broadcast in enumerate([(1, 0, 600), None, (1, 600, 600), None]):
        expected = {
            "putmem": (2, 200, 0),
            "getmem": (1, 0, 30),
            "putmem_signal": (1, 4, 0),
            "alltoallmem": (1, 4000, 4000),
            "broadcastmem": broadcast,
            "signal_add": (1, 0, 0) if layer == "rocshmem" else None,
        } | dict.fromkeys(["signal_wait_until", "quiet", "sync_all", "barrier_all"], (1, 0, 0))
        assert calls(report, pe, layer) == {name: sums for name, sums in expected.items() if sums}
    assert report.traffic() == {(pe, (pe + 1) % 4): (4, 234) for pe in range(4)}
    assert {pair["layer"] for pair in report["traffic"]} == {layer}


def test_a_static_rocshmem_that_cannot_be_asked_counts_one_block():
    record("out", program("rocshmem"), env=NO_SAMPLES | {"PMI_SIZE": "1"})
    found = calls(Report("out"), 0, "rocshmem")
    assert (found["alltoallmem"], found["broadcastmem"]) == ((1, 1000, 1000), (1, 0, 600))


@layers
def test_rocpd_has_every_argument_and_perfetto_the_tracks(layer):
    flags = ("--output-format", "rocpd,perfetto")
    stream = record("out", program(layer, "-rdynamic"), flags=flags, env=NO_SAMPLES).stdout.strip()
    rows = sqlite3.connect("out/rocpd.db").execute(
        """select r.name, a.name, a.value from regions r join rocpd_arg a using (event_id)
           where r.category = 'rocm_rocshmem_api'"""
    )
    arguments = {}
    for function, name, value in rows:
        arguments.setdefault(function.removeprefix(PREFIXES[layer]).removesuffix("_on_stream"), {})[
            name
        ] = value
    buffers = {"dest": "0xd000", "source": "0x5000"}
    flag = {"signal_address": "0xf000"}
    world, even = ("0x7000", "0x7008") if layer == "rocshmem" else ("0x0", "0x1")
    expected = {
        "putmem": buffers | {"bytes": "100", "pe": "0"},
        "getmem": buffers | {"bytes": "30", "pe": "0"},
        "putmem_signal": buffers | flag | {"bytes": "4", "signal": "77", "signal_op": "9", "pe": "0"},
        "signal_wait_until": flag | {"comparison": "5", "value": "78"},
        "alltoallmem": buffers | {"team": world, "bytes": "1000", "team_size": "1"},
        "broadcastmem": buffers | {"team": even, "bytes": "600", "root": "0", "bytes_sent": "600"},
        "quiet": {},
        "sync_all": {},
        "barrier_all": {},
    } | ({"signal_add": flag | {"signal": "79", "pe": "0"}} if layer == "rocshmem" else {})
    assert arguments.keys() == expected.keys()
    for function, values in expected.items():
        assert arguments[function].items() >= (values | {"stream": stream}).items(), function

    on_track = """select s.name, count(*) from slice s join track t on s.track_id = t.id
                  where t.name = '{}' group by 1"""
    host, gpu = query_perfetto(
        "out/perfetto-trace.pftrace", on_track.format("rocm_rocshmem_api"), on_track.format(f"GPU 0 {layer}")
    )
    counts = {f"{PREFIXES[layer]}{name}_on_stream": 1 + (name == "putmem") for name in expected}
    assert dict(host) == counts
    # The double's NVSHMEM has a quiet inside its barrier. The program's own kernel belongs to no call.
    assert dict(gpu) == counts | ({"nvshmemx_barrier_all_on_stream": 2} if layer == "nvshmem" else {})


@layers
@pytest.mark.parametrize("domains, puts", [(None, None), ("rocshmem_api", 2), ("nvshmem_api", 2)])
def test_rocprof_sys_traces_them_only_when_asked(layer, domains, puts):
    env = NO_SAMPLES | ({"ROCPROFSYS_ROCM_DOMAINS": domains} if domains else {})
    run(COMPAT / "rocprof-sys-run", "--output-format", "raw", "-o", "out", "--", program(layer), env=env)
    report = Report("out")
    assert calls(report, 0, layer).get("putmem", [None])[0] == puts
    assert ("own" in report.calls(0)) == (domains is None)


def test_nvshmem_opened_by_python_and_a_call_that_fails():
    script = f"""if True:
        from ctypes import *
        library = CDLL("{nvshmem()}")
        library.nvshmemx_putmem_on_stream(None, None, c_size_t(1 << 33), 0, None)
        for team in (0, -1):
            print(library.nvshmemx_alltoallmem_on_stream(team, None, None, c_size_t(8), None))"""
    assert record("out", sys.executable, "-c", script, env=NO_SAMPLES).stdout == "0\n5\n"
    assert calls(Report("out"), 0, "nvshmem") == {"putmem": (1, 1 << 33, 0), "alltoallmem": (2, 8, 8)}


@pytest.mark.parametrize("layer, messages", [("rocshmem", 1), ("nvshmem", 0)])
def test_an_sdk_before_rocshmem_is_mentioned_only_to_its_users(layer, messages):
    result = record("out", program(layer), env=NO_SAMPLES | {"SDK_DOUBLE_VERSION": "10100"})
    assert result.stderr.count("warning") == result.stderr.count("needs version 1.3.4") == messages
    report = Report("out")
    assert calls(report, 0, "rocshmem") == {} and report.calls(0)["putmem"][0] == 2


def test_a_recording_of_the_real_nvshmem():
    """tests/hardware/programs/nvshmem_calls.cu with NVSHMEM 3.4.5 on an H200. Never write it again."""
    check_recording(ROOT / "tests/fixtures/version-2-nvshmem")
