import re
import resource
import shutil
from collections import Counter
from pathlib import Path

import pytest

from support.logs import Job
from support.otf2 import Archive, number
from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import ROOT, STRAIT, Report, run

FIXTURES = ROOT / "tests/fixtures"


def record(program, ranks, stack=OPEN_MPI_4, flags=()):
    source = ROOT / "tests/recording/probes/mpi/programs" / program
    stack.record(ranks, "out", stack.compile(source), flags=["--output-format", "raw", *flags])
    return Report("out"), Archive.of("out")


def traffic(archive):
    counts, sizes = Counter(), Counter()
    for message in archive.messages:
        counts[message.sender, message.receiver] += 1
        sizes[message.sender, message.receiver] += message.bytes
    return {pair: (counts[pair], sizes[pair]) for pair in counts}


def test_regions_and_messages_are_those_of_the_report(ring):
    report, archive = Report(ring), Archive.of(ring)
    assert traffic(archive) == report.traffic() != {}
    assert not archive.open_requests
    for rank in range(3):
        counts = {name: count for name, (count, _, _) in report.calls(rank).items()}
        # A run of polls that found nothing is one region.
        assert archive.regions(f"MPI Rank {rank}") == counts | {"MPI_Iprobe": 1}
    assert len(archive.find("MPI_COLLECTIVE_END")) == 6
    assert re.search(r'"ring\.c:\d+ \(main\)"', archive.definitions)


@pytest.mark.parametrize("program", ["point_to_point.c", "threads.c"])
def test_every_kind_of_message_has_both_ends(program):
    report, archive = record(program, 2)
    assert traffic(archive) == report.traffic() != {}


def test_communicators_have_their_own_order():
    report, archive = record("communicators.c", 3)
    assert traffic(archive) == report.traffic()
    world, backwards, between = [[0, 1, 2]], [[2, 1, 0]], [[1, 0], [2]]
    assert [archive.members(m.communicator) for m in sorted(archive.messages, key=lambda m: m.tag)] == [
        *(world, backwards, [[0, 2]], [[2, 0]], [[2, 0]], world, world, [[2, 0, 1]], [[2, 0, 1]], backwards),
        *(between, between, [[2, 1, 0]], backwards),
    ]


def test_messages_stop_where_their_order_is_lost():
    """MPICH does not say what the second MPI_Isendrecv, a wildcard, received."""
    _, archive = record("mpi_4.c", 2, MPICH_4)
    assert traffic(archive) == {(0, 1): (3, 96 + 12), (1, 0): (1, 12)}


def test_collectives_have_their_operation_root_and_bytes():
    report, archive = record("collectives.c", 3)
    ends = [
        e for e in archive.find("MPI_COLLECTIVE_END", "NON_BLOCKING_COLLECTIVE_COMPLETE") if e.location == 1
    ]
    for name in ("Bcast", "Gatherv", "Alltoallw", "Reduce_scatter_block", "Exscan"):
        own = [event for event in ends if f"Operation: {name.upper()}," in event.text]
        forms = [report.calls(1)[f"MPI_{form}"] for form in (name, "I" + name.lower())]
        found = (len(own), sum(number("Sent", e) for e in own), sum(number("Received", e) for e in own))
        assert found == tuple(map(sum, zip(*forms)))
    assert not archive.open_requests

    # One broadcast is from rank 0 of the reversed world, and one from world rank 0 to the other group.
    def roots(archive):
        found = (re.search(r"BCAST.*Root: (.*?), Sent", e.text) for e in archive.find("MPI_COLLECTIVE_END"))
        return Counter(re.sub(r' \(".*" <(\d)>\)', r" at \1", root[1]) for root in found if root)

    assert roots(archive) == {"0 at 2": 3, "SELF": 1, "THIS_GROUP": 1, "0 at 0": 1}
    assert roots(Archive.of("out", "--ranks", "0,2")) == {"0 at 1": 2}
    assert roots(Archive.of("out", "--ranks", "0,1")) == {}


