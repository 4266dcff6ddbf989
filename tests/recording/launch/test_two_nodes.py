"""One MPI job on two nodes that share only the output folder."""

import shutil
from pathlib import Path

import pytest

from recording.launch.jobs import (
    DOUBLES,
    kill_node,
    names,
    ring,
    rounds,
    running,
    summaries,
    wait_for_death,
    wait_for_keeper,
    wait_for_rank,
)
from support.stacks import MPICH_4
from support.tools import BUILD, STRAIT, Report, can_unshare, finish, require, run, wait_until

NODE = DOUBLES / "node"
# Hydra reaches its ranks through an inherited socket, and they reach each other through System V's shared
# memory, so neither needs a network. UCX 1.13 cannot open POSIX's by name inside a container's PID namespace.
ACROSS_NAMESPACES = {"UCX_TLS": "sysv,self"}
TRAFFIC = {(0, 1): (200, 1600), (1, 0): (200, 1600)}


@pytest.fixture(autouse=True)
def namespaces():
    require(can_unshare("--net") and can_unshare("--mount"), "network and mount namespaces")


def two_nodes(flush_interval, *ending):
    rank = [STRAIT, "run", "-o", "out", "--flush-interval", flush_interval, "--", ring(), 200, *ending]
    programs = [NODE, "a", *rank, ":", "-n", 1, NODE, "b", *rank]
    return running(*MPICH_4.mpirun(1), *programs, env=ACROSS_NAMESPACES)


def lose_node_b(job):
    """Hydra then kills rank 0 and its launcher, but not that node's keeper."""
    keeper = wait_for_keeper(wait_for_rank(0)[0])
    kill_node(*wait_for_rank(1))
    finish(job, status=None)
    wait_for_death(keeper)


def test_both_nodes_reach_one_recording():
    with two_nodes(1000) as job:
        assert summaries(finish(job).stderr) == 1
    report = Report("out")
    assert (report["complete"], report.traffic()) == (True, TRAFFIC)
    assert [rank["host"] for rank in report["recorded"]] == ["a", "b"]
    assert names("disk-a") == names("disk-b") == []


def test_wiped_node_keeps_what_was_flushed():
    with two_nodes(0.05, "pause") as job:
        wait_for_rank(1)
        wait_until(lambda: rounds(Report("out"), 1) == 200, "a flush")
        lose_node_b(job)
    shutil.rmtree("disk-b")
    report = Report("out")
    assert (report["complete"], report.traffic()) == (False, TRAFFIC)


def test_collect_on_the_node_salvages_the_rest():
    with two_nodes(1000, "pause") as job:
        lose_node_b(job)
    report = Report("out")
    assert (rounds(report, 0), rounds(report, 1)) == (200, 0)
    assert [problem for problem in report["problems"] if "strait collect" in problem] == [
        "rank 1: calls since the last copy may still be on b; run `strait collect` there"
    ]
    run(NODE, "b", STRAIT, "collect", "out")
    report = Report("out")
    assert (report["complete"], report.traffic()) == (False, TRAFFIC)
    assert "strait collect" not in str(report["problems"])


def test_logs_avoid_an_unfamiliar_filesystem_and_collect_finds_them_unaided():
    run("cmake", "--install", BUILD, "--prefix", Path("strait").resolve())
    shutil.copy(ring(), "ring")
    Path("tmp").mkdir()
    Path("shared").mkdir()
    # With temporary folders of its own, it cannot collect what the developer's jobs have left. ramfs is, like
    # a network filesystem, not among those that logs are mapped on.
    script = """mount --bind . /mnt && cd /mnt && mount --bind tmp /tmp && mount -t tmpfs shm /dev/shm &&
                mount -t ramfs shared shared && export PATH=/mnt/strait/bin:$PATH && unset TMPDIR || exit
                strait run -o shared/out --flush-interval 1000 -- ./ring 200 pause
                until [ -e dead ]; do sleep 0.05; done
                strait collect && cp -r shared/out out"""
    with running("unshare", "--map-root-user", "--mount", "sh", "-c", script) as shell:
        ids = wait_for_rank(0)
        assert len(list(Path("tmp").glob("strait-spool-*/*.live"))) == 1
        kill_node(*ids)
        Path("dead").touch()
        assert "logs of 1 rank " in finish(shell).stderr
    assert rounds(Report("out")) == 200
