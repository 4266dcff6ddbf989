"""usage: pools.py START_METHOD LIBRARY. It prints the number of steps, as conditions.c does."""

import ctypes
import multiprocessing
import sys

library = ctypes.CDLL(sys.argv[2])


def step(number):
    library.one_step(ctypes.c_long(number % 5))


if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    step(0)
    # Workers end with _exit after their tasks, or by the SIGTERM that leaving the pool sends.
    with context.Pool(2, maxtasksperchild=2) as pool:
        pool.map(step, range(20), chunksize=5)
    worker = context.Process(target=step, args=(1,))
    worker.start()
    worker.join()
    assert worker.exitcode == 0
    library.compute()
    print(22)
