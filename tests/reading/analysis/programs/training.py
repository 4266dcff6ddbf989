"""45 iterations of 12 layers on the double of CUDA, enough for CPython to specialise the calls."""

import ctypes
import sys
import time

cuda = ctypes.CDLL(sys.argv[1])


def work():
    cuda.cudaMemset(None, 0, 64)


def forward():
    for _ in range(12):
        list(map(lambda _: work(), range(2)))


for parameter in range(100):
    work()
for step in range(45):
    time.sleep(0.01)
    forward()
    if step > 0:
        work()
    cuda.cudaDeviceSynchronize()
    if step % 10 == 9:
        work()
