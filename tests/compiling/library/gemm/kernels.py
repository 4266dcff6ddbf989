"""Describes kernels, and has gemm_tool generate them."""

import itertools
import shutil
from typing import NamedTuple

from support.tools import BUILD, require, run

TOOL = BUILD / "tests/gemm_tool"
S, D, C, Z, H, I8X4, I32, B, I8 = range(9)
TYPES = [(t, t, t) for t in (S, D, C, Z, H)]
TYPES += [(H, H, S), (H, S, S), (B, B, S), (B, S, S), (I8X4, I32, I32), (I8, I32, I32)]


class Kernel(NamedTuple):
    tile: tuple  # macro M and N, depth, workgroup M and N
    types: tuple = (S, S, S)
    operations: str = "NN"
    strided: bool = True
    use_beta: bool = True

    def __str__(self):
        flags = [op != "N" for op in self.operations] + [op == "C" for op in self.operations]
        numbers = (*self.types, *flags, self.use_beta, self.strided, *self.tile)
        return " ".join(str(int(number)) for number in numbers)


def problem_types():
    """The 54 pairs of types and operations."""
    for types in TYPES:
        for a, b in itertools.product("NTC" if types[0] in (C, Z) else "NT", repeat=2):
            yield types, a + b


def tool(kernels, *arguments, **options):
    with open("kernels.txt", "w+") as lines:
        lines.writelines(f"{kernel}\n" for kernel in kernels)
        lines.seek(0)
        return run(TOOL, *arguments, stdin=lines, **options)


def generate(kernels, processor):
    """Writes kernels.hip, and returns each kernel's name and fitted tile."""
    lines = tool(kernels, "source", processor, "kernels.hip").stdout.splitlines()
    return [(name, tuple(map(int, tile))) for name, *tile in map(str.split, lines)]


def llvm(program):
    require(shutil.which(f"{program}-22"), f"{program}-22")
    return f"{program}-22"
