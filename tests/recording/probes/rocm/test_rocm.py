"""HIP programs on the doubles of tests/doubles/rocm.h."""

import os
import signal
import sqlite3
from pathlib import Path

import pytest

from support import rocm
from support.native import DOUBLES, build_library, build_program, record
from support.stacks import OPEN_MPI_4
from support.tools import COMPAT, STRAIT, Report, finish, query_perfetto, run, start, wait_until

SOURCE = Path(__file__).parent / "programs/hip_work.c"
SCALE = "scale(float*, int)"
# The machine may have a real ROCm SMI, which knows nothing of the doubles' GPUs.
NO_SAMPLES = {"STRAIT_USE_AMD_SMI": "off"}


def counts(**names):
    return {name: (count, 0, 0) for name, count in names.items()}


# What the scene "everything" leaves in each domain.
DOMAINS = {
    "hip_runtime_api": counts(
        hipMalloc=2,
        hipFree=1,
        hipLaunchKernel=5,
        hipGraphLaunch=2,
        hipMemcpy=1,
        hipMemcpyAsync=2,
        hipMemcpyPeerAsync=1,
        hipStreamSynchronize=1,
    ),
    "hip_compiler_api": counts(__hipRegisterFatBinary=1),
    "hsa_core_api": counts(hsa_signal_store_screlease=10),
    "hsa_amd_ext_api": counts(
        hsa_amd_memory_pool_allocate=1, hsa_amd_memory_pool_free=1, hsa_amd_memory_async_copy=4
    ),
    "hsa_image_ext_api": counts(hsa_ext_image_create=1),
    "hsa_finalize_ext_api": counts(hsa_ext_program_create=1),
    "marker_api": counts(epoch=1, upload=1, half=1, **{"step <1>": 1}),
    "kernel_dispatch": counts(spill=2, offloaded=1, **{SCALE: 3, "head()": 2, "tail()": 2}),
    "memory_copy": {
        "MEMORY_COPY_HOST_TO_DEVICE": (1, 1000, 0),
        "MEMORY_COPY_DEVICE_TO_DEVICE": (1, 300, 0),
        "MEMORY_COPY_DEVICE_TO_HOST": (1, 0, 20),
        "MEMORY_COPY_HOST_TO_HOST": (1, 4, 0),
    },
    "scratch_memory": counts(SCRATCH_MEMORY_ALLOC=2),
    "memory_allocation": counts(MEMORY_ALLOCATION_ALLOCATE=1, MEMORY_ALLOCATION_FREE=1),
    "rocdecode_api": counts(rocDecDecodeFrame=1),
    "rocjpeg_api": counts(rocJpegDecode=1),
}
DEFAULT = ["hip_runtime_api", "marker_api", "kernel_dispatch", "memory_copy", "scratch_memory"]
QUERIES = counts(hipSetDevice=2, hipStreamCreate=2)


def expected(domains):
    return {name: sums for domain in domains for name, sums in DOMAINS[domain].items()}


def hip_work(has_sdk=True):
    return build_program(SOURCE, rocm.hip_runtime(has_sdk))


def play(scene="everything", formats="raw", program=None, **env):
    """Returns Strait's warnings."""
    result = record(
        "out", program or hip_work(), scene, flags=("--output-format", formats), env=NO_SAMPLES | env
    )
    assert set(result.stdout.split()) == {"done"}
    return [line for line in result.stderr.splitlines() if line.startswith("strait: warning")]


def query(sql):
    return sqlite3.connect("out/rocpd.db").execute(sql).fetchall()


@pytest.mark.parametrize("env", [{}, {"SDK_DOUBLE_SHIFT": "9"}, {"SDK_DOUBLE_VERSION": "10000"}], ids=str)
def test_default_domains_are_exact_whatever_the_sdk_numbers_its_kinds(env):
    assert play(**env) == []
    report = Report("out")
    assert (report["complete"], report["dropped"]) == (True, 0)
    assert report.calls(0) == expected(DEFAULT)


