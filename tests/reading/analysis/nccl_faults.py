"""What Strait must say of each fault in tests/hardware/programs/nccl_faults.py."""

import functools
import re

from pytest import approx

from support.tools import ROOT, Report

PROGRAM = ROOT / "tests/hardware/programs/nccl_faults.py"
STEPS, ALL_STEPS, DELAY_NS, BYTES = 30, 33, 40e6, 4 << 16
HANGS = "hang", "graph_hang", "stuck", "operation"
FAULTS = "none", "slow", "split", "slow_gpu", "pipeline", "graph", "size", *HANGS


def place_in(program, text):
    """The place of the one line that has the text."""
    [number] = [number for number, line in enumerate(program.read_text().splitlines(True), 1) if text in line]
    return f"{PROGRAM.name}:{number}"


def late_ranks(report):
    return [
        found
        for found in report["findings"]
        if found["id"] in ("collective_imbalance", "late_sender", "late_receiver")
    ]


def check_lateness(report, kind, name, waiters, cause="augment", error=0.15):
    [found] = late_ranks(report)
    assert (found["id"], found["rank"], found["name"]) == (kind, 1, name)
    assert (found["cause"] and found["cause"]["function"]) == cause
    assert found["cost_ns"] == approx(waiters * STEPS * DELAY_NS, rel=error)
    assert report["complete"] and report["hang"] is None
    return found


def words_for(fault, program=PROGRAM):
    """The pattern of the sentence about a hang or a mismatch."""
    at = functools.partial(place_in, program)
    reduces = "ncclAllReduce at " + at("dist.all_reduce(data[: ELEMENTS // 2]")
    never = f"Rank 1 .*{at('time.sleep(600)')}.* never called ncclAllReduce at "
    return {
        "hang": never + at(".backward()"),
        "graph_hang": never + at("        dist.all_reduce(data)\n"),
        "stuck": f"Rank 1 called {reduces}.* GPU is stuck.*{at('30 * SECOND_IN_CYCLES')}",
        "operation": f"rank 1 called ncclBcast at {at('dist.broadcast')}.*; ranks 0,2 called {reduces}",
        "size": f"rank 1 called {reduces}.* 131,072 bytes.*; ranks 0,2 .* 262,144 bytes",
    }[fault]


def sums(report, name):
    return [
        (row["count"], row["tied"], row["bytes_sent"]) for row in report["collectives"] if row["name"] == name
    ]


def check(fault, folder, program=PROGRAM):
    report = Report(folder)
    if fault == "none":
        assert late_ranks(report) == [] and report["hang"] is None
    elif fault == "slow":
        check_lateness(report, "collective_imbalance", "ncclAllReduce", 2)
        # DDP has one bucket in the first step, and then two.
        assert (
            sums(report, "ncclAllReduce") == [(2 * ALL_STEPS - 1,) * 2 + (ALL_STEPS * 4 * 4 * 513 * 512,)] * 3
        )
    elif fault == "nonblocking":
        check_lateness(report, "collective_imbalance", "ncclAllReduce", 2)
        assert sums(report, "ncclAllReduce") == [(ALL_STEPS, ALL_STEPS, ALL_STEPS * BYTES)] * 3
    elif fault == "split":
        check_lateness(report, "collective_imbalance", "ncclAllReduce", 1)
    elif fault == "slow_gpu":
        found = check_lateness(report, "collective_imbalance", "ncclAllReduce", 2, cause=None)
        assert "longer over the same kernels" in found["summary"] and "MHz" in " ".join(found["evidence"])
    elif fault == "pipeline":
        # Each stage also waits for its turn on the one GPU, which takes a share of the next stage's wait.
        check_lateness(report, "late_sender", "ncclSend", 2, error=0.25)
        assert report.traffic() == {
            (rank, (rank + 1) % 3): (ALL_STEPS, ALL_STEPS * BYTES) for rank in range(3)
        }
    elif fault == "graph":
        found = check_lateness(report, "collective_imbalance", "ncclAllReduce", 2)
        assert place_in(program, "graph.replay()").endswith(f":{found['line']}")
        assert (
            sums(report, "ncclAllReduce")
            == [(1 + 2 * ALL_STEPS,) * 2 + (BYTES + ALL_STEPS * BYTES * 5 // 4,)] * 3
        )
    else:
        assert report["hang"]["missing"] == [1]
        assert re.search(words_for(fault, program), report["verdict"]), report["verdict"]
