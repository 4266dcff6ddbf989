import csv
import json
import re
from pathlib import Path

import pytest

from compiling.library.logic.catalogs import (
    EIGHT,
    LOGIC,
    Library,
    catalog_of,
    changed,
    leaves,
    load,
    tiles,
    write_logic,
)
from support.tools import ROOT, STRAIT, TENSILE, run, skip_without

SHARD = "TensileLibrary_Type_SS_Contraction_l_Ailk_Bjlk_Cijk_Dijk"
FALLBACK = changed("gfx90a", "fallback", "[4, 2]", "[4, 4]")
THREE = {
    "tuned.yaml": LOGIC,
    "hip.yaml": FALLBACK,
    "cuda.yaml": changed("gfx90a", "sm_90", "[4, 2]", "[8, 8]"),
}
TARGETS = "gfx90a:xnack+,gfx90a:xnack-,gfx1103,sm_90"
MAIN = [
    f"Kernels.so-000-{name}"
    for name in "gfx1103.hsaco gfx90a-xnack+.hsaco gfx90a-xnack-.hsaco sm_90.cubin".split()
]


def names(catalog):
    return {solution["name"] for solution in catalog["solutions"]}


def indices(catalog):
    return sorted(solution["index"] for solution in catalog["solutions"])


def test_a_merged_library_keeps_nvidia_out_of_the_catalog_that_rocblas_reads():
    write_logic(THREE)
    library = Library(TARGETS)
    assert sorted(library.catalogs) == ["TensileLibrary.dat", "TensileLibrary_sm_90.dat"]
    rows = {
        name: [row["predicate"] for row in catalog["library"]["rows"]]
        for name, catalog in library.catalogs.items()
    }
    assert rows["TensileLibrary.dat"] == [
        {"type": "AMDGPU", "value": {"type": "Processor", "value": "gfx90a"}},
        {"type": "TruePred"},
    ]
    assert rows["TensileLibrary_sm_90.dat"] == [
        {"type": "NVIDIAGPU", "value": {"type": "Processor", "value": "sm_90"}},
        {"type": "TruePred"},
    ]
    assert indices(library.catalogs["TensileLibrary.dat"]) == [0, 1, 2, 3]
    assert list(Library("sm_90").catalogs) == ["TensileLibrary.dat"]


def test_each_target_gets_its_own_kernels_and_the_fallbacks_once():
    write_logic(THREE)
    library = Library(TARGETS, "separate")
    assert list(library.kernels) == MAIN and len(library.catalogs) == 3
    for file, architecture, count in zip(MAIN, ["gfx1103", "gfx90a", "gfx90a", "sm_90"], [2, 3, 3, 3]):
        assert len(library.kernels[file]) == count
        assert set(library.kernels[file]) == names(library.catalogs[f"TensileLibrary_{architecture}.dat"])
    assert indices(library.catalogs["TensileLibrary_gfx90a.dat"]) == [0, 1, 0x90A << 18, (0x90A << 18) + 1]


def test_a_lazy_library_has_the_files_that_the_loader_opens():
    write_logic(THREE)
    library = Library(TARGETS, "lazy")
    expected = {name: set() for name in MAIN}
    for shard, endings in {
        "fallback": ["_" + name.removeprefix("Kernels.so-000-") for name in MAIN],
        "gfx90a": ["-xnack+.hsaco", "-xnack-.hsaco"],
        "sm_90": [".cubin"],
    }.items():
        for ending in endings:
            expected[f"{SHARD}_{shard}{ending}"] = names(library.catalogs[f"{SHARD}_{shard}.dat"])
    assert {name: set(kernels) for name, kernels in library.kernels.items()} == expected
    for architecture, shards in {"gfx1103": [], "gfx90a": ["gfx90a"], "sm_90": ["sm_90"]}.items():
        tree = library.catalogs[f"TensileLibrary_lazy_{architecture}.dat"]
        assert [leaf["value"] for _, leaf in leaves(tree["library"])] == [
            f"{SHARD}_{s}" for s in [*shards, "fallback"]
        ]
    assert {catalog["version"] for catalog in library.catalogs.values()} == {"strait-1"}
    assert not library.warnings
    assert "sramecc" in Library("gfx90a:sramecc+", "lazy").warnings[0]


