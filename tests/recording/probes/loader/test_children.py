"""Strait sees how children end, and the program cannot tell."""

from pathlib import Path

from support.native import build_library, build_program, record

PROGRAMS = Path(__file__).with_name("programs")


def test_waiting_is_unchanged_and_a_library_keeps_its_own_wait():
    library = build_library(PROGRAMS / "own_wait.c", "libown_wait.so")
    record("out", build_program(PROGRAMS / "parent.c", library))
