#!/usr/bin/env python3
"""Times `strait library plan` and `build` on rocBLAS's logic files, and measures the builder's memory."""

import argparse
import contextlib
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jobs import BENCH, ENVIRONMENT
from table import Table

ONE = "gfx1030"
EIGHT = "gfx803,gfx900,gfx906:xnack-,gfx908:xnack-,gfx90a:xnack+,gfx90a:xnack-,gfx942,gfx1030"
ROUNDS = 5


@dataclass(frozen=True)
class Run:
    report: dict[str, Any]
    wall_s: float
    cpu_s: float  # with the compilers'
    own_mb: float  # without them


def peak_mb(pid: int) -> float:
    with contextlib.suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024 / 1e6
    return 0


class Builder:
    def __init__(self, strait: Path, folder: Path) -> None:
        self.strait = strait
        self.folders = (folder / str(number) for number in itertools.count())

    def run(self, verb: str, logic: Path, arch: str, *flags: str, folder: Path | None = None) -> Run:
        """With a new cache and a new output, unless the folder has been used."""
        folder = folder or next(self.folders)
        command = [self.strait, "library", verb, logic, folder / "out", "--cache", folder / "store"]
        with tempfile.TemporaryFile() as output:
            start = time.perf_counter()
            process = subprocess.Popen(
                [*map(str, command), "--arch", arch, "--json", "--quiet", *flags],
                stdout=output,
                env=ENVIRONMENT,
            )
            # The peak that wait4 gives is that of the largest compiler.
            own_mb = 0.0
            while (ended := os.wait4(process.pid, os.WNOHANG))[0] == 0:
                own_mb = max(own_mb, peak_mb(process.pid))
                time.sleep(0.002)
            wall_s = time.perf_counter() - start
            _, process.returncode, usage = ended
            if process.returncode != 0:
                sys.exit(f"failed: {process.args!r}")
            output.seek(0)
            return Run(json.load(output), wall_s, usage.ru_utime + usage.ru_stime, own_mb)

    def rebuild(self, table: Table, logic: Path, arch: str, folder: Path) -> None:
        runs = [self.run("build", logic, arch, folder=folder) for _ in range(ROUNDS)]
        assert all(run.report["written"] == 0 for run in runs)
        table.limit(
            "  again, unchanged: ms", {"Strait": 1e3 * statistics.median(run.wall_s for run in runs)}, 300
        )


def parse(builder: Builder, table: Table, logic: Path) -> None:
    runs = [builder.run("plan", logic, EIGHT, "--jobs", "1") for _ in range(ROUNDS)]
    assert all(run.report["parsed"] == len(run.report["inputs"]) for run in runs)
    size_mb = sum(os.path.getsize(path) for path in runs[0].report["inputs"]) / 1e6
    rate = size_mb / statistics.median(run.cpu_s for run in runs)
    table.row(f"plan from {size_mb:.1f} MB: MB a CPU second", {"Strait": rate}, "at least 25", rate >= 25)
    table.limit("  peak MB", {"Strait": max(run.own_mb for run in runs)}, 100)


def rows(builder: Builder, table: Table, _: Path) -> None:
    """A file that is nearly all table."""
    path = next(builder.folders).with_suffix(".yaml")
    start = (
        "- {}\n- hip\n- fallback\n- []\n- {DataType: 0, TransposeA: 0, TransposeB: 0}\n- [{}]\n- null\n-\n"
    )
    row = "  - - [{0}, {1}, 1, {2}, {0}, {0}, {0}, {2}]\n    - [0, {0}.5]\n"
    lines = (row.format(n % 8191, n % 4093, n % 1021) for n in range(100_000))
    path.write_text(start + "".join(lines) + "- null\n")
    parse(builder, table, path)


def hip(builder: Builder, table: Table, logic: Path) -> None:
    folder = next(builder.folders)
    one = builder.run("build", logic / "hip", ONE, folder=folder)
    table.limit(f"hip logic for {ONE}: CPU s", {"Strait": one.cpu_s}, 6)
    builder.rebuild(table, logic / "hip", ONE, folder)
    eight = builder.run("build", logic / "hip", EIGHT)
    table.row("hip logic for eight targets: CPU s", {"Strait": eight.cpu_s})
    table.limit("  one target, in % of that", {"Strait": 100 * one.cpu_s / eight.cpu_s}, 20)
    table.limit("  the builder's own peak MB", {"Strait": eight.own_mb}, 100)


def full(builder: Builder, table: Table, logic: Path) -> None:
    folder = next(builder.folders)
    run = builder.run("build", logic, EIGHT, folder=folder)
    table.row(f"all logic, eight targets, {run.report['kernels']} kernels: CPU s", {"Strait": run.cpu_s})
    table.limit("  the builder's own peak MB", {"Strait": run.own_mb}, 100)
    builder.rebuild(table, logic, EIGHT, folder)


PARTS = {"parse": parse, "rows": rows, "hip": hip, "full": full}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        default=["parse", "rows", "hip"],
        help="parse, rows and hip (the default, 30 s), and full (2 minutes)",
    )
    parser.add_argument(
        "--logic",
        type=Path,
        default=BENCH.parents[1] / "shared/data/tensile/logic",
        help="it has a folder `hip`",
    )
    parser.add_argument("--strait", type=Path, default=BENCH.parent / "build/bin/strait")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"{unknown.pop()} is not a part")
    if not (options.logic / "hip").is_dir():
        parser.error(f"{options.logic}/hip is missing. Name rocBLAS's Logic/asm_full with --logic")
    table = Table(["Strait"])
    with tempfile.TemporaryDirectory() as name:
        builder = Builder(options.strait, Path(name))
        for part in options.parts:
            PARTS[part](builder, table, options.logic)
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
