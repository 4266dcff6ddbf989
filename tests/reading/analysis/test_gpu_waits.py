"""Waits in NCCL's operations, on recordings whose times are exact."""

import pytest
from pytest import approx

from reading.analysis.gpu_jobs import GpuJob
from reading.analysis.test_workers import alone, together
from support.logs import spread_over_hosts
from support.stacks import OPEN_MPI_4
from support.tools import STRAIT, Report, query_perfetto, run

STEPS, WORK, DELAY = 20, 5000, 4000
LATE = "collective_imbalance", "late_sender", "late_receiver", "slow_link"


def late_ranks(report):
    return [found for found in report["findings"] if found["id"] in LATE]


def only_finding(folder):
    [found] = late_ranks(Report(folder))
    return found


def data_parallel(before, size=3, steps=STEPS, **options):
    """`before(gpu)` is what a rank does in a step, before the all-reduce."""
    job = GpuJob(size, **options)
    for _ in range(steps):
        for gpu in job.gpus:
            before(gpu)
        job.collective(line=5)
        job.synchronise()
    return job


def late_host(gpu):
    gpu.rank.work(DELAY * (gpu.number == 1))
    gpu.compute(WORK)


@pytest.mark.parametrize("mpi", [False, True])
def test_a_late_host(mpi):
    report = Report(data_parallel(late_host, mpi=mpi).write("out"))
    [found] = late_ranks(report)
    assert (found["id"], found["rank"], found["name"]) == ("collective_imbalance", 1, "ncclAllReduce")
    assert found["cost_ns"] == 2 * STEPS * DELAY * 1000
    assert any("Its host is late" in line for line in found["evidence"]) and "MPI" not in found["advice"]
    assert report["efficiency"]["load_balance"] == approx((3 * WORK + DELAY) / 3 / (WORK + DELAY), rel=0.01)
    assert report["waits"][1]["critical_ns"] == approx(STEPS * (WORK + DELAY) * 1000, rel=0.01)


def test_even_ranks_are_healthy():
    report = Report(data_parallel(lambda gpu: gpu.compute(WORK)).write("out"))
    assert report["healthy"], report["verdict"]


def test_a_slow_gpu_is_shown_with_its_clock_and_throttling():
    def before(gpu):
        is_hot = gpu.number == 2
        gpu.compute(WORK * (2 if is_hot else 1))
        gpu.sample(
            device_clock_gfx=990 if is_hot else 1980,
            device_throttle_power=0,
            device_throttle_thermal=100 * is_hot,
        )

    found = only_finding(data_parallel(before).write("out"))
    assert (found["rank"], found["cause"]) == (2, None) and "longer over the same kernels" in found["summary"]
    assert found["evidence"][1:] == [
        "Kernels with the same names and grids take 2.00 times as long on it.",
        "Its clock is 990 MHz on average, and the others' 1980 MHz.",
        "It was throttled for power in 0% of the samples, and for heat in 100%.",
    ]
    assert "GPU 2 on a" in found["advice"]


def test_larger_kernels_are_more_work_and_no_slow_gpu():
    job = data_parallel(lambda gpu: gpu.compute(WORK * (1 + (gpu.number == 0)), grid=1 + (gpu.number == 0)))
    found = only_finding(job.write("out"))
    assert found["rank"] == 0 and "its GPU has more work" in found["summary"]


def test_a_wait_behind_which_the_gpu_computes_costs_only_the_rest():
    job = GpuJob(2)
    for _ in range(STEPS):
        start = job[0].now
        job[1].work(3 * DELAY)
        job.collective()
        job.gpus[0].run(start + 1, start + 1 + 2 * DELAY)
        job.synchronise()
    assert only_finding(job.write("out"))["cost_ns"] == STEPS * DELAY * 1000


def pipeline():
    """Its communicator numbers the ranks backwards."""
    job = GpuJob(4)
    job.communicator(2, [3, 2, 1, 0])
    for _ in range(STEPS):
        for stage in range(4):
            job.gpus[stage].synchronise()
            job[stage].work(DELAY * (stage == 1))
            job.message(stage, (stage + 1) % 4, 2)
    job.synchronise()
    return job


