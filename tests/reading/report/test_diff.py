import json
import re
from pathlib import Path

import pytest

from support.logs import Job
from support.tools import ROOT, STRAIT, Report, run

FIXTURES = ROOT / "tests/fixtures"
SLOW = FIXTURES / "findings/small_messages"
FAST = FIXTURES / "findings/small_messages-repaired"


def diff(*words, status=0):
    return run(STRAIT, "diff", *words, status=status)


def test_the_figures_are_those_of_the_two_reports():
    result = json.loads(diff(FAST, SLOW, "--json").stdout)
    for side, folder in (("before", FAST), ("after", SLOW)):
        report = Report(folder)
        for function in result["functions"]:
            calls = [call for call in report["calls"] if call["name"] == function["name"]]
            sums = {key: sum(call[key] for call in calls) for key in function[side]}
            assert function[side] == sums | {"time_ns": sums["time_ns"] // report["ranks"]}
        assert {call["name"] for call in report["calls"]} <= {f["name"] for f in result["functions"]}
    changes = [function["change_ns"] for function in result["functions"]]
    assert changes == sorted(changes, reverse=True)
    assert result["change_ns"] == result["after"]["run_ns"] - result["before"]["run_ns"] > 0
    assert result["threshold"] is None


def test_the_text_puts_the_largest_change_first():
    name = json.loads(diff(FAST, SLOW, "--json").stdout)["functions"][0]["name"]
    assert re.search(
        rf"^Run time: \+.*Slower[^\n]*\n[^\n]*\n +\+[^\n]* {name}\n", diff(FAST, SLOW).stdout, re.S
    )
    assert re.search(
        rf"^Run time: -.*Faster[^\n]*\n[^\n]*\n +-[^\n]* {name}\n", diff(SLOW, FAST).stdout, re.S
    )
    assert "Nothing changed" in diff(SLOW, SLOW).stdout


def test_only_growth_beyond_the_threshold_is_a_regression():
    growth = json.loads(diff(FAST, SLOW, "--json").stdout)["change_pct"]
    assert "\nRegression: the run's time" in diff(FAST, SLOW, "--threshold", growth - 0.01, status=3).stdout
    assert "\nNo regression" in diff(FAST, SLOW, "--threshold", f"{growth + 0.01}%").stdout
    diff(SLOW, FAST, "--threshold", 0)
    diff(SLOW, SLOW, "--threshold", 0)
    assert json.loads(diff(FAST, SLOW, "-t", 0, "--json", status=3).stdout)["threshold"]["regressed"]


def test_the_threshold_can_apply_to_one_function_or_range():
    runs = (FIXTURES / "version-2-cufile", FIXTURES / "version-2-pytorch")
    assert re.search(r"gone .* cuFileDriverOpen\n", diff(*runs, "-t", 5, "--function", "cuFileRead").stdout)
    assert "Regression: step is new" in diff(*runs, "-t", 5, "--function", "step", status=3).stdout


def test_a_killed_job_cannot_pass_for_a_fast_one():
    runs = (FIXTURES / "version-1", FIXTURES / "version-1-killed")
    assert "(incomplete)" in diff(*runs).stdout
    assert "version-1-killed is incomplete" in diff(*runs, "--threshold", 5, status=1).stderr


def test_nor_can_one_that_gave_up():
    Job(2).write("good")
    end = Path(Job(2).write("bad"), "recording/rank-1.done")
    end.write_text(json.dumps(json.loads(end.read_text()) | {"exit_code": 1}))
    assert "bad exited with status 1" in diff("good", "bad").stderr
    assert "bad exited with status 1" in diff("good", "bad", "--threshold", 5, status=1).stderr
    assert diff("bad", "bad", "--threshold", 5).stderr == ""


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ([], 2, "an argument is missing"),
        (["absent"], 1, "absent"),
        ([SLOW, "-t", "-5"], 2, "'-5' is not a percentage"),
        ([SLOW, "-t", "nan"], 2, "'nan' is not a percentage"),
        ([SLOW, "--function", "MPI_Init"], 2, "Give both"),
        ([SLOW, "-t", "5", "--function", "MPI_Inti"], 2, "Did you mean MPI_Init?"),
    ],
)
def test_errors_have_other_codes_than_a_regression(words, status, cause):
    assert cause in diff(FAST, *words, status=status).stderr
