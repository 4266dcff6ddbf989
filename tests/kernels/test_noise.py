"""Noise gives no advice and no impossible figure: outliers, differing passes, values near a threshold."""

import csv
import io
import json
import random
import re
import shutil
from pathlib import Path

import pytest

from support.kernel_rules import (
    DURATION,
    MI350_PEAK,
    amd,
    analyze,
    recorded,
    result,
    stalls,
    traffic,
    write_rows,
)
from support.tools import ROOT

EXAMPLES = ROOT / "tests/fixtures/kernel-examples"
RECORDED = [
    *(f"amd-counters/vcopy/{gpu}" for gpu in ("MI200", "MI300A_A1", "MI300X_A1", "MI300X_A1_rocpd", "MI350")),
    *(f"amd-counters/no_roof/{gpu}" for gpu in ("MI300A_A1", "MI300X_A1")),
    *(f"amd-counters/{name}" for name in ("ipblocks_TCC", "mixbench/MI200", "vcopy_2026_excerpt")),
    *(
        f"failing/{name}"
        for name in ("amd-saving-135pct", "amd-false-low-occupancy", "omniperf-1.0.10-header")
    ),
    "h100",
]
# The figures in percent that rocprof-compute defines as no share of a whole, and that exceed 100 here.
RATIOS = re.compile("_all_channels_pct$|^l2_fabric_request_pct$|^uncached_(read|write)_pct$")
WAITING = {"SQ_WAIT_ANY": 9e9, "SQ_WAVE_CYCLES": 1e10}


def lasting(duration_ns, hbm_pct):
    """A kernel of this duration, with the traffic and the instructions scaled to it."""
    counters = traffic(read=hbm_pct / 100 * MI350_PEAK)
    scaled = {name: value * duration_ns / DURATION for name, value in counters.items() if name != "SQ_WAVES"}
    return counters | scaled | {"End_Timestamp": duration_ns}


def cycles(busy_ns, active_ns):
    return {"SQ_BUSY_CU_CYCLES": 256 * 2.2 * busy_ns, "GRBM_GUI_ACTIVE": 8 * 2.2 * active_ns}


def verdicts(found):
    """{kernel's name: (findings, borderline)}"""
    return {
        kernel["name"]: (set(kernel["findings"]), set(kernel["borderline"])) for kernel in found["kernels"]
    }


def verdict(*dispatches):
    found = result(amd(*dispatches))
    return found["status"], *verdicts(found)["copy"]


def assert_possible(found):
    for metrics in [found["metrics"], *(kernel["metrics"] for kernel in found["kernels"])]:
        for key, value in metrics.items():
            is_share = key.endswith("_pct") and not RATIOS.search(key)
            assert value is None or 0 <= value and (value <= 100 or not is_share), key
    for finding in found["findings"]:
        assert 0 <= finding["measured"] and (finding["measured"] <= 100 or finding["unit"] != "%"), finding
        assert 0 <= finding["saving_ns"] < finding["duration_ns"], finding


def assert_every_view_is_possible(path):
    found = json.loads(analyze(path, "-p", path, "--json").stdout)
    assert_possible(found)
    assert set(found["compared"][0]["change_pct"].values()) <= {0, None}
    shown = analyze(path, "--html", "page.html").stdout + Path("page.html").read_text().split("</style>")[-1]
    Path("page.html").unlink()
    assert max(map(float, re.findall(r"(\d[\d.]*)%", shown))) <= 100
    assert not re.search(r"\b(nan|inf)\b|-\d[\d.]*%", shown)
    for row in csv.DictReader(io.StringIO(analyze(path, "--output-format", "csv").stdout)):
        if row["unit"] == "%" and row["value"] and not RATIOS.search(row["key"]):
            assert 0 <= float(row["value"]) <= 100, row


@pytest.mark.parametrize("name", RECORDED)
def test_a_real_recording_shows_nothing_impossible(name):
    assert_every_view_is_possible(recorded(name))


@pytest.mark.parametrize(
    "name", ["kernel-examples/counters-0.csv", "kernel-examples/ncu.csv", "kernel-workload-1/amd"]
)
def test_a_fixture_shows_nothing_impossible(name):
    assert_every_view_is_possible(ROOT / "tests/fixtures" / name)


