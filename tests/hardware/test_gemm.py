"""Every kernel of examples/library/logic, built by Strait and launched by its runtime, matches float64."""

from pathlib import Path

import pytest

from compiling.library.gemm.kernels import problem_types
from support.native import build_program, has_nvidia_gpu
from support.tools import BUILD, ROOT, STRAIT, run

pytestmark = pytest.mark.skipif(not has_nvidia_gpu(), reason="needs an NVIDIA GPU and nvcc")

LOGIC = ROOT / "examples/library/logic"


def test_every_solution_matches_the_reference():
    capability = run("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader").stdout.split()[0]
    target = "sm_" + capability.replace(".", "")
    run(STRAIT, "library", "build", LOGIC, "out", "--arch", target, timeout=600)
    source = Path(__file__).parent / "programs/check_gemm.cu"
    program = build_program(source, "-std=c++20", f"-I{ROOT}/include", BUILD / "lib/libstrait_library.so")
    with open("problems.txt", "w+") as problems:
        for types, operations in problem_types():
            for pointer_arrays in (0, 1):
                print(*types, *map("NTC".index, operations), pointer_arrays, file=problems)
        problems.seek(0)
        lines = run(program, "out", stdin=problems, timeout=600).stdout.splitlines()
    files = [*LOGIC.glob("hip/*.yaml"), *LOGIC.glob(f"{target}/*.yaml")]
    assert len(lines) == sum(file.read_text().count("KernelLanguage") for file in files)
    assert all(line.endswith(": passed") for line in lines)
