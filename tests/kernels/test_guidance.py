"""The guidance panel, as rocprof-compute documents it."""

from kernels.test_chart import boxes
from support.kernel_rules import amd, stalls, traffic
from support.tools import COMPAT, run

PANEL = "Memory Bandwidth Guided Analysis"


def analyze(counters, *flags):
    command = [COMPAT / "rocprof-compute", "analyze", "-p", amd(counters | traffic(read=1)), *flags]
    return run(*command, env={"LC_ALL": "C.UTF-8", "COLUMNS": "240"}).stdout


def test_a_bottleneck_is_found_unasked_and_has_its_condition_measure_and_impact():
    found = boxes(analyze(stalls(hit=39.4)))
    assert "[!] L2 low hit rate 39.4%" in found["L2"]
    start = "[GL2] Low L2 hit rate Condition : L2 hit rate <= 50% Measured : 39.4% (threshold: 50%)"
    assert found[PANEL].startswith(f"{start} Impact : ")


def test_the_panel_lies_under_the_chart_and_is_as_wide():
    chart, panel = analyze(stalls(hit=39.4), "-b", 3, 30).split("Legend")
    [top] = [line for line in panel.splitlines() if PANEL in line]
    assert len(top) == max(map(len, chart.splitlines()))


def test_without_bottlenecks_there_is_one_line_and_no_stall_in_the_legend():
    text = analyze(stalls(), "-b", 3, 30)
    assert text.count("Memory Bandwidth Analysis: No bottlenecks detected") == 1
    assert not any(word in text for word in (PANEL, "[!]", "█ Stall"))


def test_block_30_has_tables_for_each_of_the_three_levels():
    text = analyze(stalls(utcl1=11, input=12, ea_write=13), "-b", 30)
    assert all(f" {value}.00 " in text for value in (11, 12, 13))
