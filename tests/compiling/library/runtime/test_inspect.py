"""`strait library inspect`, and what it says of damaged catalogs."""

import json
import os
from pathlib import Path

import pytest

from support.catalogs import msgpack, predicate, single, solution, table, write_catalog, write_lazy
from support.tools import STRAIT, TENSILE, run, skip_without


def inspect(library, *flags, status=0):
    return run(STRAIT, "library", "inspect", library, *flags, status=status)


@pytest.mark.parametrize("folder", ["lazy", "variants"])
def test_tensiles_catalogs_name_the_files_of_its_manifest(folder):
    skip_without(TENSILE.exists(), "the catalogs in STRAIT_TEST_DATA")
    folder = TENSILE / "expected" / folder
    found = json.loads(inspect(folder, "--json", status=1).stdout)
    manifest = (
        (folder / "TensileManifest.txt").read_text().replace("-xnack-", "").replace("-xnack+", "").split()
    )
    catalogs = {name for each in found["catalogs"] for name in (each["file"], *each["shards"])}
    assert catalogs == {name for name in manifest if name.endswith(".dat")}
    assert (
        {name for name in manifest if name.endswith(".co")}
        < set(found["missing_code_objects"])
        < set(manifest)
    )
    assert found["unknown"] == found["errors"] == []


def test_a_damaged_shard_hides_nothing_else():
    write_lazy("l", "gfx90a", "TensileLibrary_Type_SS_fallback", [solution(1), solution(2, globalSplitU=4)])
    write_lazy("l", "gfx908", "TensileLibrary_Type_SS_fallback", [solution(1), solution(2, globalSplitU=4)])
    write_lazy("l", "gfx942", "TensileLibrary_Type_SS_gfx942", []).unlink()
    Path("l/TensileLibrary_Type_SS_fallback_gfx90a-xnack-.hsaco").touch()
    found = json.loads(inspect("l", "--json", status=1).stdout)
    assert [each["arch"] for each in found["catalogs"]] == ["gfx908", "gfx90a", "gfx942"]
    assert [(each["name"], bool(each["refusal"])) for each in found["solutions"]] == [
        ("k1", False),
        ("k2", True),
    ]
    assert found["missing_code_objects"] == ["TensileLibrary_Type_SS_fallback_gfx908.hsaco"]
    text = inspect("l", status=1)
    assert "SS_gfx942.dat: No such file" in text.stderr
    assert "TensileLibrary_lazy_gfx90a.dat lazy none 1 2 1 0" in " ".join(text.stdout.split())


def test_yaml_with_a_bom_crlf_and_aliases():
    first = json.dumps(solution(1)).replace('"sizeMapping": ', '"sizeMapping": &sizes ')
    second = json.dumps(solution(2) | {"sizeMapping": 0}).replace('"sizeMapping": 0', '"sizeMapping": *sizes')
    text = (
        f"\ufeff---\n# note\nlibrary:\n  type: Single\n  index: 2\n\nsolutions:\n- {first}\n- {second}\n...\n"
    )
    Path("c.yaml").write_text(text, newline="\r\n")
    assert [each["tile"] for each in json.loads(inspect("c.yaml", "--json").stdout)["solutions"]] == [
        "64x32x8"
    ] * 2


def catalog(solutions, node=single(1), **members):
    return msgpack({"solutions": solutions, "library": node, **members})


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
DAMAGE = [
    ("dat", b"", "is empty"),
    ("dat", b"version https://git-lfs", "is not a catalog"),
    ("dat", catalog([solution(1)])[:-3], "the file is cut short"),
    ("dat", catalog([solution(1)]) + b"\0", "bytes after the end"),
    ("dat", b"\x81\xa1a\xdd\xff\xff\xff\xff", "byte 8: the file is cut short"),
    ("dat", b"\x81\xa1a" + b"\x91" * 10**6, "nested more than 64 deep"),
    ("dat", b"\x81\x01\x01", "byte 1: a key is not a text"),
    ("dat", msgpack({"library": 1}), "the catalog has no solutions"),
    ("dat", catalog([solution(2)]), "index 1 is that of no solution"),
    ("dat", catalog([solution(1), solution(1)]), "index 1 is that of two solutions"),
    ("dat", catalog([solution(1, macroTile=[0, 1, 1])]), "macroTile is 0, and must be at least 1"),
    ("dat", catalog([solution(1, predicate("SizeMultiple", 0, 0))]), "value is 0, and must be at least 1"),
    ("dat", catalog([solution(1)], table("Euclidean", ([1, 2], 1, 1.0))), "key does not have 3 numbers"),
    (
        "dat",
        catalog([solution(1)], table("Euclidean", ([1, 2, 3], 1, float("nan")))),
        "speed is not a number",
    ),
    ("dat", catalog([], predicate("Placeholder", "../other")), "is not the name of a shard"),
    ("dat", catalog([], predicate("Placeholder", "c")), "is a shard, and names further shards"),
    ("dat", catalog([], version="strait-2"), "has the format strait-2, and this Strait reads strait-1"),
    ("yaml", b"solutions: []\nlibrary: {type: Problem,\n  rows: 7}\n", ":3: rows is not a list"),
    ("yaml", b"solutions: []\nlibrary: a: b\n", ":2: mapping values are not allowed"),
    ("yaml", b"a: &a [*a]\n", ":1: an alias is inside the value that it names"),
    ("yaml", b"a: *b\n", ":1: an alias names no anchor"),
    ("yaml", BOMB.encode(), "aliases repeat more than"),
    ("yaml", b"[" * 10**6, "nested more than 64 deep"),
]


@pytest.mark.parametrize("extension, contents, cause", DAMAGE, ids=[row[2] for row in DAMAGE])
def test_damage_is_named(extension, contents, cause):
    path = Path(f"c.{extension}")
    path.write_bytes(contents)
    error = inspect(path, status=1).stderr
    assert str(path.resolve()) in error and cause in error


def test_what_is_no_library():
    assert "cannot open absent: No such file" in inspect("absent", status=1).stderr
    assert "has no catalog, such as TensileLibrary.dat" in inspect(".", status=1).stderr
    os.mkfifo("pipe.dat")
    assert "not a regular file" in inspect("pipe.dat", status=1).stderr
    os.truncate(write_catalog("c.dat", [solution(1)]), 2**30 + 1)
    assert "larger than 1 GiB" in inspect("c.dat", status=1).stderr
