"""usage: mixed.py LIBRARY. Python calls C, which calls Python."""

import ctypes
import gc
import sys
import time

native = ctypes.CDLL(sys.argv[1])
Callback = ctypes.CFUNCTYPE(None)


def outer():
    native.first(Callback(middle))


class Matrix:
    def __imatmul__(self, other):
        native.second(Callback(inner))


def middle():
    matrix = Matrix()
    # Some builds have this in the cold part of their evaluator.
    matrix @= matrix


def inner():
    native.compute()
    time.sleep(0.2)


def collect():
    lists = [[] for _ in range(100_000)]
    start = time.process_time()
    while lists and time.process_time() - start < 0.1:
        gc.collect()


outer()
collect()
