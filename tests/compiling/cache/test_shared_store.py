"""Several nodes. Each is a node-local folder, or a mount of its own."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from compiling.cache.stores import cache, client, compiled, flip, need_strace, packs, stats
from support.tools import STRAIT, finish, run, start, wait_until


def operations(folder, *command, env=None):
    """The system calls of a command that name the folder, or a file that is open in it."""
    need_strace()
    run("strace", "-f", "-y", "-s0", "-qq", "-ocalls", "-etrace=%file,%desc", *command, env=env)
    lines = Path("calls").read_text().splitlines()
    return sum(os.path.abspath(folder) in line and "resumed" not in line for line in lines)


def test_operations_grow_with_neither_processes_nor_look_ups():
    counted = {}
    for processes in (1, 16):
        shared = f"shared-{processes}"
        job = client(SHARED_DIR=shared, processes=processes, kernels=processes + 4)
        counted[processes] = [operations(shared, *job, f"DIR={node}-{processes}") for node in "aba"]

    assert counted[1] == counted[16]
    cold, warm, again = counted[1]
    assert 0 < warm <= 12 and cold <= 18 and again == 0


def test_nodes_with_the_same_kernels_publish_one_pack():
    for node in "ab":
        compiled(DIR=node)
    for node in "ab":
        assert compiled(DIR=node, SHARED_DIR="shared") == []
    assert len(packs("shared")) == 1 and stats("shared")["entries"] == 5


def test_warm_start_is_constant_after_many_nodes_have_published():
    for burst in range(6):
        nodes = range(burst * 10, burst * 10 + 10)
        jobs = [
            start(*client(DIR=f"n{n}", SHARED_DIR="shared", first=n, kernels=2, bytes=500)) for n in nodes
        ]
        assert [finish(job).stderr for job in jobs] == [""] * 10
        assert len(packs("shared")) <= 8
    assert operations("shared", *client(DIR="new", SHARED_DIR="shared", kernels=61, bytes=500)) <= 47
    assert stats("new")["compiles"] == 0
    assert sorted(os.listdir("shared/packs-1")) == [pack.name for pack in packs("shared")]


def test_job_that_is_killed_has_published():
    job = start(*client(DIR="a", SHARED_DIR="shared", PUBLISH_INTERVAL=0.05, stays=1))
    try:
        wait_until(lambda: packs("shared") and stats("shared")["entries"] == 5, "the packs")
    finally:
        job.kill()
    finish(job, status=-signal.SIGKILL)
    assert compiled(DIR="b", SHARED_DIR="shared") == []


def test_launcher_publishes_for_a_program_that_crashes():
    job = start(STRAIT, "cache", "run", "--dir", "a", "--shared", "shared", "--", *client(stays=1))
    try:
        wait_until(lambda: Path("a/local-1").exists() and stats("a")["compiles"] == 5, "the compiles")
    finally:
        job.terminate()
    finish(job, status=-signal.SIGTERM)
    assert compiled(DIR="b", SHARED_DIR="shared") == []


@pytest.mark.parametrize("offset, lost", [(0, 5), (40, 1), (-1, 1)])
def test_damaged_pack_is_a_miss_and_is_made_up_for(offset, lost):
    compiled(DIR="a", SHARED_DIR="shared")
    (pack,) = packs("shared")
    flip(pack, offset % pack.stat().st_size)
    assert len(compiled(DIR="b", SHARED_DIR="shared")) == lost
    assert compiled(DIR="c", SHARED_DIR="shared") == []


def test_shared_store_that_was_emptied_fills_again():
    compiled(DIR="a", SHARED_DIR="shared")
    shutil.rmtree("shared")
    assert compiled(DIR="a", SHARED_DIR="shared", kernels=6) == [5]
    assert compiled(DIR="b", SHARED_DIR="shared", kernels=6) == []


def test_shared_store_that_cannot_be_used_fails_no_program():
    compiled(DIR="a", SHARED_DIR="shared")
    os.chmod("shared", 0o777)
    Path("file").touch()
    for node, shared, cause in [("b", "shared", "someone else"), ("c", "file/shared", "Not a directory")]:
        result = run(*client(DIR=node, SHARED_DIR=shared, processes=4))
        assert len(result.stdout.split()) == 5 and cause in result.stderr


def test_system_store_is_only_read():
    compiled(DIR="a", kernels=3)
    cache("merge", "-o", "system", "a")
    before = sorted(Path("system").rglob("*"))
    assert compiled(DIR="b", SYSTEM_DIRS="absent:system") == [3, 4]
    assert sorted(Path("system").rglob("*")) == before


def node(name):
    os.makedirs(name, exist_ok=True)
    return {"XDG_CACHE_HOME": os.path.abspath(name)}


def test_two_mounts_that_share_no_locks(mounts):
    def job(name):
        nodes = [
            start(*client(DIR=mount / "store", processes=32, kernels=50), env=node(f"{name}-{mount.name}"))
            for mount in mounts
        ]
        return [finish(each).stdout.split() for each in nodes]

    first = job("first")
    assert all(len(kernels) == len(set(kernels)) for kernels in first)
    assert len(set(first[0] + first[1])) == 50
    assert job("second") == [[], []]
    assert os.listdir("server/store") == ["packs-1"]
    assert stats(mounts[0] / "store", env=node("first-two"))["entries"] == 50

    store = mounts[0] / "store"
    counted = [operations(mounts[0], *client(DIR=store, processes=n), env=node(f"new-{n}")) for n in (1, 16)]
    assert counted[0] == counted[1] > 0


def test_home_on_a_network_is_left_alone(mounts):
    os.symlink(mounts[0], "home")
    os.mkdir("tmp")
    env = {"XDG_CACHE_HOME": "", "HOME": os.path.abspath("home"), "TMPDIR": os.path.abspath("tmp")}
    assert operations(mounts[0], *client(), env=env) == 0
    assert compiled(env=env) == [] and os.listdir("server") == []