def test_counters_that_have_nothing_to_do_with_each_other_show_nothing_impossible():
    chance = random.Random(1)
    usual = stalls(utcl1=30, read=20) | traffic(read=3000, write=500, atomic=300, host=5) | WAITING
    usual |= cycles(DURATION / 4, DURATION) | {"SQ_LDS_IDX_ACTIVE": 2e8, "SQ_LDS_BANK_CONFLICT": 1e8}
    kernels = [
        {name: value * 10 ** chance.uniform(-1, 1) for name, value in usual.items()}
        | {"Kernel_Name": f"k{n}"}
        for n in range(200)
    ]
    assert len({finding["id"] for finding in result(amd(*kernels))["findings"]}) >= 5
    assert_every_view_is_possible("amd")


def test_a_share_just_over_the_whole_is_all_of_it_and_one_far_over_has_a_reason():
    found = result(amd(stalls(input=100.4, lfifo=164.6)))
    assert found["metrics"]["l2_input_stall_pct"] == 100
    assert "runs that differed" in found["unavailable"]["l2_latency_fifo_full_pct"]
    tree = result("amd", "--rules", "reference")
    assert [(finding["id"], finding["measured"]) for finding in tree["findings"]] == [
        ("gl2_back_pressure", 100)
    ]


def test_traffic_above_the_peak_is_a_multiple_and_no_share():
    found = result(amd(traffic(read=1.8 * MI350_PEAK)))
    assert [(finding["measured"], finding["unit"]) for finding in found["findings"]] == [
        (pytest.approx(1.8), "x")
    ]
    assert "exceeds the peak" in found["unavailable"]["hbm_peak_pct"]


def test_waves_that_wait_longer_than_they_live_give_no_advice():
    sound = lasting(DURATION, 20) | WAITING
    contradictory = sound | {"SQ_WAIT_ANY": 1.646e10}
    assert verdict(contradictory) == ("Partial data", set(), set())
    assert result("amd")["missing"] == ["counters that agree with each other"]
    (finding,) = result(amd(sound, contradictory))["findings"]
    assert (finding["id"], finding["measured"]) == ("memory_latency", 90)


@pytest.mark.parametrize("name", ["amd-saving-135pct", "amd-false-low-occupancy"])
@pytest.mark.parametrize("flags", [[], ["-d", 0], ["-d", 1]], ids=str)
def test_a_short_copy_with_a_disturbed_pass_is_just_short(name, flags):
    found = result(recorded(f"failing/{name}"), *flags)
    assert found["status"] == "No bottlenecks detected"
    assert [finding["id"] for finding in found["findings"]] == ["too_small"]


@pytest.mark.parametrize("factor", [0.1, 0.6, 1.7, 3, 1000])
@pytest.mark.parametrize("hbm_pct, expected", [(85, "bandwidth_limit"), (40, "memory_latency")])
def test_one_outlier_among_like_dispatches_changes_no_verdict(hbm_pct, expected, factor):
    usual = lasting(DURATION, hbm_pct) | WAITING
    (before,) = result(amd(usual, usual, usual))["findings"]
    found = result(amd(usual, usual | {"End_Timestamp": factor * DURATION}, usual))
    assert found["findings"] == [before] and before["id"] == expected
    (warning,) = found["warnings"]
    assert warning.startswith("In dispatch 1, the timestamps disagree")


def test_of_two_like_dispatches_the_slower_is_the_outlier():
    usual = lasting(DURATION, 85) | WAITING
    assert verdict(usual | {"End_Timestamp": 3 * DURATION}, usual)[1:] == ({"bandwidth_limit"}, set())


def test_one_disturbed_pass_among_like_dispatches_changes_no_verdict():
    usual = lasting(DURATION, 20) | stalls(utcl1=1)
    assert verdict(usual, usual | stalls(utcl1=60), usual) == ("No bottlenecks detected", set(), set())