@pytest.mark.parametrize(
    "word, domains",
    [(domain, [domain]) for domain in DOMAINS]
    + [
        ("hip_api", ["hip_runtime_api", "hip_compiler_api"]),
        ("hsa_api", [domain for domain in DOMAINS if domain.startswith("hsa")]),
        ("roctx", ["marker_api"]),
        ("all", list(DOMAINS)),
        ("none", []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_domain_selects_its_events_alone(word, domains):
    assert play(STRAIT_ROCM_DOMAINS=word) == []
    assert Report("out").calls(0) == expected(domains)


def test_rocprof_sys_defaults_have_the_queries_too():
    run(COMPAT / "rocprof-sys-run", "-o", "out", "--", hip_work(), "everything", env=NO_SAMPLES)
    assert Report("out").calls(0) == expected(DEFAULT) | QUERIES


@pytest.mark.parametrize("domains", [",".join(DEFAULT), "all"], ids=["default", "all"])
def test_rocpd_has_grids_gpus_streams_and_launches(domains):
    """With HSA traced, the SDK gives the work the id of HSA's call. The link is still to HIP's."""
    play(formats="rocpd", HIP_VISIBLE_DEVICES="3,1", STRAIT_ROCM_DOMAINS=domains)
    launch = "(select name from regions r where r.stack_id = w.stack_id and r.start <= w.start)"
    sizes = "grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z, lds_size"
    grid, single = (8 * 64, 4 * 2, 2, 64, 2, 1, 512), (1, 1, 1, 1, 1, 1, 0)
    assert query(f"select name, stream, {launch}, {sizes} from kernels w order by start") == [
        *[(SCALE, "GPU 3 stream 1", "hipLaunchKernel", *grid)] * 3,
        *[("spill", "GPU 1 stream 2", "hipLaunchKernel", *grid)] * 2,
        *[(name, "GPU 3 stream 1", "hipGraphLaunch", *single) for name in ("head()", "tail()") * 2],
        # Its 1000 work-items fill four blocks, and it has only a queue.
        ("offloaded", "GPU 3 stream 43", None, 1024, 1, 1, 256, 1, 1, 0),
    ]
    assert query("select value, count(*) from rocpd_arg where name = 'graph' group by 1") == [("1", 4)]
    assert query("select count(*) from rocpd_kernel_dispatch where tid = pid") == [(10,)]

    def agent(side):
        return f"""(select iif(type = 'GPU', type_index, type) from rocpd_info_agent a
                    where a.id = c.{side}_agent_id)"""

    assert (
        query(
            f"""select w.size, {agent('src')}, {agent('dst')}, {launch} from memory_copies w
            join rocpd_memory_copy c using (id) order by w.start"""
        )
        == [
            (1000, "CPU", 3, "hipMemcpy"),
            (300, 1, 3, "hipMemcpyPeerAsync"),
            (20, 3, "CPU", "hipMemcpyAsync"),
            (4, "CPU", "CPU", "hipMemcpyAsync"),
        ]
    )


def test_perfetto_has_arrows_categories_ranges_and_results():
    play(formats="perfetto", STRAIT_ROCM_DOMAINS="all")
    arrows, categories, inside_step, ends, failed, memory = query_perfetto(
        "out/perfetto-trace.pftrace",
        """select a.name, b.name, count(*) from flow join slice a on a.id = slice_out
           join slice b on b.id = slice_in where b.category = 'rocm_kernel_dispatch' group by 1, 2""",
        "select distinct category from slice where category != 'sampling'",
        """select s.name, count(*) from slice s join slice p on s.parent_id = p.id
           where p.name = 'step <1>' group by 1""",
        """select name from slice where name in ('epoch', 'upload', 'step <1>') and category != 'sampling'
           order by ts + dur""",
        "select name, int_value from slice join args using (arg_set_id) where key = 'debug.error'",
        """select name, extract_arg(arg_set_id, 'debug.gpu'), extract_arg(arg_set_id, 'debug.size') from slice
           where name glob '*ALLOC*' order by ts""",
    )
    assert {
        ("hipLaunchKernel", SCALE, 3),
        ("hipLaunchKernel", "spill", 2),
        ("hipGraphLaunch", "head()", 2),
    } < set(arrows)
    assert {category.removeprefix("rocm_") for (category,) in categories} == set(
        "hip_api hsa_api marker_api kernel_dispatch memory_copy scratch_memory memory_allocate rocdecode_api "
        "rocjpeg_api".split()
    )
    assert dict(inside_step) == {"hipLaunchKernel": 5, "half": 1}
    assert ends == [("epoch",), ("step <1>",), ("upload",)]
    assert failed == [("hipMalloc", 2)]
    assert memory[:3] == [("MEMORY_ALLOCATION_ALLOCATE", 0, 1000), *[("SCRATCH_MEMORY_ALLOC", 1, 4096)] * 2]


def test_no_work_starts_before_its_launch_when_the_gpus_clock_is_early():
    play(formats="rocpd", SDK_DOUBLE_EARLY_NS="5000000")
    delays = query(
        """select w.start - r.start from regions r
           join (select start, stack_id from kernels union all select start, stack_id from memory_copies) w
           using (stack_id)"""
    )
    assert len(delays) == 13 and min(delays)[0] >= 0


def test_four_ranks_on_masked_gpus():
    runtime = rocm.hip_runtime()
    program = OPEN_MPI_4.compile(SOURCE, "-DUSE_MPI", f"-I{DOUBLES}", runtime, f"-Wl,-rpath,{runtime.parent}")
    OPEN_MPI_4.record(
        4, "out", program, env=NO_SAMPLES | {"SDK_DOUBLE_GPUS": "8", "HIP_VISIBLE_DEVICES": "7,2,5"}
    )
    report = Report("out")
    assert [(gpu["rank"], gpu["gpu"], gpu["kernels"], gpu["copies"]) for gpu in report["gpus"]] == [
        (0, 7, 10, 1),
        (1, 2, 11, 1),
        (2, 5, 12, 1),
        (3, 7, 13, 1),
    ]
    for rank in range(4):
        assert report.calls(rank)["MEMORY_COPY_DEVICE_TO_HOST"] == (1, 0, 100 * (rank + 1))
        assert report.calls(rank)["MPI_Barrier"][0] == 1


def kill_when(recorded, program, env):
    launcher = start(STRAIT, "run", "-o", "out", "--", program, "hang", env=env)
    pid = int(launcher.stdout.readline())
    try:
        wait_until(lambda: recorded in run(STRAIT, "report", "out", "--json", status=None).stdout, recorded)
    finally:
        os.kill(pid, signal.SIGKILL)
        finish(launcher, status=None)
    return Report("out")


def test_a_kill_keeps_the_kernels():
    assert kill_when("before", hip_work(), NO_SAMPLES).calls(0) == counts(hipLaunchKernel=7, before=7)


@pytest.mark.parametrize("domains", ["kernel_dispatch", "none"])
def test_the_gpu_that_works_is_described_and_sampled(domains):
    monitor = build_library(DOUBLES / "rocm_smi.cpp", "librocm_smi64.so.1")
    program = build_program(SOURCE, rocm.hip_runtime(), "-Wl,--no-as-needed", monitor)
    env = {"DOUBLE_SMI_ORDER": "76543210", "HIP_VISIBLE_DEVICES": "2,0"}
    report = kill_when(
        "GFX Busy", program, env | {"STRAIT_ROCM_DOMAINS": domains, "STRAIT_AMD_SMI_METRICS": "busy"}
    )
    assert [(counter["gpu"], counter["max"]) for counter in report["counters"]] == [(2, 25)]
    [gpu] = report["gpus"]
    assert (gpu["model"], gpu["uuid"]) == ("AMD Instinct MI300X", "GPU-abc200000000beef")
    assert gpu["kernels"] == (0 if domains == "none" else 7)


@pytest.mark.parametrize("lost", [0, 700])
def test_many_buffers_lose_only_what_the_sdk_drops(lost):
    play("many", SDK_DOUBLE_DROP=str(lost))
    report = Report("out")
    assert (report.calls(0), report["dropped"]) == (counts(hipLaunchKernel=50000, small=50000 - lost), lost)


def test_a_child_records_its_own_work_and_none_of_its_parents():
    assert play("forks") == []
    assert Report("out").calls(0) == counts(hipLaunchKernel=12, parent=7, child=5)


@pytest.mark.parametrize(
    "env, message, domains",
    [
        ({"SDK_DOUBLE_VERSION": "500"}, "is version 0.5.0, and Strait needs 0.6 or 1.x", []),
        ({"SDK_DOUBLE_VERSION": "20000"}, "is version 2.0.0, and Strait needs 0.6 or 1.x", []),
        ({"SDK_DOUBLE_FAIL": "create_context"}, "rocprofiler_create_context failed", []),
        ({"SDK_DOUBLE_FAIL": "start_context"}, "rocprofiler_start_context failed", []),
        ({"SDK_DOUBLE_FAIL": "create_buffer"}, "rocprofiler_create_buffer failed", DEFAULT[:2]),
        ({"SDK_DOUBLE_FAIL": "flush_buffer"}, "rocprofiler_flush_buffer failed", DEFAULT[:2]),
        (
            {"SDK_DOUBLE_FAIL": "query_available_agents"},
            "rocprofiler_query_available_agents failed",
            DEFAULT[:2],
        ),
        ({"SDK_DOUBLE_FAIL": "HIP_RUNTIME_API"}, "lacks hip_runtime_api", DEFAULT[1:]),
        ({"SDK_DOUBLE_FAIL": "SCRATCH_MEMORY"}, "lacks scratch_memory", DEFAULT[:-1]),
        ({"SDK_DOUBLE_FAIL": "HIP_STREAM"}, "lacks the streams", DEFAULT),
    ],
    ids=lambda value: "".join(value.values()) if isinstance(value, dict) else "",
)
def test_a_fault_of_the_sdk_has_one_message_and_the_rest_runs(env, message, domains):
    [warning] = play(**env)
    assert message in warning
    assert Report("out").calls(0) == expected(domains)


def test_an_sdk_that_lacks_a_function():
    [warning] = play(ROCPROFILER_REGISTER_LIBRARY=str(rocm.sdk("-DLACKS_FLUSH")))
    assert "lacks rocprofiler_flush_buffer" in warning


def test_without_the_request_service_queues_stand_for_streams():
    assert play(formats="rocpd", ROCPROFILER_REGISTER_LIBRARY=str(rocm.sdk("-DLACKS_REQUESTS"))) == []
    streams = query("select stream, count(*) from kernels join regions using (stack_id) group by 1")
    assert streams == [("GPU 0 stream 40", 7), ("GPU 1 stream 41", 2)]


@pytest.mark.parametrize("domains, messages", [("all", 1), ("rccl_api", 0)])
def test_a_runtime_without_the_sdk_does_not_abort(domains, messages):
    warnings = play(program=hip_work(has_sdk=False), STRAIT_ROCM_DOMAINS=domains)
    assert ["librocprofiler-sdk.so cannot be loaded" in warning for warning in warnings] == [True] * messages


@pytest.mark.parametrize("version, stream", [("10000", 40), ("10100", 0)])
def test_the_per_thread_stream_does_not_abort(version, stream):
    assert play("per-thread", "rocpd", SDK_DOUBLE_VERSION=version) == []
    assert query("select name, stream from kernels") == [("own", f"GPU 0 stream {stream}")] * 2


@pytest.mark.parametrize("version", ["10100", "10304"])
def test_more_operations_than_a_list_has_room_for(version):
    assert play(SDK_DOUBLE_VERSION=version, SDK_DOUBLE_LONG_HIP="1") == []
    assert Report("out").calls(0) == expected(DEFAULT)


def test_rocm_6_4_has_all_but_streams_and_rocjpeg():
    domains = [domain for domain in DOMAINS if domain != "rocjpeg_api"]
    assert play(formats="rocpd", SDK_DOUBLE_VERSION="600", STRAIT_ROCM_DOMAINS=",".join(domains)) == []
    report = Report("out")
    assert (report.calls(0), report["dropped"]) == (expected(domains), 0)
    assert [gpu["uuid"] for gpu in report["gpus"] if gpu["gpu"] == 0] == [""]
    assert query(
        "select stream, r.name, count(*) from kernels join regions r using (stack_id) group by 1, 2"
    ) == [
        ("GPU 0 stream 40", "hipGraphLaunch", 4),
        ("GPU 0 stream 40", "hipLaunchKernel", 3),
        ("GPU 1 stream 41", "hipLaunchKernel", 2),
    ]


@pytest.mark.parametrize(
    "version, steps, traces, printed",
    [
        ("10000", "hip_compiler force hip", True, "joined saw-hip"),
        ("10100", "hip_compiler force hip", True, "saw-hip_compiler joined saw-hip"),
        ("10100", "hip_compiler hip force", False, "saw-hip_compiler saw-hip joined"),
        ("10100", "hip_compiler hip force", True, "refused"),
        ("10302", "hip_compiler hip force", True, "joined"),
    ],
)
def test_the_programs_own_profiler_joins_or_the_user_is_told(version, steps, traces, printed):
    program = build_program(SOURCE.with_name("own_profiler.c"), rocm.register(), rocm.sdk())
    env = NO_SAMPLES | {"SDK_DOUBLE_VERSION": version, "STRAIT_USE_ROCM": str(traces)}
    result = record("out", program, *steps.split(), env=env)
    assert result.stdout.split() == printed.split()
    assert ("own profiler cannot start" in result.stderr) == (printed == "refused")
    assert Report("out").calls(0) == (counts(work=1) if traces else {})


def test_roctx_pauses_and_resumes_recording():
    play("pause")
    assert Report("out").calls(0) == counts(hipLaunchKernel=4, before=1, after=3)


@pytest.mark.parametrize("flags", [[], ["-DFORWARDS"]], ids=["alone", "forwards"])
def test_ranges_of_the_old_roctx_count_once(flags):
    old = build_library(DOUBLES / "old_roctx.c", "libroctx64.so.4", *flags)
    assert play(program=build_program(SOURCE, old, rocm.hip_runtime())) == []
    assert Report("out").calls(0) == expected(DEFAULT)


@pytest.mark.parametrize("version", ["10304", "600"])
def test_rocpd_has_the_rows_that_amds_views_join(version):
    domains = "kernel_dispatch,scratch_memory,memory_allocation"
    play(formats="rocpd", SDK_DOUBLE_VERSION=version, STRAIT_ROCM_DOMAINS=domains)
    kernels = query(
        """select type_index, count(*) from rocpd_kernel_dispatch k
           join rocpd_info_kernel_symbol s on s.id = k.kernel_id
           join rocpd_string n on n.id = k.region_name_id and n.string = s.display_name
           join rocpd_info_code_object c on c.id = s.code_object_id and c.agent_id = k.agent_id
           join rocpd_info_agent a on a.id = c.agent_id group by 1"""
    )
    assert kernels == [(0, 8), (1, 2)]
    memory = query(
        """select m.type, level, iif(a.type = 'GPU', type_index, null), size, address != 0
           from rocpd_memory_allocate m join rocpd_info_agent a on a.id = agent_id
           join rocpd_info_thread t on t.id = m.tid join rocpd_event e on e.id = event_id order by m.start"""
    )
    scratch = ("ALLOC", "SCRATCH", 1, 4096, 0)
    assert memory == [("ALLOC", "REAL", 0, 1000, 1), scratch, scratch, ("FREE", "REAL", None, 0, 1)]
