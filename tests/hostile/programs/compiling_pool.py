"""usage: compiling_pool.py LIBRARY. Six tasks compile one kernel, and it prints the hash of each result."""

import ctypes
import hashlib
import multiprocessing
import sys

library = ctypes.CDLL(sys.argv[1])
prefix, output, option = ("nvrtc", "PTX", b"-arch=sm_80")
if "hiprtc" in sys.argv[1]:
    prefix, output, option = ("hiprtc", "Code", b"--offload-arch=gfx90a")


def call(name, *arguments):
    assert getattr(library, prefix + name)(*arguments) == 0


def compile_kernel(_):
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    source = b'extern "C" __global__ void set(float* x) { x[0] = 1; }'
    call("CreateProgram", ctypes.byref(program), source, b"set.cu", 0, None, None)
    call("CompileProgram", program, 1, (ctypes.c_char_p * 1)(option))
    call(f"Get{output}Size", program, ctypes.byref(size))
    code = ctypes.create_string_buffer(size.value)
    call(f"Get{output}", program, code)
    return hashlib.sha256(code.raw).hexdigest()


with multiprocessing.get_context("fork").Pool(3) as pool:
    print(*pool.map(compile_kernel, range(6)))