@pytest.mark.parametrize(
    "busy_ns, active_ns, timed_ns, expected",
    [
        (DURATION, DURATION + 7000, 4 * DURATION, "bandwidth_limit"),
        (7000, 150_000, 46_000, "too_small"),
        (7000, 150_000, 5 * DURATION, "too_small"),
    ],
)
def test_the_cycles_stand_in_for_the_outlying_timestamp_of_a_lone_dispatch(
    busy_ns, active_ns, timed_ns, expected
):
    work = lasting(busy_ns, 85 if expected == "bandwidth_limit" else 45) | WAITING
    found = result(amd(work | cycles(busy_ns, active_ns) | {"End_Timestamp": timed_ns}))
    (finding,) = found["findings"]
    assert finding["id"] == expected and finding["duration_ns"] == pytest.approx(busy_ns)
    assert found["dispatches"][0]["duration_ns"] == timed_ns and "disagree" in found["warnings"][0]


@pytest.mark.parametrize(
    "counted",
    [cycles(DURATION / 1.7, DURATION / 1.7), cycles(DURATION / 20, DURATION)],
    ids=["throttled", "tail"],
)
def test_timestamps_that_the_cycles_allow_are_believed(counted):
    found = result(amd(lasting(DURATION, 30) | WAITING | counted))
    assert [(f["id"], f["duration_ns"]) for f in found["findings"]] == [("memory_latency", DURATION)]
    assert found["warnings"] == []


def test_a_dispatch_that_cycles_and_timestamps_both_show_to_be_slow_is_no_outlier():
    usual = lasting(DURATION, 85) | WAITING | cycles(DURATION, DURATION)
    slow = usual | cycles(5 * DURATION, 5 * DURATION) | {"End_Timestamp": 5 * DURATION}
    findings = result(amd(usual, slow, usual))["findings"]
    assert [(f["id"], f["dispatches"]) for f in findings] == [
        ("memory_latency", [1]),
        ("bandwidth_limit", [0, 2]),
    ]


def test_timestamps_too_close_for_the_cycles_give_no_verdict():
    dispatch = lasting(DURATION, 30) | cycles(DURATION, DURATION) | {"End_Timestamp": DURATION / 3}
    assert verdict(dispatch) == ("Inconclusive", set(), set())
    assert "less time than the counted cycles" in result("amd")["warnings"][0]


@pytest.mark.parametrize(
    "factors, status",
    [([1, 1, 9, 1], "Bottlenecks detected"), ([1, 9], "Inconclusive"), ([1, 3, 9, 27], "Inconclusive")],
)
def test_passes_must_have_taken_about_the_same_time(factors, status):
    amd({})
    rows = [
        {"Dispatch_ID": 0, "Kernel_Name": "copy", "Counter_Name": name, "Counter_Value": value}
        | {"Start_Timestamp": number * 10**9, "End_Timestamp": number * (10**9 + 1) + factor * DURATION}
        for number, factor in enumerate(factors)
        for name, value in list(traffic(read=7000).items())[number :: len(factors)]
    ]
    write_rows("amd/pmc_perf.csv", rows)
    found = result("amd")
    assert found["status"] == status
    assert any("passes took very different times" in text for text in found["warnings"]) == (
        not found["findings"]
    )


def test_a_short_copy_at_half_of_the_peak_has_one_verdict():
    copy = lasting(20_500, 50) | WAITING
    for duration_ns in 19_900, 20_480, 20_640:
        assert verdict(copy | {"End_Timestamp": duration_ns}) == (
            "No bottlenecks detected",
            {"too_small"},
            set(),
        )


