"""Who keeps whom in a job that hangs in NCCL, on recordings whose times are exact."""

import json
import pickle
import re
import signal

import pytest

from reading.analysis.gpu_jobs import GpuJob
from support.tools import DATA, Report, skip_without

LONG = 30_000_000


def started(size=3, **options):
    job = GpuJob(size, **options)
    for _ in range(3):
        job.collective()
        job.synchronise()
    return job


def hang_of(job, after=LONG):
    return Report(job.kill("out", after))["hang"]


def test_the_rank_that_never_called():
    job = started()
    for gpu in job.gpus[0], job.gpus[2]:
        gpu.enqueue("ncclAllReduce")
    hang = hang_of(job)
    assert (hang["missing"], hang["waits"]) == ([1], [{"rank": rank, "for_rank": 1} for rank in (0, 2)])
    [line] = hang["description"]
    assert re.fullmatch(
        r"Rank 1 \(.*\) never called ncclAllReduce at .*, in which ranks 0,2 waited 30.0 s.", line
    )


def test_a_job_that_is_stopped_while_it_runs_has_no_hang():
    job = started()
    job.gpus[0].enqueue("ncclAllReduce")
    assert hang_of(job, after=900_000) is None


def test_a_wait_as_long_as_earlier_ones_is_no_hang():
    job = started()
    job[1].work(LONG)
    job.collective()
    job.synchronise()
    job.gpus[0].enqueue("ncclAllReduce")
    assert hang_of(job) is None


def test_a_crash_is_named_however_soon_the_others_are_stopped():
    job = started(2)
    job.gpus[0].enqueue("ncclAllReduce")
    job[1].signal = signal.SIGSEGV
    assert hang_of(job, after=1000)["description"][0].startswith("Rank 1 (ended by SIGSEGV")


def test_a_gpu_that_never_finishes_what_the_others_have():
    job = started()
    for gpu in job.gpus:
        start = gpu.enqueue("ncclAllReduce")
        if gpu.number != 2:
            gpu.run(start, start + 10, gpu.batches)
        gpu.enqueue("ncclAllReduce")
    hang = hang_of(job)
    assert hang["missing"] == [2] and "its GPU is stuck" in hang["description"][0]
    assert hang["description"][1:] == ["That holds up ranks 0-1."]


def test_a_transfer_that_never_ends_is_no_ranks_fault():
    job = started()
    for gpu in job.gpus:
        gpu.enqueue("ncclAllReduce")
    hang = hang_of(job)
    assert hang["missing"] == [] and "suspect the link" in hang["description"][0]


def test_an_abort_does_not_hide_the_hang():
    job = started(2)
    gpu = job.gpus[0]
    start = gpu.enqueue("ncclAllReduce")
    job[0].work(LONG)
    gpu.call("ncclCommAbort", 1)
    gpu.run(start, job[0].now, gpu.batches)
    assert hang_of(job, after=1000)["missing"] == [1]


def test_two_communicators_in_different_orders():
    job = started(2)
    job.communicator(2, [0, 1])
    for gpu, order in zip(job.gpus, ((1, 2), (2, 1))):
        for identity in order:
            gpu.enqueue("ncclAllReduce", identity)
    assert hang_of(job)["cycle"] == [0, 1]


def test_a_cycle_through_mpi_and_nccl():
    job = started(2, mpi=True)
    job.gpus[0].enqueue("ncclAllReduce")
    job[1].recv(0, until=None)
    assert hang_of(job)["cycle"] == [0, 1]


def test_a_receive_whose_sender_has_made_no_call():
    job = started()
    job.communicator(2, [2, 0])
    job.gpus[0].enqueue("ncclRecv", 2, peer=0)
    assert hang_of(job)["missing"] == [2]


def test_the_rank_that_never_joined():
    hang = hang_of(GpuJob(3, mpi=True, joined=[0, 1]))
    assert hang["missing"] == [2] and "never called ncclCommInitRank" in hang["description"][0]


