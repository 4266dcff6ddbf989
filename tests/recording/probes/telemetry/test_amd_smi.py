"""Device telemetry through the double of AMD SMI."""

import pytest

from recording.probes.telemetry.sampling import (
    asked,
    has_warned,
    hip_program,
    links_of,
    readings_of,
    sample,
    values,
    with_sysfs,
)
from support.native import DOUBLES, build_library
from support.tools import STRAIT, run


def amd_smi(*flags):
    return build_library(DOUBLES / "amd_smi.c", "libamd_smi.so.26", *flags)


def use(*flags, env=None, until=asked("mem_usage", 2, 5)):
    return sample(hip_program(), [2], {"LD_PRELOAD": str(amd_smi(*flags))} | (env or {}), until)


def track(symbol, unit, value):
    return {f"GPU [2] {symbol} (S)": (unit, value, value)}


OF_MI200 = readings_of(2) | track("Current Power", "W", 102) | track("GFX Clock", "MHz", 1700)
OF_MI300 = OF_MI200 | track("Power Throttle", "%", 25) | track("Thermal Throttle", "%", 0)


@pytest.mark.parametrize("flags, expected", [([], OF_MI300), (["-DMI200"], OF_MI200)], ids=["MI300", "MI200"])
def test_the_programs_copy_is_used_though_it_hides_rocm_smi(flags, expected):
    messages, report = use(*flags)
    assert (messages, values(report)) == ([], expected)


def test_an_installation_is_found_by_its_versioned_name():
    env = {"LD_LIBRARY_PATH": str(amd_smi().parent)}
    around = with_sysfs({"module/amdgpu/initstate": "live\n"})
    messages, report = sample(hip_program(), [2], env, asked("mem_usage", 2), around)
    assert (messages, values(report)) == ([], OF_MI300)
    assert amd_smi().name in run(STRAIT, "doctor", "--json", env=env).stdout


def test_a_failed_query_is_a_gap():
    messages, report = use(env={"DOUBLE_MONITOR_FAILS": "busy"})
    assert (messages, values(report)) == ([], OF_MI300)


def test_a_gpu_without_the_table_keeps_its_memory():
    _, report = use(env={"DOUBLE_MONITOR_UNSUPPORTED": "busy"})
    assert values(report) == track("Memory Usage", "bytes", 3 << 30) and not asked("busy", 2, 2)()


def test_a_library_that_does_not_start_is_named():
    [warning], _ = use(env={"DOUBLE_MONITOR_REFUSES": "1"}, until=has_warned)
    assert "AMD SMI did not start (Driver not loaded)" in warning


def test_links_are_sampled_when_asked_for():
    messages, report = use(env={"STRAIT_AMD_SMI_METRICS": "all"})
    assert (messages, values(report)) == ([], OF_MI300 | links_of(2))
