"""40 steps on the double of CUDA. Only the first reaches the GPU through a framework's script."""

import ctypes
import functools
import sys
import time

compiled = functools.partial(ctypes.CDLL(sys.argv[1]).cudaMemset, None, 0, 64)


def compile_and_run():
    compiled()


for update in [compile_and_run] + [compiled] * 39:
    time.sleep(0.005)
    update()
