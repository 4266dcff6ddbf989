"""`strait cache run` on the real NVRTC and hipRTC, which need no GPU."""

import json
import os
import sys
from pathlib import Path

import pytest

from compiling.cache.conftest import mounted
from compiling.cache.stores import (
    HIPRTC,
    NVRTC,
    cache,
    cached,
    client,
    compiler,
    counts,
    needs_hiprtc,
    needs_nvrtc,
    stats,
)
from support.native import record
from support.tools import STRAIT, Report, finish, not_sanitized, query_perfetto, run, start

SOURCE = """
#warning "a line of the log"
template <class T> __global__ void scale(T* x) { x[threadIdx.x] *= 3; }
"""
NAME = "name:scale<float>"
SM_80 = "-arch=sm_80"
CHANGES_HEADERS = Path(__file__).parent / "programs/changes_headers.py"
GFX = "--offload-arch=gfx90a:xnack-"
BOTH = [
    pytest.param(NVRTC, SM_80, marks=needs_nvrtc, id="nvrtc"),
    pytest.param(HIPRTC, GFX, marks=needs_hiprtc, id="hiprtc"),
]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.fixture(autouse=True)
def source(in_empty_folder):
    write("k.cu", SOURCE)


def is_hit(*words, library=NVRTC, **options):
    before = stats()["hits"] if Path("store").exists() else 0
    assert cached(compiler(library), *words, **options).stdout.startswith("status 0")
    return stats()["hits"] > before


@pytest.mark.parametrize("library, target", BOTH)
def test_hit_replays_every_output_however_the_library_is_loaded(library, target):
    words = ["k.cu", target, NAME]
    jobs = [
        start(STRAIT, "cache", "run", "--dir", "store", compiler(library, linked), *words)
        for linked in (True, False) * 2
    ]
    (output,) = {finish(job).stdout for job in jobs}
    assert counts() == (1, 1, 3)
    assert "a line of the log" in output and "lowered 0 _Z5scaleIfEvPT_" in output
    # hipRTC's code differs from one compile to the next.
    if library == NVRTC:
        assert output == run(compiler(library), *words).stdout


@needs_nvrtc
@pytest.mark.parametrize("words", [["-arch=compute_80"], [SM_80, "-dlto"], [SM_80, "late:scale<int>"]])
def test_other_outputs_and_late_questions(words):
    command = [compiler(NVRTC), "k.cu", NAME, *words]
    assert cached(*command, "times:2").stdout == run(*command).stdout * 2
    assert counts() == (1, 1, 1)


@pytest.mark.parametrize("library, target", BOTH)
def test_failure_passes_through(library, target):
    write("k.cu", "__global__ void broken() { undeclared(); }")
    output = cached(compiler(library), "k.cu", target, "times:2").stdout
    assert output.count("status 6") == 2 and "undeclared" in output
    assert counts() == (0, 0, 0)


@needs_nvrtc
def test_key_covers_the_request():
    write("other.cu", SOURCE)
    requests = [
        [SM_80],
        ["-arch=sm_90"],
        [SM_80, "-DX"],
        [SM_80, NAME],
        [SM_80, "header:"],
        [SM_80, "header:int x;"],
    ]
    assert not any(is_hit("k.cu", *words) for words in requests)
    assert not is_hit("other.cu", SM_80)
    assert not is_hit("k.cu", SM_80, env={"NVRTC_APPEND_FLAGS": "-DX"})
    other_build = NVRTC.with_name(NVRTC.name.replace(".so", ".alt.so"))
    assert not other_build.exists() or not is_hit("k.cu", SM_80, library=other_build)
    assert is_hit("k.cu", SM_80)
    write("k.cu", SOURCE + "\n")
    assert not is_hit("k.cu", SM_80)


@needs_hiprtc
def test_key_covers_features_variables_and_headers_of_hiprtc():
    write("k.cu", "#include <a.h>\n" + SOURCE)
    write("include/a.h", "")
    env = {"HIPRTC_COMPILE_OPTIONS_APPEND": "-Iinclude"}
    assert not is_hit("k.cu", GFX, library=HIPRTC, env=env)
    assert is_hit("k.cu", GFX, library=HIPRTC, env=env)
    assert not is_hit("k.cu", GFX.replace("xnack-", "xnack+"), library=HIPRTC, env=env)
    write("include/a.h", "\n")
    assert not is_hit("k.cu", GFX, library=HIPRTC, env=env)


