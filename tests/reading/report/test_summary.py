"""What a user reads first and last in the terminal, and how the summary names code."""

import re
from pathlib import Path

from support.native import build_library, build_program, record
from support.sampled_logs import SampledJob
from support.tools import STRAIT, Report, run

PROGRAMS = Path(__file__).with_name("programs")


def summary(job, *flags):
    return run(STRAIT, "report", job.write("out"), *flags).stdout


def table(text, title):
    lines = text.split(f"\n{title}")[1].split("\n\n")[0].splitlines()[1:]
    return [re.split(r"\s{2,}", line.strip()) for line in lines]


def uneven(size):
    job = SampledJob(size)
    for _ in range(50):
        for number, rank in enumerate(job):
            rank.run("main:2/chemistry:14", 20_000 if number == 1 else 10_000)
        job.reduce("main:3")
    return job


def test_the_verdict_comes_first_and_a_long_summary_ends_with_the_cause():
    text = summary(uneven(8))
    assert "\nFindings\n  This run loses time: there is one finding.\n  1. collective_imbalance" in text
    assert text.count("\n") > 40
    assert "Rank 1 spends 500 ms more than the others in chemistry (app.py:14)" in text.split("\n\n")[-1]


def test_a_window_without_calls_does_not_doubt_the_set_up():
    text = summary(uneven(2), "--from", "2ms", "--to", "8ms")
    assert "0 calls" in text and "LD_PRELOAD" not in text


def test_a_long_site_keeps_its_caller():
    job = SampledJob(2)
    for caller in ("first", "second"):
        job[0].work(1000)
        job.reduce(f"main:1/{caller}:2/{'very_' * 20}long:3")
    labels = [row[-1] for row in table(summary(job), "Costliest call sites") if row[0] == "MPI_Allreduce"]
    assert sorted(label.split(" from ")[1] for label in labels) == ["app.py:2 (first)", "app.py:2 (second)"]
    assert all(len(label) == 72 for label in labels)


def test_imports_and_the_standard_library_are_shown_at_the_user_s_line():
    job = SampledJob(1, period=1000)
    job[0].run("main:1/%_load:5/%_read:6", 200_000).run("main:1/%_load:7/~setup:8", 100_000)
    job[0].run("main:2/save:11/^dumps:3/^encode:4", 700_000)
    job.reduce("main:3")
    *functions, [libraries] = table(summary(job), "Sampled functions")
    assert [(round(float(row[1][:-1]), -1), *row[2:]) for row in functions] == [
        (70, "save", "app.py:11"),
        (30, "importing modules", "app.py:1"),
    ]
    assert re.fullmatch(r"By library: Python's standard library (89|90)\.\d%, package [\d.]+%", libraries)


def test_standard_libraries_count_as_their_caller_and_a_spinning_helper_does_not_count():
    helper = build_library(PROGRAMS / "spinning_helper.c", "libopen-helper.so", "-pthread")
    record("out", build_program(PROGRAMS / "tally.cpp", "-O2", "-g", helper))
    assert any(row["function"] == "spin" and row["total_ns"] > 0 for row in Report("out")["samples"])
    text = run(STRAIT, "report", "out").stdout
    rows = [row for row in table(text, "Sampled functions") if len(row) > 2]
    assert rows[0][2] == "tally" and not re.search(r"spin|std::|strto|libopen-helper", text)
    assert "libc.so.6" in text