def test_one_sided_accesses_have_their_window_and_complete():
    report, archive = record("transfers.c", 2)
    puts = archive.find("RMA_PUT")
    expected = [call for call in report["calls"] if re.fullmatch("MPI_(P|Rp)ut(_c)?", call["name"])]
    assert sum(number("Bytes", event) for event in puts) == sum(call["bytes_sent"] for call in expected) > 0
    started = archive.find("RMA_PUT", "RMA_GET", "RMA_ATOMIC")
    completed = archive.find("RMA_OP_COMPLETE_BLOCKING", "RMA_OP_COMPLETE_NON_BLOCKING")
    assert {event.kind for event in started} == {"RMA_PUT", "RMA_GET", "RMA_ATOMIC"}
    assert Counter((e.location, number("Matching", e)) for e in started) == Counter(
        (e.location, number("Matching", e)) for e in completed
    )
    assert len(archive.find("RMA_WIN_CREATE")) == len(archive.find("RMA_WIN_DESTROY")) > 0


def test_a_filtered_side_leaves_no_lone_message():
    _, archive = record("arrows.c", 3, flags=["--mpi-reject", "MPI_Irecv"])
    assert archive.regions("MPI Rank 0") and not archive.messages


def test_a_killed_job_has_its_open_calls():
    archive = Archive.of(FIXTURES / "version-1-killed")
    assert archive.regions("MPI Rank 0")["MPI_Barrier"] == archive.regions("MPI Rank 1")["MPI_Wait"] == 1
    assert not archive.find("MPI_COLLECTIVE_BEGIN") and len(archive.open_requests) == 1


@pytest.mark.parametrize("name", ["pytorch", "nccl-kernels", "nvshmem", "cufile"])
def test_gpu_work_is_on_the_gpus_locations(name):
    [gpu] = Report(FIXTURES / f"version-2-{name}")["gpus"]
    archive = Archive.of(FIXTURES / f"version-2-{name}")
    assert archive.regions("Rank 0 GPU 0").total() == gpu["kernels"] + gpu["copies"]
    assert bool(archive.find("RMA_PUT")) == (name == "nvshmem")


@pytest.mark.parametrize("names", [["MPI"], ["SHMEM"], ["MPI", "SHMEM"]])
def test_the_groups_of_each_layer_have_its_paradigm(names):
    folder = FIXTURES / ("version-1" if names == ["MPI"] else "version-2-nvshmem")
    if len(names) == 2:
        job = Job(2)
        job[0].call("shmem_putmem", (1, 8))
        folder = job.write("out")
    definitions = Archive.of(folder).definitions
    assert re.findall(r'^PARADIGM .*Name: "(\w+)"', definitions, re.M) == names
    for kind in "COMM_LOCATIONS", "COMM_GROUP":
        assert sorted(set(re.findall(rf'Type: {kind}, Paradigm: "?(\w+)', definitions))) == names
    shmem_groups = re.findall(r'^GROUP +(\d+) .*COMM_GROUP, Paradigm: "?SHMEM', definitions, re.M)
    assert re.findall(r'^COMM .*"all ranks" <\d+>, Group: "" <(\d+)>', definitions, re.M) == shmem_groups


def test_a_damaged_recording_gives_a_valid_archive():
    shutil.copytree(FIXTURES / "version-1", "copy")
    [log] = Path("copy/recording").glob("rank-1.*.strait")
    log.write_bytes(log.read_bytes()[:-800])
    assert not Report("copy")["complete"]
    assert Archive.of("copy").regions("MPI Rank 0")


def test_only_an_earlier_export_is_replaced():
    shutil.copytree(FIXTURES / "version-1", "copy")
    export = (STRAIT, "export", "copy", "--format", "otf2")
    run(*export)
    run(*export, "--ranks", "1", "-o", "copy/traces.otf2")
    assert sorted(path.name for path in Path("copy/traces").iterdir()) == ["0.def", "0.evt"]
    assert Archive("copy/traces.otf2").groups == {"0": "MPI Rank 1"}
    assert "copy/recording is in the way" in run(*export, "-o", "copy/recording.otf2", status=1).stderr
    assert Report("copy")["complete"]


def test_a_failed_write_is_an_error_and_leaves_nothing():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    command = (STRAIT, "export", FIXTURES / "version-2-nvshmem", "--format", "otf2", "-o", "cut.otf2")
    assert "cannot write cut.otf2" in run(*command, status=1, preexec_fn=limit_files).stderr
    assert not list(Path().iterdir())
