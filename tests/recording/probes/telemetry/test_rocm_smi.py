"""Device telemetry on AMD's GPUs, through the doubles of the SDK and ROCm SMI, and the real ROCm SMI."""

from ctypes.util import find_library
from pathlib import Path

import pytest

from recording.probes.telemetry.sampling import (
    asked,
    has_warned,
    hip_program,
    queries,
    readings_of,
    sample,
    smi,
    values,
    with_sysfs,
)
from support.tools import Report, require

DRIVER = {"module/amdgpu/initstate": "live\n"}


def use(*ordinals, env=None, library=None, **options):
    """The program has loaded the library, as RCCL does."""
    return sample(hip_program(), ordinals, {"LD_PRELOAD": str(library or smi())} | (env or {}), **options)


@pytest.mark.parametrize("flags", [[], ["-DROCM_6"]], ids=["rocm5", "rocm6"])
def test_gpus_are_matched_whatever_smis_order(flags):
    env = {"HIP_VISIBLE_DEVICES": "3,1", "DOUBLE_SMI_ORDER": "2301"}
    messages, report = use(
        0, 1, env=env, library=smi(*flags), until=lambda: asked("mem_usage", 3)() and asked("mem_usage", 1)()
    )
    assert (messages, values(report)) == ([], readings_of(1, 3))
    assert [(gpu["gpu"], gpu["vendor"], gpu["kernels"]) for gpu in report["gpus"]] == [
        (1, "AMD", 1),
        (3, "AMD", 1),
    ]


@pytest.mark.parametrize("flags", [[], ["-DROCM_6"]], ids=["rocm5", "rocm6"])
def test_the_clock_in_either_layout(flags):
    env = {"DOUBLE_MONITOR_MEGAHERTZ": "1700"}
    _, report = use(0, env=env, library=smi(*flags), until=asked("mem_usage", 0))
    assert values(report) == readings_of(0) | {"GPU [0] GFX Clock (S)": ("MHz", 1700, 1700)}


def test_a_gpu_that_smi_lacks_gets_no_other_gpus_values():
    [warning], report = use(1, env={"DOUBLE_SMI_ORDER": "02"}, until=has_warned)
    assert "ROCm SMI does not list a GPU" in warning and report["counters"] == []


@pytest.mark.parametrize("soname", ["librocm_smi64.so.7", "librocm_smi64.so.5"])
def test_any_soname_is_found(soname):
    env = {"LD_LIBRARY_PATH": str(smi(soname=soname).parent)}
    messages, report = sample(hip_program(), [2], env, asked("mem_usage", 2), with_sysfs(DRIVER))
    assert (messages, values(report)) == ([], readings_of(2))


def test_a_failed_query_is_a_gap_and_one_that_throws_is_not_repeated():
    env = {"DOUBLE_MONITOR_FAILS": "temp", "DOUBLE_SMI_THROWS": "busy", "DOUBLE_MONITOR_UNSUPPORTED": "power"}
    messages, report = use(0, env=env, until=asked("temp", 0, 4))
    assert messages == ["rocm_smi: about to throw"]
    assert values(report) == readings_of(0, without=["GFX Busy", "Current Power"])
    assert ("temp", 0, "failed") in queries()


@pytest.mark.parametrize(
    "env, message",
    [
        ({"DOUBLE_MONITOR_REFUSES": "1"}, "ROCm SMI did not start (An error occurred"),
        ({"DOUBLE_SMI_THROWS": "init"}, "ROCm SMI threw an exception"),
    ],
)
def test_an_smi_that_does_not_start_turns_off_sampling_alone(env, message):
    _, report = use(0, env=env, until=has_warned)
    assert [message in warning for warning in report["warnings"]] == [True]
    assert (report["counters"], report.calls(0)["work"]) == ([], (1, 0, 0))


def test_an_exit_does_not_destroy_the_library_while_it_starts():
    def is_described():
        return list(Path("out").rglob("*.live")) and any(gpu["vendor"] for gpu in Report("out")["gpus"])

    messages, report = use(0, env={"DOUBLE_MONITOR_START_MS": "300"}, until=is_described)
    assert (messages, values(report)) == ([], readings_of(0))


@pytest.mark.parametrize(
    "sysfs, message",
    [
        ({}, "needs the amdgpu driver"),
        (DRIVER | {"class/drm/version": "", "class/kfd/kfd/topology/nodes/.keep": ""}, "ROCm SMI d"),
    ],
    ids=["no driver", "no GPU"],
)
def test_the_real_library_without_a_gpu_gives_one_message(sysfs, message):
    require(find_library("rocm_smi64"), "librocm-smi-dev")
    [warning], report = sample(hip_program(), [0], {}, has_warned, with_sysfs(sysfs))
    assert message in warning
    assert (report["counters"], report.calls(0)["work"]) == ([], (1, 0, 0))
