"""Recordings of three real NCCL ranks, which shared an NVIDIA H200."""

import tarfile

import pytest

from reading.analysis.nccl_faults import FAULTS, PROGRAM, check
from support.tools import ROOT


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """A folder for each fault, without the stacks of Python's imports, and the program as it was."""
    folder = tmp_path_factory.mktemp("nccl")
    with tarfile.open(ROOT / "tests/fixtures/version-3-nccl.tar.xz") as archive:
        archive.extractall(folder)
    return folder


@pytest.mark.parametrize("fault", FAULTS)
def test_the_fault_is_named_with_its_line(fault, recordings):
    check(fault, recordings / fault, recordings / PROGRAM.name)
