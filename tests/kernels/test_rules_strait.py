"""Strait's own rules, on constructed kernels of both vendors and on the real recordings."""

import csv

import pytest

from support.kernel_rules import (
    DURATION,
    MI350_PEAK,
    amd,
    analyze,
    ids,
    nvidia,
    recorded,
    result,
    stalls,
    traffic,
)

CU_CYCLES = 256 * 2.2 * DURATION
H100_PEAK = 3352
OF_PEAK = ".avg.pct_of_peak_sustained_elapsed"
LSU = "l1tex__t_{}_pipe_lsu_mem_{}.sum"
USED = "smsp__sass_average_data_bytes_per_sector_mem_global_op_{}.ratio"


def h100(hbm=0, l2=10, l1=10, sm=10, sectors=4, lines=1, used=32, local=0, atomics=0, host=0, blocks=65536):
    """A kernel that only reads. `sectors`, `lines`, `local` and `atomics` are for each load of a warp."""
    read_bytes = hbm / 100 * H100_PEAK * DURATION
    loads = (read_bytes + host * DURATION) / 32 / sectors
    kinds = {"global_op_st": 0, "global_op_atom": 0, "global_op_red": atomics, "local_op_st": 0}
    counts = {"global_op_ld": (1, sectors), "local_op_ld": (local, 4 * local)}
    counts |= {kind: (count, 32 * count) for kind, count in kinds.items()}
    return {
        "gpu__time_duration.sum": DURATION,
        "dram__bytes_read.sum": read_bytes,
        "dram__bytes_write.sum": 0,
        "gpu__dram_throughput" + OF_PEAK: hbm,
        "lts__throughput" + OF_PEAK: l2,
        "l1tex__throughput" + OF_PEAK: l1,
        "sm__throughput" + OF_PEAK: sm,
        USED.format("ld"): used,
        USED.format("st"): used and 0,
        "lts__t_requests_srcunit_tex_op_read.sum": loads * lines,
        "lts__t_requests_srcunit_tex_op_write.sum": 0,
        "lts__t_sectors_srcunit_tex_op_read.sum": loads * sectors,
        "lts__t_sectors_srcunit_tex_op_write.sum": 0,
        "lts__t_sectors_srcunit_tex_aperture_sysmem_op_read_lookup_miss.sum": host * DURATION / 32,
        "launch__grid_size": blocks,
        "launch__block_size": 256,
        "device__attribute_multiprocessor_count": 132,
    } | {
        LSU.format(unit, kind): loads * pair[position]
        for kind, pair in counts.items()
        for position, unit in enumerate(("requests", "sectors"))
    }


def shared(busy_pct, conflicts_pct):
    cycles = 2 * DURATION
    wavefronts = busy_pct / 100 * 132 * cycles
    return {
        "gpc__cycles_elapsed.max": cycles,
        "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum": wavefronts,
        "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum": wavefronts,
        "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum": 0,
        "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum": wavefronts * conflicts_pct / 100,
        "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum": 0,
    }


WAITING = {
    "smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio": 90,
    "smsp__average_warp_latency_per_inst_issued.ratio": 100,
}
# The SM's busiest pipe need not be one that the arithmetic signal knows.
FEW_ISSUES = {"sm__issue_active" + OF_PEAK: 40}
FEW_WARPS = {"sm__warps_active.avg.pct_of_peak_sustained_active": 6}
PEER = {"lts__t_sectors_srcunit_tex_aperture_peer_op_read_lookup_miss.sum": 300 * DURATION / 32}
# The id, a word of the title, and the kernel.
NVIDIA = [
    ("bandwidth_limit", "At the", h100(hbm=91)),
    ("bandwidth_limit", "At the", h100(hbm=91, sectors=16, lines=4, used=None)),
    ("wasted_bytes", "strided", h100(hbm=88, sectors=8, lines=2, used=16)),
    ("wasted_bytes", "strided", h100(hbm=88, sectors=32, lines=8, used=None)),
    ("wasted_bytes", "gather", h100(hbm=55, l2=70, sectors=18, lines=16.5, used=7.1) | WAITING),
    ("wasted_bytes", "gather", h100(hbm=55, l2=70, sectors=18, lines=16.5, used=None)),
    ("bank_conflicts", "Bank", h100(hbm=30, l1=95) | shared(90, 94)),
    ("bandwidth_limit", "At the", h100(hbm=88, l1=40) | shared(30, 50)),
    ("atomic_contention", "Atomic", h100(hbm=0.2, l2=3, l1=2, sm=1, atomics=1) | WAITING),
    ("bandwidth_limit", "At the", h100(hbm=88, atomics=0.004)),
    ("register_spills", "spill", h100(hbm=20, l1=85, l2=60, sm=30, local=10)),
    ("host_memory", "PCIe", h100(l2=2, l1=1, sm=1, host=50) | WAITING),
    ("peer_memory", "Another GPU", h100(hbm=1) | PEER),
    ("low_parallelism", "grid", h100(hbm=1, l2=1, l1=1, sm=1, blocks=4) | WAITING),
    ("low_parallelism", "occupancy", h100(hbm=15) | FEW_WARPS | WAITING),
    ("memory_latency", "wait", h100(hbm=30) | WAITING),
    ("cache_limit", "L2", h100(hbm=5, l2=90)),
    ("cache_limit", "L1", h100(hbm=5, l1=90)),
    ("compute_limit", "computation", h100(hbm=5, sm=92, blocks=132)),
    (
        "compute_limit",
        "computation",
        h100(hbm=2, l1=3, l2=3, sm=92, sectors=8, lines=2, used=16) | FEW_ISSUES,
    ),
    ("compute_limit", "computation", h100(hbm=1, l1=2, l2=1, sm=92, local=1) | FEW_ISSUES),
    ("register_spills", "spill", h100(hbm=1, l1=2, l2=1, local=1) | WAITING),
]


