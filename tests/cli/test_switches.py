"""A switch of any command takes a value, as those of `strait run` do."""

from pathlib import Path

import pytest

from support.tools import COMPAT, STRAIT, run


@pytest.mark.parametrize(
    "flags, is_json",
    [
        ("--json", True),
        ("--json=YES", True),
        ("--json=no", False),
        ("--json=0", False),
        ("--json off", False),
        ("--json --json=false", False),
        ("--json=false --json", True),
    ],
)
def test_the_value_counts(flags, is_json):
    assert run(STRAIT, "cache", "stats", *flags.split(), "--dir", ".").stdout.startswith("{") == is_json


@pytest.mark.parametrize(
    "command",
    [
        "report a",
        "diff a b",
        "settings",
        "doctor",
        "kernel analyze",
        "library inspect a",
        "library build a b",
    ],
)
@pytest.mark.parametrize("value", ["out.json", ""])
def test_what_is_no_value_is_refused(command, value):
    message = run(STRAIT, *command.split(), f"--json={value}", status=2).stderr
    assert f"--json: '{value}' is neither true nor false" in message


def test_a_refused_switch_may_be_off():
    message = run(
        COMPAT / "TensileCreateLibrary", "--build-client=no", "absent", "out", "HIP", status=1
    ).stderr
    assert "cannot read absent" in message


def test_a_folder_after_a_switch_is_no_value():
    Path("1").mkdir()
    assert "has no catalog" in run(STRAIT, "library", "inspect", "--json", "1", status=1).stderr


def test_a_switch_of_instrument_takes_the_next_word():
    listing = run(STRAIT, "instrument", "--exe-only", "false", "--list", "--", "/bin/true").stdout
    assert listing.startswith("/bin/true")
