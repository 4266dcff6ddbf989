"""Builds with the real compilers: what is in them, what is reused, and what a failure leaves."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from compiling.cache.stores import need_strace
from compiling.library.builder.libraries import (
    CLANG,
    build,
    command,
    contents,
    failure,
    functions,
    logic,
    needs_nvrtc,
    plan,
    readelf,
    watched_clang,
    write,
)
from support.tools import finish, run, start, wait_until

pytestmark = pytest.mark.usefixtures("clang")

MERGED = ["--layout", "merged"]
# The number of each processor in an ELF header, from LLVM's guide to AMDGPU.
THE_TEN = {
    "gfx803": 0x2A,
    "gfx900": 0x2C,
    "gfx906:xnack-": 0x2F,
    "gfx908": 0x30,
    "gfx90a:xnack+": 0x3F,
    "gfx942": 0x4C,
    "gfx950": 0x4F,
    "gfx1010": 0x33,
    "gfx1030": 0x36,
    "gfx1100": 0x41,
}


@pytest.fixture(autouse=True)
def fallback(in_empty_folder):
    logic("logic/hip_s.yaml")


def test_the_ten_targets_have_their_isa_features_and_arguments():
    build(",".join(THE_TEN), *MERGED)
    assert len(list(Path("out/library").glob("*.hsaco"))) == 10
    for target, number in THE_TEN.items():
        text = readelf(
            f"out/library/Kernels.so-000-{target.replace(':', '-')}.hsaco", "--file-header", "--notes"
        )
        flags = int(re.search(r"Flags: +(0x\w+)", text)[1], 16)
        unsaid = 0 if target in ("gfx803", "gfx1030", "gfx1100") else 1
        assert (flags & 0xFF, flags >> 8 & 3) == (number, {"-": 2, "+": 3}.get(target[-1], unsaid))
        assert flags >> 10 & 3 < 2, "sramecc is forced"
        assert re.search(r"amdhsa.target: +'?amdgcn-amd-amdhsa--([^'\s]+)", text)[1] == target
        offsets = [int(offset) for offset in re.findall(r"\.offset: +(\d+)", text)]
        assert offsets == [0, 8, 16, 24, *range(32, 100, 4)]


def test_build_reuses_the_plan_and_then_only_does_what_changed():
    logic("logic/navi21_s.yaml", "gfx1030", depths=(2, 2, 4))
    planned = plan("gfx1030")
    first = build("gfx1030")
    # Two distinct kernels, and the empty main code object.
    assert (planned["parsed"], first["parsed"], first["kernels"], first["compiled"]) == (2, 0, 2, 3)
    files = contents()
    assert sorted(files) == sorted([*planned["outputs"], "TensileManifest.txt"])
    assert files["TensileManifest.txt"].decode().split() == planned["outputs"]

    def stamps():
        return {
            path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in Path("out/library").iterdir()
        }

    before = stamps()
    assert run(*command("build", "navi21")).stdout == "out/library is up to date\n"
    assert stamps() == before

    logic("logic/navi21_s.yaml", "gfx1030", depths=(2, 2, 4), speed=7.0)
    changed = build("gfx1030")
    assert [changed[key] for key in ("parsed", "compiled", "linked", "written")] == [1, 0, 0, 1]
    assert len(set(stamps().items()) - set(before.items())) == 1

    logic("logic/navi21_s.yaml", "gfx1030", depths=(2, 8, 4))
    assert build("gfx1030")["compiled"] == 1
    whole = contents()
    victim, other = sorted(Path("out/library").glob("*.hsaco"))[:2]
    victim.write_bytes(bytes(victim.stat().st_size))
    other.unlink()
    longer, shorter = sorted(Path("out/library").glob("*.dat"))[:2]
    longer.write_bytes(longer.read_bytes() + b"x")
    shorter.write_bytes(shorter.read_bytes()[:-1])
    assert "(and so for 2 files beside it)" in failure("gfx1030")
    repaired = build("gfx1030", "--force")
    assert (repaired["compiled"], repaired["written"]) == (0, 4) and contents() == whole


@pytest.mark.parametrize("arch", ["gfx90a", "sm_90"])
def test_bytes_depend_on_neither_jobs_nor_folders_nor_the_cache(arch):
    if arch == "sm_90":
        needs_nvrtc()
    logic("logic/hip_s.yaml", depths=(2, 4))
    text = "namespace { __device__ int hidden; }\n"
    text += 'extern "C" __global__ void mine(const char** name, int** p) {\n'
    write(
        "logic/mine.cu" if arch == "sm_90" else "logic/mine.hip", text + "*name = __FILE__; *p = &hidden; }\n"
    )
    shutil.copytree("logic", "some where/else")
    build(arch, "-j1", *MERGED)
    places = {"source": Path("some where/else").absolute(), "out": "o/2"}
    build(arch, "-j3", *MERGED, env={"STRAIT_CACHE_POLICY": "off", "TZ": "Asia/Tokyo"}, **places)
    assert contents("o/2") == contents("out")
    assert build(arch, *MERGED, source="some where/else/", out="third")["compiled"] == 0
    assert contents("third") == contents("out")


def test_the_newest_clang_is_found_also_behind_links_to_one_wrapper():
    script = f'[ "${{0##*/}}" = clang-40 ] && exec {CLANG} "$@"'
    wrapper = write("bin/wrapper", f"#!/bin/sh\n{script}\necho clang version 9\n")
    wrapper.chmod(0o755)
    for name in ("clang", "clang-16", "clang-40"):
        os.symlink("wrapper", f"bin/{name}")
    os.symlink(shutil.which("ld.lld-22"), "bin/ld.lld")
    assert f"using {os.getcwd()}/bin/clang-40 " in failure(
        "gfx90a", "-v", *MERGED, status=0, env={"PATH": "bin"}
    )


def test_nvidia_needs_no_clang():
    needs_nvrtc()
    result = build("sm_80,sm_90", env={"PATH": "/nowhere"})
    (cubin,) = Path("out/library").glob("*fallback_sm_90.cubin")
    assert functions(cubin) == ["Cijk_Ailk_Bljk_SSS_MT8x8x2_WG8x8"] and b"sm_80" not in cubin.read_bytes()
    assert result["linked"] == 0 and build("sm_90")["compiled"] == 0


def test_stale_outputs_go_and_the_users_files_stay(warm_cache):
    build("gfx90a")
    mine = {
        "notes.txt": b"a",
        "deep/er/file": b"b",
        "Kernels.so-000-gfx900.hsaco": b"c",
        "TensileLibrary_gfx900.dat": b"d",
    }
    for name, text in mine.items():
        write(f"out/library/{name}", text.decode())
    os.symlink("nowhere", "out/library/link")
    assert "TensileLibrary_gfx900.dat is from another builder" in failure("gfx90a", *MERGED, status=0)
    files = contents()
    assert set(files) - set(mine) == {
        "Kernels.so-000-gfx90a.hsaco",
        "TensileLibrary.dat",
        "TensileManifest.txt",
    }
    assert {name: files[name] for name in mine} == mine and os.readlink("out/library/link") == "nowhere"
    assert sorted(os.listdir("out/.strait-library")) == ["lock", "outputs-2"]


def test_the_library_may_be_a_link_and_lie_among_the_logic(warm_cache):
    Path("real").mkdir()
    os.symlink("../real", "logic/library")
    flags = [*MERGED, "--format", "yaml"]
    build("gfx90a", *flags, out="logic")
    assert Path("logic/library").is_symlink() and Path("real/TensileLibrary.yaml").exists()
    assert build("gfx90a", *flags, out="logic")["written"] == 0


def test_a_failure_names_its_cause_and_leaves_the_library():
    flags = watched_clang(f"[ ! -e {os.getcwd()}/crash ] || kill -SEGV $$")
    build("gfx90a", *MERGED, *flags)
    before = contents("out")
    broken = logic("logic/hip_d.yaml", data_type=1, depths=["deep"])
    assert re.search(r"logic/hip_d.yaml:8: .*DepthU", failure("gfx90a", *flags))
    assert contents("out") == before
    logic(broken, data_type=1)
    write("crash", "")
    message = failure("gfx90a", *MERGED, *flags)
    assert (
        "cannot compile Cijk_Ailk_Bljk_DDD_MT8x8x2_WG8x8 for gfx90a: the compiler ended with signal 11"
        in message
    )
    assert contents("out") == before


def gated_clang():
    """Each compile notes that it has started. While the file `closed` exists, all but the first two wait."""
    here = os.getcwd()
    return watched_clang(
        f"echo >> {here}/started\n"
        f"while [ -e {here}/closed ] && [ $(wc -l < {here}/started) -gt 2 ]; do sleep 0.05; done"
    )


def wait_for_third_compile():
    wait_until(lambda: Path("started").read_text().count("\n") >= 3, "the third compile")


def test_a_killed_build_leaves_the_library_and_resumes():
    flags = [*MERGED, "-j1", *gated_clang()]
    build("gfx90a", *flags)
    before = contents()
    logic("logic/hip_s.yaml", depths=(2, 4, 8))
    write("closed", "")
    process = start(*command("build", "gfx90a", *flags))
    try:
        wait_for_third_compile()
    finally:
        process.kill()
    finish(process, -signal.SIGKILL)
    assert contents() == before
    os.unlink("closed")
    resumed = build("gfx90a", *flags)
    assert (resumed["compiled"], resumed["reused"]) == (1, 2)
    assert len(functions("out/library/Kernels.so-000-gfx90a.hsaco")) == 3


@pytest.mark.parametrize(
    "faults",
    [
        ["renameat2:signal=KILL"],
        ["unlinkat:signal=KILL"],
        ["renameat2:error=EINVAL"],
        ["renameat2:error=EINVAL", "rename:signal=KILL"],
    ],
    ids=["before the exchange", "after it", "without an exchange", "between two renames"],
)
def test_a_kill_while_the_library_is_replaced(faults, warm_cache):
    need_strace()
    build("gfx90a", out="new")
    build("gfx90a", *MERGED)
    for out in ("out", "new"):
        write(f"{out}/library/mine/notes", "text")
    old, new = contents(), contents("new/library")
    injections = [
        "-P",
        Path("out/.strait-library/next").resolve(),
        *(f"--inject={fault}" for fault in faults),
    ]
    result = run("strace", "-o", "trace", *injections, *command("build", "gfx90a", "-j1"), status=None)
    assert (result.returncode != 0) == ("KILL" in faults[-1])
    expected = {"renameat2:signal=KILL": old, "rename:signal=KILL": {}}.get(faults[-1], new)
    assert contents() == expected
    build("gfx90a")
    assert contents() == new


def test_two_builds_into_one_folder_take_turns():
    flags = [*MERGED, "-j1", *gated_clang()]
    logic("logic/hip_s.yaml", depths=(2, 4, 8))
    logic("second/hip_s.yaml")
    write("closed", "")
    write("started", "")
    first = start(*command("build", "gfx90a", *flags))
    try:
        wait_for_third_compile()
        second = start(*command("build", "gfx908", "--json", *MERGED, source="second"))
        assert "waiting for another build into out" in second.stderr.readline()
    finally:
        os.unlink("closed")
    assert "compiled 3 of 3" in finish(first).stderr
    outputs = json.loads(finish(second).stdout)["outputs"]
    assert sorted(contents()) == sorted([*outputs, "TensileManifest.txt"])


def test_compiles_run_side_by_side_unless_memory_is_short():
    logic("logic/hip_s.yaml", depths=(2, 4))
    here = os.getcwd()
    meet = f"echo >> {here}/met; until [ $(wc -l < {here}/met) = 2 ]; do sleep 0.05; done"
    assert build("gfx90a", *MERGED, "-j2", "--memory", "1G", *watched_clang(meet))["compiled"] == 2
    alone = f"mkdir {here}/alone || exit 1; sleep 0.2; rmdir {here}/alone"
    assert build("gfx90a", *MERGED, "-j2", "--memory", "300M", *watched_clang(alone))["compiled"] == 2
