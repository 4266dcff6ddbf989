"""The spellings of flags that every command but `strait run` shares."""

import json
import shutil
from pathlib import Path

import pytest

from support.tools import ROOT, STRAIT, run

RECORDING = ROOT / "tests/fixtures/version-1"


@pytest.mark.parametrize("flags", ["-o x", "-o=x", "--output=x", "-o other --output x"])
def test_a_value_may_be_attached_and_the_last_counts(flags):
    run(STRAIT, "export", RECORDING, "-f", "text", *flags.split())
    assert [path.name for path in Path().iterdir()] == ["x"]


def test_an_empty_value_does_not_take_the_next_word():
    assert "--ranks needs a list" in run(STRAIT, "export", "--ranks=", RECORDING, status=2).stderr


def test_a_long_flag_with_one_dash_is_not_a_letter_and_its_value():
    assert "Did you mean --output?" in run(STRAIT, "export", RECORDING, "-output", status=2).stderr


def test_a_flag_is_no_value():
    assert "-o needs a value" in run(STRAIT, "export", RECORDING, "-o", "--force", status=2).stderr


def test_operands_after_the_separator_may_look_like_flags():
    shutil.copytree(RECORDING, "--json")
    assert run(STRAIT, "report", "--", "--json").stdout.startswith("Strait")


def test_a_pattern_in_brackets_stays_whole():
    message = run(STRAIT, "kernel", "profile", "--dry-run", "-k", "[z-a]", status=2).stderr
    assert "'[z-a]' is not a regular expression" in message


@pytest.mark.parametrize("before", ["", "-i 0", "-E main -i=0", "--exe-only", "--label -i 0 --"])
@pytest.mark.parametrize("after", ["-MI=a --force no --env= -i", "-i 3 -- --list"])
def test_instrument_leaves_the_words_of_the_program_alone(before, after):
    command = ["--output-path", "out", *before.split(), "/bin/echo", "x", *after.split()]
    assert run(STRAIT, "instrument", *command).stdout == f"x {after}\n"


def test_times_and_ages_have_the_same_units():
    shutil.copytree(RECORDING, "out")
    run(STRAIT, "export", "out", "-f", "text", "--to", "0.5h")
    assert Path("out/wall_clock-to-1800s.txt").exists()
    run(STRAIT, "cache", "trim", "--dir", ".", "--max-age", "90min")
    assert "is not an age" in run(STRAIT, "cache", "trim", "--dir", ".", "--max-age", "30", status=2).stderr


@pytest.mark.parametrize("second", ["-p {}", "-p{}", "-p={}", "--path={}"])
def test_each_spelling_of_a_path_starts_another_workload(second):
    workloads = ROOT / "tests/fixtures/kernel-workload-1"
    paths = [f"-p{workloads / 'amd'}", *(word.format(workloads / "nvidia") for word in second.split())]
    answer = json.loads(run(STRAIT, "kernel", "analyze", "--json", "--list-stats", *paths).stdout)
    assert [Path(each["path"]).name for each in (answer, *answer["compared"])] == ["amd", "nvidia"]


@pytest.mark.parametrize("end", [["--", "/bin/true"], ["/bin/true"]])
def test_a_flag_of_a_run_is_no_value_for_instrument(end):
    assert "-E needs a value" in run(STRAIT, "instrument", "--list", "-E", "--sample", *end, status=2).stderr
    assert "'--sample' matches no" in run(STRAIT, "instrument", "--list", "-E=--sample", *end).stderr
