"""AMD's tree: every node, every status, and the values that AMD has published."""

import json
from pathlib import Path

import pytest

from support.kernel_rules import amd, analyze, ids, recorded, result, stalls
from support.tools import COMPAT, run

REFERENCE = ("--rules", "reference")

LEAVES = {
    "gl1_tcp_utcl1_stall": {"ta": 30, "utcl1": 10},
    "gl1_tcp_utcl2_stall": {"ta": 30, "utcl2": 10},
    "gl1_tcp_td_stall": {"ta": 30, "td": 10},
    "gl1_tcp_l2_stall": {"ta": 30, "l2": 10},
    "gl1_tcp_other_stall": {"ta": 10},
    "gl1_vmem_stall": {"vmem": 10},
    "gl2_back_pressure": {"input": 10},
    "gl2_hbm_bw_read": {"read": 10},
    "gl2_hbm_bw_write": {"write": 10},
    "gl2_hbm_bw_other": {"read": 4, "write": 6},
    "gl2_internal_resource": {"lfifo": 10},
    "gl2_src_fifo": {"sfifo": 10},
    "gl2_cache_efficiency": {"hit": 50},
    "gl2_gmi_pressure": {"gmi_read": 4, "gmi_write": 6},
    "ea_io_bw_bound": {"io_read": 4, "io_write": 6},
    "ea_write_backpressure": {"ea_write": 4, "too_many": 6},
    "ea_atomic_pressure": {"atomic": 10},
}


def states(**percentages):
    return {node["id"]: node["state"] for node in result(amd(stalls(**percentages)), *REFERENCE)["nodes"]}


@pytest.mark.parametrize("node", LEAVES)
def test_a_node_fires_at_its_threshold_and_not_before(node):
    (finding,) = result(amd(stalls(**LEAVES[node])), *REFERENCE)["findings"]
    threshold = 50 if "hit" in LEAVES[node] else 10
    assert (finding["id"], finding["measured"], finding["threshold"]) == (node, threshold, threshold)
    assert finding["level"] == node.split("_")[0].upper()
    short = {name: value + (0.01 if name == "hit" else -0.01) for name, value in LEAVES[node].items()}
    assert node not in ids(amd(stalls(**short)), *REFERENCE)


def test_the_tree_has_19_nodes_and_parents_give_no_advice():
    found = states(ta=10, td=10, read=10)
    assert [node for node in found if node not in ("gl1_tcp_stall", "gl2_hbm_bw_bound")] == list(LEAVES)
    active = [node for node, state in found.items() if state == "active"]
    assert active == ["gl1_tcp_stall", "gl1_tcp_td_stall", "gl2_hbm_bw_bound", "gl2_hbm_bw_read"]
    assert ids("amd", *REFERENCE) == active[1::2]


def test_children_take_the_state_of_a_parent_that_is_not_active():
    assert states(ta=9, td=90)["gl1_tcp_td_stall"] == "inactive"
    assert states(ta=None, td=90)["gl1_tcp_td_stall"] == "indeterminate"


def test_an_unknown_sibling_leaves_the_catch_all_open():
    assert states(ta=20, td=None, l2=10)["gl1_tcp_other_stall"] == "inactive"
    assert states(ta=20, td=None)["gl1_tcp_other_stall"] == "indeterminate"
    text = analyze("amd", *REFERENCE).stdout
    assert "[!] TCP stall 20.0%" in text and "see the [!] rows" in text and "Guided Analysis" not in text


def test_five_findings_are_shown_in_the_order_of_the_tree():
    folder = amd(stalls(vmem=11, input=12, lfifo=13, sfifo=14, hit=15, gmi_read=90, atomic=100))
    text = analyze(folder, *REFERENCE).stdout
    shown = [line.split(":")[1].split()[0] for line in text.splitlines() if "Measured  :" in line]
    assert shown == ["11.0%", "12.0%", "13.0%", "14.0%", "15.0%"]
    assert "2 more findings not shown. Block 30" in text
    assert len(ids(folder, *REFERENCE)) == 7


def test_dispatches_are_pooled_whatever_the_normalisation():
    folder = amd(stalls(vmem=30) | {"SQ_WAVES": 7}, stalls() | {"SQ_BUSY_CYCLES": 150, "SQ_WAVES": 7})
    assert result(folder, *REFERENCE, "-n", "per_wave")["findings"][0]["measured"] == 12


