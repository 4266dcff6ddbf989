"""The user's own .s, .hip and .cu files."""

import re
from pathlib import Path

import pytest

from compiling.library.builder.libraries import (
    ASSEMBLY,
    HIP,
    build,
    contents,
    failure,
    functions,
    logic,
    needs_nvrtc,
    readelf,
    write,
)

pytestmark = pytest.mark.usefixtures("clang")

CUDA = HIP.split("\n", 1)[1]


def assembly(path, name, start="", value=0):
    write(path, start + ASSEMBLY.format(name=name, value=value))


def language(arch):
    if arch.startswith("gfx"):
        return "hip", HIP, f"out/library/Kernels.so-000-{arch}.hsaco"
    needs_nvrtc()
    return "cu", CUDA, f"out/library/Kernels.so-000-{arch}.cubin"


def test_assembly_is_linked_for_each_architecture_and_source_for_each_target():
    assembly("logic/any.s", "any")
    assembly("logic/stated.s", "stated", '.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"\n')
    assembly("logic/navi21/by_folder.s", "by_folder", '; .amdgcn_target "amdgcn-amd-amdhsa--gfx900"\n')
    assembly("logic/unasked.s", "unasked", '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\nnonsense\n')
    write("logic/one.hip", HIP.format(name="one", value=1))
    write("logic/not_for_amd.cu", "nonsense")
    build("gfx90a:xnack+,gfx90a:xnack-,gfx1030")
    found = {path.name: functions(path) for path in Path("out/library").glob("*co")}
    assert found == {
        "TensileLibrary_gfx90a.co": ["any", "stated"],
        "TensileLibrary_gfx1030.co": ["any", "by_folder"],
        "Kernels.so-000-gfx90a-xnack+.hsaco": ["one"],
        "Kernels.so-000-gfx90a-xnack-.hsaco": ["one"],
        "Kernels.so-000-gfx1030.hsaco": ["one"],
    }
    # gfx90a, with xnack and sramecc in any mode.
    assert re.search(r"Flags: +0x53F", readelf("out/library/TensileLibrary_gfx90a.co", "-h"), re.I)


def test_assembly_takes_the_feature_that_was_asked_for():
    assembly("logic/any.s", "any")
    assembly("logic/on.s", "on", '.amdgcn_target "amdgcn-amd-amdhsa--gfx906:xnack+"\n')
    build("gfx906:xnack-")
    assert functions("out/library/TensileLibrary_gfx906.co") == ["any"]
    assert re.search(r"Flags: +0x62F", readelf("out/library/TensileLibrary_gfx906.co", "-h"), re.I)


def test_what_assembly_includes_is_an_input():
    assembly("logic/sub/a.s", "a", '\ufeff.include "part.s"\n', "PAUSE")
    assembly("logic/sub/part.s", "part", '.include "pause.inc"\r\n')
    assembly("logic/b.S", "b", '#include "pause.h"\n', "PAUSE + MORE")
    write("include/pause.inc", "\ufeff.set PAUSE, 1\n")
    write("logic/pause.h", "#define PAUSE 1\n")
    flags = ["-Iinclude", "-DMORE=2"]
    build("gfx90a", *flags)
    assert functions("out/library/TensileLibrary_gfx90a.co") == ["a", "b", "part"]
    for path, text in [("include/pause.inc", ".set PAUSE, 2\n"), ("logic/pause.h", "#define PAUSE 2\n")]:
        write(path, text)
        result = build("gfx90a", *flags)
        assert (result["compiled"], result["written"]) == (1, 1) and str(Path(path).absolute()) in result[
            "inputs"
        ]


@pytest.mark.parametrize("arch", ["gfx1100", "sm_90"])
def test_headers_and_macros_are_inputs(arch):
    extension, text, output = language(arch)
    start = '\ufeff#include "outer.h"\r\n'
    write(f"logic/sub dir/-a.{extension}", start + text.format(name="a", value="twice(VALUE) + MORE"))
    write(f"logic/sub dir/b.{extension}", start + text.format(name="b", value="twice(x[0])"))
    write(
        "logic/sub dir/outer.h",
        "#pragma once\n#include <inner.h>\n__device__ float twice(float x) { return x + x; }\n",
    )
    seen = set()
    for header, value, macro in [("late", 1, 1), ("late", 2, 1), ("early", 5, 1), ("early", 5, 0)]:
        write(f"{header}/inner.h", f"\ufeff#define VALUE {value}\n")
        build(arch, "-I", "early", "-I", "late", "-D", f"MORE={macro}")
        seen.add(Path(output).read_bytes())
    assert len(seen) == 4 and functions(output) == ["a", "b"]
    assert build(arch, "-I", "early", "-I", "late", "-DMORE=0")["compiled"] == 0


def test_a_header_named_by_a_macro_is_never_stale():
    write("logic/a.hip", '#define HEADER "value.h"\n#include HEADER\n' + HIP.format(name="a", value="VALUE"))
    for value in (1, 2):
        write("logic/value.h", f"#define VALUE {value}\n")
        result = build("gfx90a")
        assert result["written"] != 0 and str(Path("logic/value.h").absolute()) in result["inputs"]


