"""The plots of counters show the mean of the ranks, though each samples at times of its own."""

import re
from pathlib import Path

import pytest

from support.page import page_of
from support.stacks import MPICH_4
from support.tools import Report


def curve(page, title):
    """Its values in bytes, from left to right."""
    [svg] = re.findall(f"<h3>{title}</h3>(<svg.*?</svg>)", page.read_text(), re.S)
    top_bytes = float(re.search(r">([\d.]+) MiB<", svg)[1]) * 2**20
    top, height = map(float, re.search(r'class="well".* y="(.*?)".* height="(.*?)"', svg).groups())
    return [top_bytes * (1 - (float(y) - top) / height) for y in re.findall(r"[ML][\d.]+ ([\d.]+)h", svg)]


def test_two_uneven_ranks_give_their_mean():
    program = MPICH_4.compile(Path(__file__).parent / "programs/uneven_ranks.c")
    MPICH_4.record(2, "out", program, flags=("--host", "--process-freq", 50, "--output-format", "raw"))
    page, counters = page_of("out"), Report("out")["counters"]

    def mean_of_most(name):
        return pytest.approx(sum(row["max"] for row in counters if row["name"] == name) / 2, rel=0.05)

    written, memory = curve(page, "I/O Write Bytes"), curve(page, "Memory Usage")
    assert written == sorted(written) and written[-1] == mean_of_most("I/O Write Bytes (S)")
    assert max(memory) == mean_of_most("CPU Memory Usage (S)")
    # A process that has ended holds no memory.
    assert memory[-1] < max(memory) - (16 << 20)
