"""PyTorch's real launchers, over gloo on the loopback interface. They run where `torchrun` is on the PATH."""

import shutil
import socket
from pathlib import Path

import pytest

from recording.launch.jobs import PROGRAMS, RAW
from support.tools import STRAIT, Report, finish, run, skip_without, start

STEPS = PROGRAMS / "gloo_steps.py"
RECORD = (STRAIT, "run", "-o", "out", *RAW, "--")
ENVIRONMENT = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}


def installed(name):
    """Of the Python that has PyTorch."""
    skip_without(shutil.which("torchrun"), "PyTorch")
    path = Path(shutil.which("torchrun")).with_name(name)
    skip_without(path.exists(), name)
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def meeting():
    return ("--master_addr", "127.0.0.1", "--master_port", free_port())


def check_ranks():
    report = Report("out")
    pids = {rank: int(Path(f"pid-{rank}").read_text()) for rank in (0, 1)}
    assert report["ranks"] == 2
    assert {rank["rank"]: rank["pid"] for rank in report["recorded"]} == pids
    assert [rank["exit_code"] for rank in report["recorded"]] == [0, 0]
    return report


def test_torchrun_with_a_restart_and_a_stale_rank():
    torchrun = (installed("torchrun"), *meeting(), "--nproc_per_node", 2, "--max_restarts", 1)
    run(*RECORD, *torchrun, STEPS, "fail", env=ENVIRONMENT | {"RANK": "3", "WORLD_SIZE": "4"}, timeout=300)
    assert "exited" not in check_ranks()["verdict"]


def test_one_torchrun_on_each_node():
    launch = (installed("python3"), "-m", "torch.distributed.run", *meeting(), "--nnodes", 2, "--node_rank")
    for node in [start(*RECORD, *launch, number, STEPS, env=ENVIRONMENT) for number in (1, 0)]:
        finish(node, timeout=300)
    assert check_ranks()["complete"]


@pytest.mark.parametrize("launcher", ["spawn", "accelerate"])
def test_other_launchers(launcher):
    if launcher == "spawn":
        command = (installed("python3"), STEPS, "spawn")
    else:
        options = ("--multi_gpu", "--num_processes", 2, "--main_process_port", free_port())
        command = (installed("accelerate"), "launch", *options, STEPS)
    run(*RECORD, *command, env=ENVIRONMENT, timeout=300)
    assert check_ranks()["complete"]
