"""A build replaces only what an earlier build wrote."""

import os
import shutil
from pathlib import Path

import pytest

from compiling.library.builder.libraries import build, command, contents, failure, logic, watched_clang, write
from support.tools import COMPAT, ROOT, run

pytestmark = pytest.mark.usefixtures("clang", "warm_cache")

CATALOG = Path("out/library/TensileLibrary_lazy_gfx90a.dat")
SHARD = "out/library/TensileLibrary_Type_SS_Contraction_l_Ailk_Bljk_Cijk_Dijk_gfx90a"
REFUSAL = "was not written by Strait, or has been changed since"


@pytest.fixture(autouse=True)
def fallback(in_empty_folder):
    logic("logic/hip_s.yaml")


def create(*flags, status=0):
    program = COMPAT / "TensileCreateLibrary"
    words = [*flags, "logic", "out", "HIP"]
    return run(program, "--architecture=gfx90a", *words, status=status, env={"STRAIT_CACHE_DIR": "store"})


def mode(path):
    return os.stat(path).st_mode & 0o777


def test_another_builders_file_is_refused_before_any_compile():
    write(CATALOG, "tuned").chmod(0o640)
    message = failure("gfx90a", *watched_clang(f"touch {os.getcwd()}/compiled"))
    assert f"{CATALOG} {REFUSAL}" in message and "--force" in message
    assert REFUSAL in create("--separate-architectures", "--lazy-library-loading", status=1).stderr
    assert contents() == {CATALOG.name: b"tuned"} and not Path("compiled").exists()
    build("gfx90a", "--force")
    assert b"strait-1" in CATALOG.read_bytes() and mode(CATALOG) == 0o640
    assert build("gfx90a")["written"] == 0


def test_an_output_that_the_user_replaced_is_neither_replaced_nor_removed():
    build("gfx90a")
    before = CATALOG.stat()
    tuned = CATALOG.read_bytes()[:-1] + b"!"
    CATALOG.write_bytes(tuned)
    os.utime(CATALOG, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert f"{CATALOG} {REFUSAL}" in failure("gfx90a")
    assert f"{CATALOG} is from another builder" in failure("gfx90a", "-q", "--layout", "merged", status=0)
    assert CATALOG.read_bytes() == tuned and len(contents()) == 4
    assert REFUSAL in failure("gfx90a")


def test_links_and_folders_are_not_outputs():
    build("gfx90a")
    CATALOG.rename("kept.dat")
    CATALOG.symlink_to("../../kept.dat")
    assert REFUSAL in failure("gfx90a") and CATALOG.is_symlink()
    CATALOG.unlink()
    notes = write(CATALOG / "notes", "mine")
    assert "Is a directory" in failure("gfx90a", "--force") and notes.exists()


def test_a_file_that_appears_during_the_compile_stays():
    flags = watched_clang(f"mkdir -p {CATALOG.parent.absolute()}; echo tuned > {CATALOG.absolute()}")
    assert REFUSAL in failure("gfx90a", *flags, cache=":memory:")
    assert contents() == {CATALOG.name: b"tuned\n"}


def test_a_rebuilt_file_keeps_its_mode():
    build("gfx90a", "--layout", "merged")
    catalog = Path("out/library/TensileLibrary.dat")
    catalog.chmod(0o400)
    logic("logic/hip_s.yaml", speed=2.0)
    assert build("gfx90a", "--layout", "merged")["written"] == 1 and mode(catalog) == 0o400


@pytest.mark.parametrize(
    "path, text",
    [
        (CATALOG, "tuned"),
        (f"{SHARD}-xnack-.hsaco", "CCOB"),
        (f"{SHARD}-xnack-.hsaco", "\x7fELF Cijk_Ailk_Bljk_SB_MT64x64x8_WG16_16_1"),
        ("out/library/TensileManifest.txt", "my notes"),
    ],
    ids=["catalog", "bundle", "kernels", "manifest"],
)
def test_a_library_without_checksums_is_judged_by_its_contents(path, text):
    shutil.copytree(ROOT / "tests/fixtures/library-1", "out")
    original = Path(path).read_bytes()
    write(path, text)
    assert f"{path} {REFUSAL}" in failure("gfx90a:xnack-", source="out/logic")
    Path(path).write_bytes(original)
    build("gfx90a:xnack-", source="out/logic")
    assert sorted(os.listdir("out/.strait-library")) == ["lock", "outputs-2"]


def test_the_manifest_alone():
    manifest = write("out/library/TensileManifest.txt", "Tensile's\n")
    assert REFUSAL in create("--generate-manifest-and-exit", status=1).stderr
    manifest.unlink()
    create()
    built = set(contents())
    create("--generate-manifest-and-exit", "--separate-architectures")
    assert set(contents()) == built and "TensileLibrary_gfx90a.dat" in manifest.read_text()
    create("--library-format=yaml")
    assert set(contents()) ^ built == {"TensileLibrary.dat", "TensileLibrary.yaml"}


def test_generated_sources():
    create("--generate-sources-and-exit")
    source = Path("out/Kernels.cpp")
    source.chmod(0o600)
    logic("logic/hip_s.yaml", depths=(4,))
    create("--generate-sources-and-exit")
    assert "MT8x8x4" in source.read_text() and mode(source) == 0o600
    write(source, source.read_text() + "// mine\n")
    assert REFUSAL in create("--generate-sources-and-exit", status=1).stderr
    assert source.read_text().endswith("// mine\n")


def test_the_depfile():
    write("Makefile", "all:\n")
    assert f"Makefile {REFUSAL}" in failure("gfx90a", "--depfile", "Makefile") and not Path("out").exists()
    for _ in range(2):
        run(*command("build", "gfx90a", "--depfile", "built.d"))
