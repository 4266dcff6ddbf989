#!/usr/bin/env python3
"""Measures how much more Strait adds to a call that comes from Python than to one from C."""

import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from jobs import BENCH, Jobs, open_mpi, read_options
from table import Table

TITLES = {"loop": "12 frames, one stack", "steps": "40 frames, 4096 stacks in turn"}


def main() -> int:
    options = read_options(__doc__, TITLES, 5)
    with tempfile.TemporaryDirectory() as name:
        jobs = Jobs(options.strait.resolve(), Path(name))
        compiler = [open_mpi("mpicc"), "-O2", "-g", str(BENCH / "python_calls.c")]
        subprocess.run([*compiler, "-o", f"{name}/program"], check=True)
        subprocess.run([*compiler, "-shared", "-fPIC", "-o", f"{name}/library.so"], check=True)
        commands = [[f"{name}/program"], [sys.executable, f"{BENCH}/python_calls.py", f"{name}/library.so"]]

        def measure(tool: str) -> dict[str, float]:
            output = "".join(jobs.mpirun(1, tool, *command).output for command in commands)
            return {loop: float(ns) for loop, ns in re.findall(r"RESULT (\w+) (\S+)", output)}

        rounds = [(measure("Strait"), measure("none")) for _ in range(options.rounds)]

    added = {
        loop: statistics.median(ours[loop] - none[loop] for ours, none in rounds) for loop in rounds[0][0]
    }
    table = Table(["Strait"])
    table.row("a call from C: ns added", {"Strait": added["c"]})
    for loop in options.only or TITLES:
        table.limit(f"{TITLES[loop]}: ns more", {"Strait": added[loop] - added["c"]}, 50)
    table.row("a stack that is new: ns more", {"Strait": added["first_step"] - added["c"]})
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