@needs_hiprtc
def test_variables_of_the_hip_runtime_alter_a_compile():
    write("k.cu", '#if __AMDGCN_CUMODE__\n#warning "in CU mode"\n#endif\n')
    for env in ({}, {"GPU_ENABLE_WGP_MODE": "0"}):
        output = cached(compiler(HIPRTC), "k.cu", "--offload-arch=gfx1030", env=env).stdout
        assert ("in CU mode" in output) == bool(env)


@needs_hiprtc
def test_process_that_changes_a_variable_stops_caching():
    # CuPy finds hipRTC in the runtime's library.
    script = f"""
import ctypes, os
hip, program = ctypes.CDLL("{HIPRTC.with_name("libamdhip64.so.6")}"), ctypes.c_void_p()
for _ in range(2):
    assert hip.hiprtcCreateProgram(ctypes.byref(program), b"int x;", b"k.cu", 0, None, None) == 0
    assert hip.hiprtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"{GFX}")) == 0
    os.environ.pop("GPU_ENABLE_WGP_MODE", None)
"""
    cached(sys.executable, "-c", script, env={"GPU_ENABLE_WGP_MODE": "0"})
    assert counts() == (1, 1, 0)


@needs_hiprtc
def test_late_question_leaves_the_outputs_of_a_hit_as_they_were():
    def code(*words):
        lines = cached(compiler(HIPRTC), "k.cu", GFX, NAME, *words).stdout.splitlines()
        (line,) = (line for line in lines if line.startswith("Code 0"))
        return line

    assert code() == code("late:scale<int>")


@needs_nvrtc
@pytest.mark.parametrize(
    "text, option, changed",
    [
        ("#include <a.h>", "-DX", "second/deep/b.h"),
        ("#include <a.h>", "-DX", "first/a.h"),
        ("/* */ # /* */ inc\\\r\nlude <a.h>", "-DX", "second/a.h"),
        ("#include <given.h>", "header:#include <a.h>", "second/deep/b.h"),
        ("", "--pre-include=a.h", "second/deep/b.h"),
        ("#if __has_include(<new.h>)\n#endif", "-DX", "first/new.h"),
        ("#include <chooses.h>", "-DCHOICE=deep", "second/deep/b.h"),
        ("%:include <a.h>", "-DX", "second/a.h"),
        ("#include <asks.h>", "-DWANTED=<new.h>", "first/new.h"),
        (
            "#define MY_HAS_INCLUDE(x) __has_include(x)\n#if MY_HAS_INCLUDE(<new.h>)\n#endif",
            "-DX",
            "first/new.h",
        ),
        ("#include <defers.h>", '-DWANTED="../../outside"', "outside"),
    ],
)
def test_key_covers_headers_on_disk(text, option, changed):
    write("k.cu", text + SOURCE)
    write("second/a.h", '#include "deep/b.h"\n')
    write("second/deep/b.h", '#pragma once\n#include "../a.h"\n')
    write("second/chooses.h", "#define CHOSEN <CHOICE/b.h>\n#include CHOSEN\n")
    write("second/asks.h", "#if __has_include(WANTED)\n#endif\n")
    write("second/defers.h", '#include "deep/names.h"\n')
    write("second/deep/names.h", "#include WANTED\n")
    write("outside", "")
    words = ["k.cu", SM_80, "-Ifirst", "--include-path", "second", option]
    assert not is_hit(*words) and is_hit(*words)
    write(changed, "// changed\n")
    assert not is_hit(*words)


@needs_nvrtc
def test_a_process_reads_headers_again_only_when_they_have_changed():
    done = cached(sys.executable, CHANGES_HEADERS, NVRTC, ".")
    assert done.stdout.splitlines() == [
        "nothing, 1, 1 unread, 1 unread",
        "edited, 1, 1 unread, 2",
        "hidden, 1, 1 unread, 3",
        "listed, 1, 1 unread, 4",
    ]


@needs_nvrtc
def test_headers_are_always_read_where_their_status_can_hide_a_change(tmp_path):
    with mounted(tmp_path, tmp_path / "mount") as mount:
        done = cached(sys.executable, CHANGES_HEADERS, NVRTC, mount)
    assert done.stdout.splitlines()[:2] == ["nothing, 1, 1, 1", "edited, 1, 1, 2"]


@needs_nvrtc
def test_headers_of_cuda_can_be_cached():
    include = NVRTC.parents[1] / "include"
    write("k.cu", "#include <cuda_fp16.h>\n#include <cuda/std/type_traits>\n" + SOURCE)
    words = ["k.cu", SM_80, f"-I{include}", f"-I{include}/cccl"]
    assert not is_hit(*words) and is_hit(*words)


