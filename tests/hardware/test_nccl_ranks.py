"""Three real NCCL ranks on one GPU, with Strait on either side of torchrun."""

import importlib.util
import socket
import sys

import pytest

from hardware.test_nccl import LOOPBACK
from reading.analysis.nccl_faults import FAULTS, HANGS, PROGRAM, check
from support.native import has_nvidia_gpu
from support.tools import STRAIT, run

pytestmark = pytest.mark.skipif(
    not has_nvidia_gpu() or not importlib.util.find_spec("torch"), reason="needs an NVIDIA GPU and PyTorch"
)


def torchrun():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    place = "--master-addr", "127.0.0.1", "--master-port", port
    return [sys.executable, "-m", "torch.distributed.run", *place, "--nproc-per-node", 3]


@pytest.mark.parametrize("is_outside", [True, False], ids=["outside", "inside"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_fault_is_named_with_its_line(fault, is_outside):
    strait = [
        STRAIT,
        "run",
        "-o",
        "out",
        "--output-format",
        "raw",
        "--hang-timeout",
        5,
        "--on-hang",
        "abort",
        "--",
    ]
    command = [*strait, *torchrun()] if is_outside else [*torchrun(), "--no-python", *strait, sys.executable]
    result = run(
        "timeout", "-k", 10, 60, *command, PROGRAM, fault, env=LOOPBACK, status=None if fault in HANGS else 0
    )
    assert ("the job seems to hang" in result.stderr) == (fault in HANGS)
    check(fault, "out")