@pytest.mark.parametrize("expected, word, kernel", NVIDIA, ids=[case[0] for case in NVIDIA])
def test_one_cause_gives_one_finding_on_nvidia(expected, word, kernel):
    (finding,) = result(nvidia(kernel))["findings"]
    assert finding["id"] == expected and word in finding["summary"]


def scattered(gbps):
    return traffic(read=gbps) | {"TCP_TOTAL_READ": gbps * DURATION / 128}


CONFLICTS = {"SQ_LDS_IDX_ACTIVE": 0.9 * CU_CYCLES, "SQ_LDS_BANK_CONFLICT": 0.85 * CU_CYCLES}
SPILLS = {"Scratch_Per_Workitem": 512, "TA_TOTAL_WAVEFRONTS": 80 << 20}
TINY = {"End_Timestamp": 11000, "SQ_ACTIVE_INST_VALU": 100}
AMD = {
    # The cases of AMD's own measurements in which its tree is silent, repeats itself or misleads.
    "streaming read": (["bandwidth_limit"], stalls(read=0.01, hit=0) | traffic(read=6079)),
    "streaming write": (["bandwidth_limit"], stalls(write=25.06, ea_write=25.21) | traffic(write=4855)),
    "copy": (["bandwidth_limit"], stalls(read=2.12, write=2.16, hit=33) | traffic(read=2580, write=2580)),
    "global atomics": (["atomic_contention"], stalls(atomic=100) | traffic(read=52, atomic=836)),
    "LDS histogram": ([], stalls(atomic=100) | traffic(read=1000, atomic=7)),
    "few atomics and nothing else": ([], stalls(atomic=100) | traffic(read=7, atomic=7)),
    "pinned host memory": (["host_memory"], stalls(io_read=9.41) | traffic(host=56.6)),
    "peer GPU": (["peer_memory"], stalls(gmi_read=15.08) | traffic(peer=61.8)),
    "15 KB in 11 us": (["too_small"], stalls(hit=39.4) | traffic(read=0.015) | TINY),
    "gather": (["wasted_bytes"], scattered(6000)),
    "bank conflicts": (["bank_conflicts"], traffic(read=1000) | CONFLICTS),
    "spills": (["register_spills"], traffic(read=2000, write=2000) | SPILLS),
    "unused scratch": (["bandwidth_limit"], traffic(read=3000, write=3000) | {"Scratch_Per_Workitem": 256}),
    "small grid": (["low_parallelism"], traffic(read=50) | {"SQ_WAVES": 64}),
    "TLB": (["address_translation"], stalls(utcl1=40) | traffic(read=1000)),
}


@pytest.mark.parametrize("kernel", AMD)
def test_one_cause_gives_one_finding_on_amd(kernel):
    expected, counters = AMD[kernel]
    assert ids(amd(counters)) == expected


def test_traffic_above_the_peak_is_not_put_down_to_hbm():
    (finding,) = result(amd(traffic(read=14000)))["findings"]
    assert "Infinity Cache" in finding["impact"] and "clock" in finding["advice"]


def test_older_gpus_cannot_tell_the_host_from_a_peer():
    requests = 50 * DURATION / 64
    counters = {"TCC_EA_RDREQ": requests} | {
        "TCC_EA_" + name: 0 for name in ("RDREQ_32B", "RDREQ_DRAM", "WRREQ", "WRREQ_64B", "WRREQ_DRAM")
    }
    (finding,) = result(amd(counters, gpu_arch="gfx90a", gpu_model="MI200"))["findings"]
    assert (finding["id"], finding["measured"]) == ("remote_memory", 50)


