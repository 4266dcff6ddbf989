"""Training loops with planted faults, on an NVIDIA GPU with PyTorch, Transformers, JAX and CuPy."""

import importlib.util
import shutil
import sys
from pathlib import Path

import pytest

from support.tools import STRAIT, Report, run
from support.training import check_fault, idle_findings, step_ns

pytestmark = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")


@pytest.mark.parametrize(
    "package, name, faults, arguments",
    [
        ("torchvision", "resnet_faults.py", ["loader", "item", "checkpoint", "host", "collect"], [45]),
        ("transformers", "gpt_faults.py", ["loader", "item", "checkpoint"], []),
        ("jax", "jax_faults.py", ["host", "item"], []),
        ("cupy", "small_kernels.py", ["launches"], []),
    ],
)
def test_each_fault_has_its_kind_its_line_and_its_gain(package, name, faults, arguments):
    if not importlib.util.find_spec(package):
        pytest.skip(f"needs {package}")
    program = Path(__file__).parent / "programs" / name

    def record(fault):
        command = [sys.executable, program, fault, *arguments]
        return step_ns(run(STRAIT, "run", "-o", fault, "--output-format", "raw", "--", *command).stdout)

    healthy_ns = record("none")
    assert idle_findings(Report("none")) == []
    for fault in faults:
        gain_ns = record(fault) - healthy_ns
        check_fault(fault, fault, program, gain_ns)