@pytest.mark.parametrize(
    "name, start",
    [
        ("a.hip", "#inc\\\rlude <data>\r"),
        ("a.hip", "#define NAME <data>\r#include NAME\r"),
        ("a.hip", "#\u00a0import <data>\n"),
        ("a.hip", 'enum { VALUE =\n#embed "data" limit(1)\n};\n'),
        (
            "a.hip",
            '#define VALUE 0; asm volatile(".pushsection .rodata\\n.incbin \\"data\\"\\n.popsection")\n',
        ),
        ("a.s", '.rodata\n.INCBIN "data"\n'),
        ("a.s", '.rodata\n.macro add name\n.incbin "\\name"\n.endm\nadd data\n'),
        ("a.S", '.rodata\n#include "adds.h"\n'),
    ],
    ids=["splice", "line end", "import", "embed", "inline", "capitals", "argument", "in a header"],
)
def test_other_ways_in_which_clang_reads_a_file(name, start):
    write("logic/adds.h", '.incbin "data"\n')
    body = HIP.format(name="a", value="VALUE") if name == "a.hip" else ASSEMBLY.format(name="a", value=0)
    write(f"logic/{name}", start + body)
    for blanks, value in enumerate([1, 2]):
        write("logic/data", " " * blanks + f"#define VALUE {value}\n")
        assert build("gfx90a")["written"] != 0


def test_source_that_needs_no_header():
    text = "#define __global__ __attribute__((global))\n__device__ void __syncthreads() {}\n"
    write(
        "logic/a.hip", text + 'extern "C" __global__ void a(int* x) { int threadIdx = 0; x[threadIdx] = 1; }'
    )
    assert "warning" not in failure("gfx90a", status=0)
    assert functions("out/library/Kernels.so-000-gfx90a.hsaco") == ["a"]


def test_the_built_in_hip_header():
    write(
        "logic/sum.hip",
        """#include <hip/hip_runtime.h>
        #include <stdint.h>
        extern "C" __global__ void __launch_bounds__(128) sum(const float* x, float* total, size_t count) {
          __shared__ float part[128];
          part[threadIdx.x] = x[(blockIdx.y * gridDim.x + blockDim.z) % count];
          __syncthreads();
          atomicAdd(total, fmaf(sqrtf(part[warpSize - 1]), fmax(1.0, part[0]), uint32_t{2}));
        }""",
    )
    build("gfx942", "--code-object-version", "4", source="logic/sum.hip")
    text = readelf("out/library/Kernels.so-000-gfx942.hsaco", "--notes", "-h")
    for fact in (r"group_segment_fixed_size: +512", r"max_flat_workgroup_size: +128", r"ABI Version: +2"):
        assert re.search(fact, text)


@pytest.mark.parametrize("arch", ["gfx90a", "sm_90"])
def test_a_failed_compile_names_file_line_and_cause(arch):
    extension, text, _ = language(arch)
    write(f"logic/k.{extension}", text.format(name="k", value=1))
    build(arch)
    before = contents("out")
    write(
        f"logic/k.{extension}",
        "\n" * (3 - text.count("\n")) + text.format(name="k", value="missing /* \x1b[2J */"),
    )
    message = failure(arch)
    assert re.search(
        rf"cannot compile .* for {arch}: .*k\.{extension}[:(]3.*missing", message.splitlines()[-1]
    )
    assert "\x1b" not in message and contents("out") == before


def test_failures_of_the_assembler_and_the_linker():
    assembly("logic/a.s", "same", "\ufeff\nv_nonsense v0\n")
    assert re.search(
        r"cannot compile logic/a.s for gfx90a: \./a.s:2:1: error: invalid instr", failure("gfx90a")
    )
    assembly("logic/a.s", "same", '\n.amdgcn_target "amdgcn-amd-amdhsa--gfx90z"\n')
    assert "logic/a.s:2: 'gfx90z' is not a target" in failure("gfx90a")
    assembly("logic/a.s", "same")
    assembly("logic/b.s", "same")
    message = failure("gfx90a")
    assert "cannot link TensileLibrary_gfx90a.co: ld.lld: error: duplicate symbol: same" in message
    assert "logic/a.s" in message and "logic/b.s" in message and not Path("out/library").exists()


def test_cuda_has_the_toolkits_headers_and_none_of_the_generators_names():
    needs_nvrtc()
    logic("logic/hip_s.yaml")
    start = "#include <cuda_fp16.h>\nstruct Tile {};\nusing Float = __half;\n"
    write("logic/k.cu", start + CUDA.format(name="k", value="float(Float(x[1])) + sizeof(Tile)"))
    assert [build("sm_90", "--layout", "merged")["compiled"] for _ in range(2)] == [1, 0]
    assert functions("out/library/Kernels.so-000-sm_90.cubin") == ["Cijk_Ailk_Bljk_SSS_MT8x8x2_WG8x8", "k"]