def test_a_late_stage_is_blamed_for_those_after_it():
    found = only_finding(pipeline().write("out"))
    assert (found["id"], found["rank"], found["name"]) == ("late_sender", 1, "ncclSend")
    assert found["cost_ns"] == approx(3 * STEPS * DELAY * 1000, rel=0.02)


def test_arrows_join_the_kernels_of_each_message():
    run(STRAIT, "export", pipeline().write("out"), "--format", "perfetto", "-o", "out.proto")
    arrows = """select a.ts + a.dur = b.ts + b.dur, count(*), count(distinct a.id), count(distinct b.id)
                from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
                where a.name = 'kernel' and b.name = 'kernel' and a.track_id != b.track_id group by 1"""
    assert query_perfetto("out.proto", arrows) == [[(1, 4 * STEPS, 4 * STEPS, 4 * STEPS)]]


def test_a_late_root():
    job = GpuJob(3)
    for _ in range(STEPS):
        job[2].work(DELAY)
        job.collective("ncclBroadcast", root=2)
        job.synchronise()
    found = only_finding(job.write("out"))
    assert (found["rank"], found["cost_ns"]) == (2, 2 * STEPS * DELAY * 1000)


def test_a_delay_is_followed_from_nccl_into_mpi():
    job = GpuJob(3, mpi=True)
    job.communicator(2, [0, 1])
    for _ in range(STEPS):
        job[0].work(DELAY)
        job.collective(identity=2)
        job.synchronise()
        sent = job[1].send(2)
        job[2].recv(1, until=sent)
    found = only_finding(job.write("out"))
    assert (found["rank"], found["name"]) == (0, "ncclAllReduce")
    assert found["cost_ns"] == approx(2 * STEPS * DELAY * 1000, rel=0.02)


def test_a_slow_link_is_no_late_rank():
    job = GpuJob(6)
    for identity in 2, 3, 4:
        job.communicator(identity, [2 * identity - 4, 2 * identity - 3])
    for _ in range(STEPS):
        for identity in 2, 3, 4:
            job.collective(identity=identity, size=1 << 24, transfer=1000 + DELAY * (identity == 3))
        job.collective(line=2)
        job.synchronise()
    found = only_finding(job.write("out"))
    assert (found["id"], found["rank"], found["cost_ns"]) == ("slow_link", -1, 2 * STEPS * DELAY * 1000)
    assert found["summary"].startswith("The link between ranks 2-3 is slow")


def test_two_communicators_with_one_identity_blame_nobody():
    job = GpuJob(4)
    job.communicator(2, [0, 1])
    job.communicator(2, [2, 3])
    for _ in range(STEPS):
        job[3].work(DELAY)
        for pair in job.gpus[:2], job.gpus[2:]:
            job.finish_together({gpu: gpu.enqueue("ncclAllReduce", 2) for gpu in pair}, 10)
        job.synchronise()
    report = Report(job.write("out"))
    assert late_ranks(report) == [] and not report["healthy"]


def test_calls_without_kernels_are_not_called_healthy():
    job = GpuJob(2)
    for gpu in job.gpus * STEPS:
        gpu.rank.work(WORK)
        gpu.enqueue("ncclAllReduce")
    assert any("not known for 40 of 40" in line for line in Report(job.write("out"))["unknowns"])


def test_over_many_rounds_hosts_and_workers():
    steps = 9000
    job = data_parallel(late_host, steps=steps)
    folder = spread_over_hosts(
        job.write("out"), "hosts", [(10**9 * rank, 5e-6 * rank) for rank in range(3)]
    )
    found = only_finding(folder)
    assert (found["rank"], found["cost_ns"]) == (1, approx(2 * steps * DELAY * 1000, rel=0.01))
    assert together(OPEN_MPI_4, 2, STRAIT, "report", folder, "--json") == alone(folder)
