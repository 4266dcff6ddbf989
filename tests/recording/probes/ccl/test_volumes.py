"""Counts, bytes and arguments, through the double."""

import pytest

from recording.probes.ccl.jobs import PROGRAMS, calls_in, collectives, database, nccl, program, rccl
from support.native import record
from support.stacks import OPEN_MPI_4
from support.tools import STRAIT, Report, query_perfetto, run


def elements(size, rank, root):
    """Sent, received and payload, in floats, of programs/operations.c."""
    is_root = rank == root
    varying = (size * (size + 1) // 2, size * (rank + 1))
    return {
        "ncclAllReduce": (10, 10, 10),
        "ncclAllReduceWithBias": (11, 11, 11),
        "ncclAllGather": (12, 12 * size, 12 * size),
        "ncclReduceScatter": (13 * size, 13, 13 * size),
        "ncclAlltoAll": (14 * size,) * 3,
        "ncclAllToAll": (15 * size,) * 3,
        "ncclBroadcast": (16, 0, 16) if is_root else (0, 16, 16),
        "ncclBcast": (17, 0, 17) if is_root else (0, 17, 17),
        "ncclReduce": (18, 18 if is_root else 0, 18),
        "ncclGather": (19, 19 * size if is_root else 0, 19 * size),
        "ncclScatter": (20 * size if is_root else 0, 20, 20 * size),
        "ncclSend": (21, 0, 21),
        "ncclRecv": (0, 21, 21),
        "ncclAlltoAllv": (*varying, max(varying)),
        "ncclAllToAllv": (2 * varying[0], 2 * varying[1], 2 * max(varying)),
    }


def totals(size, rank, root):
    return tuple(4 * sum(each[side] for each in elements(size, rank, root).values()) for side in (0, 1))


def record_case(name):
    record("out", program("cases", nccl()), name)
    return calls_in("out")


def named(calls, name, *keys):
    return [tuple(call.get(key) for key in keys) for call in calls if call["name"] == name]


@pytest.mark.parametrize("size, root", [(1, 0), (2, 0), (2, 1), (4, 0), (4, 3)])
def test_every_operation_has_exact_volumes_on_each_gpu(size, root):
    command = program("operations", rccl()), size, root
    assert record("out", *command).stdout == run(*command).stdout
    report = Report("out")
    keys = "layer", "count", "bytes_sent", "bytes_received", "payload_bytes", "tied", "bus_bytes_per_s"
    assert {key: tuple(row[name] for name in keys) for key, row in collectives(report).items()} == {
        (name, 7 - rank, size): ("rccl", 1, *(4 * count for count in counts), 0, None)
        for rank in range(size)
        for name, counts in elements(size, rank, root).items()
    }
    assert {
        row["gpu"]: (row["bytes_sent"], row["bytes_received"]) for row in report["collective_volumes"]
    } == {7 - rank: totals(size, rank, root) for rank in range(size)}
    # The groups, sends and forwarded calls that the library makes itself are not among them.
    assert {name: count for name, (count, _, _) in report.calls(0).items()} == {
        "ncclCommInitAll": 1,
        **dict.fromkeys([*elements(size, 0, root), "ncclCommFinalize", "ncclCommDestroy"], size),
    }
    assert report.traffic() == {(0, 0): (size, 84 * size)}


def test_calls_have_their_arguments_and_sites():
    record("out", program("operations", nccl()), 2, 1)
    calls = calls_in("out")
    reduce = [call for call in calls if call["name"] == "ncclReduce"][1]
    assert reduce.pop("communicator").startswith("ncclCommInitAll#")
    assert reduce.pop("batch") > 0
    assert reduce.pop("call_site").startswith("operations.c:")
    assert reduce == {
        "name": "ncclReduce",
        "pid": calls[0]["pid"],
        "comm_rank": 1,
        "comm_size": 2,
        "gpu": 6,
        "stream": "0x3000",
        "datatype": "float32",
        "reduction": "max",
        "count": 18,
        "bytes_sent": 72,
        "bytes_received": 72,
        "root": 1,
    }
    assert named(calls, "ncclSend", "comm_rank", "peer", "reduction") == [(0, 1, None), (1, 0, None)]
    report = Report("out")
    assert {call["layer"] for call in report["calls"]} == {"nccl"}
    [site] = [site for site in report["sites"] if site["name"] == "ncclReduce"]
    assert "ncclReduce(" in (PROGRAMS / "operations.c").read_text().splitlines()[site["line"] - 1]


def test_each_gpu_has_its_counters_in_both_timelines():
    record("out", program("operations", rccl()), 2, 0)
    expected = sorted(
        (f"RCCL Comm {direction} GPU {7 - rank}", total)
        for rank in range(2)
        for direction, total in zip(("Send", "Recv"), totals(2, rank, 0))
    )
    counters = """select p.name, max(value) from rocpd_pmc_event join rocpd_info_pmc p on p.id = pmc_id
                  group by 1 order by 1"""
    assert database("out").execute(counters).fetchall() == expected
    run(STRAIT, "export", "out", "--format", "perfetto", "-o", "out.proto")
    assert query_perfetto(
        "out.proto",
        "select name, max(value) from counter join counter_track t on t.id = track_id group by 1 order by 1",
        "select category, count(*) from slice where name = 'ncclAllReduce'",
    ) == [expected, [("rocm_rccl_api", 2)]]


def test_types_have_their_sizes_and_counts_their_64_bits():
    calls = record_case("types")
    names = "int8 uint8 int32 uint32 int64 uint64 float16 float32 float64 bfloat16 float8e4m3 float8e5m2"
    assert named(calls, "ncclAllReduce", "datatype", "bytes_sent", "reduction") == list(
        zip(names.split(), (1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1), "sum prod max min avg premulsum".split() * 2)
    )
    assert named(calls, "ncclAllGather", "bytes_sent", "bytes_received") == [(2**36, 2**37)]


def test_an_outermost_group_of_one_thread_is_one_batch():
    calls = record_case("groups")
    batches = dict(named(calls, "ncclAllReduce", "count", "batch"))
    assert batches[2] == batches[3] == batches[5]
    assert len({batches[count] for count in (1, 2, 4, 6, 7, 8)}) == 6
    assert named(calls, "ncclGroupEnd", "batch") == [(None,), (None,), (batches[2],)]


def test_failed_calls_keep_their_results_and_move_nothing():
    record_case("errors")
    report = Report("out")
    assert report.calls(0)["ncclAllReduce"] == (4, 100, 100)
    assert report.calls(0)["ncclSend"] == (1, 0, 0)
    assert collectives(report)["ncclAllReduce", 0, 2]["payload_bytes"] == 100
    assert report["complete"] and report.traffic() == {}


def test_a_nonblocking_communicator_is_left_alone_until_it_is_ready():
    calls = record_case("nonblocking")
    assert Report("out").calls(0)["ncclAllReduce"] == (5, 14, 14)
    [_, (parent,)] = named(calls, "ncclCommInitRankConfig", "communicator")
    first, second, _ = (child for (child,) in named(calls, "ncclCommSplit", "communicator"))
    *known, (unknown, *rest) = named(calls, "ncclAllReduce", "communicator", "count", "comm_size", "gpu")
    assert first != second
    assert known == [(parent, 1, 4, "unknown"), (parent, 2, 4, 3), (second, 4, 2, 3), (first, 3, 2, 3)]
    assert unknown.startswith("communicator#") and rest == [5, 2, 3]


def test_a_split_in_a_group_is_known_when_the_group_ends():
    calls = record_case("grouped_split")
    halves = named(calls, "ncclCommSplit", "communicator")
    assert len(set(halves)) == 2 and named(calls, "ncclAllReduce", "communicator") == halves


def test_a_handle_that_is_used_again_is_another_communicator():
    assert named(record_case("reused_handle"), "ncclAllReduce", "comm_size", "gpu") == [(2, 1), (1, 5)]


def test_a_forked_child_has_its_own_definitions():
    parent, child = named(
        record_case("forked"), "ncclAllReduce", "pid", "communicator", "datatype", "comm_rank"
    )
    assert parent[0] != child[0] and child[1].startswith("communicator#") and child[2:] == ("int8", 1)


def test_ranks_agree_on_communicators_and_traffic_is_between_world_ranks():
    ranks = OPEN_MPI_4.compile(PROGRAMS / "ranks.c", rccl(), f"-Wl,-rpath,{rccl().parent}")
    OPEN_MPI_4.record(4, "out", ranks)
    rings = [
        (1, [0, 1, 2, 3]),
        (10, [0, 2, 1, 3]),
        (100, [0, 2]),
        (1000, [0, 2, 3]),
        (10000, [2, 0]),
        (10000, [3, 1]),
    ]
    traffic = {}
    for size, ring in rings:
        for pair in zip(ring, ring[1:] + ring[:1]):
            messages, total = traffic.get(pair, (0, 0))
            traffic[pair] = (messages + 1, total + size)
    report = Report("out")
    assert report["complete"] and report.traffic() == traffic
    assert [report.calls(rank)["ncclGather"] for rank in range(4)] == [(1, 10, 0)] * 2 + [
        (1, 10, 40),
        (1, 10, 0),
    ]

    members = {}
    for label, size, gpu in named(calls_in("out"), "ncclSend", "communicator", "count", "gpu"):
        members.setdefault(label, (size, []))[1].append(gpu)
    assert sorted((size, sorted(gpus)) for size, gpus in members.values()) == [
        (size, sorted(ring)) for size, ring in [*rings, (100000, [0, 1, 2, 3] * 2)]
    ]
    of_mpi = "select distinct value from region_args a join regions r using (id) where r.name = 'MPI_Bcast'"
    assert database("out").execute(of_mpi + " and a.name like 'comm%'").fetchall() == [("MPI_COMM_WORLD",)]


def test_a_grown_communicator_its_numbers_and_one_sided_calls():
    OPEN_MPI_4.record(
        3, "out", OPEN_MPI_4.compile(PROGRAMS / "growing.c", nccl(), f"-Wl,-rpath,{nccl().parent}")
    )
    assert Report("out").traffic() == {(rank, (rank + 1) % 3): (1, 8 * (10 + rank)) for rank in range(3)}
    calls = calls_in("out")
    [(label, sequence)] = set(named(calls, "ncclAllReduce", "communicator", "sequence"))
    assert label.startswith("ncclCommGrow#") and sequence == 3
    assert sorted(named(calls, "ncclSignal", "comm_rank", "peer")) == [(0, 1), (1, 2), (2, 0)]
    assert sorted(named(calls, "ncclWaitSignal", "comm_rank", "peer", "count")) == [
        (0, 2, 2),
        (1, 0, 2),
        (2, 1, 2),
    ]


def test_the_terminal_section_does_not_grow_and_says_why_times_are_unknown():
    sections = []
    for size in (1, 2, 4):
        record(f"out{size}", program("operations", rccl()), size, 0)
        section = run(STRAIT, "report", f"out{size}").stdout.split("GPU collectives")[1].split("\n\n")[0]
        sections.append(section.splitlines())
    assert len(sections[0]) == len(sections[1]) == len(sections[2]) == 12
    assert sections[0][-1] == "  No GPU time for 15 calls: a communicator of one rank may launch nothing."
    assert "No GPU time for 60 calls: no kernels were recorded" in sections[2][-1]
    assert sections[2][2].split() == ["ncclScatter", "4", "4", "1.25", "KiB", "-", "-", "-"]
