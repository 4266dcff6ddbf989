"""Starts the benchmark's jobs under each tool, in a scratch folder."""

import argparse
import os
import shutil
import subprocess
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith(("STRAIT_", "ROCPROFSYS_"))
} | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "UCX_TLS": "sm,self"}


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float


def read_options(description: str, parts: Collection[str], rounds: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--only", choices=parts, action="append", help="run one part; may be repeated")
    parser.add_argument("--strait", type=Path, default=BENCH.parent / "build/bin/strait")
    return parser.parse_args()


def open_mpi(program: str) -> str:
    return shutil.which(f"{program}.openmpi") or program


def mpirun_words(ranks: int) -> list[str]:
    """With one rank on each core, and on shared memory."""
    choices = {"plm_rsh_agent": "false", "pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo"}
    flags = [word for name, value in choices.items() for word in ("--mca", name, value)]
    return [open_mpi("mpirun"), "--bind-to", "core", *flags, "-n", str(ranks)]


class Jobs:
    def __init__(self, strait: Path, scratch: Path) -> None:
        self.strait = str(strait)
        self.folder = scratch / "run"
        self.calls = str(scratch / "calls")
        bare = str(scratch / "bare.so")
        subprocess.run([open_mpi("mpicc"), "-O2", "-g", BENCH / "calls.c", "-o", self.calls], check=True)
        subprocess.run(
            [open_mpi("mpicc"), "-O2", "-shared", "-fPIC", BENCH / "bare_wrapper.c", "-o", bare], check=True
        )
        # Each is what goes between mpirun and the program.
        tools: dict[str, list[str]] = {
            "none": [],
            "Strait": [self.strait, "run", "-o", "out", "--output-format", "raw", "--"],
            "bare": ["env", f"LD_PRELOAD={bare}"],
            "uftrace": [
                "sh",
                "-c",
                'exec uftrace record -d uftrace.$$ "$@"',
                "sh",
                "--force",
                "-F",
                "^MPI_",
                "-A",
                "^MPI_(Send|Recv|Isend|Irecv)$@arg2,arg4,arg5",
            ],
            "EZTrace": ["eztrace", "-t", "openmpi"],
        }
        absent = {name for name in ("uftrace", "EZTrace") if not shutil.which(name.lower())}
        self.tools = {name: words for name, words in tools.items() if name not in absent}

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()

    def run(self, *command: str) -> Finished:
        start = time.perf_counter()
        process = subprocess.run(
            command,
            cwd=self.folder,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if process.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} failed:\n{process.stdout}")
        return Finished(process.stdout, time.perf_counter() - start)

    def mpirun(self, ranks: int, tool: str, *command: str) -> Finished:
        """Runs in an emptied folder."""
        self.clear()
        return self.run(*mpirun_words(ranks), *self.tools[tool], *command)

    def loop(self, tool: str, name: str, count: int) -> tuple[float, float]:
        """The nanoseconds for one turn of a loop of calls.c, and the process's peak memory in MB."""
        output = self.mpirun(2 if name == "ping" else 1, tool, self.calls, name, str(count)).output
        each_ns, peak_kib = output.split("RESULT ")[1].split()[:2]
        return float(each_ns), int(peak_kib) * 1024 / 1e6

    def bytes_written(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())
