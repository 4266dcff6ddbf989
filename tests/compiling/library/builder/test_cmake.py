"""strait_add_kernel_library under both kinds of generator."""

import os
import shutil
from pathlib import Path

import pytest

from compiling.library.builder.libraries import HIP, contents, logic, write
from support.tools import BUILD, run, wait_until

PROJECT = """cmake_minimum_required(VERSION 3.20)
project(Example NONE)
find_package(Strait REQUIRED)
add_subdirectory(sub)
"""
CALL = """strait_add_kernel_library(kernels LOGIC "../the logic" ARCH ${GPUS} LAYOUT merged
                          INCLUDE_DIRECTORIES ../include DEFINITIONS MORE=1 OPTIONS --cache ${STORE})
"""
LIBRARY = Path("the build/sub/kernels/library")


def builds():
    """Whether the builder ran. Afterwards there is no work left, and a new file is newer than all others."""

    def ran():
        return "Building the kernel library" in run("cmake", "--build", "the build").stdout

    has_run = ran()
    assert not ran()
    before = write("clock", "x").stat().st_mtime_ns
    wait_until(lambda: write("clock", "x").stat().st_mtime_ns > before, "the clock")
    return has_run


def kernels():
    return contents(LIBRARY)["Kernels.so-000-gfx90a.hsaco"]


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_dependencies(clang, warm_cache, generator):
    write("project/CMakeLists.txt", PROJECT)
    write("project/sub/CMakeLists.txt", CALL)
    first = logic("project/the logic/hip_s.yaml")
    mine = write(
        "project/the logic/mine.hip", "#include <value.h>\n" + HIP.format(name="mine", value="VALUE + MORE")
    )
    header = write("project/include/value.h", "#define VALUE 1\n")
    configure = ["cmake", "-S", "project", "-B", "the build", "-G", generator, f"-DCMAKE_PREFIX_PATH={BUILD}"]
    run(*configure, "-DGPUS=gfx90a", f"-DSTORE={os.getcwd()}/store")
    assert builds()
    original = contents(LIBRARY)
    os.symlink("the lock of an editor", "project/the logic/.#hip_s.yaml")
    run(*configure)
    assert not builds()

    # A file that is moved in keeps its old time.
    added = logic("project/the logic/more/hip_d.yaml", data_type=1)
    os.utime(added, (1e9, 1e9))
    assert builds() and b"_DDD_" in kernels()
    added.unlink()
    assert builds() and contents(LIBRARY) == original

    logic(first, speed=2.0)
    assert builds() and contents(LIBRARY)["TensileLibrary.dat"] != original["TensileLibrary.dat"]
    write(header, "#define VALUE 2\n")
    assert builds() and kernels() != original["Kernels.so-000-gfx90a.hsaco"]
    mine.unlink()
    header.unlink()
    assert builds() and b"mine" not in kernels()

    whole = contents(LIBRARY)
    tuned = write(LIBRARY / "TensileLibrary.dat", "tuned")
    refused = run("cmake", "--build", "the build", status=None)
    assert refused.returncode != 0 and "--force" in refused.stderr and tuned.read_text() == "tuned"
    shutil.rmtree(LIBRARY)
    assert builds() and contents(LIBRARY) == whole
    run(*configure, "-DGPUS=navi21")
    assert builds() and [path.name for path in LIBRARY.glob("*.hsaco")] == ["Kernels.so-000-gfx1030.hsaco"]


def test_a_folder_that_is_named_after_a_target_with_features(clang, warm_cache):
    write("project/CMakeLists.txt", PROJECT)
    write("project/sub/CMakeLists.txt", CALL.replace("LAYOUT", "OUTPUT gfx90a:xnack- LAYOUT"))
    logic("project/the logic/hip_s.yaml")
    flags = ["-S", "project", f"-DCMAKE_PREFIX_PATH={BUILD}", "-DGPUS=gfx90a", f"-DSTORE={os.getcwd()}/store"]
    assert "cannot take a colon" in run("cmake", *flags, "-B", "b", "-G", "Unix Makefiles", status=1).stderr
    run("cmake", *flags, "-B", "the build", "-G", "Ninja")
    assert builds()
