"""The "null" loop of calls.c through mpi4py, from a function of a function. usage: calls.py COUNT"""

import sys
import time

from mpi4py import MPI


def send_to_nobody(count: int) -> None:
    send, message, nobody = MPI.COMM_WORLD.Send, [bytearray(8), MPI.DOUBLE], MPI.PROC_NULL
    for _ in range(count):
        send(message, nobody)


def main() -> None:
    count = int(sys.argv[1])
    start_ns = time.perf_counter_ns()
    send_to_nobody(count)
    print("RESULT", (time.perf_counter_ns() - start_ns) / count)


main()
