"""Real GPU programs and a real torchrun. These run only on a machine with an NVIDIA GPU and PyTorch."""

import importlib.util
import shutil
import sys
from pathlib import Path

import pytest

from support.stacks import OPEN_MPI_4
from support.tools import STRAIT, Report, run

pytestmark = pytest.mark.skipif(
    not (shutil.which("nvidia-smi") and importlib.util.find_spec("torch")),
    reason="needs an NVIDIA GPU and PyTorch",
)


def test_pytorch_over_mpi4py_is_unchanged_and_counted_exactly():
    command = [sys.executable, Path(__file__).parent / "programs/average_gradients.py"]
    alone = run(*OPEN_MPI_4.mpirun(4), *command)
    recorded = OPEN_MPI_4.record(4, "out", *command, flags=[])
    assert float(recorded.stdout) == float(alone.stdout)
    report = Report("out")
    assert report["complete"], report["problems"]
    assert [report.calls(rank)["MPI_Allreduce"] for rank in range(4)] == [
        (10, 10 * 4 * 256**2, 10 * 4 * 256**2)
    ] * 4


def test_torchrun_workers_share_a_folder_and_filter_by_their_own_rank():
    # As under `srun torchrun`, every worker inherits one Slurm rank.
    result = run(
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        3,
        "--master-addr",
        "127.0.0.1",
        "--no-python",
        STRAIT,
        "run",
        "-o",
        "out",
        "--rank-filter-output",
        "1-2",
        "--",
        sys.executable,
        "-c",
        "import torch; print(int(torch.ones(8).cuda().sum()))",
        env={"SLURM_PROCID": "0", "SLURM_NTASKS": "1"},
    )
    assert result.stdout.count("8") == 3
    assert result.stderr.count("Strait: ") == 1
    assert sorted(path.name for path in Path().glob("out*/recording/*.done")) == [
        "rank-1.done",
        "rank-2.done",
    ]
    assert (Report("out")["ranks"], Report("out")["complete"]) == (3, True)
