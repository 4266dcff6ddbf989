"""`strait kernel profile` on doubles of rocprofv3 and of the driver's description of the GPU."""

import collections
import csv
import json
import math
import os
from pathlib import Path

import pytest

from recording.probes.telemetry.sampling import with_sysfs
from support.kernel_rules import recorded, result
from support.native import DOUBLES
from support.stacks import OPEN_MPI_4
from support.tools import COMPAT, STRAIT, run

ROCM = [COMPAT / "rocprof-compute", "profile"]
OURS = [STRAIT, "kernel", "profile"]
SLOTS = {"SQ": 8, "TA": 2, "TD": 2, "TCP": 4, "TCC": 4, "SPI": 6, "GRBM": 2}
# The target's version, the device's id, SIMDs, dies, and the memory's width and clock.
MI350 = (90500, 0x75A0, 1024, 8, 8192, 1900)
FEW = dict.fromkeys(["SQ_WAVES", "TCC_HIT_sum", "TCC_EA0_WRREQ_DRAM_32B_sum"], 1) | {"TCC_MISS_sum": 3}
SEVERAL = FEW | {
    f"TA_{kind}_{access}_WAVEFRONTS_sum": 1 for kind in ("FLAT", "BUFFER") for access in ("READ", "WRITE")
}


def on_gpu(*command, gpu=MI350, others=(), counters=SEVERAL, env=None, **options):
    nodes = "class/kfd/kfd/topology/nodes"
    sysfs = {f"{nodes}/0/properties": "cpu_cores_count 8\nsimd_count 0\ngfx_target_version 0\n"}
    # As text, the later numbers sort before the first.
    for node, (version, device, simds, dies, width, clock) in enumerate([gpu, *others], 9):
        sysfs[f"{nodes}/{node}/properties"] = (
            f"simd_count {simds}\nmax_waves_per_simd 8\nwave_front_size 64\n"
            f"simd_per_cu 4\ngfx_target_version {version}\ndevice_id {device}\n"
            f"max_engine_clk_fcompute 2200\nnum_xcc {dies}\n"
        )
        sysfs[f"{nodes}/{node}/mem_banks/0/properties"] = f"heap_type 1\nwidth {width}\nmem_clk_max {clock}\n"
    Path("counters.json").write_text(json.dumps(counters))
    doubles = {
        "PATH": f"{DOUBLES}:{os.environ['PATH']}",
        "DOUBLE_COUNTERS": "counters.json",
        "DOUBLE_LOG": "log",
    }
    return run(*with_sysfs(sysfs), *command, env=doubles | (env or {}), **options)


def calls():
    return [json.loads(line) for line in Path("log").read_text().splitlines()]


def plan(*flags, **options):
    return [line.split()[2:] for line in on_gpu(*OURS, "--dry-run", *flags, **options).stdout.splitlines()]


def test_the_commands_of_the_specification_find_what_amds_own_recording_has():
    folder = recorded("amd-counters/vcopy_2026_excerpt/MI350")
    rows = [row for file in folder.glob("results_*.csv") for row in csv.DictReader(file.open())]
    counters = {row["Counter_Name"]: float(row["Counter_Value"]) for row in rows}
    done = on_gpu(
        *ROCM,
        "--experimental",
        "--membw-analysis",
        "-n",
        "my_workload",
        "--",
        "echo",
        "ran",
        counters=counters | {"SQ_WAVES": 16384},
    )
    assert done.stdout == "ran\n" * len(calls()) and calls()[0]["kernel_iteration_range"] is None
    text = run(
        COMPAT / "rocprof-compute", "analyze", "-p", "workloads/my_workload/MI350/", "-b", 3, 30
    ).stdout
    assert "Memory Chart" in text and "[GL2]" in text
    ours, theirs = (result(path, "--rules", "reference") for path in ("workloads/my_workload", folder))
    assert len(ours["findings"]) == 3 and ours["findings"] == theirs["findings"]
    for key in "hbm_bytes", "hbm_peak_bytes_per_s", "compute_units", "l2_capacity_bytes", "workgroup_threads":
        assert ours["metrics"][key] == theirs["metrics"][key] is not None
    assert ours["dispatches"] == [{"id": 1, "gpu": 2, "kernel": 0, "duration_ns": 4638}]
    assert ours["metrics"]["vector_registers"] == 99