@pytest.mark.parametrize(
    "name, options, words",
    [
        ("ncclAllGather", {}, "ncclAllGather at .* with 4,096 bytes of float32"),
        ("ncclAllReduce", {"size": 8}, "ncclAllReduce at .* with 8 bytes of float32"),
        ("ncclAllReduce", {"datatype": "int32"}, "ncclAllReduce at .* with 4,096 bytes of int32"),
    ],
)
def test_a_mismatch(name, options, words):
    job = started()
    job.gpus[0].enqueue("ncclAllReduce")
    job.gpus[1].enqueue(name, **options)
    job.gpus[2].enqueue("ncclAllReduce")
    hang = hang_of(job)
    assert hang["missing"] == [1]
    assert re.search(
        f"collective number 4 .*: rank 1 called {words}; ranks 0,2 called", hang["description"][0]
    )


def test_types_may_differ_where_only_bytes_move():
    job = started(2)
    starts = {
        gpu: gpu.enqueue("ncclAllGather", datatype=kind) for gpu, kind in zip(job.gpus, ("int32", "float32"))
    }
    job.finish_together(starts, 10)
    assert Report(job.write("out"))["hang"] is None


class PlainData(pickle.Unpickler):
    def find_class(self, module, name):
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def from_flight_recorder(folder):
    """A dump of PyTorch's has the operations that had not completed, and each group's counts."""
    names = {
        "_all_gather_base": "ncclAllGather", "_reduce_scatter_base": "ncclReduceScatter",
        "all_to_all": "ncclAlltoAll", "all_reduce": "ncclAllReduce", "broadcast": "ncclBroadcast",
        "send": "ncclSend", "recv": "ncclRecv",
    }  # fmt: skip
    dumps = []
    for rank in range(len(list(folder.glob("_dump_*")))):
        with open(folder / f"_dump_{rank}", "rb") as file:
            dumps.append(PlainData(file).load())
    job = GpuJob(len(dumps))
    entries = [entry for dump in dumps for entry in dump["entries"]]
    groups = {name: json.loads(group["ranks"]) for dump in dumps for name, group in dump["pg_config"].items()}
    for name in sorted({entry["process_group"][0] for entry in entries}):
        job.communicator(100 + int(name), groups[name])
        own = [entry for entry in entries if entry["process_group"][0] == name and not entry["is_p2p"]]
        known = {entry["collective_seq_id"]: entry["profiling_name"].removeprefix("nccl:") for entry in own}
        for rank in groups[name] if own else ():
            # Members of a group have it at one place in their own lists if they are in one stage.
            status = dumps[rank]["pg_status"][str(own[0]["pg_id"])]
            for number in range(min(known), status["last_completed_collective"] + 1):
                gpu = job.gpus[rank]
                start = gpu.enqueue(names[known[number]], 100 + int(name))
                gpu.run(start, start + 1, gpu.batches)
    for gpu, dump in zip(job.gpus, dumps):
        for entry in dump["entries"]:
            name, *ends = re.split(r" |->|<-", entry["profiling_name"].removeprefix("nccl:"))
            gpu.enqueue(names[name], 100 + int(entry["process_group"][0]), peer=int(ends[1]) if ends else 0)
    return job


@pytest.mark.parametrize("case, words", [("gpu_error_1st", "GPU is stuck"), ("lock_gil_1st", "never called")])
def test_real_hangs_of_sixteen_ranks(case, words):
    folder = DATA / "nccl-hangs" / case
    skip_without(folder.exists(), "the dumps of nvidia-resiliency-ext, in STRAIT_TEST_DATA")
    planted = json.loads(re.search(r"\[.*]", (folder / "fault_injection.log").read_text())[0])
    hang = hang_of(from_flight_recorder(folder))
    assert (hang["missing"], hang["cycle"]) == (planted, [])
    named = [re.match(r"Ranks? (\S+)", line)[1] for line in hang["description"] if words in line]
    assert sorted(int(rank) for ranks in named for rank in ranks.split(",")) == planted
