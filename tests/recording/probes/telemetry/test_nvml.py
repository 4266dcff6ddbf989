"""Device telemetry and masks on NVIDIA's GPUs, through the doubles of the driver and NVML."""

import re
from ctypes.util import find_library
from pathlib import Path

import pytest

from recording.probes.cuda.runs import export, query_rocpd
from recording.probes.telemetry.sampling import (
    asked,
    cuda_program,
    links_of,
    queries,
    readings_of,
    sample,
    values,
)
from support import nvidia
from support.tools import BUILD, STRAIT, query_perfetto, run


def use(*ordinals, env=None, **options):
    return sample(cuda_program(), ordinals, nvidia.installed() | (env or {}), **options)


def described(report):
    return [(gpu["gpu"], gpu["vendor"], gpu["model"], gpu["uuid"]) for gpu in report["gpus"]]


@pytest.mark.parametrize("reasons, power, heat", [(0x1, 0, 0), (0x4, 100, 0), (0x48, 0, 100)])
def test_the_clock_and_why_it_is_low(reasons, power, heat):
    env = {"DOUBLE_MONITOR_MEGAHERTZ": "1410", "DOUBLE_MONITOR_THROTTLE": str(reasons)}
    assert values(use(0, env=env, until=asked("mem_usage", 0))[1]) == readings_of(0) | {
        "GPU [0] GFX Clock (S)": ("MHz", 1410, 1410),
        "GPU [0] Power Throttle (S)": ("%", power, power),
        "GPU [0] Thermal Throttle (S)": ("%", heat, heat),
    }


def test_only_the_gpus_in_use_are_sampled_and_every_output_has_them():
    messages, report = use(0, 2, env={"CUDA_VISIBLE_DEVICES": "3,0,1"}, until=asked("mem_usage", 3))
    assert (messages, values(report)) == ([], readings_of(1, 3))
    assert {gpu for _, gpu, _ in queries()} == {1, 3}
    assert sum(counter["samples"] for counter in report["counters"]) == len(queries())
    [tracks] = query_perfetto(
        export("perfetto"),
        """select name, min(value), max(value) from counter c
           join counter_track t on t.id = track_id group by 1""",
    )
    assert {name: (least, most) for name, least, most in tracks} == {
        name: reading[1:] for name, reading in readings_of(1, 3).items()
    }
    assert (
        query_rocpd(
            """select distinct p.name, symbol, units, value, c.string from rocpd_pmc_event v
           join rocpd_info_pmc p on p.id = pmc_id join rocpd_info_agent a on a.id = p.agent_id
           join rocpd_event e on e.id = v.event_id join rocpd_string c on c.id = category_id
           where a.type = 'GPU' and type_index = 3 order by 1"""
        )
        == [
            ("device_busy_gfx", "GFX Busy", "%", 35, "amd_smi"),
            ("device_memory_usage", "Memory Usage", "bytes", 4 << 30, "amd_smi"),
            ("device_power", "Current Power", "W", 103.25, "amd_smi"),
            ("device_temp", "Temperature", "deg C", 43, "amd_smi"),
        ]
    )
    [row] = [line for line in run(STRAIT, "report", "out").stdout.splitlines() if "GPU 3" in line]
    assert row.split()[-6:] == ["4.00", "GiB", "103", "W", "Double", "H300"]


def test_nvml_is_asked_no_more_than_twenty_times_a_second():
    _, report = use(0, env={"STRAIT_PROCESS_SAMPLING_FREQ": "10000"}, until=asked("busy", 0, 5))
    # The first sample and the last may be out of step.
    assert report["counters"][0]["samples"] <= report["recorded"][0]["wall_ns"] / 50e6 + 3


def test_a_failed_query_is_a_gap_and_an_unsupported_metric_is_dropped():
    env = {"DOUBLE_MONITOR_FAILS": "power,busy", "DOUBLE_MONITOR_UNSUPPORTED": "temp"}
    messages, report = use(1, env=env, until=asked("power", 1, 4))
    assert (messages, values(report)) == ([], readings_of(1, without=["Temperature"]))
    samples = {counter["unit"]: counter["samples"] for counter in report["counters"]}
    assert samples["W"] == queries().count(("power", 1, "ok")) < samples["bytes"]
    assert queries().count(("temp", 1, "unsupported")) == 1


@pytest.mark.parametrize(
    "env, expected",
    [
        (
            {"ROCPROFSYS_AMD_SMI_METRICS": "power,busy"},
            readings_of(0, 2, without=["Temperature", "Memory Usage"]),
        ),
        ({"ROCPROFSYS_SAMPLING_GPUS": "1-2"}, readings_of(2)),
        ({"STRAIT_USE_ROCM": "OFF"}, readings_of(0, 2)),
        ({"STRAIT_SAMPLING_GPUS": "none"}, {}),
        ({"STRAIT_AMD_SMI_METRICS": "none"}, {}),
        ({"STRAIT_USE_AMD_SMI": "OFF"}, {}),
    ],
)
def test_settings_choose_the_samples_and_gpus_are_described_regardless(env, expected):
    messages, report = use(0, 1, env={"CUDA_VISIBLE_DEVICES": "2,0"} | env)
    assert (messages, values(report)) == ([], expected)
    assert described(report) == [(gpu, "NVIDIA", f"Double H{gpu}00", nvidia.uuid(gpu)) for gpu in (0, 2)]


