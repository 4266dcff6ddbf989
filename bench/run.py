"""Measures Strait beside a bare wrapper, uftrace and EZTrace. docs/benchmarks.md gives the method."""

import json
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from jobs import BENCH, Jobs, read_options
from table import Figures, Table, added


def count_calls(jobs: Jobs) -> int:
    return sum(
        call["count"] for call in json.loads(jobs.run(jobs.strait, "report", "out", "--json").output)["calls"]
    )


def time_per_call(jobs: Jobs, table: Table, rounds: int) -> None:
    # On a virtual machine these short runs double or halve with the neighbours, so there are many.
    def added_ns(loop: str, count: int) -> Figures:
        return added(jobs.tools, 3 * rounds, lambda tool: jobs.loop(tool, loop, count)[0])

    null_ns = added_ns("null", 2_000_000)
    table.ratios("MPI_Send to MPI_PROC_NULL, added ns", null_ns, {"bare": 1.25, "EZTrace": 1 / 4})
    deep_ns = added_ns("deep", 2_000_000)
    table.ratios("The same from 12 frames deep, added ns", deep_ns, {"bare": 1.25})
    table.ratios("Irecv + Isend + Waitall, added ns", added_ns("exchange", 500_000), {"EZTrace": 1 / 3})
    ping_ns = added_ns("ping", 300_000)
    table.ratios("8-byte ping-pong, added ns one way", ping_ns, {"EZTrace": 1 / 3})


def many_contexts(jobs: Jobs, table: Table, rounds: int) -> None:
    figures = added(jobs.tools, rounds, lambda tool: jobs.loop(tool, "alternating", 500_000)[0])
    table.row("MPI_Send from 1,024 contexts, added ns", figures)


def memory(jobs: Jobs, table: Table, rounds: int) -> None:
    for count in (1, 1_000_000):
        figures = added(jobs.tools, min(rounds, 3), lambda tool: jobs.loop(tool, "null", count)[1])
        table.limit(f"Added MB in the process, calls: {count:,}", figures, 4)
    # The peers would write gigabytes.
    longest = jobs.loop("Strait", "null", 100_000_000)[1] - jobs.loop("none", "null", 1)[1]
    table.limit("Added MB in the process, calls: 100,000,000", {"Strait": longest}, 4)


def start_and_end(jobs: Jobs, table: Table, rounds: int) -> None:
    figures = added(
        jobs.tools, 3 * rounds, lambda tool: 1e3 * jobs.mpirun(1, tool, jobs.calls, "empty", "1").seconds
    )
    table.limit("Start and end of an empty job, added ms", figures, 15)


def lammps(steps: int) -> list[str]:
    return [
        "lmp",
        "-in",
        str(BENCH / "melt.lammps"),
        "-var",
        "steps",
        str(steps),
        "-log",
        "none",
        "-screen",
        "none",
    ]


def size(jobs: Jobs, table: Table, rounds: int) -> None:
    figures = {}
    for tool in table.tools:
        jobs.loop(tool, "null", 1_000_000)
        figures[tool] = jobs.bytes_written() / 1_000_000
    table.limit("Bytes per call, the MPI_Send loop", figures, 5)
    if not shutil.which("lmp"):
        return
    # The shell outlives LAMMPS, so it sees the live log at its largest, before the launcher packs it.
    live = 'set -e; "$@"; stat -c "LIVE %s" out/recording/rank-$OMPI_COMM_WORLD_RANK.spool/*.live'
    output = jobs.mpirun(2, "Strait", "sh", "-c", live, "sh", *lammps(5000)).output
    calls = count_calls(jobs)
    live_bytes = sum(int(line.split()[1]) for line in output.splitlines() if line.startswith("LIVE"))
    table.limit("Bytes per call on LAMMPS, while running", {"Strait": live_bytes / calls}, 20)
    figures = {"Strait": jobs.bytes_written() / calls}
    if "EZTrace" in jobs.tools:
        jobs.mpirun(2, "EZTrace", *lammps(5000))
        figures["EZTrace"] = jobs.bytes_written() / calls
    table.limit("Bytes per call on LAMMPS, finished", figures, 8)


def conversion(jobs: Jobs, table: Table, rounds: int) -> None:
    if not shutil.which("lmp"):
        return
    jobs.mpirun(2, "Strait", *lammps(50_000))
    calls = count_calls(jobs)
    one_core = [
        "time",
        "--format",
        "PEAK %M",
        "taskset",
        "--cpu-list",
        str(min(os.sched_getaffinity(0))),
        jobs.strait,
    ]
    for name, least, arguments in (
        ("Report without findings", 20, ["report", "out", "--no-findings"]),
        ("Perfetto", 3, ["export", "out", "--format", "perfetto", "-o", "converted"]),
        ("rocpd", 0.4, ["export", "out", "--format", "rocpd", "-o", "converted"]),
    ):
        runs = []
        for _ in range(rounds):
            runs.append(jobs.run(*one_core, *arguments))
            (jobs.folder / "converted").unlink(missing_ok=True)
        rate = calls / statistics.median(run.seconds for run in runs) / 1e6
        table.row(
            f"{name}, million calls a second on one core",
            {"Strait": rate},
            f"at least {least}",
            rate >= least,
        )
        peak_kib = max(int(run.output.rsplit("PEAK", 1)[1]) for run in runs)
        table.limit(f"{name}, peak MB", {"Strait": peak_kib * 1024 / 1e6}, 200)


PARTS = {
    "time": time_per_call,
    "contexts": many_contexts,
    "size": size,
    "memory": memory,
    "start": start_and_end,
    "conversion": conversion,
}


def main() -> int:
    options = read_options(__doc__, PARTS, rounds=7)
    with tempfile.TemporaryDirectory(prefix="strait-bench-") as scratch:
        jobs = Jobs(options.strait.resolve(), Path(scratch))
        table = Table(list(jobs.tools))
        for name in options.only or PARTS:
            PARTS[name](jobs, table, options.rounds)
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