@pytest.mark.parametrize(
    "gpu, model, peak_gbps, cus",
    [
        ((90010, 0x740F, 416, 1, 4096, 1600), "MI200", 1638.4, 104),
        ((90402, 0x74A1, 1216, 8, 8192, 1300), "MI300X_A1", 5324.8, 304),
        ((90402, 0x74A0, 912, 6, 8192, 1300), "MI300A_A1", 5324.8, 228),
    ],
)
def test_the_gpu_is_described(gpu, model, peak_gbps, cus):
    on_gpu(*OURS, "-n", "app", "-b", "l2_hit_pct", "--", "true", gpu=gpu)
    metrics = result(f"workloads/app/{model}")["metrics"]
    assert (metrics["hbm_peak_bytes_per_s"], metrics["compute_units"]) == (
        pytest.approx(peak_gbps * 1e9),
        cus,
    )
    assert metrics["l2_hit_pct"] == 25 and len(calls()) == 1


@pytest.mark.parametrize("version, port", [(90008, "EA"), (90010, "EA"), (90402, "EA0"), (90500, "EA0")])
@pytest.mark.parametrize("flags", [[], ["--membw-analysis"], ["-b", "all"]])
def test_passes_are_as_few_as_the_slots_allow_and_keep_ratios_together(version, port, flags):
    passes = plan(*flags, gpu=(version, *MI350[1:]), counters={})
    names = [name for each in passes for name in each]
    assert len(names) == len(set(names))

    def needed(names):
        used = collections.Counter(name.split("_")[0].replace("SQC", "SQ") for name in names)
        return max(math.ceil(count / SLOTS[block]) for block, count in used.items())

    assert len(passes) == needed(names) and all(needed(each) == 1 for each in passes)
    for ratio in (
        {"TCC_HIT_sum", "TCC_MISS_sum"},
        {f"TCC_{port}_WRREQ_sum", f"TCC_{port}_WRREQ_64B_sum"},
        {"SQC_DCACHE_HITS", "SQC_DCACHE_REQ"},
    ):
        assert any(ratio <= set(each) for each in passes), ratio


def test_what_rocprofv3_offers_decides_between_alternatives():
    estimate = [f"TCC_EA0_RDREQ{part}_sum" for part in ("", "_32B", "_64B", "_128B", "_DRAM")]
    offered = dict.fromkeys(["SQ_WAVES", *estimate], 1)
    assert sorted(sum(plan("-b", "hbm_read_bytes", counters=offered), [])) == sorted(offered)
    exact = offered | {"TCC_EA0_RDREQ_DRAM_32B": 1}
    assert plan("-b", "hbm_read_bytes", counters=exact) == [["SQ_WAVES", "TCC_EA0_RDREQ_DRAM_32B"]]


def test_filters_reach_every_pass_and_no_run_inherits_held_signals():
    show = ["grep", "SigBlk", "/proc/self/status"]
    done = on_gpu(*OURS, "-n", "app", "-k", "a b", "c'd", "--exclude-kernel", "e", "--", *show)
    assert done.stdout == run(*show).stdout * 2 and len(calls()) == 2
    for call in calls():
        assert (call["kernel_include_regex"], call["kernel_iteration_range"]) == ("a b|c'd", ["[1-3]"])
        assert call["kernel_exclude_regex"].startswith("e|nccl")
    assert "without --membw-analysis" in result("workloads/app", "--rules", "reference")["warnings"][0]


