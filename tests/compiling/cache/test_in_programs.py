"""What the cache's libraries do to a program that never compiles, and the manual's example in a real job."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from compiling.cache.stores import LIBRARY, PROGRAMS, cached, skip_unless_it_works
from support.native import build_program, record
from support.stacks import MPICH_4
from support.tools import BUILD, ROOT, run

JOB = """
#include <mpi.h>
#include <cstdio>
#include <filesystem>
#include <strait/cache.hpp>

int main() {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  EXAMPLE
  const auto code = cache.get_or_compile(cache.key_of({"source"}), [] {
    std::puts("compiled");
    return std::string("code");
  });
  if (rank == 0) cache.save_file("kernels.pack");
  MPI_Finalize();
  return code.view() != "code";
}
"""


def test_broadcast_example_of_the_manual():
    blocks = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/cache-api.md").read_text(), re.DOTALL)
    (example,) = (block for block in blocks if "MPI_Bcast" in block)
    source = Path("job.cpp").absolute()
    source.write_text(JOB.replace("EXAMPLE", example))
    job = MPICH_4.compile(source, "-std=c++17", f"-I{ROOT}/include", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}")
    assert [run(*MPICH_4.mpirun(3), job).stdout.count("compiled") for _ in range(2)] == [3, 0]


PROBES = f"{BUILD}/lib/strait/libstrait-rtc.so:{BUILD}/lib/strait/libstrait-loader.so"


@pytest.mark.parametrize("library", [LIBRARY, PROBES], ids=["api", "probe"])
def test_loading_allocates_nothing(library):
    program = build_program(PROGRAMS / "idle.c")
    assert run(program, env={"LD_PRELOAD": str(library)}).stdout == run(program).stdout == "0 1 0\n"


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_program_runs_behind_two_dlsyms(sanitizer):
    program = build_program(PROGRAMS / "idle.c", f"-fsanitize={sanitizer}")
    # Older sanitizers fail at random where addresses have 32 random bits.
    fixed = ["setarch", "-R", program]
    skip_unless_it_works("a sanitizer that works here", *fixed)
    for result in (record("out", *fixed), cached(*fixed)):
        assert result.stdout.split()[2] == "0" and "Sanitizer" not in result.stderr


WARNS_TWICE = """
import ctypes, os, sys
library = ctypes.CDLL(sys.argv[1])
cache = ctypes.byref(ctypes.c_void_p())
library.strait_cache_open(b":memory:", None, cache)
os.close(2)
assert os.open("data", os.O_WRONLY | os.O_CREAT) == 2
library.strait_cache_open(b":memory:", None, cache)
"""


def test_warnings_stay_out_of_a_file_that_took_the_number_of_standard_error():
    with open("errors", "w") as errors:
        command = [sys.executable, "-c", WARNS_TWICE, LIBRARY]
        subprocess.run(command, stderr=errors, env=os.environ | {"STRAIT_CACHE_POLICY": "wrong"}, check=True)
    assert Path("errors").read_text().count("STRAIT_CACHE_POLICY cannot be") == 1
    assert Path("data").read_text() == ""
