"""merge, verify and trim, and the command line of `strait cache`."""

import os
import struct
from pathlib import Path

import pytest

from compiling.cache.stores import build_user, cache, cached, client, compiled, flip, packs, stats
from support.tools import finish, run, start


def test_run_leaves_the_program_alone():
    result = cached("sh", "-c", 'echo "$@"; exit 7', "sh", "--dir", "--", status=7)
    assert (result.stdout, result.stderr) == ("--dir --\n", "")
    assert "cannot run absent" in cached("absent", status=127).stderr
    assert compiled("env", "-C", "/", env={"STRAIT_CACHE_DIR": os.path.abspath("store")}) != []
    assert cached("env", "-C", "/", *client()).stdout == ""


def test_config_file_reaches_the_program():
    Path("settings.cfg").write_text("STRAIT_CACHE_DIR = named\n")
    cache("run", *client(), env={"STRAIT_CONFIG_FILE": "settings.cfg"})
    assert stats("named")["entries"] == 5


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("stat", 2, "Did you mean stats?"),
        ("run --dir store", 2, "no program"),
        ("run --policy readonly true", 2, "Did you mean read-only?"),
        ("stats --dir absent", 1, "No such file"),
        ("stats --dir :memory:", 1, "in memory"),
        ("trim --dir . --max-age 3", 2, "such as 90m"),
        ("trim --dir . --max-size much", 2, "such as 500M"),
        ("merge absent", 2, "-o is missing"),
        ("merge -o store absent", 1, "cannot read absent"),
        ("merge -o store /proc/self/exe", 1, "exe is"),
        ("warm --dir . --arch h100", 2, "'h100' is not a target"),
        ("warm --dir . --arch sm_90", 1, "has no kernel"),
    ],
)
def test_bad_input(words, status, message):
    assert message in cache(*words.split(), status=status).stderr


def test_merge_takes_stores_and_saved_packs():
    compiled(DIR="a", kernels=3)
    compiled(DIR="b", SHARED_DIR="shared", first=2, kernels=3)
    run(build_user("plans.cpp"))
    assert "added 9 kernels" in cache("merge", "-o", "all", "a", "shared", "whole.pack").stdout
    assert "added 0 kernels" in cache("merge", "-o", "all", "b").stdout
    assert compiled(DIR="all") == []


@pytest.mark.parametrize("folder, pattern", [("store", "local-1/data-*"), ("shared", "packs-1/*")])
def test_verify_finds_damage_and_trim_removes_it(folder, pattern):
    compiled(DIR="store", SHARED_DIR="shared")
    assert cache("verify", "--dir", folder).stdout == "5 kernels intact, 0 faults\n"
    flip(next(Path(folder).glob(pattern)), 5000)
    assert "4 kernels intact, 1 fault" in cache("verify", "--dir", folder, status=1).stdout
    cache("trim", "--dir", folder)
    assert cache("verify", "--dir", folder).stdout == "4 kernels intact, 0 faults\n"


def test_trim_keeps_what_was_used_last():
    compiled(DIR="store")
    with open("store/local-1/index", "r+b") as index:
        for kernel in range(5):
            os.pwrite(index.fileno(), struct.pack("<I", 1000 + kernel), 64 * (kernel + 1) + 56)
    compiled(DIR="store", kernels=1)
    cache("merge", "-o", "packed", "store")
    cache("trim", "--dir", "store", "--max-size", "100K")
    assert compiled(DIR="store", POLICY="read-only") == [1, 2]
    cache("trim", "--dir", "packed", "--max-age", "30d")
    assert compiled(DIR="packed", POLICY="read-only") == [1, 2, 3, 4]
    cache("trim", "--dir", "packed", "--max-size", "0")
    assert packs("packed") == []


def test_a_store_may_be_among_the_users_files():
    mine = [Path(name) for name in ("index", "data-1", "saved.pack", ".partial-1")]
    for path in mine:
        path.write_text("mine")
        os.utime(path, (1, 1))
    compiled(DIR=".")
    cache("merge", "-o", ".", ".")
    cache("trim", "--dir", ".", "--max-size", "0")
    assert "is not a folder" in cache("merge", "-o", "index", ".", status=1).stderr
    assert stats(".")["entries"] == 0 and all(path.read_text() == "mine" for path in mine)


def test_trim_while_a_job_runs():
    compiled(DIR="store", SHARED_DIR="shared")
    job = start(*client(DIR="store", SHARED_DIR="shared", processes=3, kernels=20, rounds=40))
    while True:
        cache("trim", "--dir", "store", "--shared", "shared", "--max-size", "300K")
        if job.poll() is not None:
            break
    assert finish(job).stderr == ""
    cache("verify", "--dir", "store")
