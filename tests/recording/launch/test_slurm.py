"""Jobs under a real Slurm."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from recording.launch.jobs import (
    PLACEMENTS,
    PROGRAMS,
    RAW,
    check_whole_job,
    errors,
    names,
    recorded_ranks,
    ring,
    running,
    summaries,
)
from support.slurm import running_cluster
from support.stacks import MPICH_4
from support.tools import STRAIT, Report, finish, wait_until

RUN = (STRAIT, "run", "-o", "out")


@pytest.fixture(scope="module")
def cluster():
    # The path of a socket has to be short.
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder, running_cluster(Path(folder)) as started:
        yield started


def placed(placement, options, *program):
    srun = ["srun", "-n", 2, *options]
    return [*srun, *RUN, "--", *program] if placement == "inside" else [*RUN, "--", *srun, *program]


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_either_side_of_srun(cluster, placement):
    check_whole_job(cluster.run(*placed(placement, [], ring(), 10)))


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("ending", ["CANCELLED", "TIMEOUT"])
def test_job_that_slurm_ends_while_it_makes_progress(cluster, ending, placement):
    program = MPICH_4.compile(PROGRAMS / "progress.c")
    with running(*cluster.around, *placed(placement, ["--time=1"], program)) as process:
        wait_until(Path("running").exists, "the first rounds")
        if ending == "CANCELLED":
            cluster.run("scancel", "--partition=all")
        else:
            cluster.pass_minutes(2)
        result = finish(process, status=None)
    assert result.returncode != 0 and ("DUE TO TIME LIMIT" in result.stderr) == (ending == "TIMEOUT")
    assert summaries(result.stderr) == 1
    report = Report("out")
    rounds = [report.calls(rank)["MPI_Allreduce"][0] for rank in (0, 1)]
    assert min(rounds) >= 20 and max(rounds) - min(rounds) <= 1
    assert "ranks 0-1: ended by SIGTERM" in report["problems"]
    assert (report["hang"], report["healthy"]) == (None, False)


@pytest.mark.parametrize(
    "options, variable",
    [
        (["--bcast={}/copy"], None),
        (["--bcast={}/", "--send-libs", "--export=UCX_TLS"], None),
        ([], "SLURM_BCAST"),
    ],
    ids=["file", "folder with libraries", "variable"],
)
def test_bcast_copies_the_program_and_that_copy_is_recorded(cluster, options, variable):
    node = Path("node").resolve()
    node.mkdir()
    options = [option.format(node) for option in options]
    env = {variable: f"{node}/copy"} if variable else {}
    check_whole_job(cluster.run(*placed("outside", options, ring(), 10), env=env))
    [copy] = [path for path in node.iterdir() if path.is_file()]
    assert copy.read_bytes() == ring().read_bytes()
    assert str(copy).encode() in Path("out/perfetto-trace.pftrace").read_bytes()


@pytest.mark.parametrize("export", [[], ["--export=NONE"], ["--export", "ALL,OTHER=2"]], ids=str)
def test_broadcast_script_gets_its_arguments_and_the_environment_that_was_asked_for(cluster, export):
    Path("show").write_text('#!/bin/sh\necho "$0|$1|$#|$WORD|$OTHER|$LD_AUDIT"\n')
    Path("prolog").write_text("#!/bin/sh\n")
    for script in ("show", "prolog"):
        os.chmod(script, 0o755)
    folder = "it's a, b+%41"
    srun = ["srun", "--bcast", *export, f"--task-prolog={Path.cwd()}/prolog", "./show", "a b", ""]
    result = cluster.run(STRAIT, "run", "-o", folder, "--", *srun, env={"WORD": "1"})
    [copy] = Path.cwd().glob("slurm_bcast_*")
    word, other = "" if "--export=NONE" in export else "1", "2" if "--export" in export else ""
    assert result.stdout == f"{copy}|a b|2|{word}|{other}|\n"
    assert (recorded_ranks(folder), errors(result.stderr)) == ([0], [])


def test_strait_that_is_broadcast_in_the_programs_place_names_the_cure(cluster):
    Path("node/bin").mkdir(parents=True)
    result = cluster.run(*placed("inside", [f"--bcast={Path.cwd()}/node/bin/copy"], ring(), 10))
    [error] = errors(result.stderr)
    assert "put `strait run --` before that command" in error
    assert result.stdout == "finished\n" and "strait: recorded" not in result.stderr


def test_multi_prog_ranks_each_get_a_launcher(cluster):
    Path("programs").write_text(f"0 {ring()} 10\n1 {shutil.copy(ring(), Path.cwd() / 'other')} 10\n")
    check_whole_job(cluster.run(*placed("outside", ["--multi-prog"], "programs")))
    assert recorded_ranks() == [0, 1]


def test_job_whose_ranks_cannot_record_is_not_called_recorded(cluster):
    Path("file").touch()
    result = cluster.run(*RUN, "--tmpdir", "file/spool", "--", "srun", "-n", 2, "true")
    assert (len(errors(result.stderr)), summaries(result.stderr)) == (1, 0)
    assert result.stderr.endswith("strait: no rank was recorded in out\n")


@pytest.mark.parametrize("options, name", [([], "printenv"), (["-J", "mine"], "mine")])
def test_job_keeps_its_name(cluster, options, name):
    result = cluster.run(*RUN, *RAW, "--", "srun", *options, "printenv", "SLURM_JOB_NAME")
    assert result.stdout == f"{name}\n"


@pytest.mark.parametrize(
    "options", [["-n", "3"], ["-N1", "-n3"], ["--ntasks=3", "-J", "true", "--mpi", "pmi2"]]
)
def test_settings_reach_tasks_that_lack_the_environment(cluster, options):
    env = {"STRAIT_OUTPUT_PATH": "out-%size%", "STRAIT_RANK_FILTER_OUTPUT": "1-2"}
    result = cluster.run(STRAIT, "run", "--", "srun", "--export=NONE", *options, "true", env=env)
    assert summaries(result.stderr) == 1
    assert recorded_ranks("out-3") == [1, 2]


@pytest.mark.parametrize("last_option", ["-l", "-N1"])
def test_program_that_only_the_tasks_can_find(cluster, last_option):
    Path("elsewhere").mkdir()
    shutil.copy(shutil.which("echo"), "elsewhere/app")
    result = cluster.run(*RUN, "--", "srun", "-D", "elsewhere", last_option, "app", "word")
    assert result.stdout.removeprefix("0: ") == "word\n"
    assert json.loads(Path("out/recording/job.json").read_text())["command"] == ["app", "word"]
    assert recorded_ranks() == [0]


def test_job_that_never_starts_leaves_the_folder_to_the_next_run(cluster):
    result = cluster.run(*placed("outside", [], "./absent-app"), status=127)
    assert (summaries(result.stderr), names("out")) == (0, [])
    assert "no rank was recorded in out" in result.stderr


def test_strait_on_both_sides_records_once(cluster):
    result = cluster.run(STRAIT, "run", "-o", "outer", "--", *placed("inside", [], "true"))
    assert (summaries(result.stderr), names()) == (1, ["out"])
    assert "both sides" in result.stderr
