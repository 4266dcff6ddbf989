"""Writes small logic files, builds libraries from them, and reads what was built."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.tools import STRAIT, require, run, skip_without

CLANG = shutil.which("clang-22")
READELF = shutil.which("llvm-readelf-22") or shutil.which("llvm-readelf")
CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
NVRTC = min(CUDA.glob("lib*/libnvrtc.so.*"), default=None)

HIP = """#include <hip/hip_runtime.h>
extern "C" __global__ void {name}(float* x) {{ x[blockIdx.x * blockDim.x + threadIdx.x] = {value}; }}
"""

ASSEMBLY = """.text
.globl {name}
.p2align 8
.type {name},@function
{name}:
  s_nop {value}
  s_endpgm
"""


@pytest.fixture(name="clang")
def needs_clang():
    require(CLANG and READELF, "clang-22, lld-22 and llvm-22")


@pytest.fixture(name="warm_cache")
def share_the_cache(in_empty_folder, tmp_path_factory):
    """For tests that count no compiles."""
    store = tmp_path_factory.getbasetemp() / "library-store"
    store.mkdir(mode=0o700, exist_ok=True)
    os.symlink(store, "store")


def needs_nvrtc():
    skip_without(NVRTC, "NVRTC, in $CUDA_HOME or /usr/local/cuda")


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def logic(path, architecture="fallback", depths=(2,), transposes=(False, False), data_type=0, speed=1.0):
    """A solution for each depth. Their tiles are tiny, so that they compile fast."""
    solution = "  - {{WorkGroup: [8, 8, 1], ThreadTile: [1, 1], DepthU: {}, KernelLanguage: Source}}\n"
    row = "  - [[{0}, {0}, 1, {0}], [{1}, {2}]]\n"
    return write(
        path,
        f"- {{MinimumRequiredVersion: 4.33.0}}\n- ours\n- {architecture}\n- []\n"
        f"- {{OperationType: GEMM, Batched: true, UseBeta: true, DataType: {data_type},\n"
        f"   TransposeA: {transposes[0]}, TransposeB: {transposes[1]}}}\n-\n"
        + "".join(solution.format(depth) for depth in depths)
        + "- [2, 3, 0, 1]\n-\n"
        + "".join(row.format(64 << index, index, speed) for index in range(len(depths)))
        + "- null\n",
    )


def command(verb, arch, *flags, source="logic", out="out", cache="store"):
    return [STRAIT, "library", verb, source, out, "--arch", arch, "--cache", cache, *flags]


def build(arch, *flags, env=None, **places):
    return json.loads(run(*command("build", arch, "--json", *flags, **places), env=env).stdout)


def plan(arch, *flags, env=None, **places):
    return json.loads(run(*command("plan", arch, "--json", *flags, **places), env=env).stdout)


def failure(arch, *flags, status=1, verb="build", env=None, **places):
    """What a failing command prints."""
    return run(*command(verb, arch, *flags, **places), status=status, env=env).stderr


def contents(folder="out/library"):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def readelf(path, *flags):
    return run(READELF, *flags, path).stdout


def functions(path):
    """The names of a code object's kernels."""
    return sorted(set(re.findall(r"FUNC +GLOBAL .* (\S+)$", readelf(path, "--symbols", "--wide"), re.M)))


def watched_clang(script):
    """The flags for the real clang, with lines of shell that run before each compile."""
    path = write("tools/watched", f'#!/bin/sh\n[ "$1" = --version ] || {{\n{script}\n}}\nexec {CLANG} "$@"\n')
    path.chmod(0o755)
    return ["--clang", path]
