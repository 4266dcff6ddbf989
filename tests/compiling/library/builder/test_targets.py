"""What is planned for which targets. Nothing here needs a compiler."""

import os
import re
from pathlib import Path

import pytest

from compiling.library.builder.libraries import command, failure, logic, plan, write
from support.tools import STRAIT, TENSILE, run, skip_without

SHARD = "TensileLibrary_Type_SS_Contraction_l_Ailk_Bljk_Cijk_Dijk"


@pytest.fixture(autouse=True)
def fallback(in_empty_folder):
    logic("logic/hip_s.yaml")


@pytest.mark.parametrize(
    "written, targets",
    [
        ("sm_90,NAVI21; gfx906:xnack-", ["gfx906:xnack-", "gfx1030", "sm_90"]),
        ("navi12,navi14,aquavanjaram942", ["gfx942", "gfx1011", "gfx1012"]),
        ("Navi11:xnack-", ["gfx1011:xnack-"]),
        ("gfx900_vega20:XNACK+_sm_80_sm_90a", ["gfx900", "gfx906:xnack+", "sm_80", "sm_90a"]),
        ("gfx90a:xnack-:sramecc+,gfx90a-sramecc+-xnack-,aldebaran", ["gfx90a", "gfx90a:sramecc+:xnack-"]),
    ],
)
def test_spellings(written, targets):
    assert plan(written)["targets"] == targets


def test_all_forces_no_feature():
    targets = plan("all")["targets"]
    assert {"gfx803", "gfx906", "gfx90a", "gfx950", "gfx1103", "gfx1201"} < set(targets)
    assert all(re.fullmatch("gfx[0-9a]+", target) for target in targets)


def test_the_flag_may_be_repeated_and_come_first():
    output = run(
        STRAIT, "library", "plan", "--arch", "navi21", "--arch", "sm_90", "logic", "--cache", "c"
    ).stdout
    assert (
        "library/TensileLibrary_lazy_gfx1030.dat\n" in output
        and "library/TensileLibrary_lazy_sm_90.dat\n" in output
    )


@pytest.mark.parametrize(
    "written, message",
    [
        ("gfx1039", "'gfx1039' is not a target. Did you mean gfx1030 or gfx1031 or gfx1032?"),
        ("gfx90b", "gfx900"),
        ("aldeberan", "Did you mean aldebaran?"),
        ("sm90", "sm_90"),
        ("sm_91", "sm_90"),
        ("compute_90", "Did you mean sm_90?"),
        ("90a", "gfx90a"),
        ("h100", "Targets look like"),
        ("gfx000", "names no GPU"),
        ("gfx1030:xnack-", "gfx1030 has no feature 'xnack'. It has none."),
        ("gfx900:sramecc+", "It has xnack."),
        ("gfx90a:", "has no feature ''"),
        ("gfx90a:xnack", "ends in + or -"),
        ("gfx90a:xnack+x", "ends in + or -"),
        ("gfx90a:xnack+:xnack-", "both on and off"),
        (",", "--arch is missing"),
    ],
)
def test_bad_targets(written, message):
    assert message in failure(written, status=2)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--layout flat", "--layout takes one of merged, separate, lazy; not 'flat'"),
        ("--code-object-version 3", "takes one of 4, 5, 6; not '3'"),
        ("--memory much", "is not a size"),
        ("-j0", "is not a number above 0"),
    ],
)
def test_bad_flags(flags, message):
    assert message in failure("gfx90a", *flags.split(), status=2)


def test_only_what_was_asked_for_and_the_fallback_for_all():
    logic("logic/navi21_s.yaml", "gfx1030")
    write("logic/vega20_s.yaml", "broken: [")
    assert plan("gfx1030,gfx950:xnack+", env={"PATH": "/nowhere"})["outputs"] == [
        "Kernels.so-000-gfx1030.hsaco",
        "Kernels.so-000-gfx950-xnack+.hsaco",
        f"{SHARD}_fallback.dat",
        f"{SHARD}_fallback_gfx1030.hsaco",
        f"{SHARD}_fallback_gfx950-xnack+.hsaco",
        f"{SHARD}_gfx1030.dat",
        f"{SHARD}_gfx1030.hsaco",
        "TensileLibrary_lazy_gfx1030.dat",
        "TensileLibrary_lazy_gfx950.dat",
    ]
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "flags, catalogs",
    [
        ("--layout merged", ["TensileLibrary.dat"]),
        ("--layout MERGED --format yaml", ["TensileLibrary.yaml"]),
        ("--layout separate", ["TensileLibrary_gfx90a.dat"]),
    ],
)
def test_layouts(flags, catalogs):
    names = ["Kernels.so-000-gfx90a.hsaco", *catalogs, "TensileManifest.txt"]
    assert run(*command("plan", "gfx90a", *flags.split())).stdout.split() == [
        f"out/library/{name}" for name in names
    ]


def test_a_file_is_parsed_again_only_when_its_text_changes():
    logic("logic/hip_d.yaml", data_type=1)
    assert plan("gfx90a")["parsed"] == 2
    os.utime("logic/hip_d.yaml", (1, 1))
    assert plan("sm_90")["parsed"] == 0
    logic("logic/hip_d.yaml", data_type=1, speed=2.0)
    os.utime("logic/hip_d.yaml", (1, 1))
    assert plan("gfx90a")["parsed"] == 1


def test_a_folder_without_logic_is_an_error():
    assert "cannot read absent" in failure("gfx90a", source="absent")
    logic("other/navi21_s.yaml", "gfx1030")
    assert "other has no `hip` logic, and no logic or source for gfx90a" in failure("gfx90a", source="other")
    assert "for gfx90a" in failure("gfx90a,gfx1030", source="other", verb="plan", status=0)
    os.mkfifo("other/hip_s.yaml")
    assert "other/hip_s.yaml is not a regular file" in failure("gfx90a", source="other")


def test_a_missing_compiler_is_named():
    assert "no program clang-99 was found" in failure("gfx90a", "--clang", "clang-99")
    assert "is no clang" in failure("gfx90a", "--clang", "/bin/true")
    assert "cannot load absent.so as NVRTC" in failure("sm_90", "--nvrtc", "absent.so")


def test_real_logic_gets_tensiles_names():
    skip_without(TENSILE.exists(), "the logic in STRAIT_TEST_DATA")
    targets = "gfx803,gfx900,gfx906:xnack-,gfx908:xnack-,gfx90a:xnack+,gfx90a:xnack-,gfx942,gfx1030"
    ours = set(plan(targets, source=TENSILE / "logic")["outputs"])
    theirs = set((TENSILE / "expected/lazy/TensileManifest.txt").read_text().split())
    # Where Tensile has assembly in a .co, we have source in a .hsaco for each target.
    assert {name for name in theirs if not name.endswith(".co")} <= ours
    assert all(re.sub(r"(-xnack[-+])?\.hsaco", ".co", name) in theirs for name in ours - theirs)


def test_cache_warm_knows_the_same_names():
    Path("store").mkdir(mode=0o700)
    warm = [STRAIT, "cache", "warm", "--dir", "store", "--arch"]
    assert "has no kernel" in run(*warm, "Navi21,vega20:xnack-,all,compute_90,gfx9999", status=1).stderr
    assert "Did you mean arcturus?" in run(*warm, "arcturis", status=2).stderr
