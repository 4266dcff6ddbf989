"""TensileCreateLibrary, called as rocBLAS's build calls it."""

import os
from pathlib import Path

import pytest

from compiling.library.builder.libraries import build, contents, logic
from support.tools import COMPAT, run

USUAL = """--merge-files --separate-architectures --lazy-library-loading --no-short-file-names --verbose=1
    --jobs=-1
    --code-object-version=default --cxx-compiler=hipcc --c-compiler=amdclang --library-format=msgpack
    --assembler=amdclang++ --offload-bundler=clang-offload-bundler --no-enumerate --num-merged-files 4
    --keep-build-tmp --ignore-asm-cap-cache --version 4.44.0 --architecture=gfx906:xnack-_gfx1030""".split()


@pytest.fixture(autouse=True)
def fallback(in_empty_folder):
    logic("logic/hip_s.yaml")


def create(*flags, language="HIP", status=0):
    program = COMPAT / "TensileCreateLibrary"
    return run(program, *flags, "logic", "out", language, status=status, env={"STRAIT_CACHE_DIR": "store"})


def manifest():
    return Path("out/library/TensileManifest.txt").read_text().splitlines()


def test_manifest_then_build_then_verify(clang):
    create(*USUAL, "--generate-manifest-and-exit")
    promised = manifest()
    assert os.listdir("out/library") == ["TensileManifest.txt"] and all(map(os.path.isabs, promised))
    assert f"{promised[0]}, which is missing" in create(*USUAL, "--verify-manifest", status=1).stderr
    create(*USUAL)
    create(*USUAL, "--verify-manifest")
    assert manifest() == promised
    assert build("gfx906:xnack-,gfx1030", out="native")["compiled"] == 0
    differing = set(contents("native/library").items()) ^ set(contents().items())
    assert {name for name, _ in differing} == {"TensileManifest.txt"}


@pytest.mark.parametrize(
    "flags, catalog",
    [
        ("", "TensileLibrary.dat"),
        ("--no-merge-files --short-file-names --library-format=yaml", "TensileLibrary.yaml"),
        ("--separate-architectures", "TensileLibrary_gfx90a.dat"),
    ],
)
def test_defaults_are_tensiles(flags, catalog):
    create("--generate-manifest-and-exit", *flags.split(), language="HSA")
    assert {catalog, "Kernels.so-000-gfx803.hsaco", "Kernels.so-000-gfx90a.hsaco"} < set(
        map(os.path.basename, manifest())
    )


def test_a_compiler_that_is_no_clang_is_passed_over(clang):
    assert "so the newest clang is used" in create("--architecture=gfx90a", "--cxx-compiler=/bin/true").stderr


def test_sources():
    create("--generate-sources-and-exit", "--architecture", "gfx900;gfx90a")
    assert Path("out/Kernels.cpp").read_text().count("Cijk_Ailk_Bljk_SSS_MT8x8x2_WG8x8") == 1


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--embed-library=x", "--embed-library is not supported: embedding needs"),
        ("--embed-library-key=x", "is not supported"),
        ("--build-client", "is not supported"),
        ("--client-config", "is not supported"),
        ("--write-master-solution-index", "strait library inspect"),
        ("--lazy-library-loading", "needs --merge-files and --separate-architectures"),
        ("--architecture=navi2", "Did you mean navi21"),
        ("--code-object-version=V3", "takes one of 4, 5, 6"),
    ],
)
def test_refusals(flags, message):
    assert message in create(flags, status=2).stderr
    assert not Path("out").exists()


def test_opencl_is_refused():
    assert "HIP or HSA" in create(language="OCL", status=2).stderr
