"""The recordings of examples/findings. Each expected.json has what the program itself measured."""

import json
import shutil

import pytest
from pytest import approx

from support.tools import ROOT, Report

FIXTURES = ROOT / "tests/fixtures"
STORED = FIXTURES / "findings"
EXAMPLES = [*sorted(source.stem for source in (ROOT / "examples/findings").glob("*.c")), "gpu_idle.sampled"]


def findings(name):
    return Report(STORED / name)["findings"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_top_finding_is_the_injected_one(name):
    expected = json.loads((STORED / name / "expected.json").read_text())
    found = findings(name)
    top = found[0]
    assert (top["id"], top["rank"]) == (expected["id"], expected["rank"])
    assert top["location"].split(" ")[0] == expected["line"]
    assert top["cost_ns"] == approx(expected["cost_ns"], rel=0.1)
    assert (
        expected["line"] in " ".join([top["summary"], *top["evidence"]]) and top["evidence"] and top["advice"]
    )
    # No other finding charges the same time again.
    assert sum(finding["cost_ns"] for finding in found) == approx(expected["cost_ns"], rel=0.1)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_repaired_twin_is_clean(name):
    report = Report(STORED / f"{name}-repaired")
    assert report["complete"] and report["calls"]
    assert report["findings"] == []


def test_ranks_that_pass_a_delay_on_are_not_blamed():
    assert [finding["rank"] for finding in findings("chain")] == [0]


@pytest.mark.parametrize(
    "name, phrases",
    [
        ("small_messages", ["MPI_Ssend", "8 B on average", "one message"]),
        ("busy_polling", ["MPI_Iprobe", "poll less often"]),
        ("gpu_idle", ["in its own code after MPI_Recv", "computes and copies for 400 ms"]),
        ("gpu_idle.sampled", ["host code", "in work at example.h", "waited before in cudaDeviceSynchronize"]),
        ("exposed_communication", ["Every rank", "MPI_Sendrecv", "650 ms of work"]),
        ("exposed_nccl", ["ncclAllReduce", "a stream of its own"]),
        ("storage_fallback", ["10 transfers", "not a multiple of 4096", "Direct ones", "Round the offset"]),
    ],
)
def test_what_a_finding_says(name, phrases):
    top = findings(name)[0]
    said = " ".join([top["summary"], *top["evidence"], top["advice"]])
    assert [phrase for phrase in phrases if phrase not in said] == []


def test_lines_come_only_from_the_same_build():
    shutil.copytree(STORED / "busy_polling", "out")
    shutil.copy(STORED / "chain/chain", "out/busy_polling")
    assert Report("out")["findings"][0]["location"].startswith("busy_polling+0x")


@pytest.mark.parametrize("name", ["cufile", "nvshmem", "pytorch"])
def test_setting_up_is_no_finding(name):
    """Short runs on an NVIDIA H200, which go mostly on starting and ending libraries."""
    assert Report(FIXTURES / f"version-2-{name}")["findings"] == []