def test_the_particular_is_tried_before_the_general():
    write_logic(
        {
            "1.yaml": FALLBACK,
            "2.yaml": LOGIC,
            "3.yaml": LOGIC + "- null\n" * 2 + "- Fp16AltImpl\n",
            "4.yaml": LOGIC + "- null\n" * 2 + "- Fp16AltImpl\n- null\n- Fp16AltImplRound\n",
            "5.yaml": LOGIC + "- null\n- CUEfficiency\n",
            "6.yaml": changed("gfx90a", "{Architecture: gfx90a, IsAPU: 1}"),
            "7.yaml": changed("gfx90a", "{Architecture: gfx90a, CUCount: 104}"),
            "8.yaml": LOGIC + "- null\n" * 3 + "- GridBased\n",
            "9.yaml": LOGIC + "- null\n" * 3 + "- Equality\n",
        }
    )
    catalogs = Library(layout="lazy").catalogs
    found = list(leaves(catalogs["TensileLibrary_lazy_gfx90a.dat"]["library"]))
    assert [leaf["value"].replace("_Contraction_l_Ailk_Bjlk_Cijk_Dijk", "") for _, leaf in found] == [
        "TensileLibrary_Type_SS_" + ending
        for ending in "CU104_gfx90a APU_gfx90a CUEfficiency_gfx90a Fp16AltRnz_Fp16Alt_gfx90a "
        "Fp16Alt_gfx90a gfx90a fallback".split()
    ]
    assert [test["type"] for test in found[3][0][2:5]] == ["TruePred", "Fp16AltImpl", "Fp16AltImplRound"]
    first = 0x90A << 18
    tables = leaves(catalogs[f"{SHARD}_gfx90a.dat"]["library"])
    assert [(path[0]["type"], leaf["distance"], leaf["table"][0]) for path, leaf in tables] == [
        ("EqualityMatching", "Equality", {"key": [32, 64, 1, 16], "index": first + 15, "speed": 0.25}),
        ("TruePred", "GridBased", {"key": [32, 64, 16], "index": first + 13}),
        ("TruePred", "Euclidean", {"key": [32, 64, 16], "index": first + 11, "speed": 0.25}),
    ]


def test_an_assembly_solution_becomes_a_source_kernel_for_any_size():
    assembly = (
        "KernelLanguage: Assembly\n    GlobalSplitU: 4\n    AssertFree0ElementMultiple: 8\n    DepthU: 8"
    )
    assert catalog_of(changed("DepthU: 8", assembly)) == catalog_of(LOGIC)
    solution = catalog_of(changed("UseBeta: true", "UseBeta: false"))["solutions"][0]
    assert solution["sizeMapping"]["sourceKernel"] and solution["sizeMapping"]["globalSplitU"] == 1
    assert [test["type"] for test in solution["problemPredicate"]["value"]] == (
        "StrideAEqual StrideBEqual StrideCEqual StrideDEqual OperationIdentifierEqual BetaZero "
        "StridedBatched TypesEqual HighPrecisionAccumulate F32XdlMathOp StochasticRounding"
    ).split()


def test_the_catalog_gives_the_tile_that_was_fitted():
    catalog = catalog_of(changed("[4, 2]", "[4000000000, 64]"))
    m, n, depth = tiles(catalog)[0]
    assert m * n <= 65536 and f"MT{m}x{n}x{depth}" in catalog["solutions"][0]["name"]


@pytest.mark.parametrize("layout", ["merged", "lazy"])
def test_yaml_holds_what_msgpack_does(layout):
    no_table = changed("gfx90a", "gfx1103", text=LOGIC[: LOGIC.index("- - - [512")]) + "- []\n- null\n"
    write_logic(THREE | {"small.yaml": changed("0.25", "1e-05", "70.5", "70"), "no-table.yaml": no_table})
    packed = Library(TARGETS, layout).catalogs
    assert Library(TARGETS, layout, "yaml").catalogs == {
        name[:-3] + "yaml": value for name, value in packed.items()
    }