@pytest.mark.parametrize(
    "work",
    [
        lasting(20_000, 100) | WAITING,
        lasting(10_000, 50) | WAITING,
        lasting(DURATION, 120) | WAITING,
        lasting(DURATION, 100) | {"SQ_ACTIVE_INST_VALU": 1.1 * 256 * 2.2 * DURATION},
        lasting(DURATION, 60) | WAITING | {"SQ_WAVE_CYCLES": 3e9, "SQ_WAIT_ANY": 2.7e9},
        traffic(host=9),
    ],
    ids=["short", "tiny", "long", "computing", "occupancy", "host"],
)
def test_no_threshold_is_a_cliff(work):
    """The same work takes 1% longer from one kernel to the next, and so crosses the thresholds."""
    start_ns = work.get("End_Timestamp", DURATION)
    kernels = [
        work | {"Kernel_Name": f"k{n}", "End_Timestamp": round(start_ns * 1.01**n)} for n in range(200)
    ]
    found = verdicts(result(amd(*kernels)))
    sweep = [found[f"k{n}"] for n in range(200)]
    assert len({frozenset(findings) for findings, _ in sweep}) > 1
    for one, other in zip(sweep, sweep[3:]):
        assert_no_flip(one, other)


def assert_no_flip(one, other):
    """What one run finds, the other finds too or calls borderline. `too_small` asks for no change."""
    for (findings, _), (theirs, borderline) in (one, other), (other, one):
        assert findings - {"too_small"} <= theirs | borderline, (one, other)


def test_a_rule_at_its_threshold_is_named_in_every_view_and_gives_no_advice():
    assert verdict(lasting(DURATION, 49.8) | WAITING) == ("Inconclusive", set(), {"memory_latency"})
    line = "Too close to call: memory_latency in kernel 0."
    text = analyze("amd", "--html", "page.html").stdout
    assert line in text and line in Path("page.html").read_text() and "Try" not in text
    assert "amd,borderline,0,memory_latency," in analyze("amd", "--output-format", "csv").stdout
    text = analyze(amd(lasting(DURATION, 49.8) | WAITING, lasting(9000, 9) | {"Kernel_Name": "short"})).stdout
    assert line in text and "too close to call  copy" in text


def retimed(source, factor_of):
    """A copy of a recording in which each dispatch takes `factor_of(row's number)` times as long."""
    copy = Path("retimed", source.name)
    shutil.rmtree(copy.parent, ignore_errors=True)
    copy.parent.mkdir()
    if source.is_dir():
        copy.mkdir()
        shutil.copyfile(source / "sysinfo.csv", copy / "sysinfo.csv")
    with open(source / "pmc_perf.csv" if source.is_dir() else source, newline="") as file:
        rows = list(csv.DictReader(file))
    for number, row in enumerate(rows if source.is_dir() else rows[1:]):
        if source.is_dir():
            duration_ns = float(row["End_Timestamp"]) - float(row["Start_Timestamp"])
            row |= {"Start_Timestamp": 0, "End_Timestamp": round(duration_ns * factor_of(number))}
        else:
            row["gpu__time_duration.sum"] = round(float(row["gpu__time_duration.sum"]) * factor_of(number))
    write_rows(copy / "pmc_perf.csv" if source.is_dir() else copy, rows)
    return verdicts(result(copy))


@pytest.mark.parametrize("factor", [0.98, 1.02, 5, 100])
def test_the_planted_causes_do_not_depend_on_the_timestamps(factor):
    source = EXAMPLES / "counters-0.csv"
    assert retimed(source, lambda _: factor) == verdicts(result(source))


@pytest.mark.parametrize("name", ["vcopy/MI200", "no_roof/MI300A_A1", "no_roof/MI300X_A1"])
def test_neither_jitter_nor_one_outlier_changes_the_verdict_on_a_real_copy(name):
    source = recorded(f"amd-counters/{name}")
    expected = verdicts(result(source))
    for factors in [0.98] * 3, [1.02] * 3, [0.3, 1, 1], [1, 3, 1], [1, 1, 10]:
        assert retimed(source, factors.__getitem__) == expected, factors


def test_jitter_flips_none_of_the_167_kernels_of_mixbench():
    source = recorded("amd-counters/mixbench/MI200")
    expected = verdicts(result(source))
    for factor in 0.98, 1.02:
        for name, found in retimed(source, lambda _: factor).items():
            assert_no_flip(found, expected[name])


def test_a_secret_in_the_profiled_command_is_not_shown():
    folder = amd(lasting(1_000_000, 80), command="./app --api-key=hunter2 --size 4")
    shown = analyze(folder, "--json").stdout
    assert "--size 4" in shown and "hunter2" not in shown
