"""The generated text, compiled for the CPU, matches a float64 reference in the cases of cases.h."""

import itertools
from pathlib import Path

import pytest

from compiling.library.gemm.kernels import Kernel, generate, llvm, problem_types, tool
from support.tools import run

PLATFORM = Path(__file__).with_name("host_platform.h")
# Small, to be quick. Between them they have every width of vector, both orders of threads, and slices that
# do not divide among the threads.
TILES = [(16, 8, 8, 4, 2), (16, 8, 4, 8, 4), (8, 16, 8, 2, 2), (9, 10, 3, 3, 5), (8, 12, 6, 2, 3)]


def check(kernels, reads_ahead=1, status=0, edit=lambda text: text):
    names = [name for name, _ in generate(kernels, "sm_90")]
    source = Path("kernels.hip")
    source.write_text(edit(source.read_text()) + "".join(f"STRAIT_EXPORT({name})\n" for name in names))
    traps = ("-fsanitize=alignment,array-bounds,signed-integer-overflow,shift", "-fsanitize-trap=all")
    library = ("-fPIC", "-fvisibility-inlines-hidden", "-shared", "-o", "kernels.so")
    platform = ("-include", PLATFORM, f"-DSTRAIT_READS_AHEAD={reads_ahead}")
    run(llvm("clang++"), "-std=c++17", *traps, *library, *platform, "-xc++", source, timeout=600)
    lines = tool(kernels, "check", "sm_90", "./kernels.so", status=status, timeout=600).stdout.splitlines()
    if status == 0:
        assert lines == [f"{name}: passed" for name in names]
    return "\n".join(lines)


def test_every_type_and_operation():
    tiles = itertools.cycle(TILES)
    batches = itertools.cycle([True, True, False])
    check([Kernel(next(tiles), *problem, next(batches)) for problem in problem_types()], reads_ahead=0)


@pytest.mark.parametrize("reads_ahead", [0, 1])
def test_every_tile_in_both_directions_of_both_operands(reads_ahead):
    tiles = [*TILES, (1, 1, 1, 1, 1), (64, 8, 2, 16, 8)]
    check([Kernel(tile, operations=operations) for tile in tiles for operations in ("NN", "TT")], reads_ahead)


def test_a_tile_of_real_size():
    check([Kernel((128, 128, 8, 16, 16))])


def test_without_beta():
    check([Kernel(TILES[0], use_beta=False), Kernel(TILES[1], strided=False, use_beta=False)])


@pytest.mark.parametrize(
    "right, wrong, symptom",
    [
        ("      barrier();", "", "whole tiles: D["),
        ("if (!is_zero(beta))", "if (true)", "beta = 0 over NaN in place: D["),
        ("if (e < count) d", "d", "between the columns of D was overwritten"),
    ],
)
def test_the_check_finds_a_planted_fault(right, wrong, symptom):
    def plant(text):
        assert text.count(right) == 1
        return text.replace(right, wrong)

    assert symptom in check([Kernel(TILES[0])], status=None, edit=plant)