@needs_nvrtc
@pytest.mark.parametrize(
    "text, option",
    [
        ("__device__ char at[] = __TIME__;", "-DX"),
        ("#include NAME", "-DNAME=<a.h>"),
        ("#if __has_include(NAME)\n#endif", "-DNAME=<a.h>"),
        ("", "--time=times.csv"),
        ("", " --time=times.csv"),
    ],
)
def test_what_cannot_be_keyed_is_compiled(text, option):
    write("k.cu", text + SOURCE)
    write("a.h", "")
    assert not is_hit("k.cu", SM_80, "-I.", option)
    assert counts() == (0, 0, 0)


@needs_nvrtc
def test_ctypes_with_a_program_in_a_temporary_folder_as_in_cupy():
    script = f"""
import ctypes, tempfile
nvrtc, program, size = ctypes.CDLL("{NVRTC}"), ctypes.c_void_p(), ctypes.c_size_t()
with tempfile.TemporaryDirectory(dir=".") as folder:
    name = folder.encode() + b"/k.cu"
    source = b"__global__ void k() {{}}"
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, name, 0, None, None) == 0
    assert nvrtc.nvrtcCompileProgram(program, 0, None) == 0
assert nvrtc.nvrtcGetPTXSize(program, ctypes.byref(size)) == 0 and size.value > 100
assert not hasattr(ctypes.CDLL(None), "hiprtcCompileProgram")
"""
    for _ in range(2):
        cached(sys.executable, "-c", script)
    assert counts() == (1, 1, 1)


@pytest.mark.parametrize(
    "library, used, wanted, unknown",
    [
        pytest.param(NVRTC, ["-arch", "compute_80"], "sm_90", "sm_12", marks=needs_nvrtc),
        pytest.param(
            HIPRTC,
            ["--offload-arch=gfx90a"],
            "gfx942:xnack-",
            "gfx9999",
            marks=[needs_hiprtc, not_sanitized("dlopen ignores hipRTC's RUNPATH")],
        ),
    ],
)
def test_warm_compiles_for_other_targets(library, used, wanted, unknown):
    write("k.cu", "#include <a.h>\n" + SOURCE)
    write("include/a.h", "")
    program = [compiler(library), "k.cu", NAME, "-Iinclude"]
    cached(*program, *used)
    warm = ["warm", "--dir", os.path.abspath("store"), "-o", os.path.abspath("system"), "--arch"]
    result = cache(*warm, f"{unknown},{wanted}", status=1, cwd="/")
    assert "added 1 kernel" in result.stdout and f"'k.cu' for {unknown}" in result.stderr
    assert "added 0 kernels" in cache(*warm, wanted).stdout
    other = [word.replace("80", "90").replace("gfx90a", wanted) for word in used]
    assert "lowered 0" in cached(*program, *other, folder="elsewhere", flags=["--system", "system"]).stdout
    assert counts("elsewhere") == (0, 0, 1)


def results(folder):
    run(STRAIT, "export", folder, "--format", "perfetto", "-o", "trace.pftrace")
    query = """select string_value from slice join args using (arg_set_id)
               where string_value in ('cache hit', 'cache miss', 'compiled') order by ts"""
    return [row[0] for row in query_perfetto("trace.pftrace", query)[0]]


def findings(folder):
    return [found for found in Report(folder).get("findings", []) if found["id"] == "repeated_compile"]


@needs_nvrtc
@pytest.mark.parametrize("cache_is_outer", [True, False])
def test_nests_with_strait_run(cache_is_outer):
    tools = [
        [STRAIT, "run", "-o", "out", "--output-format", "raw", "--"],
        [STRAIT, "cache", "run", "--dir", "store", "--"],
    ]
    outer, inner = reversed(tools) if cache_is_outer else tools
    run(*outer, *inner, compiler(NVRTC, linked=False), "k.cu", SM_80, "times:3")
    assert counts() == (1, 1, 2)
    assert results("out") == ["cache miss", "cache hit", "cache hit"]
    assert findings("out") == []


@needs_nvrtc
def test_repeated_compiling_is_a_finding():
    record("out", compiler(NVRTC), "k.cu", SM_80, NAME, "times:20")
    assert Report("out").calls(0)["nvrtcCompileProgram"][0] == 20
    (finding,) = findings("out")
    assert "19 repeats of 1 kernel" in finding["summary"] and "strait cache run" in json.dumps(finding)


def test_c_api_is_on_the_timeline():
    record("out", *client(DIR="store", kernels=1, rounds=2))
    assert results("out") == ["cache miss", "cache hit"]
