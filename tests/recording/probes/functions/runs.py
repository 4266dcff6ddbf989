"""Builds the programs in programs/, and runs them under `strait instrument`."""

import contextlib
import platform
import re
import sqlite3
from pathlib import Path

import pytest

from support.native import build_program
from support.tools import STRAIT, Report, run

PROGRAMS = Path(__file__).with_name("programs")
NEST_CALLS = {"main": 1, "outer": 3, "local_loop": 6, "tiny": 30}

only_on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="functions are patched on x86-64")


def build(source, *flags):
    return build_program(PROGRAMS / source, "-O2", *flags)


def instrument(*command, flags=("-i", "0"), folder="out", **options):
    recording = ("--output-path", folder, "--output-format", "raw")
    return run(STRAIT, "instrument", *recording, *flags, "--", *command, **options)


def counts(folder="out", layer="function", rank=0):
    report = Report(folder)
    assert (report["complete"], report["dropped"]) == (True, 0)
    return {c["name"]: c["count"] for c in report["calls"] if (c["layer"], c["rank"]) == (layer, rank)}


def verdicts(listing):
    """{function: verdict}"""
    rows = (re.split(r"  +", line.strip()) for line in listing.splitlines() if line.strip().startswith("0x"))
    return {row[4]: row[3] for row in rows}


def patched(listing):
    return {name for name, verdict in verdicts(listing).items() if verdict == "patched"}


def callers(folder="out"):
    """{name: the names of the calls that it lies directly in}, from the times of each thread's calls."""
    run(STRAIT, "export", folder, "--format", "rocpd", "-o", f"{folder}.db")
    found = {}
    stacks = {}
    with contextlib.closing(sqlite3.connect(f"{folder}.db")) as database:
        for tid, name, start, end in database.execute(
            'select tid, name, start, "end" from regions order by start, "end" desc'
        ):
            stack = stacks.setdefault(tid, [])
            while stack and stack[-1][1] <= start and stack[-1][1] < end:
                stack.pop()
            found.setdefault(name, set()).add(stack[-1][0] if stack else None)
            stack.append((name, end))
    return found
