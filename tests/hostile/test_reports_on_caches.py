"""What network filesystems have done to other kernel caches. strace makes the system calls fail."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from compiling.cache.stores import PROGRAMS, cache, cached, compiled, need_strace, packs, stats
from hostile.ways import conditions
from recording.launch.jobs import running
from support.tools import finish

ALL = list(range(5))


def failing(calls, error, *paths):
    need_strace()
    only = [f"-P{path.absolute()}" for path in paths]
    return ["strace", "-fqq", "-ocalls", *only, f"-etrace={calls}", f"-einject={calls}:error={error}"]


def was_injected():
    return "INJECTED" in Path("calls").read_text()


def test_files_that_another_node_cuts_short_raise_no_signal():
    cached(conditions(), "plain", folder="first")
    cache("merge", "-o", "system", "first")
    for env in (
        {"STRAIT_CACHE_DIR": "first"},
        {"STRAIT_CACHE_DIR": "second", "STRAIT_CACHE_SYSTEM_DIRS": "system"},
    ):
        with running(conditions(), "waits", env=env, stdin=subprocess.PIPE) as program:
            assert program.stdout.readline() == "waiting\n"
            files = [*Path("first").glob("local-1/*"), *(packs("system") if len(env) == 2 else [])]
            for file in files:
                os.truncate(file, 0)
            program.stdin.write("\n")
            assert finish(program).stdout == "20\n"


@pytest.mark.parametrize("calls, error", [("openat", "ENOENT"), ("openat", "ESTALE"), ("pread64", "ESTALE")])
def test_a_pack_that_is_listed_and_cannot_be_read_is_a_miss(calls, error):
    compiled(DIR="a", SHARED_DIR="shared")
    assert compiled(*failing(calls, error, *packs("shared")), DIR="b", SHARED_DIR="shared") == ALL
    assert was_injected() and compiled(DIR="c", SHARED_DIR="shared") == []


def test_the_loser_of_a_race_needs_not_see_the_winners_pack():
    compiled(DIR="a", kernels=1)
    assert compiled(*failing("link,linkat", "EEXIST"), DIR="a", SHARED_DIR="shared") == ALL[1:]
    assert was_injected() and compiled(DIR="a", SHARED_DIR="shared") == []


def test_files_that_are_busy_cannot_be_cleaned_up():
    for n in range(10):
        busy = failing("unlink,unlinkat,rmdir", "EBUSY")
        assert compiled(*busy, DIR=f"node-{n}", SHARED_DIR="shared", first=n, kernels=1) == [n]
    assert was_injected() and compiled(DIR="new", SHARED_DIR="shared", kernels=10) == []
    assert stats("shared")["entries"] == 10


def test_a_rocfft_file_that_cannot_be_made_fails_no_program():
    Path("file").touch()
    result = cached(
        sys.executable, PROGRAMS / "rocfft.py", "one", env={"ROCFFT_RTC_CACHE_PATH": "file/user.db"}
    )
    assert result.stdout.split()[2:] == ["one"] and result.stderr.count("warning") == 1
