"""The real range profiler on the kernels of examples/kernels. Most need an NVIDIA GPU.

With -s they print the first steps with their times, both gains and both tools' values. KEEP_WORKLOADS names a
folder for the recordings: those in tests/fixtures/kernel-examples are then checked on every machine.
"""

import os
import shutil
import sys
from pathlib import Path

import pytest

from support.kernel_rules import recorded, result
from support.native import build_program, has_nvidia_gpu
from support.tools import ROOT, STRAIT, run

needs_gpu = pytest.mark.skipif(not has_nvidia_gpu(), reason="needs an NVIDIA GPU and nvcc")

KEPT = ROOT / "tests/fixtures/kernel-examples"
KEEP = os.environ.get("KEEP_WORKLOADS") and Path(os.environ["KEEP_WORKLOADS"]).resolve()
OURS = "planted|repaired"
# The finding's id, and a part of its summary.
CAUSES = {
    "streaming": ("bandwidth_limit", ""),
    "strided": ("wasted_bytes", "strided"),
    "gather": ("wasted_bytes", "gather"),
    "conflicts": ("bank_conflicts", ""),
    "atomics": ("atomic_contention", ""),
    "spills": ("register_spills", ""),
    "host": ("host_memory", ""),
    "parallelism": ("low_parallelism", ""),
}
COMPARED = "hbm_read_bytes hbm_write_bytes l1_l2_read_bytes l1_l2_write_bytes l1_hit_pct l2_hit_pct".split()


def problems():
    return build_program(ROOT / "examples/kernels/problems.cu")


def keep(path):
    if KEEP:
        KEEP.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, KEEP / path.name)
    return path


def profile(*words):
    """If it fails or hangs, the output has every step that the collector took."""
    return run("timeout", "--kill-after=5", 60, STRAIT, "kernel", "profile", "-V", *words)


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """One run for all."""
    folder = tmp_path_factory.mktemp("strait")
    said = profile("-d", folder, "-k", OURS, "--", problems(), "all").stderr
    print("", *said.splitlines()[:80], sep="\n")
    return keep(folder / "counters-0.csv"), said


@pytest.fixture
def collected(collection):
    return collection[0]


@pytest.fixture(scope="module")
def by_ncu(tmp_path_factory):
    """Strait neither fixes the clocks nor empties the caches, so here ncu does not."""
    if not shutil.which("ncu"):
        pytest.skip("needs ncu")
    path = tmp_path_factory.mktemp("ncu") / "ncu.csv"
    sections = [
        f"--section={name}"
        for name in (
            "MemoryWorkloadAnalysis",
            "MemoryWorkloadAnalysis_Tables",
            "MemoryWorkloadAnalysis_Chart",
            "SpeedOfLight",
        )
    ]
    flags = "--clock-control none --cache-control none --page raw --csv --print-units base".split()
    run("ncu", *sections, *flags, "-k", f"regex:{OURS}", "--log-file", path, problems(), "all", timeout=300)
    return keep(path)


def check_diagnosis(path, problem):
    cause, words = CAUSES[problem]
    planted, repaired = (result(path, "-k", f"{problem}_{twin}") for twin in ("planted", "repaired"))
    assert planted["findings"], planted["metrics"]
    top = planted["findings"][0]
    before_ns, after_ns = planted["metrics"]["duration_ns"], repaired["metrics"]["duration_ns"]
    gains = f"predicted gain {top['saving_ns'] / before_ns:.0%}, measured {1 - after_ns / before_ns:.0%}"
    print(f"\n{problem}: {before_ns / 1e3:.0f} us, {top['id']}; {gains}")
    assert top["id"] == cause and words in top["summary"], (planted["findings"], planted["metrics"])
    assert cause not in [finding["id"] for finding in repaired["findings"]], repaired["metrics"]


def agrees(key, strait, ncu):
    """Within 3% of ncu's value. Either profiler may leave data in L2, so traffic to HBM that would fit there,
    and a hit rate under 3%, only have to be as small for both."""
    small = ncu["l2_capacity_bytes"] if key.startswith("hbm_") else 3
    return strait[key] < small if ncu[key] < small else abs(strait[key] - ncu[key]) <= 0.03 * ncu[key]


def check_agreement(ours, theirs, problem):
    apart = []
    for kernel in f"{problem}_planted", f"{problem}_repaired":
        strait, ncu = (result(path, "-k", kernel)["metrics"] for path in (ours, theirs))
        lines = {key: f"{kernel} {key}: {strait[key]:.5g}, ncu {ncu[key]:.5g}" for key in COMPARED}
        print("", *lines.values(), sep="\n")
        apart += [line for key, line in lines.items() if not agrees(key, strait, ncu)]
    assert apart == []


@pytest.mark.parametrize("key", COMPARED)
def test_the_comparison_notices_4_percent_in_a_real_recording(key):
    ncu = result(recorded("h100/ncu-copy-and-gather.csv"), "-d", 1)["metrics"]
    assert agrees(key, ncu | {key: 1.02 * ncu[key]}, ncu)
    assert not agrees(key, ncu | {key: 1.04 * max(ncu[key], 3)}, ncu)


@needs_gpu
def test_every_launch_is_collected_without_a_warning(collection):
    path, said = collection
    assert "warning" not in said, said
    assert [kernel["count"] for kernel in result(path)["kernels"]] == [1] * 2 * len(CAUSES)


@needs_gpu
@pytest.mark.parametrize("problem", CAUSES)
def test_the_top_finding_is_the_planted_cause_and_the_twin_lacks_it(collected, problem):
    check_diagnosis(collected, problem)


@needs_gpu
@pytest.mark.parametrize("problem", CAUSES)
def test_bytes_and_hit_rates_are_within_3_percent_of_ncus(collected, by_ncu, problem):
    check_agreement(collected, by_ncu, problem)


@pytest.mark.parametrize("problem", CAUSES)
def test_the_kept_recordings(problem):
    check_diagnosis(KEPT / "counters-0.csv", problem)
    check_agreement(KEPT / "counters-0.csv", KEPT / "ncu.csv", problem)


@needs_gpu
def test_patched_code_counts_the_used_bytes():
    profile("-n", "app", "-b", "all", "-k", "planted", "--", problems(), "strided")
    assert result("workloads/app")["metrics"]["global_read_used_pct"] == pytest.approx(12.5)


@needs_gpu
def test_a_pytorch_loop_keeps_its_result_and_is_collected_three_times():
    pytest.importorskip("torch")
    loop = """import torch
x = torch.zeros(1 << 20, device="cuda")
for _ in range(100): x += 1
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph): x *= 2
graph.replay()
print(x[5].item())"""
    done = profile("-n", "app", "--", sys.executable, "-c", loop)
    assert done.stdout == "200.0\n" and "failed" not in done.stderr, done.stderr
    assert max(kernel["count"] for kernel in result("workloads/app")["kernels"]) == 3
    assert len(result("workloads/app")["dispatches"]) < 20


@needs_gpu
def test_contexts_come_and_go():
    done = profile(
        "-n", "app", "-k", "count", "--", build_program(ROOT / "tests/hardware/programs/resets.cu")
    )
    assert done.stdout == "2 2 2 " and "warning" not in done.stderr, done.stderr
    assert len(result("workloads/app")["dispatches"]) == 6
