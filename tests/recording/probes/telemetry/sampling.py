"""Runs programs/use_gpus.c for as long as a test needs."""

import subprocess
from pathlib import Path

from recording.launch.jobs import running
from recording.probes.cuda.runs import warnings
from support import nvidia, rocm
from support.native import DOUBLES, build_library, build_program
from support.tools import STRAIT, Report, can_unshare, finish, require, wait_until

PROGRAMS = Path(__file__).with_name("programs")
LOG = Path("queries")


def smi(*flags, soname="librocm_smi64.so.7"):
    return build_library(DOUBLES / "rocm_smi.cpp", soname, *flags)


def cuda_program():
    return build_program(PROGRAMS / "use_gpus.c", nvidia.driver())


def hip_program():
    return build_program(PROGRAMS / "use_gpus.c", "-DAMD", rocm.hip_runtime())


def with_sysfs(files):
    """What comes before a command that is to find only these files in /sys/class and /sys/module."""
    require(can_unshare("--mount"), "mount namespaces")
    for name, text in ({"class/.keep": "", "module/.keep": ""} | files).items():
        Path("sys", name).parent.mkdir(parents=True, exist_ok=True)
        Path("sys", name).write_text(text)
    script = 'mount --bind sys/class /sys/class && mount --bind sys/module /sys/module && exec "$@"'
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]


def queries():
    """What the double was asked, as (metric, GPU, answer)."""
    lines = LOG.read_text().split("\n")[:-1] if LOG.exists() else []
    return [(metric, int(gpu), answer) for metric, gpu, answer in map(str.split, lines)]


def asked(metric, gpu, times=3):
    return lambda: sum(query[:2] == (metric, gpu) for query in queries()) >= times


def has_warned():
    return list(Path("out").glob("recording/said-*"))


def sample(program, ordinals, env, until=lambda: True, around=()):
    """Returns the lines on stderr that are not Strait's news, and the report."""
    command = [*around, STRAIT, "run", "-o", "out", "--output-format", "raw", "--", program, *ordinals]
    env = {"DOUBLE_MONITOR_LOG": str(LOG), "STRAIT_PROCESS_SAMPLING_FREQ": "100"} | env
    with running(*command, env=env, stdin=subprocess.PIPE) as process:
        wait_until(lambda: until() or process.poll() is not None, "the sampler")
        result = finish(process)
    report = Report("out")
    assert (result.stdout, report["complete"]) == ("done\n", True)
    foreign = [line for line in result.stderr.splitlines() if not line.startswith("strait: ")]
    return warnings(result.stderr) + foreign, report


def values(report):
    """{track: (unit, least, most)}"""
    return {c["name"]: (c["unit"], c["min"], c["max"]) for c in report["counters"]}


def readings_of(*gpus, without=()):
    """As tests/doubles/monitors.h has them."""
    return {
        f"GPU [{gpu}] {symbol} (S)": (unit, value, value)
        for gpu in gpus
        for symbol, unit, value in [
            ("GFX Busy", "%", 10 * gpu + 5),
            ("Temperature", "deg C", 40 + gpu),
            ("Current Power", "W", 100.25 + gpu),
            ("Memory Usage", "bytes", (gpu + 1) << 30),
        ]
        if symbol not in without
    }


def links_of(gpu):
    """As the doubles of AMD SMI and NVML have them."""
    return {
        f"GPU [{gpu}] Link Read Data (S)": ("bytes", 0, 3 << 10),
        f"GPU [{gpu}] Link Write Data (S)": ("bytes", 0, 7 << 10),
        f"GPU [{gpu}] PCIe Link Width (S)": ("lanes", 16, 16),
        f"GPU [{gpu}] PCIe Link Speed (S)": ("GT/s", 32, 32),
    }
