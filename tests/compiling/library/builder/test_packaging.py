"""Builds as distributions run them, and what their packagers ask of a builder."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from compiling.cache.stores import skip_unless_it_works
from compiling.library.builder.libraries import (
    CLANG,
    build,
    command,
    contents,
    failure,
    logic,
    watched_clang,
    write,
)
from support.tools import STRAIT, not_sanitized, run

pytestmark = pytest.mark.usefixtures("clang")

MERGED = ["--layout", "merged"]


def test_the_compiler_is_never_probed_and_sees_only_its_own_target():
    logic("logic/hip_s.yaml")
    logic("logic/navi21_s.yaml", "gfx1030", depths=(4,))
    logic("logic/vega20_s.yaml", "gfx906", depths=(8,))
    build("gfx908,gfx1030", *MERGED, *watched_clang(f'echo "$@" >> {os.getcwd()}/calls'))
    calls = Path("calls").read_text().splitlines()
    assert sorted(re.search(r"offload-arch=(\S+) .*MT8x8x(\d)", call).groups() for call in calls) == [
        ("gfx1030", "2"),
        ("gfx1030", "4"),
        ("gfx908", "2"),
    ]


def test_a_distributions_flags_for_the_host_reach_no_generated_kernel():
    logic("logic/hip_s.yaml")
    write("etc/clang.cfg", "-include absent/fortify.h\n")
    build("gfx90a", *MERGED, *watched_clang(f'set -- --config-user-dir={os.getcwd()}/etc "$@"'))


def test_a_target_that_the_compiler_has_dropped():
    logic("logic/hip_s.yaml")
    assert re.search(r"clang version 22.*\) does not know gfx940\.", failure("gfx940", "--clang", CLANG))


@not_sanitized("a program needs terabytes of address space")
def test_under_a_parent_that_ignores_its_children_and_limits_address_space(warm_cache):
    logic("logic/hip_s.yaml")
    limited = ["env", "--ignore-signal=CHLD", "prlimit", f"--as={2**30}"]
    run(*limited, *command("build", "gfx90a", "-j64", *MERGED))


def test_a_build_folder_among_the_logic():
    logic("logic/hip_s.yaml")
    write("logic/build/CMakeFiles/CMakeConfigureLog.yaml", "---\nevents: []\n...\n---\nevents: []\n")
    write("logic/build/CMakeFiles/id.hip", "nonsense")
    result = run(*command("plan", "gfx90a", "--json"))
    assert "CMakeFiles" not in result.stdout and result.stderr == ""


def test_the_depfile_in_a_makefile(warm_cache):
    logic("the logic/#1 $a/hip_s.yaml")
    line = f"{STRAIT} library build 'the logic' out --arch gfx90a --layout merged --cache store"
    write("Makefile", f"$(CURDIR)/built:\n\t{line} --depfile built.d\n\ttouch built\n-include built.d\n")
    run("make")
    run("make", "--question")
    before = contents()
    os.unlink("out/library/TensileLibrary.dat")
    run("make")
    assert contents() == before


@pytest.fixture
def guest(monkeypatch):
    """Builds as a user without privileges, a home, a cache or Python, from logic that they cannot write."""
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
    # pytest's own folders are private.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        monkeypatch.chdir(name)
        shutil.copy(STRAIT, "strait")
        logic("größe 中/hip s.yaml").parent.chmod(0o555)
        os.mkdir("closed", 0o500)
        os.mkdir("tmp")
        if user:
            skip_unless_it_works("the right to become another user", "chown", "-R", "65534:65534", ".")
        start = [*user, "env", "-i", "PATH=/nowhere", "HOME=/nonexistent", f"TMPDIR={name}/tmp", "./strait"]
        words = ["library", "build", "größe 中", "o ü", "--arch", "gfx90a", "--clang", CLANG, *MERGED]
        yield lambda *flags, status=0: run(*start, *words, *flags, status=status).stderr


def test_a_build_in_a_sandbox_leaves_nothing_but_the_library(guest):
    assert "new kernels stay in memory" in guest("--cache", "closed")
    assert os.listdir("tmp") == [] and len(contents("o ü/library")) == 3
    assert set(contents("o ü")) - {f"library/{name}" for name in contents("o ü/library")} == {
        ".strait-library/lock",
        ".strait-library/outputs-2",
    }


def test_a_folder_that_cannot_be_written_stops_one_build_and_no_later_one(guest):
    guest()
    os.mkdir("o ü/library/mine", 0o555)
    before = contents("o ü")
    assert "library/mine: Permission denied" in guest("--format", "yaml", status=1)
    os.chmod("o ü/library/mine", 0o777)
    os.chmod("o ü/library", 0o555)
    assert "library: Permission denied" in guest("--format", "yaml", status=1)
    assert contents("o ü") == before
    os.chmod("o ü/library", 0o755)
    guest("--format", "yaml")
    assert {"mine", "TensileLibrary.yaml"} < set(os.listdir("o ü/library"))
