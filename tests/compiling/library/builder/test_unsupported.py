"""Logic for a target is built, or the build says that it is not. Nothing here needs a compiler."""

import os
from pathlib import Path

import pytest

from compiling.library.builder.libraries import failure, logic, plan
from support.tools import COMPAT, DATA, run, skip_without

FLOAT8 = 10
ALLOWED = {"STRAIT_LIBRARY_SKIP_UNSUPPORTED": "ON"}


@pytest.fixture(autouse=True)
def fallback(in_empty_folder):
    logic("logic/hip_s.yaml")


def create(*flags, source="logic", status=0, env=None):
    words = ["--verbose=0", "--architecture=gfx942", *flags, source, "out", "HIP"]
    env = {"STRAIT_CACHE_DIR": "store"} | (env or {})
    return run(COMPAT / "TensileCreateLibrary", *words, status=status, env=env).stderr


def test_it_is_an_error_unless_a_flag_or_the_variable_allows_it():
    logic("logic/f8.yaml", "gfx942", data_type=FLOAT8)
    message = create(status=1)
    assert "logic/f8.yaml: cannot be built, because there are no kernels from Float8" in message
    assert "--skip-unsupported or set STRAIT_LIBRARY_SKIP_UNSUPPORTED" in message and not Path("out").exists()
    for allowed in [create("--generate-manifest-and-exit", env=ALLOWED),
                    create("--generate-manifest-and-exit", "--skip-unsupported")]:  # fmt: skip
        assert len(allowed.splitlines()) == 1 and "logic/f8.yaml: left out" in allowed
    assert plan("gfx942", env=ALLOWED)["skipped"] == ["logic/f8.yaml"]
    assert "cannot be built" in failure("gfx942", "--skip-unsupported=no", verb="plan", env=ALLOWED)


def test_logic_for_another_target_is_no_error():
    logic("logic/hip_f8.yaml", "gfx942", data_type=FLOAT8)
    assert plan("gfx90a")["skipped"] == []


@pytest.mark.parametrize("path", ["aquavanjaram_s.yaml", "TensileLibrary_mine.yaml", "library/tuned.yaml"])
def test_a_name_does_not_hide_logic(path):
    logic(f"logic/{path}", "gfx942")
    assert plan("gfx942", out="logic")["logic_files"] == 2


def test_a_link_to_a_folder_that_has_gone():
    os.symlink("/nowhere/tuned", "logic/tuned")
    assert "cannot read logic/tuned: No such file" in failure("gfx942", verb="plan")


def test_a_quiet_build_says_which_target_gets_less_than_it_might():
    logic("tuned/cuda.yaml", "sm_90")
    logic("tuned/amd.yaml", "gfx942")
    message = failure("gfx942,sm_90a", "--quiet", verb="plan", source="tuned", status=0)
    assert "cuda.yaml: left out, because it is for sm_90" in message and "source for sm_90a" in message


@pytest.mark.parametrize(
    "folder, name",
    [
        ("rocblas-fp8-silent", "aquavanjaram942_Cijk_Ailk_Bjlk_B8B8S_BH.yaml"),
        ("hipblaslt-logic", "aquavanjaram_Cijk_Alik_Bjlk_SB_Bias_HA_SAV.yaml"),
        ("rocblas-hip_full", "hip_Cijk_AilkC_BjlkC_CB_GB.yaml"),
    ],
)
def test_real_logic_that_cannot_be_built_is_named(folder, name):
    source = DATA / "failing" / folder
    skip_without(source.exists(), "the logic in STRAIT_TEST_DATA")
    assert f"error: {source / name}:" in create(source=source, status=1)
