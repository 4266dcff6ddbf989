"""Launches kernels on the CUDA double, whose path is the argument."""

import ctypes
import sys


class Dim3(ctypes.Structure):
    _fields_ = [(axis, ctypes.c_uint) for axis in "xyz"]


cuda = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
kernel = (ctypes.c_char_p * 4)(b"plain")
arguments = kernel, Dim3(1, 1, 1), Dim3(1, 1, 1), None, None, None
for _ in range(2):
    cuda.cudaLaunchKernel(*arguments)  # twice
cuda.cudaLaunchKernel(*arguments)  # once
cuda.cudaDeviceSynchronize()
