"""Records programs/scenarios.c on the doubles, and reads the result."""

import sqlite3
from pathlib import Path

from support import nvidia
from support.native import build_program, record
from support.tools import STRAIT, Report, run

PROGRAMS = Path(__file__).with_name("programs")


def scenarios():
    return build_program(PROGRAMS / "scenarios.c", nvidia.driver())


def play(*arguments, folder="out", env=None, **options):
    """Returns what was printed on stderr, and the report."""
    result = record(folder, scenarios(), *arguments, env=nvidia.installed() | (env or {}), **options)
    assert result.stdout == "done\n"
    return result.stderr, Report(folder)


def counts(report, layer, rank=0):
    return {c["name"]: c["count"] for c in report["calls"] if (c["layer"], c["rank"]) == (layer, rank)}


def warnings(stderr):
    return [line for line in stderr.splitlines() if line.startswith("strait: warning")]


def export(kind, folder="out"):
    path = Path(f"{folder}.{kind}")
    if not path.exists():
        run(STRAIT, "export", folder, "--format", kind, "-o", path)
    return path


def query_rocpd(sql, folder="out"):
    return sqlite3.connect(export("rocpd", folder)).execute(sql).fetchall()
