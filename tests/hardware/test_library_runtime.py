"""The C runtime of kernel libraries, on the real CUDA driver."""

import json
import shutil
from pathlib import Path

import pytest

from support.native import build_program, has_nvidia_gpu
from support.tools import BUILD, ROOT, STRAIT, run

pytestmark = pytest.mark.skipif(not has_nvidia_gpu(), reason="needs an NVIDIA GPU and nvcc")

LINKED = (f"-I{ROOT}/include", BUILD / "lib/libstrait_library.so")


def test_the_example_and_launches_in_each_state_of_the_driver():
    capability = run("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader").stdout.split()[0]
    target = "sm_" + capability.replace(".", "")
    Path("logic").mkdir()
    shutil.copy(ROOT / "examples/library/logic/hip/hip_Cijk_Ailk_Bljk_SB.yaml", "logic")
    run(STRAIT, "library", "build", "logic", "out", "--arch", target)
    answer = run(STRAIT, "library", "select", "out", "-m", 1, "-n", 1, "-k", 1, "--json").stdout
    (found,) = json.loads(answer)["selections"]
    assert found["arch"] == target and found["cus"] > 0

    cuda = Path(shutil.which("nvcc")).resolve().parents[1]
    runtime = (f"-isystem{cuda}/include", cuda / "lib64/libcudart.so")
    example = build_program(ROOT / "examples/library/sgemm.c", *LINKED, *runtime)
    assert run(example, "out").stdout == "the last element is 600, and should be 600\n"
    program = build_program(Path(__file__).parent / "programs/library_contexts.cu", *LINKED)
    assert [line.split(": ")[1] for line in run(program, "out").stdout.splitlines()] == ["0 wrong"] * 5
