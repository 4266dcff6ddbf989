#!/usr/bin/env python3
"""Measures the SGEMM that `strait library build` makes of examples/library/logic/sm_90, beside cuBLAS."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from table import Table

ROOT = Path(__file__).resolve().parents[1]
TARGET_CASE = "NN4096"
LEAST_RATIO = 0.8
# For each value of K. It is above the rounding of FP32 and below that of TF32, which neither side may use.
MOST_DIFFERENCE = 5e-7
CASES = [TARGET_CASE, "NT4096", "TN4096", "TT4096", "NN4095", "NN8192", "NN2048", "NN1024", "NN512"]


def output_of(folder: str, *command: str | Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    if done.returncode != 0:
        sys.exit(f"failed: {' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="transposes and a size, such as NT2048")
    parser.add_argument("--logic", type=Path, default=ROOT / "examples/library/logic/sm_90")
    parser.add_argument("--all", action="store_true", help="also time the solutions that are not selected")
    options = parser.parse_args()
    if missing := [tool for tool in ("nvidia-smi", "nvcc") if not shutil.which(tool)]:
        sys.exit(f"This needs an H100 or H200, and lacks {', '.join(missing)}.")
    with tempfile.TemporaryDirectory() as folder:
        build = (ROOT / "build/bin/strait", "library", "build", options.logic.resolve())
        output_of(folder, *build, "out", "--arch", "sm_90")
        libraries = ROOT / "build/lib"
        flags = (f"-I{ROOT}/include", f"-L{libraries}", f"-Xlinker=-rpath={libraries}", "-lstrait_library")
        output_of(folder, "nvcc", "-O2", ROOT / "bench/gpu/gemm.cu", "-o", "gemm", *flags, "-lcublas")
        lines = output_of(folder, "./gemm", "out", "all" if options.all else "selected", *options.cases)

    table = Table(["cuBLAS", "Strait"])
    for case, difference, *words in map(str.split, lines.splitlines()):
        figures = dict(zip(words[::2], map(float, words[1::2])))
        ratio = figures["Strait"] / figures["cuBLAS"]
        title = f"SGEMM {case[:2]} {case[2:]}, {ratio:.0%} of cuBLAS: TFLOP/s"
        if case == TARGET_CASE:
            table.row(title, figures, f"at least {LEAST_RATIO:.0%}", ratio >= LEAST_RATIO)
        else:
            table.row(title, figures)
        most = MOST_DIFFERENCE * int(case[2:])
        table.row(
            f"  results differ by {float(difference):.1e}",
            {},
            f"at most {most:.1e}",
            float(difference) <= most,
        )
        for name in words[4::2]:
            table.row(f"  {name}", {"Strait": figures[name]})
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
