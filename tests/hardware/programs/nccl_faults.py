"""Three real NCCL ranks that torchrun starts on one GPU, with the fault that the argument names.

Each leaves the file ready-RANK and waits for the file go, so that jobs can start together and take turns.
"""

import os
import sys
import time
from pathlib import Path

import torch
import torch._dynamo  # which DistributedDataParallel would import on its turn
import torch.distributed as dist

RANK = int(os.environ["RANK"])
STEPS, WARM_UP, FAULTY_STEP = 30, 3, 10
DELAY_S = 0.04
ELEMENTS = 1 << 16
SECOND_IN_CYCLES = 2 * 10**9


def augment():
    time.sleep(DELAY_S)


def wait_for_a_lock():
    time.sleep(600)


def data_parallel(fault):
    layers = torch.nn.Sequential(*[torch.nn.Linear(512, 512) for _ in range(4)])
    model = torch.nn.parallel.DistributedDataParallel(layers.cuda())
    batch = torch.randn(256, 512, device="cuda")

    def step(number):
        if fault == "slow" and RANK == 1 and number >= 0:
            augment()
        if fault == "hang" and RANK == 1 and number == FAULTY_STEP:
            wait_for_a_lock()
        model(batch).square().mean().backward()

    return step


def plain(fault):
    """One all-reduce a step, among all ranks or, for `split`, between ranks 1 and 2."""
    data = torch.ones(ELEMENTS, device="cuda")
    group = dist.new_group([1, 2]) if fault == "split" else None
    if fault == "split" and RANK == 0:
        return lambda number: None

    def step(number):
        is_faulty = RANK == 1 and number == FAULTY_STEP
        if fault in ("split", "nonblocking") and RANK == 1 and number >= 0:
            augment()
        if fault == "slow_gpu":
            torch.cuda._sleep(int(SECOND_IN_CYCLES * (DELAY_S if RANK == 1 else 0.001)))
        if fault == "stuck":
            torch.cuda._sleep(30 * SECOND_IN_CYCLES if is_faulty else 1000)
        if fault == "operation" and is_faulty:
            dist.broadcast(data, 0)
        else:
            dist.all_reduce(data[: ELEMENTS // 2] if fault == "size" and is_faulty else data, group=group)

    return step


def pipeline(fault):
    """0 sends to 1, 1 to 2 and 2 back to 0."""
    data = torch.ones(ELEMENTS, device="cuda")

    def step(number):
        if RANK != 0:
            dist.recv(data, RANK - 1)
        data.mul_(0.5).sum().item()
        if RANK == 1 and number >= 0:
            augment()
        dist.send(data, (RANK + 1) % 3)
        if RANK == 0:
            dist.recv(data, 2)

    return step


def replayed(fault):
    data = torch.ones(ELEMENTS, device="cuda")
    dist.all_reduce(data)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        data.mul_(0.1)
        dist.all_reduce(data)
        dist.all_reduce(data[: ELEMENTS // 4])

    def step(number):
        if fault == "graph" and RANK == 1 and number >= 0:
            augment()
        if fault == "graph_hang" and RANK == 1 and number == FAULTY_STEP:
            wait_for_a_lock()
        graph.replay()

    return step


LOOPS = {
    data_parallel: "none slow hang",
    plain: "split nonblocking slow_gpu stuck operation size",
    pipeline: "pipeline",
    replayed: "graph graph_hang",
}


def train(fault):
    [step] = [make(fault) for make, faults in LOOPS.items() if fault in faults.split()]
    for number in range(-WARM_UP, STEPS):
        if number == 0:
            start = time.perf_counter()
        step(number)
        torch.cuda.synchronize()
    print(f"rank {RANK} {fault}: {(time.perf_counter() - start) / STEPS * 1e3:.2f} ms a step", flush=True)


# NCCL takes ranks with different host ids for different machines, and so lets them share a GPU.
os.environ.update(
    NCCL_HOSTID=f"host{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", GLOO_SOCKET_IFNAME="lo"
)
os.environ["TORCH_NCCL_USE_COMM_NONBLOCKING"] = "1" if sys.argv[1] == "nonblocking" else "0"
Path(f"ready-{RANK}").touch()
while not Path("go").exists():
    time.sleep(0.005)
torch.cuda.set_device(0)
dist.init_process_group("nccl", device_id=torch.device("cuda:0"))
train(sys.argv[1])
Path(f"done-{RANK}").touch()
dist.destroy_process_group()