def test_a_failing_run_keeps_its_passes_and_ends_the_rest():
    done = on_gpu(*OURS, "-n", "app", "--", "sh", "-c", "exit 5", status=5)
    assert len(calls()) == 1 and "remaining passes" in done.stderr
    assert result("workloads/app")["metrics"]["l2_hit_pct"] == 25


def test_a_program_without_kernels_is_run_once():
    done = on_gpu(*OURS, "-n", "app", "--", "true", env={"DOUBLE_PROCESSES": "0"}, status=1)
    assert len(calls()) == 1 and "no counters" in done.stderr and not Path("workloads/app").exists()


def test_what_the_user_has_in_the_folder_stays():
    files = [Path("workloads/app/MI350/results_pmc_perf_0.csv"), Path("workloads/app-2/.rocprofv3-0/notes")]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text("mine")
    assert "goes to workloads/app-2" in on_gpu(*OURS, "-n", "app", "--", "true").stderr
    assert [file.read_text() for file in files] == ["mine"] * 2


def test_each_process_has_a_folder():
    on_gpu(*OURS, "-n", "app", "--", "true", env={"DOUBLE_PROCESSES": "2"})
    folders = ["workloads/app/MI350", "workloads/app/MI350-process1"]
    assert [result(folder)["metrics"]["vector_registers"] for folder in folders] == [99, 100]


def test_a_job_is_run_again_as_a_whole():
    on_gpu(*OURS, "-n", "app", "--", *OPEN_MPI_4.mpirun(2), "true")
    assert len(calls()) == 4 and len(result("workloads/app")["dispatches"]) == 2
    metrics = result("workloads/app/1")["metrics"]
    assert metrics["global_read_requests"] == metrics["buffer_write_requests"] == 1
    rank = {"PMIX_NAMESPACE": "job", "OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2"}
    assert "before mpirun" in on_gpu(*OURS, "-n", "app", "--", "true", env=rank, status=2).stderr


def test_what_is_missing_is_named():
    done = on_gpu(*OURS, "--dry-run", env={"PATH": "/usr/bin:/bin", "ROCM_PATH": "absent"}, status=1)
    assert "rocprofv3, which collects AMD's counters, was not found" in done.stderr
    assert (
        "gfx950" in on_gpu(*OURS, "--dry-run", "--vendor", "amd", gpu=(110000, *MI350[1:]), status=1).stderr
    )


def test_only_a_host_whose_gpus_differ_gets_a_warning():
    mi210 = (90010, 0x740F, 416, 1, 4096, 1600)
    mixed = on_gpu(*OURS, "-n", "mixed", "--", "true", others=[mi210, MI350]).stderr
    kinds = "MI350 (256 CUs at 2200 MHz, memory at 1900 MHz), MI200 (104 CUs at 2200 MHz, memory at 1600 MHz)"
    assert "pass 2 of" in mixed and mixed.count(f"AMD GPUs differ: {kinds}.") == 1
    assert result("workloads/mixed")["architecture"] == "gfx950"
    assert "differ" not in on_gpu(*OURS, "-n", "alike", "--", "true", others=[MI350, MI350]).stderr


@pytest.mark.parametrize("formats", ["csv", "csv rocpd", "rocpd"])
def test_accumulated_levels_are_defined_and_read_under_every_version(formats):
    levels = {"SQ_IFETCH_LEVEL": 6, "SQ_IFETCH": 40, "SQ_LEVEL_WAVES": 8}
    counters = levels | {"SQ_WAVES": 1, "GRBM_GUI_ACTIVE": 800, "SQ_BUSY_CU_CYCLES": 200}
    flags = "-n", "app", "-b", "instruction_latency_cycles", "waves_per_cu"
    done = on_gpu(*OURS, *flags, "--", "true", counters=counters, env={"DOUBLE_FORMATS": formats})
    assert "warning" not in done.stderr and len(calls()) == 2
    metrics = result("workloads/app/MI350")["metrics"]
    assert (metrics["instruction_latency_cycles"], metrics["waves_per_cu"]) == (150, 8)
