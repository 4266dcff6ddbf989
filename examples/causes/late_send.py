"""Rank 0 sleeps between two sends, which mpi4py makes from one place in its library."""

import time

from mpi4py import MPI

world = MPI.COMM_WORLD
data = bytearray(400)
for _ in range(10):
    if world.rank == 0:
        world.Send(data, 1)
        time.sleep(0.06)  # the cause
        world.Send(data, 1)  # the late call
    else:
        world.Recv(data, 0)
        world.Recv(data, 0)
