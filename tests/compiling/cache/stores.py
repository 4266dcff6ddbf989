"""Runs the cache's commands, and the programs that use it."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support.native import build_program
from support.tools import BUILD, CONDA, ROOT, STRAIT, require, run

PROGRAMS = Path(__file__).parent / "programs"
LIBRARY = BUILD / "lib/libstrait_cache.so.1"
HIPRTC = CONDA / "hiprtc/lib/libhiprtc.so.6"
NVRTC = min(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")).glob("lib*/libnvrtc.so.*"), default=None)

needs_nvrtc = pytest.mark.skipif(not NVRTC, reason="needs NVRTC, in $CUDA_HOME or /usr/local/cuda")
needs_hiprtc = pytest.mark.skipif(
    not HIPRTC.exists(), reason=f"needs conda-forge's hip-runtime-amd=6.3.3 (450 MB) in {CONDA}/hiprtc"
)


def skip_unless_it_works(what, *command):
    """Containers forbid some things whatever is installed."""
    require(shutil.which(command[0]), command[0])
    if run(*command, status=None).returncode != 0:
        pytest.skip(f"needs {what}")


def need_strace():
    skip_unless_it_works("strace, and the right to trace", "strace", "-o/dev/null", "true")


def build_user(name):
    return build_program(PROGRAMS / name, f"-I{ROOT}/include", LIBRARY)


def client(**values):
    """The command of programs/client.c. Names in capitals are settings."""
    values = {"PUBLISH_INTERVAL": 3600} | values  # at the exit, however slow the machine is
    return [build_user("client.c"), *(f"{name}={value}" for name, value in values.items())]


def compiled(*before, env=None, quiet=True, **values):
    """Runs the client, and returns the kernels that it had to compile."""
    result = run(*before, *client(**values), env=env)
    assert not quiet or result.stderr == ""
    return sorted(int(line) for line in result.stdout.split())


def cache(*words, **options):
    return run(STRAIT, "cache", *words, **options)


def stats(folder="store", **options):
    return json.loads(cache("stats", "--dir", folder, "--json", **options).stdout)


def counts(folder="store"):
    found = stats(folder)
    return found["entries"], found["compiles"], found["hits"]


def packs(folder):
    return sorted(Path(folder).glob("packs-1/*.pack"))


def flip(path, offset):
    with open(path, "r+b") as file:
        byte = os.pread(file.fileno(), 1, offset)
        os.pwrite(file.fileno(), bytes([byte[0] ^ 0x40]), offset)


def compiler(library, linked=True):
    """programs/compile.c for this library."""
    how = library if linked else f'-DLIBRARY="{library}"'
    return build_program(PROGRAMS / "compile.c", *(["-DHIP"] if library == HIPRTC else []), how)


def cached(*command, folder="store", flags=(), **options):
    return cache("run", "--dir", folder, *flags, "--", *command, **options)
