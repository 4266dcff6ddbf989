"""What the report must say about the programs with planted faults in tests/hardware/programs."""

import re

from pytest import approx

from support.tools import Report

# The kind of each fault, and the comment on its line.
FAULTS = {
    "loader": ("data_loading", "host"),
    "item": ("synchronisation", "item"),
    "checkpoint": ("file_io", "checkpoint"),
    "host": ("host_code", "host"),
    "collect": ("garbage_collection", "collect"),
    "launches": ("launch_overhead", "launches"),
}


def marked_line(program, mark):
    lines = program.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {mark}"))


def step_ns(output):
    """By the program's own clock."""
    return float(re.search(r"([\d.]+) ms a step", output)[1]) * 1e6


def idle_findings(report):
    return [finding for finding in report["findings"] if finding["id"] == "gpu_idle"]


def check_fault(fault, folder, program, gain_ns):
    """`gain_ns` is how much shorter a step is without the fault."""
    report = Report(folder)
    kind, mark = FAULTS[fault]
    top = idle_findings(report)[0]
    cause = top["cause"]
    assert (cause["kind"], cause["line"]) == (kind, marked_line(program, mark))
    assert cause["file"].endswith(program.name)
    steady_steps = report["steps"]["count"] - report["steps"]["warm_up"]
    assert top["cost_ns"] / steady_steps == approx(gain_ns, rel=0.2)
