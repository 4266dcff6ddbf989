"""The runtime finds what the builder wrote."""

import csv
import json
import os
from pathlib import Path

import pytest

from compiling.library.builder.libraries import build, functions, logic, needs_nvrtc
from compiling.library.logic.catalogs import EIGHT
from support.tools import BUILD, STRAIT, TENSILE, run, skip_without


def answer(verb, *flags, status=0):
    return json.loads(run(STRAIT, "library", verb, "out", "--json", *flags, status=status).stdout)


@pytest.mark.parametrize("layout", ["lazy", "merged"])
def test_we_can_launch_for_every_problem_that_tensile_can_serve(layout):
    skip_without(TENSILE.exists(), "the logic in STRAIT_TEST_DATA")
    run(BUILD / "tests/write_catalogs", TENSILE / "logic", "out", EIGHT, layout, "msgpack")
    problems = TENSILE / "expected/lazy/selection.csv"
    with open(problems) as file:
        pairs = zip(csv.DictReader(file), answer("select", "--problems", problems)["selections"], strict=True)
        served = [ours["solution"] for tensiles, ours in pairs if tensiles["index"] != "none"]
    assert len(served) == 1117 and all(each and each["refusal"] is None for each in served)
    # Only the catalogs were written.
    assert answer("inspect", status=int(layout == "lazy"))["unknown"] == []


@pytest.mark.usefixtures("clang", "warm_cache")
@pytest.mark.parametrize("layout", ["lazy", "separate", "merged"])
@pytest.mark.parametrize(
    "targets, tuned, untuned",
    [
        ("gfx90a:xnack+,gfx90a:xnack-,gfx1103", "gfx90a:sramecc+:xnack+", "gfx1103"),
        ("sm_90a,sm_80", "sm_90", "sm_80"),
    ],
)
def test_the_code_object_that_is_chosen_has_the_kernel(targets, tuned, untuned, layout):
    if tuned == "sm_90":
        needs_nvrtc()
    logic("logic/hip.yaml", depths=(2,))
    logic("logic/tuned.yaml", targets.replace(":", ",").split(",")[0], depths=(4,))
    build(targets, "--layout", layout)
    for device, tile in ((tuned, "8x8x4"), (untuned, "8x8x2")):
        found = answer("select", "--arch", device, "-m", 3, "-n", 5, "-k", 7)["selections"][0]["solution"]
        (file,) = found["code_object_files"]
        assert found["tile"] == tile and ("xnack+" in file) == ("xnack+" in device)
        assert found["name"] in functions(f"out/library/{file}")
    found = answer("inspect")
    assert found["missing_code_objects"] == [] and found["catalogs"][0]["layout"] == layout
    os.unlink(f"out/library/{file}")
    assert answer("inspect", status=1)["missing_code_objects"] == [file]
    # No catalog of a lazy library names this one, and one mode of xnack does not stand for the other.
    main = max(Path("out/library").glob("Kernels.so-*"))
    main.unlink()
    assert main.name in answer("inspect", status=1)["missing_code_objects"]