def test_counters_of_two_runs_that_differ_a_little_are_not_remote_traffic():
    requests = 2000 * DURATION / 64
    counters = {"TCC_EA_RDREQ": requests, "TCC_EA_RDREQ_DRAM": 0.98 * requests}
    counters |= {"TCC_EA_" + name: 0 for name in ("RDREQ_32B", "WRREQ", "WRREQ_64B", "WRREQ_DRAM")}
    assert ids(amd(counters, gpu_arch="gfx90a", gpu_model="MI200")) == []


def test_kernels_with_one_finding_share_an_entry_of_the_panel():
    text = analyze(amd(*[scattered(6000) | {"Kernel_Name": name} for name in "abc"])).stdout
    assert text.count("Wasted bytes") == 1 and "2 more kernels: 1, 2" in text


def test_kernels_that_meet_different_conditions_do_not_share_an_entry():
    stalled = stalls(write=25) | traffic(write=4855) | {"Kernel_Name": "fill"}
    text = analyze(amd(stalled, stalls() | traffic(read=7000))).stdout
    assert "(threshold: 50%)" in text and "(threshold: 75%)" in text and "Also in" not in text


def test_findings_are_ranked_by_the_time_to_save_across_kernels_and_dispatches():
    long_and_fine = traffic(read=10 * 6200) | {"End_Timestamp": 10 * DURATION, "Kernel_Name": "stream"}
    gather = scattered(6200) | {"Kernel_Name": "lookup"}
    found = result(amd(long_and_fine, gather, traffic(read=6200) | {"Kernel_Name": "lookup"}, gather))
    assert [(f["id"], f["kernel"], f["dispatches"]) for f in found["findings"]] == [
        ("wasted_bytes", 1, [1, 3]),
        ("bandwidth_limit", 0, [0]),
        ("bandwidth_limit", 1, [2]),
    ]
    waste, limit, _ = found["findings"]
    assert waste["merged"] == ["bandwidth_limit"]
    assert waste["saving_ns"] == pytest.approx(2 * DURATION * 7 / 8)
    assert limit["measured"] == pytest.approx(100 * 6200 / MI350_PEAK) and limit["saving_ns"] == 0
    text = analyze("amd").stdout
    assert "about 1.75 ms of 2.00 ms" in text and "1 lookup, 2 of 3 dispatches" in text


@pytest.mark.parametrize(
    "status, counters",
    [
        ("No bottlenecks detected", traffic(read=2000)),
        ("Partial data", stalls()),
        ("Inconclusive", traffic(read=7000) | {"End_Timestamp": 0}),
    ],
)
def test_status(status, counters):
    found = result(amd(counters))
    assert (found["status"], found["findings"]) == (status, [])


def test_mixbench():
    folder = recorded("amd-counters/mixbench/MI200")
    findings = result(folder)["findings"]
    at_limit, far_below = 0, 0
    with open(folder / "pmc_perf.csv", newline="") as file:
        for row in csv.DictReader(file):
            small, large = float(row["TCC_EA_RDREQ_32B_sum"]), float(row["TCC_EA_WRREQ_64B_sum"])
            moved = 64 * float(row["TCC_EA_RDREQ_sum"]) + 32 * (
                float(row["TCC_EA_WRREQ_sum"]) + large - small
            )
            share = moved / (float(row["End_Timestamp"]) - float(row["Start_Timestamp"])) / 1638.4
            own = [finding for finding in findings if int(row["Dispatch_ID"]) in finding["dispatches"]]
            if share >= 0.8:
                at_limit += 1
                assert [finding["id"] for finding in own] == ["bandwidth_limit"]
                assert "hit" not in own[0]["advice"] + own[0]["impact"]
            elif share < 0.5:
                far_below += 1
                assert [finding["id"] for finding in own] in (["compute_limit"], ["too_small"])
    assert at_limit >= 104 and far_below >= 30


def test_the_copy_and_the_gather_on_h100():
    gather, copy = result(recorded("h100/ncu-copy-and-gather.csv"))["findings"]
    assert (copy["id"], copy["dispatches"]) == ("bandwidth_limit", [0])
    assert (gather["id"], gather["dispatches"]) == ("wasted_bytes", [1])
    assert "bandwidth_limit" in gather["merged"]
    # The copy is the gather without its stride.
    assert gather["saving_ns"] == pytest.approx(gather["duration_ns"] - copy["duration_ns"], rel=0.1)
