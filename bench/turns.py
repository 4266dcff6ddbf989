"""Keeps one copy of a program alive under each tool, and lets the copies work in turns.

A shared machine changes its speed from one second to the next, by more than the tools differ. Turns of a few
hundredths of a second give every tool the same share of that.
"""

import os
import select
import statistics
import subprocess
from pathlib import Path

from jobs import ENVIRONMENT

PATIENCE_SECONDS = 300


class Worker:
    """A program that speaks the protocol of gpu/turns.cuh."""

    def __init__(self, command: list[str], folder: Path) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self.turns, self.results = (self.open_pipe(name) for name in ("turns", "results"))
        with open(folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [*command, "turns", "results"],
                cwd=folder,
                env=ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def open_pipe(self, name: str) -> int:
        os.mkfifo(self.folder / name)
        return os.open(self.folder / name, os.O_RDWR)

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def work(self, count: int) -> tuple[float, float]:
        """The nanoseconds for one of `count`, and the process's peak memory in MB."""
        os.write(self.turns, f"{count}\n".encode())
        for _ in range(PATIENCE_SECONDS):
            if select.select([self.results], [], [], 1)[0]:
                each_ns, peak_bytes = os.read(self.results, 100).split()
                return float(each_ns), int(peak_bytes) / 1e6
            if self.process.poll() is not None:
                break
        raise RuntimeError(f"{self.process.args!r} gave no result:\n{self.log()}")

    def stop(self) -> None:
        os.close(self.turns)
        os.close(self.results)


def time_turns(workers: dict[str, Worker], turns: int, count: int) -> list[dict[str, float]]:
    """Each worker's time in each round. The workers end."""
    try:
        for worker in workers.values():
            worker.work(2 * count)
        return [{name: worker.work(count)[0] for name, worker in workers.items()} for _ in range(turns)]
    finally:
        for worker in workers.values():
            worker.stop()
        for worker in workers.values():
            worker.process.wait()


def take_turns(workers: dict[str, Worker], turns: int, count: int) -> dict[str, float]:
    """Each worker's mean, so that what a tool does only now and then is in it."""
    samples = time_turns(workers, turns, count)
    return {name: statistics.mean(sample[name] for sample in samples) for name in workers}
