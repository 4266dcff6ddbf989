"""Measures Strait beside Nsight Systems and a plain CUPTI client. docs/benchmarks.md gives the method."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from jobs import BENCH, read_options
from table import Figures, Table
from turns import Worker, take_turns

PROGRAMS = BENCH / "gpu"
LONG_RUN = 10_000_000


def find_nsys() -> str | None:
    """Nsight Compute carries a copy that records, which is all that is needed here."""
    carried = sorted(Path("/opt/nvidia").glob("nsight-*/*/**/target-linux-*/nsys"))
    return shutil.which("nsys") or (str(carried[-1]) if carried else None)


class Machine:
    def __init__(self, strait: Path, scratch: Path) -> None:
        self.strait = str(strait)
        self.scratch = scratch
        plain = self.compile(
            "plain_cupti", "-x", "c++", "-shared", "-Xcompiler=-fPIC", "-cudart=none", "-lcupti"
        )
        self.launches = self.compile("launches")
        self.tools: dict[str, list[str]] = {
            "none": [],
            "Strait": self.under_strait(),
            "CUPTI": ["env", f"CUDA_INJECTION64_PATH={plain}"],
        }
        if nsys := find_nsys():
            self.tools["Nsight"] = [nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none"]

    def under_strait(self, *flags: str) -> list[str]:
        return [self.strait, "run", "-o", "out", "--output-format", "raw", *flags, "--"]

    def compile(self, name: str, *flags: str) -> str:
        output = self.scratch / name
        subprocess.run(
            ["nvcc", "-O2", "-arch=native", PROGRAMS / f"{name}.cu", "-o", output, *flags], check=True
        )
        return str(output)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def report(self, folder: Path) -> Any:
        return json.loads(subprocess.check_output([self.strait, "report", folder / "out", "--json"]))

    def added_ns(self, program: list[str], rounds: int, turns: int, count: int) -> Figures:
        """The median over `rounds` sets of processes. "none" is the time without a tool."""
        sets = []
        for _ in range(rounds):
            folder = self.new_folder()
            workers = {tool: Worker([*words, *program], folder / tool) for tool, words in self.tools.items()}
            means = take_turns(workers, turns, count)
            sets.append(
                {tool: mean - (means["none"] if tool != "none" else 0) for tool, mean in means.items()}
            )
            # A tool that had failed to start would be very fast.
            if not any(gpu["kernels"] for gpu in self.report(folder / "Strait")["gpus"]):
                raise RuntimeError("Strait recorded no kernel")
            if "CUPTI records" not in workers["CUPTI"].log():
                raise RuntimeError("the plain CUPTI client did not run")
            shutil.rmtree(folder)
        return {tool: statistics.median(figures[tool] for figures in sets) for tool in self.tools}


def launch_time(machine: Machine, table: Table, rounds: int) -> None:
    figures = machine.added_ns([machine.launches], rounds, turns=25, count=10_000)
    table.ratios(f"Empty launch of {figures['none']:.0f} ns, added ns", figures, {"CUPTI": 1.05, "Nsight": 1})


def training(machine: Machine, table: Table, rounds: int) -> None:
    figures = machine.added_ns(
        [sys.executable, str(PROGRAMS / "train.py")], max(rounds // 2, 1), turns=100, count=4
    )
    shares = {tool: 100 * added / figures["none"] for tool, added in figures.items()}
    table.ratios(f"PyTorch step of {figures['none'] / 1e6:.1f} ms, added %", shares, {"Nsight": 1 / 3})


def long_run(machine: Machine, table: Table, rounds: int) -> None:
    folder = machine.new_folder()
    alone, traced = (
        Worker([*machine.tools[tool], machine.launches], folder / tool) for tool in ("none", "Strait")
    )
    early = LONG_RUN // 20
    base_mb, early_mb, late_mb = alone.work(1000)[1], traced.work(early)[1], traced.work(LONG_RUN - early)[1]
    for worker in (alone, traced):
        worker.stop()
        worker.process.wait()
    table.row(f"Added MB in the process, launches: {early:,}", {"Strait": early_mb - base_mb})
    table.limit(f"MB of growth until {LONG_RUN:,}", {"Strait": late_mb - early_mb}, 10)
    report = machine.report(traced.folder)
    counts = [
        sum(call["count"] for call in report["calls"] if call["name"] == name)
        for name in ("cudaLaunchKernel", "empty()")
    ]
    # Each turn starts with one more.
    wrong = sum(abs(count - LONG_RUN - 2) for count in counts) + report["dropped"]
    table.limit("Launches and kernels missing or doubled", {"Strait": wrong}, 0)
    written = sum(path.stat().st_size for path in traced.folder.rglob("*") if path.is_file())
    table.row("Bytes for a launch and its kernel", {"Strait": written / LONG_RUN})


def storage(machine: Machine, table: Table, rounds: int) -> None:
    program = machine.compile("storage", "-lcufile")
    storage_alone = ("--set", "USE_ROCM=OFF", "--set", "USE_AMD_SMI=OFF")
    tools: dict[str, list[str]] = {
        "none": [],
        "traced": machine.under_strait(*storage_alone, "--set", "HIPFILE_METRICS=none"),
        "sampled": machine.under_strait(*storage_alone, "--process-freq", "100"),
    }
    sets = []
    for _ in range(2 * rounds - 1):
        folder = machine.new_folder()
        workers = {tool: Worker([*words, program], folder / tool) for tool, words in tools.items()}
        sets.append(take_turns(workers, turns=40, count=600))
        if not any(
            counter["layer"] == "cufile" for counter in machine.report(folder / "sampled")["counters"]
        ):
            raise RuntimeError("Strait took no storage sample")

    def added_percent(tool: str, base: str) -> Figures:
        return {"Strait": statistics.median(100 * (means[tool] / means[base] - 1) for means in sets)}

    table.row(
        f"cuFile read of {sets[0]['none'] / 1e3:.0f} us, tracing, added %", added_percent("traced", "none")
    )
    table.limit("Storage sampling at 100 Hz, added %", added_percent("sampled", "traced"), 1)


PARTS = {"launch": launch_time, "training": training, "long": long_run, "storage": storage}


def main() -> int:
    options = read_options(__doc__, PARTS, rounds=5)
    if not (shutil.which("nvcc") and shutil.which("nvidia-smi")):
        sys.exit("This benchmark needs an NVIDIA GPU and nvcc.")
    with tempfile.TemporaryDirectory(prefix="strait-bench-") as scratch:
        machine = Machine(options.strait.resolve(), Path(scratch))
        table = Table(list(machine.tools))
        for name in options.only or PARTS:
            PARTS[name](machine, table, options.rounds)
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
