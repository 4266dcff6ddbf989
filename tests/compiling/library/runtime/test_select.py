"""`strait library select`: Tensile's own answers, and each rule on a catalog of ours."""

import csv
import json
from pathlib import Path

import pytest

from support.catalogs import FALSE, NN, TRUE, predicate, rows, single, solution, table
from support.catalogs import write_catalog, write_lazy
from support.tools import STRAIT, TENSILE, run, skip_without

SIZE = ("-m", 64, "-n", 48, "-k", 40)


def select(library, *flags, status=0):
    return run(STRAIT, "library", "select", library, *flags, status=status)


def solutions(library, *flags):
    return [each["solution"] for each in json.loads(select(library, "--json", *flags).stdout)["selections"]]


def chosen(library, *problems):
    """The index for each problem, which has what differs from SIZE on a gfx90a."""
    with open("problems.csv", "w") as file:
        writer = csv.DictWriter(file, sorted({"batch"}.union(*problems)))
        writer.writeheader()
        writer.writerows({"batch": 1} | problem for problem in problems)
    found = solutions(library, "--arch", "gfx90a", *SIZE, "--problems", "problems.csv")
    return [each and each["index"] for each in found]


def sizes(*keys):
    return [dict(zip("mnk", key)) for key in keys]


def test_every_answer_of_tensiles_selector():
    skip_without(TENSILE.exists(), "the catalogs in STRAIT_TEST_DATA")
    folder = TENSILE / "expected/lazy"
    with open(folder / "selection.csv") as file:
        expected = [tuple(row[8:]) for row in csv.reader(file)][1:]
    keys = ("index", "logic_index", "tile", "code_object")
    found = solutions(folder, "--problems", folder / "selection.csv")
    assert len(expected) == 1680
    assert [
        tuple(str(each[key]) for key in keys) if each else ("none", "", "", "") for each in found
    ] == expected


def test_tensiles_variants_and_its_yaml():
    skip_without(TENSILE.exists(), "the catalogs in STRAIT_TEST_DATA")

    def shard(*flags):
        return solutions(TENSILE / "expected/variants", "--type", "HHS", *flags)[0]["catalog"]

    tuned = ("--arch", "gfx942", "--trans", "TN", "-m", 9, "-n", 1, "-k", 784, "--batch", 64)
    assert shard(*tuned, "--cus", 80).endswith("Dijk_XPU_gfx942.dat")
    large = ("--arch", "gfx942", "--trans", "TN", "-m", 2048, "-n", 2240, "-k", 4096)
    assert shard(*large, "--cus", 80).endswith("Dijk_CU80_XPU_gfx942.dat")
    select(TENSILE / "expected/variants", "--type", "HHS", *large, "--cus", 304, status=1)
    select(TENSILE / "expected/variants", "--type", "HHS", *tuned, "--apu", status=1)
    square = ("--arch", "arcturus", "--trans", "NT", "-m", 512, "-n", 512, "-k", 512)
    assert "fallback" in shard(*square)
    assert "CUEfficiency" in shard(*square, "--cu-efficiency")
    merged = (TENSILE / "expected/merged-hip-gfx1030", "--arch", "navi21", *SIZE)
    (strided,), (arrays,) = solutions(*merged), solutions(*merged, "--pointer-arrays")
    assert (strided["index"], arrays["index"]) == (17, 36)
    assert strided["code_object"] == "Kernels.so-000-gfx1030.hsaco"


