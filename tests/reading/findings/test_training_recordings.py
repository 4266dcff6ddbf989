"""Recordings from an NVIDIA H200, of programs in tests/hardware/programs and of a cold torch.compile."""

import json
import tarfile
from collections import Counter

import pytest

from support.tools import ROOT, STRAIT, Report, run
from support.training import check_fault, marked_line, step_ns


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A folder for each run, what it and its healthy twin printed, and the programs."""
    folder = tmp_path_factory.mktemp("training")
    with tarfile.open(ROOT / "tests/fixtures/version-3-training.tar.xz") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def healthy(stored):
    return Report(stored / "none")


@pytest.mark.parametrize("fault", ["loader", "item", "checkpoint"])
def test_a_fault_has_its_kind_its_line_and_its_gain(fault, stored):
    with_fault, without = (stored / f"{fault}.txt").read_text().splitlines()
    check_fault(fault, stored / fault, stored / "resnet_faults.py", step_ns(with_fault) - step_ns(without))


def test_a_well_fed_loop_is_healthy_and_its_warm_up_is_apart(healthy):
    """Its host stalled a dozen times for 7 ms."""
    assert healthy["healthy"] and healthy["findings"] == []
    assert sum(idle["time_ns"] for idle in healthy["gpu_idle"] if idle["phase"] == "warm_up") > 100e6


def test_compiling_and_compiling_again(stored):
    top = Report(stored / "compile")["findings"][0]
    assert (top["id"], top["cause"]["kind"], top["cause"]["line"]) == ("gpu_idle", "compiling", 7)
    # The program measured 24.5 s, with its imports, and 11.5 s for a second shape.
    assert top["cost_ns"] == pytest.approx(36e9, rel=0.2)
    assert any("cold_compile.py:10" in line for line in top["evidence"])


def test_all_gpu_time_has_a_line_and_backward_has_its_forward_line(healthy, stored):
    lines, (gpu,) = healthy["gpu_lines"], healthy["gpus"]
    assert sum(line["time_ns"] for line in lines) == gpu["kernel_ns"] + gpu["copy_ns"]
    assert {line["module"] for line in lines} == {"resnet_faults.py"}

    def places(operator):
        found = [line for line in lines if line["operator"] == operator and line["inner"]]
        return {(line["line"], line["inner"]["module"], line["inner"]["line"]) for line in found}

    assert places("ConvolutionBackward0") == places("aten::conv2d")
    assert {place[:2] for place in places("aten::conv2d")} == {
        (marked_line(stored / "resnet_faults.py", "forward"), "resnet.py")
    }
    counts: Counter[tuple[str, bool]] = Counter()
    for line in lines:
        counts[line["operator"], line["backward"]] += line["count"]
    # ResNet-50 calls ReLU 49 times in each of the 25 steps.
    assert counts["aten::relu_", False] == counts["ReluBackward0", True] == 49 * 25


def test_the_kernels_of_a_graph_have_the_line_of_its_launch(stored):
    top = max(Report(stored / "graph")["gpu_lines"], key=lambda line: line["count"])
    assert (top["line"], top["count"]) == (marked_line(stored / "small_kernels.py", "forward"), 300 * 101)


def test_the_summary_the_page_and_a_diff_show_lines_and_operators(stored):
    summary = run(STRAIT, "report", stored / "item", "--html", "page.html").stdout
    with open("page.html") as page:
        for text in (summary, page.read()):
            assert "Why the GPUs are idle" in text
            assert "resnet.py:150 (Bottleneck.forward)" in text and "ConvolutionBackward0" in text
    diff = json.loads(run(STRAIT, "diff", stored / "none", stored / "item", "--json").stdout)
    new = [change["name"] for change in diff["gpu_lines"] if change["before_ns"] == 0]
    assert new == ["resnet_faults.py:32 (log_gradient_norms)"]
    assert "aten::item" in [change["name"] for change in diff["gpu_operators"] if change["before_ns"] == 0]
