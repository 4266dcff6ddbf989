"""However a compile reaches a file, a change to that file is seen. Each case runs on the real NVRTC."""

import json
import sys
from pathlib import Path

import pytest

from compiling.cache.stores import NVRTC, PROGRAMS, cached, counts, needs_nvrtc

pytestmark = needs_nvrtc

TELL = '\n#warning "there"\n#else\n#warning "absent"\n#endif\n'
WRAPPER = "#define MY_HAS_INCLUDE(x) __has_include(x)\n"
ANGLED = "#define NAME <a.h>\n"
# The program, the header lib.h, and options. Each reads include/a.h, or asks whether it is there.
KEYED = {
    "trigraph": ("??=include <a.h>", "", "-std=c++14"),
    "trigraph in a header": ("#include <lib.h>", "??=include <a.h>", "-std=c++14"),
    "trigraph as a splice": ("#inc??/\nlude <a.h>", "", "-std=c++14"),
    "trigraph that does not count": ("#include <lib.h>", ANGLED + "// what??/\n#include NAME", "-std=c++17"),
    "splice in a digraph": ("%\\\n:include <a.h>", ""),
    "no splice for NVRTC": ("#include <lib.h>", ANGLED + "// x\\ \n#include NAME"),
    "carriage return as a space": ("#\rinclude\r<a.h>", ""),
    "comment of several lines": ("#/*\n*/include/*\n*/<a.h>", ""),
    "raw string that hides a comment": ('#define TEXT R"(/*)"\n#include <a.h>\n// */', ""),
    "prose": ("#include <lib.h>", "/*\n#include's (all of them)\n*/\n#include <a.h>"),
    "include_next": ("#include_next <a.h>", ""),
    "forced include": ("", "", "-include", "a.h"),
    "macro of the program": ("#define STEM a\n#include <lib.h>", "#define NAME <STEM.h>\n#include NAME"),
    "macro of an option": ("#include <lib.h>", "#include NAME // why", "-DNAME=<a.h>"),
    "behind a macro": ("#include <lib.h>", "#define NAME <DIR/far.h>\n#include NAME", "-DDIR=../away"),
    "test in an option": ("#if THERE" + TELL, "", "-DTHERE=__has_include(<a.h>)"),
    "test of a macro": ("#include <lib.h>", ANGLED + "#if __has_include(NAME)" + TELL),
    "wrapped test": (
        WRAPPER + "#define STEM a\n#if MY_HAS_INCLUDE(<STEM.h>)" + TELL,
        "",
    ),
}
UNSURE = {
    "name in a string": ("#include <lib.h>", "#define TEXT(x) #x\n#include TEXT(a.h)"),
    "pasted name": ("#include <lib.h>", "#define aa a\n#define NAME <a##a.h>\n#include NAME"),
    "another name for the test": ("#define THERE __has_include\n#if THERE(<a.h>)" + TELL, ""),
    "test of an argument": ("#define THERE(x) __has_include(<x>)\n#if THERE(a.h)" + TELL, ""),
    "test as an argument": (WRAPPER + "#define CALL(f, x) f(x)\n#if CALL(MY_HAS_INCLUDE, <a.h>)" + TELL, ""),
    "pasted test": ("#define HAS(x) __has_##x\n#if HAS(include)(<a.h>)" + TELL, ""),
    "time behind a macro": ("#include <lib.h>", "#define NAME <DIR/now.h>\n#include NAME", "-DDIR=../away"),
    "time in a trigraph": ("#include <a.h>\n#define NOW __TI??/\nME__", "", "-std=c++14"),
    "file of an option": ("#include <a.h>", "", "--ptxas-options=--options-file=ptxas.txt"),
}  # fmt: skip


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())


@pytest.mark.parametrize("cases, hits", [(KEYED, 1), (UNSURE, 0)], ids=["keyed", "unsure"])
def test_a_change_is_never_hidden(cases, hits):
    for name, (_, library, *_) in cases.items():
        write(f"{name}/include/lib.h", library + "\n")
        write(f"{name}/include/a.h", '#warning "there"\n')
        write(f"{name}/away/far.h", "#include <a.h>\n")
        write(f"{name}/away/now.h", "#include <a.h>\n#define NOW __TIME__\n")
        write(f"{name}/ptxas.txt", "-O1\n")
    requests = {name: [source + "\n", "-Iinclude", *options] for name, (source, _, *options) in cases.items()}

    def warnings():
        return json.loads(
            cached(sys.executable, PROGRAMS / "warnings_of.py", NVRTC, json.dumps(requests)).stdout
        )

    assert warnings() == warnings() == {name: "there" for name in cases}
    assert counts() == (hits * len(cases),) * 3
    for name, (source, library, *_) in cases.items():
        header = Path(name, "include/a.h")
        header.unlink() if TELL in source + library else write(header, '#warning "absent"\n')
    assert warnings() == {name: "absent" for name in cases}


def test_thrust_which_names_its_headers_by_macros_is_cached():
    include = NVRTC.parents[1] / "include"
    source = '#if 0\n#include <thrust/sort.h>\n#include <cub/cub.cuh>\n#endif\n#warning "there"\n'
    requests = json.dumps({".": [source, f"-I{include}", f"-I{include}/cccl"]})
    for _ in range(2):
        cached(sys.executable, PROGRAMS / "warnings_of.py", NVRTC, requests)
    assert counts() == (1, 1, 1)
