"""Compiles with the NVRTC that is named, before and after each change to a library of headers.

Prints the version that each compile saw, and whether the key opened a header. The compiler reaches the
working folder by the second argument.
"""

import ctypes
import os
import re
import sys
import time
from pathlib import Path

nvrtc = ctypes.CDLL(sys.argv[1])
libc = ctypes.CDLL(None)
IN_OPEN = 0x20


def write(path, version):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f'#warning "version {version}"\n')


def compile_in(name):
    library = f"{sys.argv[2]}/{name}"
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"#include <a.h>", b"home/k.cu", 0, None, None)
    options = [f"-I{library}/first".encode(), f"-I{library}/second".encode()]
    watcher = libc.inotify_init1(os.O_NONBLOCK)
    libc.inotify_add_watch(watcher, f"{library}/second/a.h".encode(), IN_OPEN)
    assert nvrtc.nvrtcCompileProgram(program, 2, (ctypes.c_char_p * 2)(*options)) == 0
    log = ctypes.create_string_buffer(10_000)
    nvrtc.nvrtcGetProgramLog(program, log)
    opened = libc.read(watcher, ctypes.create_string_buffer(4096), 4096) > 0
    os.close(watcher)
    return re.search(r"version (\d)", log.value.decode())[1] + ("" if opened else " unread")


def edit_unnoticed(library):
    path = f"{library}/second/lib/b.h"
    before = os.stat(path)
    write(path, 2)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "nothing": lambda library: None,
    "edited": edit_unnoticed,
    "hidden": lambda library: write(f"{library}/first/lib/b.h", 3),
    "listed": lambda library: write(f"{library}/second/chosen/c.h", 4),
}
for library in CHANGES:
    write(f"{library}/second/lib/b.h", 1)
    write(f"{library}/second/chosen/c.h", 1)
    chooses = "#define CHOSEN <FOLDER/c.h>\n#define FOLDER chosen\n#include CHOSEN\n"
    Path(f"{library}/second/a.h").write_text(chooses if library == "listed" else "#include <lib/b.h>\n")
# Newer files are always read.
time.sleep(3.1)
for library, change in CHANGES.items():
    seen = [compile_in(library), compile_in(library)]
    change(library)
    print(library, *seen, compile_in(library), sep=", ")
