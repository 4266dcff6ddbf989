"""A few steps over gloo, with a loader's worker. Each rank leaves its process id in the file pid-RANK.

With "spawn" it starts two ranks itself, and with "fail" rank 1 fails until it has been restarted.
"""

import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist


def train(rank):
    restarts = os.environ.get("TORCHELASTIC_RESTART_COUNT")
    if "fail" in sys.argv and (rank, restarts) == (1, "0"):
        sys.exit(5)
    # In torchrun's own store, gloo would find the addresses of the start before.
    dist.init_process_group("gloo", f"file://{Path.cwd()}/store-{restarts}", rank=rank, world_size=2)
    Path(f"pid-{dist.get_rank()}").write_text(str(os.getpid()))
    for batch in torch.utils.data.DataLoader(torch.ones(4, 4), num_workers=1, multiprocessing_context="fork"):
        dist.all_reduce(batch)
    dist.destroy_process_group()


if __name__ == "__main__":
    if "spawn" in sys.argv:
        torch.multiprocessing.spawn(train, nprocs=2)
    else:
        train(int(os.environ["RANK"]))
