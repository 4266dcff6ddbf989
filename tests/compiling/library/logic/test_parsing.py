import json
import os
from pathlib import Path

import pytest
import yaml

from compiling.library.logic.catalogs import (
    LOGIC,
    Library,
    catalog_of,
    changed,
    error_of,
    leaves,
    tiles,
    write_logic,
)
from support.tools import BUILD, run

AS_MAP = """\
Library:
  table: [[[512, 256, 2, 128], [0, 70.5]], [[32, 64, 1, 16], [1, 0.25]]]
  indexOrder: [2, 3, 0, 1]
  distance: Euclidean
LibraryType: Matching
Solutions: [{ThreadTile: [4, 2], ProblemType: derive}, {ThreadTile: [2, 2], DepthU: 16}]
ProblemType: {DataType: 0, TransposeA: false, TransposeB: true}
ArchitectureName: gfx90a
"""
SECOND = "  - DepthU: 16\n    ThreadTile: [2, 2]\n    WorkGroup: [16, 16, 1]\n"
# Nine to the power of twenty values, if it were expanded.
BOMB = "[&a0 {}" + "".join(f", &a{n + 1} {{<<: [{', '.join([f'*a{n}'] * 9)}]}}" for n in range(20)) + "]"


def test_a_file_gives_its_tiles_and_its_sorted_table():
    catalog = catalog_of(LOGIC)
    assert tiles(catalog) == [(64, 32, 8), (32, 32, 16)]
    [(path, matching)] = leaves(catalog["library"])
    assert path[1] == "Contraction_l_Ailk_Bjlk_Cijk_Dijk"
    assert matching["table"] == [
        {"key": [32, 64, 16], "index": 1, "speed": 0.25},
        {"key": [512, 256, 128], "index": 0, "speed": 70.5},
    ]


SAME = {
    "CRLF": LOGIC.replace("\n", "\r\n"),
    "BOM": "\ufeff" + LOGIC,
    "UTF-16": LOGIC.encode("utf-16"),
    "no last newline": LOGIC.rstrip(),
    "comments and blank lines": "# Größe\n" + LOGIC.replace("\n", "  # note\n\n"),
    "document marks": "%YAML 1.1\n---\n" + LOGIC + "...\n---\n",
    "lower case": LOGIC.lower(),
    "upper case": LOGIC.upper(),
    "JSON": json.dumps(yaml.safe_load(LOGIC)),
    "wrapped list": changed("[512, 256, ", "[512,\n      256, "),
    "numbers as booleans": changed("A: false", "A: 0", "B: true", "B: 1"),
    "quoted number": changed("DepthU: 16", "DepthU: '16'"),
    "letter as type": changed("DataType: 0", "DataType: s"),
    "code name": changed("gfx90a", "aldebaran"),
    "feature": changed("gfx90a", "gfx90a:xnack-"),
    "architecture in a map": changed("gfx90a", "{Architecture: gfx90a, CUCount: null}"),
    "alias": changed("[16, 16, 1]", "&w [16, &n 16, 1]", "[16, 16, 1]", "*w", "U: 16", "U: *n"),
    "merge": changed("[Device 0050]", "&d {DepthU: 4, ThreadTile: [2, 2]}",
                     SECOND, "  - {DepthU: 16, <<: *d}\n"),
    "merges": changed(SECOND, "  - {<<: [{DepthU: 16}, {DepthU: 4}], ThreadTile: [2, 2]}\n"),
    "unused alias bomb": changed("[Device 0050]", BOMB),
    "missing keys": changed("  UseBeta: true\n", "", "    WorkGroup: [16, 16, 1]\n", "", "U: 8", "U: -1"),
    "transpose by indices": changed("TransposeB: true", "IndexAssignmentsB: [1, 3, 2]"),
    "stale macro tile": changed("DepthU: 8", "DepthU: 8\n    MacroTile0: 16"),
    "matrix cores": changed("[4, 2]", "[1, 32]\n    MatrixInstruction: [32, 32, 2, 1]\n    MacroTile0: 64"
                            "\n    MacroTile1: 32"),
    "more sizes": changed("2, 128]", "2, 128, 512, 512, 512, 256]"),
    "another order": changed("[2, 3, 0, 1]", "[1, 2, 3, 0]", "512, 256, 2, 128", "128, 512, 256, 2",
                             "32, 64, 1, 16", "16, 32, 64, 1"),
    "optional entries": LOGIC + "- null\n- DeviceEfficiency\n- null\n- Euclidean\n- null\n- future\n",
    "rows outside the table": changed("[Device 0050]", "|\n  - - [1, 2, 3, 4]\n    - [0, 1.0]"),
    "map": AS_MAP,
}  # fmt: skip