@pytest.mark.parametrize(
    "flags, env, message",
    [
        ([], {"DOUBLE_MONITOR_REFUSES": "1"}, "NVML did not start (Driver Not Loaded)"),
        (["-DWITHOUT_HANDLES"], {}, "NVML is too old: it lacks nvmlDeviceGetHandleByIndex_v2"),
    ],
)
def test_an_unusable_nvml_turns_off_sampling_alone(flags, env, message):
    env = env | nvidia.installed(nvidia.cupti(), nvidia.nvml(*flags)) | {"CUDA_VISIBLE_DEVICES": "3,1"}
    [warning], report = use(0, 1, env=env)
    assert message in warning and report["counters"] == []
    assert [(gpu["gpu"], gpu["model"], gpu["kernels"]) for gpu in report["gpus"]] == [
        (1, "Double H100", 1),
        (3, "Double H300", 1),
    ]


@pytest.mark.skipif(find_library("nvidia-ml") is not None, reason="needs a machine without NVML")
def test_a_missing_nvml():
    [warning], report = use(0, env=nvidia.installed(nvidia.cupti()))
    assert "NVML was not found" in warning and report.calls(0)["work"] == (1, 0, 0)


def test_an_nvml_that_hangs_does_not_hold_the_program():
    messages, report = use(0, env={"DOUBLE_MONITOR_START_MS": "1000000", "CUDA_VISIBLE_DEVICES": "2"})
    assert (messages, report["counters"]) == ([], [])
    assert [(gpu["gpu"], gpu["kernels"]) for gpu in report["gpus"]] == [(2, 1)]


@pytest.mark.parametrize(
    "env, index",
    [
        ({"DOUBLE_CUDA_ORDER": "2,3,0,1"}, 3),
        ({"DOUBLE_CUDA_ORDER": "2,3,0,1", "CUDA_VISIBLE_DEVICES": "3,2"}, 0),
        ({"CUDA_VISIBLE_DEVICES": f"{nvidia.uuid(0)},GPU-a3"}, 3),
        ({"CUDA_VISIBLE_DEVICES": "MIG-b0010203,MIG-b2010203"}, 2),
        ({"CUDA_VISIBLE_DEVICES": "0,2", "DOUBLE_CUDA_SHUT_DOWN": "1"}, 2),
        ({"CUDA_VISIBLE_DEVICES": "0,GPU-a3", "DOUBLE_CUDA_SHUT_DOWN": "1"}, 3),
    ],
)
def test_a_gpu_has_nvmls_index(env, index):
    messages, report = use(1, env=env)
    assert [(gpu["gpu"], gpu["model"], gpu["kernels"]) for gpu in report["gpus"]] == [
        (index, f"Double H{index}00", 1)
    ]
    assert (messages, values(report)) == ([], readings_of(index))


def test_work_on_a_gpu_that_cannot_be_mapped_is_kept_under_its_ordinal():
    _, report = use(0, env={"CUDA_VISIBLE_DEVICES": nvidia.uuid(3), "DOUBLE_MONITOR_REFUSES": "1"})
    assert [(gpu["gpu"], gpu["kernels"]) for gpu in report["gpus"]] == [(0, 1)]


def test_the_child_of_a_fork_takes_no_samples():
    messages, report = use(0, env={"THEN_FORK": "1"}, until=asked("busy", 0, 2))
    assert (messages, values(report)) == ([], readings_of(0))
    assert len(list(Path("out/recording").glob("*.strait"))) == 1


def test_the_probe_brings_no_cxx_runtime():
    dynamic = run("readelf", "--dynamic", BUILD / "lib/strait/libstrait-gpu.so").stdout
    needed = re.findall(r"\(NEEDED\).*\[(\w[\w+-]*)", dynamic)
    assert "libc" in needed and not {"libstdc++", "libgcc_s"} & set(needed)


def test_our_threads_do_not_outlive_a_program_that_ends_with_pthread_exit():
    env = {"THEN_END_THREAD": "1", "STRAIT_PROCESS_SAMPLING_FREQ": "0.001"}
    messages, report = use(0, env=env, until=asked("busy", 0, times=1))
    assert (messages, values(report), report.calls(0)["work"][0]) == ([], readings_of(0), 1)


def test_the_end_of_the_thread_that_loaded_strait_is_not_taken_for_an_exit():
    env = nvidia.installed() | {"START_ON_THREAD": "1", "DOUBLE_MONITOR_START_MS": "1300"}
    messages, report = sample("env", ["LD_PRELOAD=", cuda_program(), 0], env, until=asked("busy", 0))
    assert (messages, values(report)) == ([], readings_of(0))


@pytest.mark.parametrize("env, links", [({"DOUBLE_MONITOR_LINKS": "1"}, links_of(0)), ({}, {})])
def test_links_are_sampled_when_asked_for(env, links):
    _, report = use(0, env=env | {"STRAIT_AMD_SMI_METRICS": "all"}, until=asked("mem_usage", 0))
    assert values(report) == readings_of(0) | links