LOAD_LIMIT = {"DUorMT0": 8, "DUorMT1": 16, "ShiftPtrElemA": 8, "ShiftPtrElemB": 0}
AMD = predicate("AMDGPU", predicate("And", [predicate("Processor", "gfx90a"), predicate("CUCount", 104)]))
# A predicate, a problem for which it holds, and one for which it does not.
PREDICATES = [
    (predicate("Free0SizeMultiple", 64, 0), {}, {"m": 65}),
    (predicate("Free1SizeMultiple", 48, 0), {}, {"n": 64}),
    (predicate("BoundSizeMultiple", 40, -1), {}, {"k": 64}),
    (predicate("BatchSizeMultiple", 3, 0), {"batch": 6}, {}),
    (predicate("BatchSizeEqual", 3, 0), {"batch": 3}, {"batch": 6}),
    (predicate("SizeEqual", 48, 1), {}, {"n": 49}),
    (predicate("SizeGreaterThan", 40, 3), {"k": 41}, {}),
    (predicate("SizeLessThan", 2, 2), {}, {"batch": 2}),
    (predicate("SizeInRange", {"min": 64, "max": 70}, 0), {}, {"m": 70}),
    (predicate("MaxProblemSizeGreaterThan", 64), {"k": 65}, {"batch": 100}),
    (predicate("LeadingFree0SizesGreaterOrEqual", 64), {}, {"m": 63}),
    (predicate("LeadingFree1SizesGreaterOrEqual", 48), {}, {"n": 47}),
    (predicate("GlobalSplitUCheckMinK", 40), {}, {"k": 39}),
    (predicate("StrideAEqual", 40, 1), {"trans": "TN"}, {}),
    (predicate("StrideBEqual", 40 * 48, 2), {}, {"ldb": 41}),
    (predicate("CDStridesEqual"), {}, {"ldc": 65}),
    (predicate("CEqualsD"), {"c_is_d": "yes"}, {}),
    (predicate("BetaZero"), {"beta": 0}, {}),
    (predicate("BetaValue", "1"), {"beta": 1}, {"beta": -1}),
    (predicate("AlphaValue", -1), {"alpha": -1}, {"alpha": 1}),
    (predicate("AIGreaterThanEqual", 2.5), {}, {"k": 1}),
    (predicate("AILessThanEqual", 0.5), {"k": 1}, {}),
    (predicate("DeterministicMode", False), {}, {"deterministic": 1}),
    (predicate("StridedBatched", False), {"pointer-arrays": "TRUE"}, {}),
    (predicate("HighPrecisionAccumulate", True), {"type": "HHS"}, {"type": "H"}),
    (predicate("TypesEqual", ["Int8", "Int8", "Int32", "Int32"]), {"type": "i8ii"}, {"type": "4xi8II"}),
    (
        predicate("OperationIdentifierEqual", NN.replace("Ailk", "AlikC")),
        {"type": "Z", "trans": "CN"},
        {"trans": "CN"},
    ),
    (predicate("BufferStoreOffsetLimitCheck", 64), {"ldd": 2**24 - 1}, {"ldd": 2**24}),
    (predicate("BufferLoadOffsetLimitCheck", LOAD_LIMIT), {"lda": 2**27 - 2}, {"lda": 2**27 - 1}),
    (predicate("BufferLoadOffsetLimitCheck", LOAD_LIMIT), {"ldb": 2**25}, {"ldb": 2**25, "type": "D"}),
    (predicate("WorkspaceCheck"), {"workspace": 64 * 48 * 8}, {"workspace": 64 * 48 * 8 - 1}),
    (predicate("Not", predicate("BetaOne")), {}, {"beta": 1}),
    (predicate("Or", [FALSE, predicate("Fp16AltImpl"), predicate("CUEfficiency")]), {"cu_efficiency": 1}, {}),
    (AMD, {"cus": 104, "arch": "gfx90a:xnack+"}, {"cus": 104, "arch": "gfx908"}),
    (predicate("IsAPU", 1), {"apu": 1}, {"apu": 0}),
]


@pytest.mark.parametrize("extension", ["dat", "yaml"])
@pytest.mark.parametrize("when, holds, fails", PREDICATES, ids=[row[0]["type"] for row in PREDICATES])
def test_predicate(when, holds, fails, extension):
    catalog = write_catalog(f"c.{extension}", [solution(1, when, workspaceSizePerElemC=8), solution(2)])
    assert chosen(catalog, holds, fails) == [1, 2]


def matching(distance, *entries, unfit=()):
    each = [solution(index, FALSE if index in unfit else TRUE) for index in {entry[1] for entry in entries}]
    return write_catalog("c.dat", each, table(distance, *entries))


@pytest.mark.parametrize(
    "distance, index", [("Euclidean", 1), ("Manhattan", 2), ("Ratio", 3), ("JSD", 4), ("Random", 5)]
)
def test_each_distance_has_its_own_nearest(distance, index):
    keys = [[1030, 130, 40], [1000, 100, 80], [1200, 100, 10], [9000, 900, 90], [1, 1, 1]]
    catalog = matching(distance, *((key, place, float(place)) for place, key in enumerate(keys, 1)))
    assert chosen(catalog, *sizes((1000, 100, 10))) == [index]


def test_speed_breaks_a_tie_but_not_beyond_where_the_search_stops():
    catalog = matching(
        "Euclidean", ([8, 1, 1], 1, 9.0), ([12, 1, 1], 2, 1.0), ([50, 8, 1], 3, 9.0), ([50, 12, 1], 4, 1.0)
    )
    assert chosen(catalog, *sizes((10, 1, 1), (50, 10, 1))) == [2, 3]


def test_the_nearest_that_fits_is_chosen():
    catalog = matching(
        "Euclidean", ([9, 9, 9], 1, 1.0), ([99, 99, 99], 2, 1.0), ([9, 9, 9], 3, 2.0), unfit=[3]
    )
    assert chosen(catalog, *sizes((9, 9, 9), (90, 90, 90))) == [1, 2]


def test_equality_tries_only_the_fastest_of_the_very_size_and_then_falls_through():
    exact = table("Equality", ([8, 8, 2, 8], 1, 1.0), ([9, 9, 1, 9], 1, 1.0), ([9, 9, 1, 9], 2, 2.0))
    node = rows((predicate("EqualityMatching"), exact), (TRUE, table("Euclidean")), (TRUE, single(3)))
    catalog = write_catalog("c.dat", [solution(1), solution(2, FALSE), solution(3)], node)
    problems = sizes((8, 8, 8), (9, 9, 9), (99, 9, 9))
    assert chosen(catalog, problems[0] | {"batch": 2}, *problems) == [1, 3, 3, 3]


