"""Builds and samples the programs of these tests."""

import contextlib
import subprocess
from pathlib import Path

from recording.launch.jobs import running
from support.native import build_program, record
from support.tools import ROOT, STRAIT, Report, finish, run, wait_until

PROGRAMS = Path(__file__).with_name("programs")
OPTIMISED = ("-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls")
CLOCKS = ["cputime", "realtime"]


def shares(*flags):
    return build_program(PROGRAMS / "shares.c", *OPTIMISED, *flags)


def cases(flags=OPTIMISED):
    return build_program(PROGRAMS / "cases.c", *flags, f"-I{ROOT}/include")


def read_folded(path):
    """{functions, outermost first: seconds}"""
    lines = (line.rsplit(" ", 1) for line in Path(path).read_text().splitlines())
    return {tuple(stack.split(";")): int(microseconds) / 1e6 for stack, microseconds in lines}


def sample(*command, flags=(), **options):
    record("out", *command, flags=("--sample", *flags, "--output-format", "folded"), **options)
    return read_folded("out/sampling.folded")


def seconds_in(stacks, *functions):
    """Of the stacks in which the functions call each other."""
    return sum(
        seconds for stack, seconds in stacks.items() if f";{';'.join(functions)};" in f";{';'.join(stack)};"
    )


def functions(folder="out"):
    return {row["function"]: row for row in Report(folder)["samples"]}


@contextlib.contextmanager
def seen_running(command, flags, is_seen):
    """Runs a case that waits for the end of its input, and yields once its report satisfies is_seen."""
    with running(STRAIT, "run", "-o", "out", *flags, "--", *command, stdin=subprocess.PIPE) as process:
        wait_until(
            lambda: run(STRAIT, "report", "out", status=None).returncode == 0 and is_seen(Report("out")),
            "the samples",
        )
        yield process
        finish(process, status=None)
