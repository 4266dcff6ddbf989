"""Compiles with the NVRTC that is named, and prints each program's #warning, or its log if it has none.

The second argument is JSON: {working folder: [source, option...]}.
"""

import contextlib
import ctypes
import json
import re
import sys

nvrtc = ctypes.CDLL(sys.argv[1])


def warning_of(source, *options):
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"k.cu", 0, None, None)
    words = (ctypes.c_char_p * len(options))(*map(str.encode, options))
    status = nvrtc.nvrtcCompileProgram(program, len(options), words)
    log = ctypes.create_string_buffer(100_000)
    nvrtc.nvrtcGetProgramLog(program, log)
    found = re.search(r'#warning directive: "(\w+)"', log.value.decode())
    return found[1] if found and status == 0 else log.value.decode()


warnings = {}
for folder, request in json.loads(sys.argv[2]).items():
    with contextlib.chdir(folder):
        warnings[folder] = warning_of(*request)
print(json.dumps(warnings))
