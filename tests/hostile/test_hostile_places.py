"""Whole jobs of another user, in awkward folders, and on a network filesystem."""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from compiling.cache.conftest import mounted
from compiling.cache.stores import LIBRARY, skip_unless_it_works
from hostile.ways import PROGRAMS, complaints, conditions, count, mpi_conditions
from recording.launch.jobs import (
    errors,
    names,
    recorded_ranks,
    ring,
    rounds,
    running,
    slurm,
    summaries,
    wait_for_rank,
)
from support.native import build_library
from support.stacks import MPICH_4
from support.tools import BUILD, STRAIT, Report, finish, run

NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
FORMATS = "perfetto,rocpd,text,json"
OUTPUTS = {"perfetto-trace.pftrace", "rocpd.db", "wall_clock.txt", "wall_clock.json", "recording"}


def copy_into(folder):
    """Strait and the program, so that neither needs the build folder."""
    shutil.copytree(BUILD / "lib/strait", folder / "lib/strait")
    shutil.copy(LIBRARY, folder / "lib")
    (folder / "bin").mkdir()
    return shutil.copy(STRAIT, folder / "bin"), shutil.copy(mpi_conditions(), folder / "my app")


def check_job(way, result, folder):
    assert complaints(result.stderr) == [] and summaries(result.stderr) == 1
    assert count(way.check(20, folder), "MPI_Send") == 20
    assert OUTPUTS <= set(names(folder / "out"))
    with closing(sqlite3.connect(folder / "out/rocpd.db")) as database:
        assert database.execute("select count(*) from regions where name = 'MPI_Send'").fetchall() == [(20,)]


@pytest.mark.parametrize(
    "name, locale",
    [("größe 中文 'a' \"b\" #c &d", "C.UTF-8"), (os.fsdecode(b"gr\xf6\xdfe \xc3\xa9"), "C")],
    ids=["utf-8", "latin-1"],
)
def test_spaces_and_other_alphabets_in_every_path(way, name, locale):
    folder = Path(name).absolute()
    strait, program = copy_into(folder)
    (folder / "tmp").mkdir()
    env = {"LC_ALL": locale, "TMPDIR": str(folder / "tmp"), "STRAIT_TMPDIR": str(folder / "tmp")}
    command = [*MPICH_4.mpirun(2), *way.command(folder, strait, FORMATS), program, "plain"]
    check_job(way, run(*command, env=env, cwd=folder), folder)


@pytest.fixture
def guest():
    """(how to run as a user without privileges or a home, a folder of theirs, Strait, the program)"""
    user = NOBODY if os.geteuid() == 0 else ()
    # pytest's own folders are private.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        strait, program = copy_into(folder)
        if user:
            skip_unless_it_works("the right to become another user", "chown", "-R", "65534:65534", folder)
        variables = [
            "HOME=/nonexistent",
            "XDG_CACHE_HOME=",
            f"TMPDIR={folder}",
            f"LD_LIBRARY_PATH={folder}/lib",
        ]
        yield [*user, "env", "-C", folder, *variables], folder, strait, program


def test_an_unprivileged_user(way, guest):
    as_guest, folder, strait, program = guest
    result = run(*as_guest, *MPICH_4.mpirun(2), *way.command(folder, strait, FORMATS), program, "plain")
    run("chown", "-R", os.geteuid(), folder)
    check_job(way, result, folder)


def test_a_user_without_a_home_has_a_default_store(guest):
    as_guest, _, strait, program = guest
    assert run(*as_guest, strait, "cache", "run", program, "plain").stderr == ""
    assert json.loads(run(*as_guest, strait, "cache", "stats", "--json").stdout)["entries"] == 5


def test_output_folder_on_two_mounts_of_a_network_filesystem(way, mounts):
    """Each rank has a mount of its own, as on two nodes."""
    Path("tmp").mkdir()
    first, second = ([*way.command(mount, formats=FORMATS), mpi_conditions(), "plain"] for mount in mounts)
    result = run(*MPICH_4.mpirun(1), *first, ":", "-n", 1, *second, env={"TMPDIR": os.path.abspath("tmp")})
    check_job(way, result, mounts[0])
    assert [name for name in names("tmp") if "spool" in name] == []


def test_exports_to_a_network_filesystem(mounts):
    run(STRAIT, "run", "-o", mounts[0] / "out", "--output-format", "raw", "--", ring(), 3)
    forms = ["json", "otf2", "perfetto", "rocpd"]
    # The second time, each replaces the first.
    for form in forms * 2:
        run(STRAIT, "export", mounts[1] / "out", "--format", form, "-o", mounts[1] / form)
    assert names("server") == sorted([*forms, "out"])
    assert "MPI_SEND" in run("otf2-print", *Path("server/otf2").glob("*.otf2")).stdout


def test_a_mount_that_goes_away_during_the_run_loses_nothing(tmp_path):
    for name in ("server", "tmp"):
        Path(name).mkdir()
    command = [STRAIT, "run", "-o", "mount/out", "--flush-interval", 0.05, "--", ring(), 200, "pause"]
    with ExitStack() as stack:
        with mounted(tmp_path / "server", tmp_path / "mount"):
            job = stack.enter_context(running(*command, env={"TMPDIR": os.path.abspath("tmp")}))
            wait_for_rank(0)
        Path("go").touch()
        result = finish(job)
    assert result.stdout == "finished\n" and "strait collect" in errors(result.stderr)[0]
    run(STRAIT, "collect", "server/out")
    report = Report("server/out")
    assert (rounds(report), report["complete"]) == (400, True)


def test_ranks_that_lose_races_on_a_filesystem_with_vague_errors():
    env = {"LD_PRELOAD": str(build_library(PROGRAMS / "vague_errors.c", "libvague.so"))}
    run(STRAIT, "run", "-o", "new/folders/out", "--", "true", env=env)
    # Each rank's program has the same thing to say, and so has its launcher.
    command = [STRAIT, "run", "-o", "new/folders/out", "--", "prlimit", "--fsize=0", conditions(), "plain"]
    said = "".join(
        run(*command, env=env | slurm(rank, 3) | {"STRAIT_CACHE_DIR": ":memory:"}).stderr for rank in range(3)
    )
    assert recorded_ranks("new/folders/out-2") == [0, 1, 2]
    assert (said.count("holds an earlier run"), len(errors(said)), summaries(said)) == (1, 1, 1)
