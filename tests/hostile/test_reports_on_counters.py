"""Faults that users have reported of rocprof-compute, and that no other test would show in Strait."""

import pytest

from support.kernel_rules import amd, analyze, result, stalls, traffic
from support.tools import COMPAT, run


def test_it_needs_no_interpreter_and_no_environment():
    bare = ["env", "-i", "PATH=/nowhere", COMPAT / "rocprof-compute"]
    for command in ("profile", "analyze"):
        assert "usage" in run(*bare, command, "--help").stdout
    assert "Low L2 hit rate" in run(*bare, "analyze", "-p", amd(stalls(hit=20))).stdout


def test_selecting_a_kernel_or_all_of_its_dispatches_gives_one_hit_rate():
    # The launches differ in size, so a mean of their rates would be another number.
    launches = [{"Kernel_Name": "gemm", "TCC_HIT": n * n, "TCC_MISS": 50} for n in range(180)]
    folder = amd(*launches, {"Kernel_Name": "other", "TCC_HIT": 1, "TCC_MISS": 10**9})
    hits = sum(launch["TCC_HIT"] for launch in launches)
    by_kernel, by_dispatch = result(folder, "-k", "gemm"), result(folder, "-d", *range(180))
    assert by_kernel["metrics"] == by_dispatch["metrics"]
    assert by_kernel["metrics"]["l2_hit_pct"] == pytest.approx(100 * hits / (hits + 180 * 50))


def test_empty_columns_cost_only_their_own_metrics():
    counters = stalls(hit=20) | traffic(read=1000) | {"TCC_IB_STALL": "", "TCP_TD_TCP_STALL_CYCLES": ""}
    found = result(amd(counters, counters), "--rules", "reference")
    assert (found["metrics"]["l2_hit_pct"], found["metrics"]["hbm_read_bytes"]) == (20, 2e9)
    assert (
        found["metrics"]["l2_input_stall_pct"] is None
        and "TCC_IB_STALL" in found["unavailable"]["l2_input_stall_pct"]
    )


def test_a_comparison_of_two_kernels_of_one_recording_names_both():
    folder = amd(stalls(hit=20) | {"Kernel_Name": "first"}, stalls(hit=70) | {"Kernel_Name": "second"})
    text = " ".join(analyze(folder, "-k", "first", "-p", folder, "-k", "second").stdout.split())
    assert "first" in text and "second" in text and "L2 hit rate 20.00 70.00" in text


def test_thousands_of_dispatches_are_all_counted():
    found = result(amd(*({"Kernel_Name": f"k{n % 50}", "TCC_HIT": n, "TCC_MISS": n} for n in range(5000))))
    assert [kernel["count"] for kernel in found["kernels"]] == [100] * 50
    assert found["metrics"]["l2_hit_pct"] == 50