@pytest.mark.parametrize("name", SAME)
def test_another_spelling_gives_the_same_catalog(name):
    assert catalog_of(SAME[name]) == catalog_of(LOGIC)


def test_plain_rows_are_read_as_libyaml_reads_them():
    rows = [f"  - - [{n}, 7, 1, {n % 91}, 8, 8]\n    - [{n % 2}, {n}.5e-2]\n" for n in range(4000)]
    rows[5] = "  - - [5, 7,\n      1, 2]\r\n    - [0, 3]\r\n"
    rows[3990] = "  - - [9, 9, 9, 9]  # measured again\n    - [1, .nan]\n"
    # The first row lies across the end of the first block that is searched.
    text = changed(
        "  - - [32", "".join(rows) + "  - - [32", "aldebaran", "a" * (65541 - LOGIC.index("\n  - - ["))
    )
    assert catalog_of(text) == catalog_of(text.replace("  - - [", "  - - [ "))
    assert error_of(changed("[1, 3001.5", "[2, 3001.5", text=text)).startswith("logic/a.yaml:6022: this row")


BROKEN = {
    "empty": ("", 1, "must be a list"),
    "Git LFS pointer": ("version https://git-lfs.github.com/spec/v1\nsize 12\n", 1, "must be a list"),
    "cut": (LOGIC[: LOGIC.index("- null")], 20, "ends before entry 9"),
    "cut in a list": (LOGIC[: LOGIC.index(", 128]")], 17, "(line 16)"),
    "tab": (changed("  UseBeta", "\tUseBeta"), 8, "tab"),
    "Latin-1": (changed("UseBeta: true", "UseBeta: true # Größe").encode("latin-1"), 8, "UTF-8"),
    "two documents": (LOGIC + "---\n" + LOGIC, 22, "second document"),
    "architecture": (changed("gfx90a", "../x"), 3, "'../x'"),
    "type": (changed("DataType: 0", "DataType: 14"), 5, "DataType must be a code from 0 to 13"),
    "operation": (changed("UseBeta: true", "OperationType: GEM"), 8, "must be GEMM, not 'GEM'"),
    "feature": (changed("UseBeta: true", "UseInitialStrides: flase"), 8, "must be true or false"),
    "no type": (changed("DataType", "Type"), 5, "lacks DataType"),
    "no transpose": (changed("TransposeB", "Other"), 5, "lacks TransposeB"),
    "contradiction": (changed("UseBeta: true", "IndexAssignmentsA: [3, 0, 2]"), 5, "TransposeA contradicts"),
    "boolean": (changed("UseBeta: true", 'UseBeta: "\\e[2J"'), 8, "UseBeta must be true or false"),
    "solution's type": (changed("DepthU: 16", "ProblemType: {DataType: 1}"), 12, "the file's, on line 5"),
    "zero": (changed("[4, 2]", "[0, 2]"), 10, "ThreadTile must be a whole number from 1"),
    "short tile": (changed("[4, 2]", "[4]"), 10, "ThreadTile must have 2 numbers, not 1"),
    "order": (changed("[2, 3, 0, 1]", "[2, 3, 0, 0]"), 15, "index order"),
    "size": (changed("512", "4294967296"), 16, "not '4294967296'"),
    "position": (changed("[1, 0.25]", "[2, 0.25]"), 19, "names solution 2, but the file has 2 solutions"),
    "speed": (changed("70.5", "fast"), 17, "speed must be a number"),
    "half a row": (changed("    - [0, 70.5]\n", ""), 17, "[solution, speed]"),
    "lost dash": (changed("  - - [32", "    - [32"), 18, "more than two parts"),
    "metric": (LOGIC + "- null\n- Speed\n", 22, "DeviceEfficiency or CUEfficiency"),
    "distance": (LOGIC + "- null\n" * 3 + "- Near\n", 24, "Euclidean, Equality or GridBased"),
    "map without solutions": (changed("Solutions", "Other", text=AS_MAP), 1, "lacks Solutions"),
    "unknown alias": (changed("[4, 2]", "*tile"), 10, "anchor 'tile'"),
    "alias in itself": (changed("[4, 2]", "&t [*t, 2]"), 10, "anchor 't'"),
    "alias bomb": (changed("[Device 0050]", BOMB, "DepthU: 8", "<<: *a20"), 9, "aliases expand to more than"),
    "nesting": (changed("[Device 0050]", "[" * 100_000), 4, "nested more than 32 deep"),
    "long value": (changed("aldebaran", "a" * 2**21), 2, "longer than 1"),
    "many solutions": (changed(SECOND, "  - {}\n" * 65536), 65547, "more than 65,536 solutions"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named_with_line_and_cause(name):
    text, line, cause = BROKEN[name]
    error = error_of(text)
    assert error.startswith(f"logic/a.yaml:{line}: ") and cause in error
    assert error.rstrip("\n").isprintable()


@pytest.mark.parametrize(
    "text, reason",
    [
        (changed("Library:", "Library: [{trees: []}]\nOther:", text=AS_MAP), "decision trees"),
        (LOGIC + "- null\n- ExperimentalStreamK\n", "metric is experimental"),
        (changed("DataType: 0", "DataType: 10"), "no kernels from Float8"),
        (changed("UseBeta: true", "ComputeDataType: 1"), "with sums in Double"),
        (changed("UseBeta: true", "F32XdlMathOp: 9"), "F32XdlMathOp"),
        (changed("UseBeta: true", "Batched: false"), "Batched"),
        (changed("UseBeta: true", "ZeroPadA: [[0, 3, 1, 1]]"), "ZeroPadA"),
        (changed("UseBeta: true", "IndexAssignmentsA: [0, 3, 4, 2]"), "IndexAssignmentsA"),
        (changed("gfx90a", "gfx908"), "for gfx908, which is not a target"),
        ("language: c++\n---\nlanguage: c\n", "not a logic file"),
    ],
    ids=range(10),
)
def test_what_has_no_kernels_is_left_out_with_its_reason(text, reason):
    write_logic({"a.yaml": LOGIC, "aldebaran_b.yaml": text})
    library = Library()
    [warning] = library.warnings
    assert warning.startswith("logic/aldebaran_b.yaml: left out") and reason in warning
    assert library.catalogs["TensileLibrary.dat"] == catalog_of(LOGIC)


@pytest.mark.parametrize(
    "keys, types",
    [
        ("DataType: 4", "HH"),
        ("DataType: 4\n  ComputeDataType: 0", "HH_HPA"),
        ("DataType: 4\n  ComputeDataType: 4\n  HighPrecisionAccumulate: true", "HH_HPA"),
        ("DataType: 4\n  DestDataType: 0\n  ComputeDataType: 0", "HS_HPA"),
        ("DataType: 7\n  ComputeDataType: 7\n  HighPrecisionAccumulate: true", "BB_HPA"),
        ("DataType: 5\n  DestDataType: 6", "4xi8I_HPA"),
    ],
)
def test_old_and_new_ways_to_give_the_type_of_the_sums(keys, types):
    write_logic({"a.yaml": changed("DataType: 0", keys)})
    assert (
        f"TensileLibrary_Type_{types}_Contraction_l_Ailk_Bjlk_Cijk_Dijk_gfx90a.dat"
        in Library(layout="lazy").catalogs
    )


def test_files_are_found_once_by_name_or_by_their_first_lines():
    write_logic(
        {
            "deep/er/mine.YML": LOGIC,
            "theirs.yaml": changed("gfx90a", "gfx908", "- null", "- [broken"),
            "navi21_x.yaml": "[broken",
            "._mine.yaml": "[broken",
            "TensileLibrary.yaml": "[broken",
            "notes.txt": "[broken",
        }
    )
    Path("logic/deep/loop").symlink_to("..")
    Path("logic/arcturus.yaml").symlink_to("deep/er/mine.YML")
    Path("logic/link.yaml").symlink_to("deep/er/mine.YML")
    for root in ["logic", "logic/link.yaml"]:
        library = Library(logic=root)
        assert len(tiles(library.catalogs["TensileLibrary.dat"])) == 2 and not library.warnings


@pytest.mark.parametrize(
    "make", [os.mkfifo, lambda path: os.symlink("gone", path)], ids=["pipe", "dangling link"]
)
def test_a_file_that_cannot_be_read_is_an_error(make):
    write_logic({"a.yaml": LOGIC})
    make("logic/b.yaml")
    result = run(BUILD / "tests/write_catalogs", "logic", "out", "gfx90a", "merged", "msgpack", status=1)
    assert "logic/b.yaml" in result.stderr
