import json
from pathlib import Path

import pytest

from support.logs import Job
from support.native import build_program, record
from support.tools import ROOT, STRAIT, Report, run

HEADER = [
    "LABEL",
    "COUNT",
    "DEPTH",
    "METRIC",
    "UNITS",
    "SUM",
    "MEAN",
    "MIN",
    "MAX",
    "VAR",
    "STDDEV",
    "% SELF",
]


def read_table(path):
    """{label: {column: cell}}"""
    lines = [line for line in Path(path).read_text().splitlines() if not line.startswith("|--")][1:]
    header, *rows = ([cell.strip() for cell in line[1:-1].rsplit("|", 11)] for line in lines)
    assert header == HEADER
    return {row[0]: dict(zip(header, row)) for row in rows}


def find(nodes, *path):
    [found] = [item for item in nodes if item["node"]["prefix"] == path[0]]
    return find(found["children"], *path[1:]) if path[1:] else found["node"]


def test_text_is_a_call_tree(ring):
    table = read_table(ring / "wall_clock.txt")
    assert [
        (label, row["COUNT"], row["DEPTH"]) for label, row in table.items() if label.startswith("|1|")
    ] == [
        ("|1|0>>> ring", "1", "0"),
        ("|1|0>>> |_MPI_Init", "1", "1"),
        ("|1|0>>> |_MPI_Irecv", "20", "1"),
        ("|1|0>>> |_MPI_Isend", "20", "1"),
        ("|1|0>>> |_MPI_Waitall", "20", "1"),
        ("|1|0>>> |_MPI_Iprobe", "1000", "1"),
        ("|1|0>>> |_MPI_Comm_dup", "1", "1"),
        ("|1|0>>> |_MPI_Comm_free", "1", "1"),
        ("|1|0>>>   |_MPI_Barrier", "1", "2"),
        ("|1|0>>> |_MPI_Barrier", "1", "1"),
        ("|1|0>>> |_MPI_Finalize", "1", "1"),
    ]
    [call] = [call for call in Report(ring)["calls"] if (call["rank"], call["name"]) == (1, "MPI_Waitall")]
    row = table["|1|0>>> |_MPI_Waitall"]
    assert float(row["SUM"]) == pytest.approx(call["time_ns"] / 1e9, abs=1e-6)
    assert float(row["MIN"]) <= float(row["MEAN"]) <= float(row["MAX"])
    assert (row["METRIC"], row["UNITS"], row["% SELF"]) == ("wall_clock", "sec", "100.0")


def test_flat_text_merges_the_paths(ring):
    run(STRAIT, "export", ring, "--format", "text", "--flat", "--components", "wall_clock", "-o", "flat.txt")
    table = read_table("flat.txt")
    assert table["|2|0>>> MPI_Barrier"]["COUNT"] == "2"
    assert {row["DEPTH"] for row in table.values()} == {"0"}


def test_recursion_counts_once_in_a_flat_profile():
    record("out", build_program(Path(__file__).parent / "programs/recursion.c", f"-I{ROOT}/include"))
    run(STRAIT, "export", "out", "--format", "text", "-o", "tree.txt")
    run(STRAIT, "export", "out", "--format", "json", "--flat", "-o", "flat.json")
    graph = json.loads(Path("flat.json").read_text())["timemory"]["wall_clock"]["graph"][0]
    solve, split = (find(graph, "", name) for name in ("solve", "split"))
    outermost_s = float(read_table("tree.txt")["|0>>> |_solve"]["SUM"])
    assert solve["inclusive"]["stats"]["count"] == 15
    assert solve["inclusive"]["stats"]["sum"] == pytest.approx(outermost_s, abs=1e-6)
    assert split["inclusive"]["stats"]["sum"] < outermost_s
    own_s = [node["exclusive"]["stats"]["sum"] for node in (solve, split)]
    assert sum(own_s) == pytest.approx(outermost_s, abs=1e-6) and own_s[0] > 0.015


def test_a_call_that_never_returned_lasts_until_its_ranks_end():
    job = Job(1)
    job[0].recv(0, until=1099)
    job[0].recv(0, until=None)
    job[0].work(9000)
    job.write("out", finish=False)
    for kind in "text", "json":
        run(STRAIT, "export", "out", "--format", kind, "-o", kind)
    row = read_table("text")["|0>>> |_MPI_Recv [open]"]
    assert (row["COUNT"], row["SUM"]) == ("2", "0.010000")
    profile = json.loads(Path("json").read_text())["timemory"]["wall_clock"]
    assert find(profile["graph"][0], "", "app", "MPI_Recv")["open"] == 1
    assert [item.get("open") for item in profile["ranks"][0]["graph"]] == [None, None, 1]


def test_json_has_the_list_and_the_tree(ring):
    profile = json.loads((ring / "wall_clock.json").read_text())["timemory"]["wall_clock"]
    assert (profile["type"], profile["unit_repr"], profile["unit_value"], profile["num_ranks"]) == (
        "wall_clock",
        "sec",
        10**9,
        3,
    )
    assert [(rank["rank"], rank["graph_size"], len(rank["graph"])) for rank in profile["ranks"]] == [
        (r, 11, 11) for r in range(3)
    ]
    item = profile["ranks"][0]["graph"][2]
    assert (item["prefix"], item["depth"], item["entry"]["laps"], item["stats"]["count"]) == (
        "|0|0>>> |_MPI_Irecv",
        1,
        20,
        20,
    )
    assert (
        item["stats"]["sum"]
        == pytest.approx(item["entry"]["accum"] / 1e9)
        == pytest.approx(20 * item["stats"]["mean"])
    )

    outer = find(profile["graph"][0], "", "ring", "MPI_Comm_free")
    inner = find(profile["graph"][0], "", "ring", "MPI_Comm_free", "MPI_Barrier")
    assert (
        outer["inclusive"]["entry"]["accum"] - outer["exclusive"]["entry"]["accum"]
        == inner["inclusive"]["entry"]["accum"]
        > 0
    )


def test_cpu_time_and_memory_are_measured_for_each_call(ring):
    memory, cpu = read_table(ring / "peak_rss.txt"), read_table(ring / "cpu_clock.txt")
    # The attribute's destructor touches 64 MiB.
    assert 60 < float(memory["|0|0>>> |_MPI_Comm_free"]["SUM"]) < float(memory["|0|0>>> ring"]["SUM"])
    assert float(memory["|0|0>>> |_MPI_Iprobe"]["SUM"]) < 10
    assert 0 < float(cpu["|0|0>>> |_MPI_Comm_free"]["SUM"]) < float(cpu["|0|0>>> ring"]["SUM"])
    assert cpu["|0|0>>> |_MPI_Iprobe"]["COUNT"] == "1000"


def test_a_component_that_was_not_measured_gives_no_false_zeros():
    result = run(
        STRAIT,
        "export",
        ROOT / "tests/fixtures/version-1",
        "--format",
        "text",
        "--components",
        "cpu_clock",
        "-o",
        "cpu.txt",
    )
    assert "only for whole processes" in result.stderr
    assert list(read_table("cpu.txt")) == [f"|{rank}|0>>> ring" for rank in range(3)]
