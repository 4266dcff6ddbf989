"""Tiles fit their targets, and the code objects are what a loader expects."""

import re
import shutil

import pytest

from compiling.library.gemm.kernels import B, C, D, H, S, TYPES, Z, Kernel, generate, llvm, tool
from support.tools import run, skip_without

TEN = "gfx803 gfx900 gfx906:xnack- gfx908 gfx90a:xnack+ gfx942 gfx950 gfx1010 gfx1030 gfx1100".split()
SMALL = (32, 32, 8, 16, 16)
# Bytes of alpha and beta, by their type.
SCALAR_BYTES = {S: 4, D: 8, C: 8, Z: 16, H: 2}


def compile_for(target, kernels):
    """Returns what llvm-readelf says of the code object, and the metadata of each kernel."""
    names = [name for name, _ in generate(kernels, target.split(":")[0])]
    flags = "-x hip --cuda-device-only --no-gpu-bundle-output -nogpulib -nogpuinc -O3 -Wall -Werror".split()
    run(llvm("clang++"), *flags, f"--offload-arch={target}", "kernels.hip", "-o", "k.hsaco", timeout=600)
    text = run(llvm("llvm-readelf"), "--file-header", "--notes", "k.hsaco").stdout
    entries = re.split(r"^  - ", text.split("amdhsa.kernels:")[1].split("amdhsa.target:")[0], flags=re.M)[1:]
    by_name = {re.search(r"\.symbol: +(\w+)\.kd", entry)[1]: entry for entry in entries}
    return text, [by_name[name] for name in names]


def number(entry, key):
    return int(re.search(rf"\.{key}: +(\d+)", entry)[1])


def arguments(entry):
    return [(int(at), int(size)) for at, size in re.findall(r"\.offset: +(\d+)\s+\.size: +(\d+)", entry)]


def expected_arguments(kernel):
    """Pointers and their offsets, alpha and beta, 8 strides, 4 sizes, the stagger and 2 counts of tiles."""
    sizes = [8] * (4 if kernel.strided else 8) + [SCALAR_BYTES.get(kernel.types[2], 4)] * 2 + [4] * 15
    return [(sum(sizes[:index]), size) for index, size in enumerate(sizes)]


@pytest.mark.parametrize("target", TEN)
def test_isa_features_and_arguments(target):
    kernels = [Kernel(SMALL, (t, t, t)) for t in (S, D, H)] + [Kernel(SMALL, strided=False)]
    # Each target takes another of the remaining types.
    kernels.append(Kernel(SMALL, TYPES[1:][TEN.index(target)], "TT", strided=False))
    text, entries = compile_for(target, kernels)
    processor, _, feature = target.partition(":")
    flags = re.search(r"Flags: +0x\w+, (.*)", text)[1].split(", ")
    assert flags[0] == processor
    assert [flag for flag in flags if flag[-1] in "+-"] == ([feature] if feature else [])
    assert re.search(r"amdhsa\.target: +'?([^'\s]+)", text)[1] == f"amdgcn-amd-amdhsa--{target}"
    assert [number(entry, "kernarg_segment_size") for entry in entries[:4]] == [100, 108, 96, 132]
    for kernel, entry in zip(kernels, entries):
        assert arguments(entry) == expected_arguments(kernel)
        assert number(entry, "max_flat_workgroup_size") == 256
        assert number(entry, "wavefront_size") == (32 if len(processor) == 7 else 64)
        assert number(entry, "private_segment_fixed_size") == 0