def test_the_bytes_do_not_depend_on_the_folder_or_on_the_other_targets():
    write_logic(THREE)
    Library("gfx90a", "lazy", out="alone")
    Library(TARGETS, "lazy", logic=Path("logic").rename("moved").resolve(), out="together")
    alone = list(Path("alone").iterdir())
    assert len(alone) == 3
    assert all(path.read_bytes() == Path("together", path.name).read_bytes() for path in alone)


def test_the_logic_that_we_ship_covers_every_type():
    library = Library("gfx1031", logic=ROOT / "examples/library/logic/hip")
    assert not library.warnings
    problems = {
        str(solution["problemType"]) for solution in library.catalogs["TensileLibrary.dat"]["solutions"]
    }
    assert len(problems) == 108


def comparable(catalog):
    """What does not depend on the order in which files were read, or on the kernels being Tensile's."""

    def describe(solution):
        return str((solution["libraryLogicIndex"], solution["sizeMapping"]["macroTile"], sorted(solution),
                    sorted(solution["sizeMapping"]), sorted(solution["problemType"].items())))  # fmt: skip

    solutions = {solution["index"]: describe(solution) for solution in catalog["solutions"]}
    assert len(solutions) == len(catalog["solutions"])
    found = []
    for path, leaf in leaves(catalog["library"]):
        table = leaf.pop("table", [])
        rows = sorted((row["key"], solutions[row["index"]], row["speed"]) for row in table)
        found.append((path, leaf, [row["key"] for row in table], rows))
    hardware = [row["predicate"] for row in catalog["library"]["rows"]]
    return sorted(solutions.values()), hardware, sorted(found, key=lambda f: json.dumps(f[0], sort_keys=True))


@pytest.mark.parametrize(
    "logic, targets, layout, encoding, expected",
    [
        ("logic", EIGHT, "lazy", "msgpack", "lazy"),
        ("logic-variants", "gfx908:xnack-,gfx90a:xnack-,gfx942", "lazy", "msgpack", "variants"),
        ("logic/hip", "gfx1030", "merged", "yaml", "merged-hip-gfx1030"),
    ],
    ids=["lazy", "variants", "merged"],
)
def test_real_logic_gives_tensiles_trees_tables_and_names(logic, targets, layout, encoding, expected):
    skip_without(TENSILE.is_dir(), "Tensile's sample files")
    library = Library(targets, layout, encoding, TENSILE / logic)
    assert not library.warnings
    folder = TENSILE / "expected" / expected
    manifest = (folder / "TensileManifest.txt").read_text().split()
    assert set(library.catalogs) == {name for name in manifest if name.endswith((".dat", ".yaml"))}
    for name, catalog in library.catalogs.items():
        theirs = load(folder / name)
        # Tensile copies SolutionIndex, which one of these files lacks and the other repeats.
        if "_gfx803" in name or "HH_Contraction_l_Alik_Bljk" in name:
            for position, solution in enumerate(theirs["solutions"]):
                solution["libraryLogicIndex"] = position
        assert comparable(catalog) == comparable(theirs), name

    # What Tensile has as assembly, we have as source for each mode of xnack.
    assert {name for name in manifest if name.endswith(".hsaco")} <= set(library.kernels)
    stems = {name.removesuffix(".hsaco").split("-xnack")[0] for name in library.kernels}
    assert stems == {name.rsplit(".", 1)[0].split("-xnack")[0] for name in manifest if name.endswith("co")}


@pytest.mark.parametrize("layout", ["lazy", "separate", "merged"])
def test_every_problem_that_tensile_serves_has_a_solution_and_its_kernel(layout):
    skip_without(TENSILE.is_dir(), "Tensile's sample files")
    kernels = {}
    for name, held in Library(EIGHT, layout, logic=TENSILE / "logic").kernels.items():
        kernels[re.sub("-xnack.", "", name)] = held
    problems = TENSILE / "expected/lazy/selection.csv"
    ours = json.loads(run(STRAIT, "library", "select", "out", "--problems", problems, "--json").stdout)
    theirs = list(csv.DictReader(problems.read_text().splitlines()))
    served = [
        (a, b["solution"]) for a, b in zip(theirs, ours["selections"], strict=True) if a["index"] != "none"
    ]
    assert len(served) == 1680 - 563
    for problem, solution in served:
        assert solution and solution["name"] in kernels[solution["code_object"]], problem
