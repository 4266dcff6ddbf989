"""The recorder and the cache lose nothing to many threads. `make sanitize` repeats this with sanitizers."""

import os
import struct
from pathlib import Path

import pytest

from compiling.cache.stores import stats
from support.tools import BUILD, Report, run

THREADS = Path(os.environ.get("STRAIT_TEST_THREADS_BUILD") or BUILD) / "tests/fuzz/threads"
CALLS, KERNELS = 18 * 3000, 40


@pytest.mark.parametrize("budget", [None, 400 << 10], ids=["records", "totals"])
def test_every_call_of_every_thread_is_counted(budget):
    spool = Path("out/recording/rank-0.spool").absolute()
    spool.mkdir(parents=True)
    if budget:
        (spool / "budget").write_bytes(struct.pack("<qq", budget, 200 << 10))
    assert run(THREADS, "record", env={"_STRAIT_LOG_FOLDER": str(spool)}).stderr == ""
    report = Report("out", "--no-findings")
    assert report.calls(0)["send"] == (CALLS, 8 * CALLS, 2 * CALLS)
    assert (report["dropped"] > 0) == bool(budget)


def compiles(store, **settings):
    env = {f"STRAIT_CACHE_{name}": value for name, value in settings.items()}
    result = run(THREADS, "cache", store, env=env)
    assert result.stderr == ""
    return int(result.stdout)


def test_each_kernel_is_compiled_once_and_reaches_the_shared_store():
    assert compiles("store", SHARED_DIR="shared", PUBLISH_INTERVAL="0.001") == KERNELS
    assert stats("store")["entries"] == KERNELS
    assert compiles("other", SHARED_DIR="shared") == 0
    assert compiles(":memory:", SYSTEM_DIRS="shared") == 0


def test_threads_get_the_right_kernels_from_a_store_that_keeps_trimming_itself():
    assert compiles("store", MAX_SIZE="10K") > KERNELS
