"""The GPU examples are recorded on doubles, but must also compile with the vendor's own headers."""

import shutil

import pytest

from support.tools import ROOT, run

EXAMPLES = ROOT / "examples/findings"
pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")


@pytest.mark.parametrize(
    "source", ["kernel.cu", "gpu_idle.c", "exposed_communication.c", "exposed_nccl.c", "storage_fallback.c"]
)
def test_it_compiles(source):
    mpi = [f"-I{folder}" for folder in run("mpicc.openmpi", "--showme:incdirs").stdout.split()]
    result = run("nvcc", "-Xcompiler=-Wall,-Werror", *mpi, "-c", EXAMPLES / source, status=None)
    for header in ("cufile.h", "nccl.h"):
        if f"{header}: No such file" in result.stderr:
            pytest.skip(f"needs {header}")
    assert result.returncode == 0, result.stderr
