"""Recordings of three real NCCL ranks, which shared an NVIDIA H200."""

import tarfile

import pytest

from reading.analysis.nccl_faults import FAULTS, PROGRAM, check
from support.tools import ROOT, STRAIT, Report, run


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


@pytest.mark.parametrize("fault", ["slow", "graph"])
def test_a_stragglers_code_is_charged_once(fault, recordings):
    findings = Report(recordings / fault)["findings"]
    [found] = [found for found in findings if found["cause"] and found["cause"]["function"] == "augment"]
    assert found["id"] == "collective_imbalance"
    assert not [other for other in findings if other["id"] == "gpu_idle" and "augment" in other["summary"]]


def test_a_mismatch_that_ran_to_its_end_is_no_hang(recordings):
    text = run(STRAIT, "report", recordings / "size").stdout
    assert "Calls that do not match" in text and "results may be wrong" in text
    assert " hang" not in text and "shutdown" in text


def test_a_hang_is_no_shutdown_and_has_each_place_once(recordings):
    text = run(STRAIT, "report", recordings / "hang").stdout
    assert ", hang " in text and "shutdown" not in text
    assert text.count("Where the ranks were") == text.count("inside cudaDeviceSynchronize") == 1
