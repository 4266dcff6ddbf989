"""usage: uneven.py steady|once|files

Rank 1 has more chemistry to do in every step or only in step 27, or it alone writes a checkpoint.
"""

import os
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
fault = sys.argv[1] if world.rank == 1 else None
state = bytes(1 << 20)


def dynamics() -> int:
    return sum(cell * cell for cell in range(20_000))


def chemistry(cells: int) -> float:
    rate = 0.0
    for cell in range(cells):
        rate += cell**0.5
    return rate


def checkpoint() -> None:
    with open("checkpoint.bin", "wb") as file:
        for _ in range(100):
            os.pwrite(file.fileno(), state, 0)


for step in range(40):
    dynamics()
    chemistry(150_000 if fault == "steady" else 5_000_000 if fault == "once" and step == 27 else 10_000)
    if fault == "files":
        checkpoint()
    world.Barrier()
