#!/usr/bin/env python3
"""Measures what sampling costs: when it is asked for, and with every default on."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from jobs import BENCH, ENVIRONMENT, mpirun_words, open_mpi, read_options
from table import Table
from turns import Worker, take_turns, time_turns

# About 25 ms.
CALLS_IN_A_TURN = 600
# About 50 ms, so that every turn has its share of what Strait's thread does once in that time.
STEPS_IN_A_TURN = 40
# A process can be a little slow for its whole life, by where its memory lies.
LAMMPS_STARTS = 3
# The size of LAMMPS's own example of a melt: 4,000 atoms.
CELLS = 10
FLAGS = {"cputime": ["--sample"], "realtime": ["--sample", "realtime"], "process": ["--sample", "--host"]}
TITLES = {"cputime": "by CPU time", "realtime": "by real time", "process": "by CPU time, with --host"}


def percent_added(each_ns: dict[str, float], tool: str) -> dict[str, float]:
    return {"Strait": 100 * (each_ns[tool] / each_ns["none"] - 1)}


def middle_mean(values: list[float]) -> tuple[float, float]:
    """The mean of the middle three fifths, which ignores the machine's hiccups, and its standard error."""
    cut = len(values) // 5
    middle = sorted(values)[cut : len(values) - cut]
    clamped = [middle[0]] * cut + middle + [middle[-1]] * cut
    return statistics.mean(middle), statistics.stdev(clamped) * len(values) ** 0.5 / len(middle)


def output_of(*command: str | Path, folder: Path) -> str:
    return subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, check=True, capture_output=True, text=True
    ).stdout


def deep_stack(options: argparse.Namespace, parts: list[str], scratch: Path, table: Table) -> None:
    """The CPU time that 300 Hz adds to an optimised program, 32 calls deep."""
    program = str(scratch / "deep_stack")
    output_of("gcc", "-O2", "-fomit-frame-pointer", BENCH / "deep_stack.c", "-o", program, folder=scratch)
    # Cores differ in speed by more than sampling costs.
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    strait = [str(options.strait), "run", "-o", "out", "--output-format", "folded", "-f", "300"]
    commands = {"none": [program], "again": [program]}
    commands |= {part: [*strait, *FLAGS[part], "--", program] for part in parts}
    workers = {tool: Worker([*pinned, *command], scratch / tool) for tool, command in commands.items()}
    each_ns = take_turns(workers, options.rounds, CALLS_IN_A_TURN)
    for part in parts:
        if ";descend" * 32 not in (scratch / part / "out/sampling.folded").read_text():
            sys.exit(f"{part}: no whole stack was sampled")
        table.limit(f"300 Hz {TITLES[part]}: % added", percent_added(each_ns, part), 1)
    table.row("a second copy without Strait: % (noise)", percent_added(each_ns, "again"))


def lammps(options: argparse.Namespace, scratch: Path, table: Table) -> None:
    """The real time of the loop, with a rank on each of two cores, which Strait's threads must share."""
    program = str(scratch / "lammps_turns")
    source = BENCH / "lammps_turns.c"
    output_of(open_mpi("mpicc"), "-O2", source, "-o", program, "-l:liblammps.so.0", folder=scratch)
    strait = [str(options.strait), "run", "-o", "out", "--output-format", "raw", "--"]
    tools: dict[str, list[str]] = {"none": [], "Strait": strait, "again": []}
    rounds = []
    for start in range(LAMMPS_STARTS):
        workers = {
            tool: Worker(
                [*mpirun_words(2), *words, program, str(BENCH / "melt.lammps"), str(CELLS)],
                scratch / f"melt{start}" / tool,
            )
            for tool, words in tools.items()
        }
        rounds += time_turns(workers, options.rounds // 2, STEPS_IN_A_TURN)
    folder = scratch / "melt0/Strait/out"
    report = json.loads(output_of(options.strait, "report", folder, "--json", folder=scratch))
    if not any(row["function"] == "LAMMPS_NS::PairLJCut::compute" for row in report["samples"]):
        sys.exit("LAMMPS was not sampled")
    stored = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    calls = sum(call["count"] for call in report["calls"])
    # Strait's turn lies between the other two, so a drift in the machine's speed cancels.
    pairs = [(turn["Strait"], (turn["none"] + turn["again"]) / 2) for turn in rounds]
    slower, error = middle_mean([100 * (ours / plain - 1) for ours, plain in pairs])
    table.limit("LAMMPS with every default: % slower", {"Strait": slower}, 1)
    table.row("its standard error: %", {"Strait": error})
    ours, plain = map(sum, zip(*pairs))
    table.row("the same over all turns, with hiccups: %", {"Strait": 100 * (ours / plain - 1)})
    noise, _ = middle_mean([percent_added(turn, "again")["Strait"] for turn in rounds])
    table.row("a second copy without Strait: % (noise)", {"Strait": noise})
    table.limit("LAMMPS with every default: bytes per call", {"Strait": stored / calls}, 8)


def threads(options: argparse.Namespace, scratch: Path, table: Table) -> None:
    command = (options.strait, "run", "-o", "threads", "--", sys.executable, BENCH / "napping_threads.py")
    table.limit("101 napping threads: % of a core", {"Strait": float(output_of(*command, folder=scratch))}, 1)


def main() -> int:
    others = {"lammps": lammps, "threads": threads}
    options = read_options(__doc__, [*FLAGS, *others], 300)
    options.strait = options.strait.resolve()
    parts = options.only or [*FLAGS, *others]
    table = Table(["Strait"])
    with tempfile.TemporaryDirectory() as name:
        if clocks := [part for part in parts if part in FLAGS]:
            deep_stack(options, clocks, Path(name), table)
        for part, measure in others.items():
            if part in parts:
                measure(options, Path(name), table)
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