def test_a_grid_gives_the_point_that_covers_the_problem_and_its_nearest_k():
    keys = [[64, 64, 10], [64, 64, 1000], [64, 256, 10], [256, 64, 10], [256, 256, 10]]
    entries = [(key, place, 0) for place, key in enumerate(keys, 1)]
    problems = sizes((1, 1, 20), (64, 64, 900), (64, 65, 10), (65, 1, 10), (1, 999, 10), (40000, 999, 10))
    assert chosen(matching("GridBased", *entries), *problems) == [1, 2, 3, 4, 3, 5]
    assert chosen(matching("GridBased", *entries, unfit=[1, 2, 5]), *problems) == [3, 3, 3, 4, 3, 4]


@pytest.mark.parametrize(
    "node, name",
    [
        (rows((predicate("Lucky"), single(1))), "the predicate Lucky"),
        (rows((predicate("Not", predicate("Lucky")), single(1))), "the predicate Lucky"),
        (rows((predicate("SizeEqual", 1, 4), single(1))), "the predicate SizeEqual of index 4"),
        ({"type": "DecisionTree"}, "the node DecisionTree"),
        (table("Cosine"), "the distance Cosine"),
        (table("Euclidean") | {"properties": [predicate("Mood")]}, "the property Mood"),
    ],
)
def test_what_is_unknown_is_an_error_only_where_it_decides(node, name):
    catalog = write_catalog("c.yaml", [solution(1)], rows((predicate("BetaZero"), node), (TRUE, single(1))))
    assert chosen(catalog, {}) == [1]
    error = select(catalog, "--arch", "gfx90a", *SIZE, "--beta", 0, status=1).stderr
    assert "c.yaml:" in error and f"depends on {name}, which Strait does not know" in error
    assert json.loads(run(STRAIT, "library", "inspect", catalog, "--json").stdout)["unknown"] == [name]


def test_a_folder_is_searched_in_rocblas_order_and_shards_are_read_on_demand():
    write_lazy("out/library", "gfx90a", "TensileLibrary_Type_SS_fallback", [solution(1)], "yaml")
    write_lazy("out/library", "gfx942", "TensileLibrary_Type_SS_gfx942", []).write_text("damaged")
    for name, index in (("_gfx90a", 2), ("_gfx908", 3), ("", 4), ("_sm_90a", 5)):
        write_catalog(f"out/library/TensileLibrary{name}.dat", [solution(index)])
    targets = ("gfx90a", "gfx908", "navi21", "sm_90")
    assert chosen("out", *({"arch": target} for target in targets)) == [1, 3, 4, 5]
    assert "SS_gfx942.dat is not a catalog" in select("out", "--arch", "gfx942", *SIZE, status=1).stderr
    Path("out/library/TensileLibrary.dat").unlink()
    error = select("out", "--arch", "navi21", *SIZE, status=1).stderr
    assert "no catalog for gfx1030, only for gfx90a, gfx942" in error


def test_the_text_says_what_cannot_be_launched():
    catalog = write_catalog("c.dat", [solution(1, sourceKernel=False) | {"name": "k\x1b[2J"}, solution(2)])
    text = select(catalog, "--arch", "gfx90a", *SIZE).stdout
    assert "TensileLibrary_gfx90a.co (missing)" in text and "assembly" in text and "\x1b" not in text
    assert chosen(catalog, {"launchable_only": 1}) == [2]


def test_a_spreadsheets_csv():
    Path("p.csv").write_bytes(b'\xef\xbb\xbfNote;ARCH;M;N;K\r\n\r\n"a;b";navi21;8;8;8\r\nc;sm_90;9;9;9\r\n')
    catalog = write_catalog("c.dat", [solution(7, predicate("SizeEqual", 8, 0))])
    lines = select(catalog, "--problems", "p.csv").stdout.splitlines()
    assert lines[1].split()[-3:] == ["7", "64x32x8", "Kernels.so-000-gfx1030.hsaco"] and lines[2].endswith(
        "none"
    )
    Path("p.csv").write_text("arch,m,n,k\ngfx90a,1,1,1\ngfx90a,1,-1,1\n")
    assert "p.csv:3: n is '-1'" in select(catalog, "--problems", "p.csv", status=1).stderr


@pytest.mark.parametrize(
    "flags, message",
    [
        (("--type", "Q"), "must be one of S, D, C, Z, H, HHS"),
        (("--trans", "N"), "two of the letters"),
        (("--lda", 63), "lda is 63, and must be from 64"),
        (("-k", 2**31), "k is 2147483648"),
        (("--arch", "navy21"), "navi21"),
    ],
)
def test_a_wrong_flag(flags, message):
    catalog = write_catalog("c.dat", [solution(1)])
    assert message in select(catalog, "--arch", "gfx90a", *SIZE, *flags, status=2).stderr
