"""Kernels of CuPy that are too short for their launches, or the same as a graph. Prints its step time."""

import sys
import time

import cupy

fault = sys.argv[1]
STEPS = 300


def relax(x):
    for _ in range(100):
        cupy.multiply(x, x, out=x)  # launches
    cupy.add(x, x, out=x)


x = cupy.zeros(1 << 12)
with cupy.cuda.Stream(non_blocking=True) as stream:
    relax(x)
    stream.begin_capture()
    relax(x)
    graph = stream.end_capture()
    graph.launch()
    stream.synchronize()
    start = time.perf_counter()
    for _ in range(STEPS):
        if fault == "launches":
            relax(x)
        else:
            graph.launch()  # forward
    stream.synchronize()
print(f"{fault}: {(time.perf_counter() - start) / STEPS * 1e3:.3f} ms a step")
