"""Recordings made up to meet one rule each. Times are in ns, so bytes over time are GB/s."""

import csv
import json
from pathlib import Path

from support.tools import DATA, STRAIT, run, skip_without

DURATION = 1_000_000
MI350_PEAK = 7782.4
MI350 = {
    "gpu_model": "MI350",
    "gpu_arch": "gfx950",
    "cu_per_gpu": 256,
    "num_xcd": 8,
    "total_l2_chan": 128,
    "max_sclk": 2200,
    "max_mclk": 1900,
    "wave_size": 64,
    "max_waves_per_cu": 32,
    "num_hbm_channels": 128,
}
IDENTITY = {
    "Kernel_Name": "copy",
    "GPU_ID": 0,
    "Grid_Size": 1 << 26,
    "Workgroup_Size": 256,
    "LDS_Per_Workgroup": 0,
    "Scratch_Per_Workitem": 0,
    "Arch_VGPR": 16,
    "Accum_VGPR": 0,
    "SGPR": 16,
    "Start_Timestamp": 0,
    "End_Timestamp": DURATION,
}


def recorded(name):
    path = DATA / name
    skip_without(path.exists(), f"the recording {name} in STRAIT_TEST_DATA")
    return path


def write_rows(path, rows):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def amd(*dispatches, folder="amd", **system):
    """Each dispatch is {counter: value}, without the suffix _sum. None leaves a counter out."""
    Path(folder).mkdir(exist_ok=True)
    write_rows(f"{folder}/sysinfo.csv", [MI350 | system])
    rows = [
        {"Dispatch_ID": number}
        | IDENTITY
        | {
            name + "_sum" * name.startswith(("TA_", "TD_", "TCP_", "TCC_")): value
            for name, value in counters.items()
            if value is not None
        }
        for number, counters in enumerate(dispatches)
    ]
    write_rows(f"{folder}/pmc_perf.csv", rows)
    return folder


def nvidia(*dispatches):
    identity = {"Kernel Name": "copy", "Block Size": "(256, 1, 1)", "Grid Size": "(65536, 1, 1)"}
    rows = [
        {"ID": number, "Device": 0, "CC": "9.0"}
        | identity
        | {k: v for k, v in metrics.items() if v is not None}
        for number, metrics in enumerate(dispatches)
    ]
    units = {name: "ns" if name.startswith("gpu__time") else "" for name in rows[0]}
    write_rows("ncu.csv", [units, *rows])
    return "ncu.csv"


def analyze(path, *flags, env=None, status=0):
    env = {"LC_ALL": "C.UTF-8", "COLUMNS": "", "NO_COLOR": ""} | (env or {})
    return run(STRAIT, "kernel", "analyze", "-p", path, *flags, env=env, status=status)


def result(path, *flags):
    return json.loads(analyze(path, "--json", *flags).stdout)


def ids(path, *flags):
    return [finding["id"] for finding in result(path, *flags)["findings"]]


# In percent of the denominators below, so that a stall counter's value is its metric's.
STALLS = {
    "ta": "TCP_TCP_TA_ADDR_STALL_CYCLES",
    "utcl1": "TCP_UTCL1_STALL_INFLIGHT_MAX",
    "utcl2": "TCP_UTCL1_STALL_LFIFO_NO_RES",
    "td": "TCP_TD_TCP_STALL_CYCLES",
    "l2": "TCP_TCR_TCP_STALL_CYCLES",
    "vmem": "SQ_VMEM_TA_CMD_FIFO_FULL",
    "input": "TCC_IB_STALL",
    "lfifo": "TCC_LATENCY_FIFO_FULL",
    "sfifo": "TCC_SRC_FIFO_FULL",
    "read": "TCC_EA0_RDREQ_DRAM_CREDIT_STALL",
    "write": "TCC_EA0_WRREQ_DRAM_CREDIT_STALL",
    "gmi_read": "TCC_EA0_RDREQ_GMI_CREDIT_STALL",
    "gmi_write": "TCC_EA0_WRREQ_GMI_CREDIT_STALL",
    "io_read": "TCC_EA0_RDREQ_IO_CREDIT_STALL",
    "io_write": "TCC_EA0_WRREQ_IO_CREDIT_STALL",
    "ea_write": "TCC_EA0_WRREQ_STALL",
    "too_many": "TCC_TOO_MANY_EA_WRREQS_STALL",
    "atomic": "TCC_EA0_WRREQ_ATOMIC_DRAM",
}


def stalls(hit=90, **percentages):
    """The 24 counters of AMD's tree."""
    assert set(percentages) <= set(STALLS)
    whole = dict.fromkeys(("TCP_GATE_EN2", "SQ_BUSY_CYCLES", "TCC_BUSY", "TCC_EA0_WRREQ_DRAM"), 100)
    parts = {counter: percentages.get(name, 0) for name, counter in STALLS.items()}
    return whole | parts | {"TCC_HIT": hit, "TCC_MISS": 100 - hit}


def traffic(read=0, write=0, atomic=0, host=0, peer=0):
    """A well-coalesced gfx950 kernel that fills the GPU. The arguments are in GB/s."""
    sectors = {
        "RDREQ_DRAM": read,
        "RDREQ_IO": host,
        "RDREQ_GMI": peer,
        "WRREQ_WRITE_DRAM": write,
        "WRREQ_ATOMIC_DRAM": atomic,
    }
    sectors |= {f"WRREQ_{kind}_{link}": 0 for kind in ("WRITE", "ATOMIC") for link in ("IO", "GMI")}
    read_bytes = (read + host + peer) * DURATION
    return {f"TCC_EA0_{name}_32B": gbps * DURATION / 32 for name, gbps in sectors.items()} | {
        "TCP_TCC_READ_REQ": read_bytes / 128,
        "TCP_TOTAL_READ": read_bytes / 4,
        "TCP_TCC_WRITE_REQ": write * DURATION / 64,
        "TCP_TOTAL_WRITE": write * DURATION / 4,
        "TCP_TCC_ATOMIC_WITH_RET_REQ": 0,
        "TCP_TCC_ATOMIC_WITHOUT_RET_REQ": atomic * DURATION / 64,
        "TA_TOTAL_WAVEFRONTS": (read_bytes + write * DURATION) / 256,
        "SQ_WAVES": 1 << 20,
        "SQ_ACTIVE_INST_VALU": 0.05 * 256 * 2.2 * DURATION,
    }
