"""One `strait run` before a launcher of workers. Here the launchers are scripts, and NCCL is the double."""

import json
from pathlib import Path

import pytest

from recording.launch.jobs import PROGRAMS, RAW, names, run_together, slurm, strait_run, summaries
from recording.probes.ccl.jobs import nccl
from support.native import build_program
from support.tools import ROOT, STRAIT, Report, run


def worker():
    return build_program(PROGRAMS / "worker.c", f"-I{ROOT}/include", nccl())


def started(size, *ranks, ends={}):
    """A script that starts these ranks as deepspeed and torchrun do."""
    each = [
        f"RANK={rank} WORLD_SIZE={size} {worker()} {size} {rank} {ends.get(rank, '')} &" for rank in ranks
    ]
    return " ".join([*each, "wait;"])


def record(script, *flags, **options):
    result = strait_run("-o", "out", *RAW, *flags, "--", "sh", "-c", script, **options)
    assert "warning" not in result.stderr
    return Report("out")


def counts(report, name="ncclAllReduce"):
    return {call["rank"]: call["count"] for call in report["calls"] if call["name"] == name}


def endings(report):
    return {rank["rank"]: (rank["exit_code"], rank["signal"]) for rank in report["recorded"]}


def check_ranks(report, size):
    assert (report["ranks"], report["problems"]) == (size, [])
    assert counts(report) == {rank: rank + 1 for rank in range(size)}
    assert counts(report, "loader") == dict.fromkeys(range(size), 1)
    assert counts(report, "parent") == {}


STALE = [{}, {"RANK": "0", "WORLD_SIZE": "3"}, {"RANK": "5", "WORLD_SIZE": "8"}]


@pytest.mark.parametrize("stale", STALE, ids=str)
def test_ranks_from_variables(stale):
    check_ranks(record(started(3, 2, 1, 0), env=stale), 3)


@pytest.mark.parametrize("stale", STALE, ids=str)
def test_ranks_from_nccl_alone(stale):
    check_ranks(record(f"{worker()} spawn 3", env=stale), 3)


def test_variables_that_a_script_exports_to_all_do_not_make_them_one_rank():
    check_ranks(record(f"export RANK=5 WORLD_SIZE=8; /bin/true; {worker()} spawn 3; /bin/true"), 3)


def test_a_stale_rank_does_not_number_a_lone_program():
    strait_run("-o", "out", *RAW, "--", worker(), 1, 0, env=STALE[2])
    check_ranks(Report("out"), 1)


def test_workers_that_share_no_one_communicator_are_still_apart():
    report = record(f"{worker()} spawn 2 2")
    assert report["ranks"] == 4
    assert sorted(counts(report).values()) == [1, 2, 3, 4]


def test_a_wrapper_belongs_to_its_worker():
    script = (
        "for rank in 0 1; do RANK=$rank WORLD_SIZE=2 sh -c '/bin/true; {} 2 $RANK; /bin/true' & done; wait"
    )
    check_ranks(record(script.format(worker())), 2)


def test_each_worker_has_its_own_end():
    report = record(started(4, 0, 1, 2, 3, ends={1: 7, 2: "kill", 3: "skip"}))
    assert endings(report) == {0: (0, 0), 1: (7, 0), 2: (0, 9), 3: (3, 0)}
    assert report["problems"] == [
        "rank 1: exited with status 7",
        "rank 2: ended by SIGKILL",
        "rank 3: exited with status 3",
    ]


def test_restart_with_another_size():
    script = started(2, 0, 1, ends={1: "kill"}) + "export TORCHELASTIC_RESTART_COUNT=1;" + started(3, 0, 1, 2)
    report = record(script)
    assert counts(report) == {0: 2, 1: 4, 2: 3}
    assert endings(report) == dict.fromkeys(range(3), (0, 0))
    assert report["problems"] == ["rank 1: ended by SIGKILL"]
    assert "The command ran 2 NCCL jobs" in run(STRAIT, "report", "out").stdout


@pytest.mark.parametrize("status", [0, 4])
def test_the_verdict_is_of_the_last_start(status):
    first, last = started(2, 0, 1, ends={1: 7}), started(2, 0, 1, ends={0: status})
    report = record(f"{first} export TORCHELASTIC_RESTART_COUNT=1; {last}")
    assert "rank 1: exited with status 7" in report["problems"]
    assert report["hang"] is None and "7" not in report["verdict"]
    assert (report["verdict"] == "Rank 0 exited with status 4.") == (status == 4)


@pytest.mark.parametrize("has_variables", [True, False])
def test_rank_filter_chooses_among_workers(has_variables):
    script = started(3, 0, 1, 2) if has_variables else f"{worker()} spawn 3"
    report = record(script, "--rank-filter-output", "1-2")
    assert (report["ranks"], report["complete"], counts(report)) == (3, True, {1: 2, 2: 3})
    if has_variables:
        assert len(list(Path("out/recording").glob("*.strait"))) == 4


def test_exports_follow():
    strait_run("-o", "out", "--use-pid", "--output-format", "json", "--", worker(), "spawn", 2)
    assert [name for name in names("out") if name.startswith("wall")] == [
        "wall_clock-0.json",
        "wall_clock-1.json",
    ]
    assert "ncclAllReduce" in json.dumps(json.loads(Path("out/wall_clock-1.json").read_text()))


NODES = {
    "static": lambda node: ((), f"--nnodes 2 --node-rank={node} --master_addr 127.0.0.1", {}),
    "variables": lambda node: ((), "", {"PET_NNODES": "2", "PET_NODE_RANK": str(node)}),
    "elastic": lambda node: ((), "--nnodes=1:4 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:1", {}),
    "srun": lambda node: ((), "", slurm(node, 2)),
    "job id": lambda node: (("--job-id", "mine"), "", {}),
}


@pytest.mark.parametrize("kind", NODES)
def test_one_launcher_on_each_node(kind):
    # Each waits for the other, as the nodes of a real job do.
    meet = "touch here-$NODE; until [ -e here-0 -a -e here-1 ]; do sleep 0.02; done"
    Path("torchrun").write_text(f'#!/bin/sh\n{meet}\neval "$WORKERS"\n')
    Path("torchrun").chmod(0o755)
    environments = [
        NODES[kind](node)[2]
        | {"NODE": str(node), "OPTIONS": NODES[kind](node)[1], "WORKERS": started(4, 2 * node, 2 * node + 1)}
        for node in (1, 0)
    ]
    command = (
        STRAIT,
        "run",
        "-o",
        "out",
        "--output-format",
        "summary",
        *NODES[kind](0)[0],
        "--",
        "./torchrun",
    )
    said = run_together(environments, "sh", "-c", 'exec "$@" $OPTIONS train.py', "sh", *command)
    assert sum(map(summaries, said)) == 1
    check_ranks(Report("out"), 4)


def test_filter_under_srun_goes_by_workers_and_not_by_nodes():
    Path("torchrun").write_text('#!/bin/sh\neval "$WORKERS"\n')
    Path("torchrun").chmod(0o755)
    environments = [slurm(node, 2) | {"WORKERS": started(4, 2 * node, 2 * node + 1)} for node in (0, 1)]
    run_together(
        environments, STRAIT, "run", "-o", "out", *RAW, "--rank-filter-output", "3", "--", "./torchrun"
    )
    report = Report("out")
    assert (report["ranks"], report["complete"], counts(report)) == (4, True, {3: 4})