@pytest.mark.parametrize(
    "processor, types, wanted, fitted",
    [
        ("gfx906", S, (128, 128, 16, 16, 16), (128, 128, 16, 16, 16)),
        ("gfx906", S, (96, 40, 12, 16, 8), (96, 40, 12, 16, 8)),
        # Shared memory.
        ("gfx906", S, (256, 128, 16, 16, 16), (256, 128, 16, 16, 16)),
        ("sm_90", S, (256, 128, 16, 16, 16), (256, 128, 8, 16, 16)),
        ("fallback", S, (256, 128, 16, 16, 16), (256, 128, 8, 16, 16)),
        ("gfx942", S, (64, 64, 128, 16, 16), (64, 64, 32, 16, 16)),
        ("gfx950", S, (64, 64, 128, 16, 16), (64, 64, 128, 16, 16)),
        # Registers: more threads if that is enough, and else a smaller tile.
        ("gfx90a", D, (128, 256, 8, 16, 16), (128, 256, 8, 16, 32)),
        ("gfx906", S, (256, 256, 16, 16, 16), (256, 128, 16, 16, 16)),
        ("sm_90", Z, (128, 128, 8, 16, 16), (64, 64, 8, 16, 16)),
        # A workgroup that does not divide the tile, is too large, or is none at all.
        ("gfx908", S, (32, 128, 8, 64, 4), (32, 128, 8, 8, 32)),
        ("gfx908", S, (64, 64, 8, 64, 64), (64, 64, 8, 32, 32)),
        ("gfx908", S, (0, 0, 0, 0, 0), (1, 1, 1, 1, 1)),
    ],
)
def test_the_nearest_tile(processor, types, wanted, fitted):
    assert generate([Kernel(wanted, (types,) * 3)], processor)[0][1] == fitted


@pytest.mark.parametrize("processor", ["gfx803", "gfx950", "gfx1030", "sm_90", "fallback"])
def test_any_numbers_give_a_tile_that_is_then_left_alone(processor):
    extents = (0, 7, 48, 160, 256, 1021, 2**32 - 1)
    groups = ((0, 0), (64, 4), (5, 7), (2**16, 2**16))
    kernels = [
        Kernel((m, n, depth, *group), (t, t, t))
        for m in extents
        for n in extents[1::2]
        for depth in (3, 2**31)
        for group in groups
        for t in (S, Z)
    ]
    fitted = generate(kernels, processor)
    for _, (m, n, _, group_m, group_n) in fitted:
        assert m % group_m == n % group_n == 0 and group_m * group_n <= 1024
    assert generate([k._replace(tile=tile) for k, (_, tile) in zip(kernels, fitted)], processor) == fitted


LARGEST = [Kernel((256, 256, 64, 16, 16), (B, B, S), "TN"), Kernel((128, 128, 64, 16, 16), (Z, Z, Z), "NC")]


def test_the_largest_tiles_fit_an_amd_gpu():
    for entry in compile_for("gfx906", LARGEST)[1]:
        assert number(entry, "group_segment_fixed_size") <= 65536
        assert number(entry, "private_segment_fixed_size") == 0


def test_nvidia_takes_the_same_text():
    skip_without(shutil.which("nvcc"), "nvcc")
    kernels = [Kernel(SMALL, types, strided=False) for types in TYPES] + LARGEST[1:]
    generate(kernels, "sm_90")
    log = run("nvcc", "-arch=sm_90", "-cubin", "-Xptxas=-v", "-x", "cu", "kernels.hip", timeout=600).stderr
    assert re.findall(r"(\d+) bytes stack frame", log) == ["0"] * len(kernels)


def test_kernels_that_differ_have_different_names():
    base = Kernel(SMALL, (C, C, C))
    kernels = [Kernel(SMALL, types) for types in TYPES]
    kernels += [base._replace(operations=operations) for operations in ("TN", "NT", "CN", "NC")]
    kernels += [base._replace(strided=False), base._replace(use_beta=False)]
    kernels += [base._replace(tile=(*SMALL[:i], 2 * SMALL[i], *SMALL[i + 1 :])) for i in range(5)]
    names = [name for name, _ in generate(kernels, "gfx906")]
    assert len(set(names)) == len(kernels)
    assert names[0] == "Cijk_Ailk_Bljk_SSS_MT32x32x8_WG16x16"


def test_types_without_a_kernel_are_named():
    error = tool([Kernel(SMALL, (10, S, S))], "source", "gfx942", "kernels.hip", status=1).stderr
    assert error == "there is no kernel that takes Float8, gives Float and computes in Float\n"
