"""Measures what tracing adds to a UCX and an OpenSHMEM call, beside what it adds to an MPI call."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from jobs import BENCH, Jobs, open_mpi, read_options
from table import Table, added

CALLS_A_TURN = 50_000
STARTS = 200


def time_per_call(jobs: Jobs, table: Table, rounds: int) -> None:
    program = str(jobs.folder.with_name("layers"))
    subprocess.run(
        [open_mpi("mpicc"), "-O2", BENCH / "layers.c", "-o", program, "-loshmem", "-lucp"], check=True
    )
    jobs.tools["Strait with UCX"] = ["env", "STRAIT_USE_UCX=on", *jobs.tools["Strait"]]
    # With its memory hooks, Debian's OpenSHMEM crashes at exit.
    command = ["env", "OMPI_MCA_memory=^patcher", program, str(10 * rounds), str(CALLS_A_TURN)]
    turns: dict[str, list[float]] = {}
    for line in jobs.mpirun(1, "Strait with UCX", *command).output.splitlines():
        if line.startswith("RESULT "):
            turns.setdefault(line.split()[1], []).append(float(line.split()[2]))
    added_ns = {loop: statistics.median(figures) for loop, figures in turns.items()}
    for title, loop, peer in (
        ("ucp_put_nbx and MPI_Send, added ns", "ucx_put", "mpi_send"),
        ("shmem_putmem and MPI_Send, added ns", "shmem_put_word", "mpi_send"),
        ("A UCX and an MPI message, both ends, added ns", "ucx_exchange", "mpi_exchange"),
    ):
        table.ratios(title, {"Strait": added_ns[loop], "MPI": added_ns[peer]}, {"MPI": 1})


def start(jobs: Jobs, table: Table, rounds: int) -> None:
    """OpenSHMEM's probe is loaded into every program, and most do not use it."""

    def each_us(tool: str) -> float:
        jobs.clear()
        setting = f"STRAIT_USE_OPENSHMEM={'off' if tool == 'none' else 'on'}"
        loop = f"for i in $(seq {STARTS}); do /bin/true; done"
        return 1e6 * jobs.run("env", setting, *jobs.tools["Strait"], "sh", "-c", loop).seconds / STARTS

    table.limit("Start of a program without SHMEM, added us", added(["none", "Strait"], rounds, each_us), 250)


PARTS = {"time": time_per_call, "start": start}


def main() -> int:
    options = read_options(__doc__, PARTS, rounds=7)
    with tempfile.TemporaryDirectory(prefix="strait-bench-") as scratch:
        jobs = Jobs(options.strait.resolve(), Path(scratch))
        table = Table(["Strait", "MPI"])
        for name in options.only or PARTS:
            PARTS[name](jobs, table, options.rounds)
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
