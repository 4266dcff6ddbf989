"""A CUDA program on tests/doubles/range_profiler.cpp. Its arguments are that library, and Python to run."""

import ctypes
import os
import sys

library = ctypes.CDLL(sys.argv[1])
metrics = {"gpu__time_duration.sum": 1000}
default = 1.5


@ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_char_p)
def value_of(metric):
    return metrics.get(metric.decode(), default)


def launch(symbol="_Z4copyPfi", blocks=1, gpu=0, call="cuLaunchKernel"):
    library.double_call(call.encode(), symbol.encode(), blocks, gpu)


library.double_initialise(value_of)
rank = int(os.environ.get("OMPI_COMM_WORLD_RANK", 0))
exec(sys.argv[2])
print("replayed", library.double_replayed())