@pytest.mark.parametrize(
    "status, counters",
    [
        ("Unavailable", {"SQ_WAVES": 1}),
        ("Inconclusive", dict.fromkeys(stalls(), 0)),
        ("Partial data", stalls(td=None)),
        ("Partial data", stalls() | {"TCC_EA0_WRREQ_DRAM": 0}),
        ("No bottlenecks detected", stalls()),
    ],
)
def test_status(status, counters):
    assert result(amd(counters), *REFERENCE)["status"] == status
    assert f"Memory Bandwidth Analysis: {status}" in analyze("amd", *REFERENCE).stdout


def test_partial_data_names_the_metrics_in_order():
    missing = result(amd(stalls(td=None, input=None)), *REFERENCE)["missing"]
    assert missing == ["L2 input stall", "TCP stalled by TD"]


def test_other_architectures_are_skipped_with_a_warning():
    done = analyze(amd(stalls(hit=1), gpu_arch="gfx942", gpu_model="MI300X_A1"), *REFERENCE, "--json")
    assert "gfx950" in done.stderr
    assert (json.loads(done.stdout)["status"], json.loads(done.stdout)["findings"]) == ("Unavailable", [])


def test_a_profile_made_without_the_analysis_is_not_analysed():
    Path(amd(stalls(hit=1)), "profiling_config.yaml").write_text("membw_analysis: false\n")
    assert result("amd", *REFERENCE)["status"] == "Unavailable"


WRITE = ["gl2_hbm_bw_write", "ea_write_backpressure"]
LOW_HIT = "gl2_cache_efficiency"
MI350X = {
    "streaming read": ({"read": 0.01}, []),
    "streaming write": ({"write": 25.06, "ea_write": 25.21}, WRITE),
    "write flood": ({"write": 13.20, "ea_write": 13.13}, WRITE),
    "write throttled": ({"write": 0.03, "ea_write": 0.03}, []),
    "copy": ({"read": 2.12, "write": 2.16}, []),
    "global atomics and LDS histogram": ({"atomic": 100}, ["ea_atomic_pressure"]),
    "pinned host memory": ({"io_read": 9.41}, []),
    "peer GPU": ({"gmi_read": 15.08}, ["gl2_gmi_pressure"]),
    "L2 read stress": (
        {"hit": 0.53, "input": 22.80, "read": 15.03},
        ["gl2_back_pressure", "gl2_hbm_bw_read", LOW_HIT],
    ),
    "L2 read tiled": ({"hit": 30.32, "input": 8.34}, [LOW_HIT]),
    "L2 write stress": ({"hit": 50.78, "write": 42.80, "ea_write": 40.28}, WRITE),
    "L2 atomic stress": ({"hit": 0.01, "write": 25.82, "ea_write": 25.52}, [WRITE[0], LOW_HIT, WRITE[1]]),
    "peer read": ({"gmi_read": 9.36, "input": 10.33}, ["gl2_back_pressure"]),
    "peer write": ({"gmi_write": 18.80, "input": 13.41}, ["gl2_back_pressure", "gl2_gmi_pressure"]),
    "peer both": ({"gmi_read": 5.77, "gmi_write": 5.77, "input": 9.66}, ["gl2_gmi_pressure"]),
}


@pytest.mark.parametrize("kernel", MI350X)
def test_values_published_for_mi350x(kernel):
    percentages, expected = MI350X[kernel]
    assert ids(amd(stalls(**percentages)), *REFERENCE) == expected


def test_the_2026_recording_under_the_rocm_name():
    folder = recorded("amd-counters/vcopy_2026_excerpt/MI350")
    found = json.loads(run(COMPAT / "rocprof-compute", "analyze", "-p", folder, "-b", 3, 30, "--json").stdout)
    assert [(finding["id"], round(finding["measured"], 1)) for finding in found["findings"]] == [
        ("gl2_hbm_bw_write", 10.2),
        ("gl2_cache_efficiency", 33.6),
        ("ea_write_backpressure", 10.9),
    ]
    assert [round(node["measured"], 1) for node in found["nodes"] if node["id"] == "gl2_hbm_bw_bound"] == [
        12.7
    ]
