"""tests/fixtures/library-1 is what the first release of the builder wrote.

library-2 has checksums in its list of outputs. Neither is ever rewritten.
"""

import json
import shutil

import pytest

from compiling.library.builder.libraries import build, contents
from support.tools import ROOT, STRAIT, run

FIXTURE = ROOT / "tests/fixtures/library-1"


def test_it_opens():
    report = json.loads(run(STRAIT, "library", "inspect", FIXTURE / "library", "--json").stdout)
    assert [catalog["version"] for catalog in report["catalogs"]] == ["strait-1", "strait-1"]
    assert len(report["solutions"]) == 4 and not report["missing_code_objects"] and not report["errors"]


@pytest.mark.parametrize(
    "problem, kernel",
    [
        ("--arch gfx90a --type S --trans NN -m 60 -n 70 -k 64", "Cijk_Ailk_Bljk_SSS_MT8x8x4_WG8x8"),
        ("--arch gfx90a --type S --trans NN -m 130 -n 120 -k 128", "Cijk_Ailk_Bljk_SSS_MT8x8x8_WG8x8"),
        ("--arch gfx90a --type D --trans NT -m 1 -n 1 -k 1", "Cijk_Ailk_Bjlk_DDD_MT8x8x2_WG8x8"),
        ("--arch sm_90 --type S --trans NN -m 130 -n 120 -k 128", "Cijk_Ailk_Bljk_SSS_MT8x8x2_WG8x8"),
    ],
)
def test_it_selects(problem, kernel):
    output = run(STRAIT, "library", "select", FIXTURE / "library", "--json", *problem.split()).stdout
    solution = json.loads(output)["selections"][0]["solution"]
    assert solution["name"] == kernel
    assert kernel.encode() in (FIXTURE / "library" / solution["code_object_files"][0]).read_bytes()


def test_a_later_build_knows_its_files(clang):
    shutil.copytree(FIXTURE, "out")
    result = build("gfx1030", "--layout", "merged", source="out/logic")
    assert result["removed"] == 12 and len(contents()) == 3


def test_a_later_build_knows_the_files_of_a_list_with_checksums(clang):
    shutil.copytree(FIXTURE.with_name("library-2"), "out")
    result = build("gfx1030", "--layout", "separate", source=FIXTURE / "logic/hip_float.yaml")
    assert (result["written"], result["removed"], len(contents())) == (3, 2, 3)
