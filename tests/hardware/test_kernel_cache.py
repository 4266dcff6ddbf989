"""CuPy and PyTorch's jiterator run the kernels that the cache gives them."""

import importlib.util
import sys

import pytest

from compiling.cache.stores import cached, counts
from support.native import has_nvidia_gpu
from support.tools import ROOT, run

pytestmark = pytest.mark.skipif(not has_nvidia_gpu(), reason="needs an NVIDIA GPU and nvcc")


@pytest.mark.parametrize("framework", ["cupy", "torch"])
def test_cached_kernels_give_identical_results(framework):
    if not importlib.util.find_spec(framework):
        pytest.skip(f"needs {framework}")
    command = [sys.executable, ROOT / "bench/gpu/start_up.py", framework]
    # The other caches are off, or empty for each run.
    others = {"CUDA_CACHE_DISABLE": "1", "USE_PYTORCH_KERNEL_CACHE": "0"}
    plain = run(*command, env=others | {"CUPY_CACHE_DIR": "plain"}).stdout
    assert cached(*command, env=others | {"CUPY_CACHE_DIR": "cold"}).stdout == plain
    entries, compiles, hits = counts()
    assert entries == compiles >= 10
    assert cached(*command, env=others | {"CUPY_CACHE_DIR": "warm"}).stdout == plain
    assert counts() == (entries, compiles, 2 * hits + compiles)
