"""Measures `strait report` on 4,096 ranks and on a million GPU launches. See docs/benchmarks.md."""

import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from jobs import BENCH, ENVIRONMENT, open_mpi, read_options
from table import Table

SIDE = 64
CALLS = 100_000_000
LAUNCHES = 1_000_000
SLOW_RANK = 3
OPEN_FILES = 1024
MPIRUN = [
    open_mpi("mpirun"),
    *"--oversubscribe --mca plm_rsh_agent false --mca mpi_yield_when_idle 1".split(),
    *"--mca btl self,vader --mca oob_tcp_if_include lo".split(),
]


@dataclass(frozen=True)
class Run:
    output: bytes
    seconds: float
    peak_mb: float


class Recordings:
    def __init__(self, strait: Path, scratch: Path) -> None:
        self.strait = str(strait)
        self.scratch = scratch
        self.generator = scratch / "generate"
        libraries = [
            strait.parents[1] / f"src/recording/format/libstrait_{name}.a"
            for name in ("format_files", "format")
        ]
        source = BENCH / "generate_recording.cpp"
        flags = ["-std=c++20", "-O2", f"-I{BENCH.parent / 'src'}"]
        subprocess.run(["g++", *flags, source, *libraries, "-lzstd", "-o", self.generator], check=True)

    def folder(self, calls: int, *options: str) -> str:
        folder = self.scratch / "-".join([str(calls), *options])
        if not folder.exists():
            subprocess.run([self.generator, folder, str(SIDE), str(calls), *options], check=True)
        return str(folder)

    def of_launches(self) -> str:
        """Records the launches of short kernels on the doubles of CUDA and CUPTI, so it needs no GPU."""
        tests = BENCH.parent / "tests"
        for source, output, *flags in (
            ("doubles/cuda.c", "libcuda.so.1", "-shared"),
            ("doubles/cupti.c", "libcupti.so.13", "-shared", "libcuda.so.1"),
            ("recording/probes/cuda/programs/scenarios.c", "scenarios", "libcuda.so.1"),
        ):
            build = ["gcc", "-O2", "-fPIC", f"-I{tests}/doubles", str(tests / source), *flags, "-o", output]
            subprocess.run(build, cwd=self.scratch, check=True)
        record = [self.strait, "run", "-o", "launches", "--output-format", "raw", "--"]
        subprocess.run(
            [*record, "./scenarios", "many", str(LAUNCHES)],
            cwd=self.scratch,
            env=ENVIRONMENT | {"LD_LIBRARY_PATH": str(self.scratch)},
            capture_output=True,
            check=True,
        )
        return str(self.scratch / "launches")

    def on_one_core(self, folder: str) -> Run:
        def confine() -> None:
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
            resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))

        command = [self.strait, "report", folder, "--json"]
        with tempfile.TemporaryFile() as output:
            start = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=output, preexec_fn=confine).pid, 0)
            seconds = time.perf_counter() - start
            if status != 0:
                raise RuntimeError(f"{' '.join(command)} failed")
            output.seek(0)
            return Run(output.read(), seconds, usage.ru_maxrss * 1024 / 1e6)


def speed(recordings: Recordings, table: Table, rounds: int) -> None:
    small = [recordings.on_one_core(recordings.folder(CALLS // 10)) for _ in range(3 * rounds)]
    large = [recordings.on_one_core(recordings.folder(CALLS)) for _ in range(rounds)]
    report = json.loads(large[0].output)
    if not report["complete"] or report["findings"][0]["rank"] != SLOW_RANK:
        raise RuntimeError(f"the wrong answer: {report['problems']} {report['findings']}")
    seconds = statistics.median(run.seconds for run in large)
    rate = sum(call["count"] for call in report["calls"]) / seconds / 1e6
    table.row("Million calls a second on one core", {"Strait": rate}, "at least 5", rate >= 5)
    table.limit("Peak MB", {"Strait": max(run.peak_mb for run in large)}, 1000)
    growth = seconds / statistics.median(run.seconds for run in small)
    table.limit("Time for ten times the calls", {"Strait": growth}, 11)
    table.row("Uncertainty of the clocks, us", {"Strait": report["clock_uncertainty_ns"] / 1e3})


def causes(recordings: Recordings, table: Table, rounds: int) -> None:
    plain, sampled = (
        [recordings.on_one_core(recordings.folder(CALLS // 10, *options)) for _ in range(3 * rounds)]
        for options in ((), ("sampled",))
    )
    top = json.loads(sampled[0].output)["findings"][0]
    if top["rank"] != SLOW_RANK or (top["cause"] or {}).get("function") != "chemistry":
        raise RuntimeError(f"the wrong answer: {top}")
    seconds = [statistics.median(run.seconds for run in runs) for runs in (plain, sampled)]
    table.row("With a sample in 8 calls, time against none", {"Strait": seconds[1] / seconds[0]})
    table.row("The same, peak MB", {"Strait": max(run.peak_mb for run in sampled)})


def launches(recordings: Recordings, table: Table, rounds: int) -> None:
    folder = recordings.of_launches()
    runs = [recordings.on_one_core(folder) for _ in range(5 * rounds)]
    gpus = json.loads(runs[0].output)["gpus"]
    if sum(gpu["kernels"] for gpu in gpus) != LAUNCHES:
        raise RuntimeError(f"the wrong answer: {gpus}")
    time_ms = statistics.median(run.seconds for run in runs) * 1e3
    table.limit("A million GPU launches, ms", {"Strait": time_ms}, 200)
    table.row("The same, peak MB", {"Strait": max(run.peak_mb for run in runs)})


def workers(recordings: Recordings, table: Table, rounds: int) -> None:
    alone = recordings.on_one_core(recordings.folder(CALLS // 10)).output
    before = {"peak": float("inf"), "read": float("inf")}
    # A shell's counters include the children that it has waited for.
    script = 'env time --format "peak %M" "$@" && sed -n "s/^rchar:/read/p" /proc/$$/io >&2'
    command = [
        recordings.strait,
        "report",
        recordings.folder(CALLS // 10),
        "--json",
        "--mpi-library",
        "libmpi.so.40",
    ]
    for count in (1, 2, 4, 8):
        launch = [*MPIRUN, "-n", str(count), "sh", "-c", script, "sh"]
        result = subprocess.run([*launch, *command], env=ENVIRONMENT, capture_output=True, check=True)
        if result.stdout != alone:
            raise RuntimeError(f"{count} workers gave another answer")
        for name, unit in (("peak", 1024), ("read", 1)):
            most = before[name]
            before[name] = max(map(int, re.findall(rf"{name} (\d+)", result.stderr.decode()))) * unit / 1e6
            title = f"Workers: {count}, MB {name} by the busiest"
            table.row(title, {"Strait": before[name]}, "falls" if count > 1 else "", before[name] < most)


PARTS = {"speed": speed, "causes": causes, "launches": launches, "workers": workers}


def main() -> int:
    options = read_options(__doc__, PARTS, rounds=1)
    with tempfile.TemporaryDirectory(prefix="strait-bench-") as scratch:
        recordings = Recordings(options.strait.resolve(), Path(scratch))
        table = Table(["Strait"])
        for name in options.only or PARTS:
            PARTS[name](recordings, table, options.rounds)
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
