"""The C API on one node: compiling once, and what can go wrong with a store."""

import os
import random
import shutil
import signal
from pathlib import Path

import pytest

from compiling.cache.stores import (
    LIBRARY,
    build_user,
    cache,
    client,
    compiled,
    counts,
    flip,
    need_strace,
    skip_unless_it_works,
    stats,
)
from support.tools import BUILD, ROOT, finish, run, start

ALL = list(range(5))


def test_many_processes_compile_each_kernel_once():
    assert compiled(DIR="store", processes=64, kernels=50) == list(range(50))
    assert counts() == (50, 50, 3150)
    assert compiled(DIR="store", processes=4, kernels=50) == []


def test_threads_plans_and_buffers():
    run(build_user("plans.cpp"))


def test_empty_code_is_an_entry():
    assert compiled(DIR="store", bytes=0) == ALL
    assert compiled(DIR="store", bytes=0) == []


def test_libraries_export_and_need_nothing_else():
    for library, allowed in [
        (LIBRARY, ("strait_cache_",)),
        (
            BUILD / "lib/strait/libstrait-rtc.so",
            ("nvrtc", "hiprtc", "strait_wrappers_", "strait_hook_compile_"),
        ),
    ]:
        names = run("nm", "--dynamic", "--defined-only", "--just-symbols", library).stdout.split()
        assert names and [name for name in names if not name.startswith(allowed)] == []
        needed = [line for line in run("readelf", "-d", library).stdout.splitlines() if "NEEDED" in line]
        assert all(any(name in line for name in ("libc.so", "ld-linux", "libstrait-")) for line in needed)


def test_default_store_is_private_and_in_the_home_folder(tmp_path):
    env = {"HOME": str(tmp_path), "XDG_CACHE_HOME": ""}
    assert compiled("sh", "-c", 'umask 0; exec "$@"', "sh", env=env) == ALL
    assert compiled(env=env) == []
    made = list(tmp_path.rglob("*"))
    assert tmp_path / ".cache/strait/kernels/local-1/index" in made
    assert [path for path in made if path.stat().st_mode & 0o077] == []


def test_policies_and_memory():
    assert compiled(DIR=":memory:", rounds=2) == ALL
    assert compiled(DIR="store", POLICY="off", rounds=2) == sorted(ALL * 2)
    assert os.listdir() == []
    compiled(env={"STRAIT_CACHE_DIR": "store"}, kernels=2)
    for _ in range(2):
        assert compiled(DIR="store", env={"STRAIT_CACHE_POLICY": "Read-Only"}, rounds=2) == [2, 3, 4]
    result = run(*client(DIR="store"), env={"STRAIT_CACHE_MAX_SIZE": "large"})
    assert "STRAIT_CACHE_MAX_SIZE cannot be 'large'" in result.stderr


@pytest.fixture
def stuck():
    """A process that is in the middle of kernel 0's compile, and has forked."""
    process = start(*client(DIR="store", stuck=1))
    try:
        assert process.stdout.readline() == "0\n"
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        finish(process, status=None)


def test_another_takes_over_from_a_compiler_that_dies(stuck):
    waiters = start(*client(DIR="store", processes=8))
    assert compiled(DIR="store", first=1, kernels=4) == [1, 2, 3, 4]
    stuck.kill()
    assert finish(waiters).stdout.split() == ["0"]


def test_nobody_waits_for_ever(stuck):
    assert compiled(DIR="store", TIMEOUT=0.05) == ALL


def test_failures_are_not_kept_and_do_not_queue():
    # All but the first stay in their compile until every one has begun.
    assert compiled(DIR="store", processes=6, kernels=1, fails=1, meet=6) == [0] * 6
    assert (stats()["entries"], stats()["failures"]) == (0, 6)
    assert compiled(DIR="store", kernels=1) == [0]


def test_writers_killed_at_each_system_call():
    need_strace()
    deaths = 0
    for call in ("pwrite64", "rename", "link", "unlink", "mkdir"):
        for nth in range(1, 100):
            places = {"DIR": f"{call}-{nth}", "SHARED_DIR": f"{call}-{nth}-shared", "kernels": 2}
            kill = ["strace", "-o/dev/null", f"-etrace=/^{call}", f"-einject=/^{call}:signal=KILL:when={nth}"]
            if run(*kill, *client(**places), status=None).returncode == 0:
                break
            deaths += 1
            compiled(**places)
            assert compiled(**places | {"DIR": f"{call}-{nth}-other"}) == []
    assert deaths > 20


def test_flipped_bytes_are_misses_and_heal():
    compiled(DIR="whole", bytes=100)
    generator = random.Random(1)
    for path in sorted(Path("whole/local-1").iterdir()):
        size = path.stat().st_size
        for offset in [0, 8, 16, 100, 111, *generator.sample(range(size), 10), None]:
            shutil.copytree("whole", "store")
            damaged = Path("store/local-1") / path.name
            os.truncate(damaged, size // 3) if offset is None else flip(damaged, offset)
            compiled(DIR="store", bytes=100)
            assert compiled(DIR="store", bytes=100) == []
            shutil.rmtree("store")


def in_small_disk(script):
    Path("disk").mkdir()
    shell = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=128k,mode=700 none disk"
    skip_unless_it_works("a mount namespace", *shell, mount)
    return [*shell, f"{mount} && {script}", "sh"]


def test_full_disk():
    result = run(*in_small_disk('"$@" && "$@"'), *client(DIR="disk", processes=4, kernels=8, rounds=2))
    assert "No space left on device; new kernels stay in memory" in result.stderr
    assert result.stdout.split().count("0") == 1


def test_limit_on_file_size_raises_no_signal():
    assert compiled("prlimit", "--fsize=50000", DIR="store", quiet=False) == ALL
    assert stats()["entries"] == 1


def test_read_only_store_still_gives_hits():
    script = '"$@" kernels=2 && mount -o remount,ro disk && "$@" rounds=2'
    result = run(*in_small_disk(script), *client(DIR="disk"))
    assert result.stdout.split() == ["0", "1", "2", "3", "4"]
    assert "Read-only file system" in result.stderr


@pytest.mark.parametrize("part", ["store", "store/local-1"])
def test_store_that_others_can_write_is_refused_unless_trusted(part):
    compiled(DIR="store")
    os.chmod(part, 0o770)
    result = run(*client(DIR="store"))
    assert len(result.stdout.split()) == 5 and "STRAIT_CACHE_TRUSTED_DIRS" in result.stderr
    assert "someone else can write it" in cache("stats", "--dir", "store", status=1).stderr
    assert compiled(DIR="store", TRUSTED_DIRS="elsewhere:./store/") == []


def test_file_that_others_can_write_is_not_read():
    compiled(DIR="store")
    next(Path("store/local-1").glob("data-*")).chmod(0o666)
    result = run(*client(DIR="store"))
    assert len(result.stdout.split()) == 5 and result.stderr.count("someone else can write it") == 1
    assert compiled(DIR="store") == []


def test_link_of_another_user_is_not_followed():
    compiled(DIR="store")
    os.symlink("store", "link")
    assert compiled(DIR="link") == []
    try:
        os.lchown("link", os.geteuid() + 1, -1)
    except OSError:
        pytest.skip("needs the right to give a file away")
    assert "link is refused" in run(*client(DIR="link")).stderr
    assert compiled(DIR="link", TRUSTED_DIRS="link") == []


def test_store_trims_itself():
    compiled(DIR="store", MAX_SIZE="200K", kernels=30)
    assert 0 < stats()["entries"] <= 6
    assert compiled(DIR="store", first=29, kernels=1) == []


@pytest.mark.parametrize("part", ["local-1", "packs-1"])
def test_released_stores_stay_readable(part):
    shutil.copytree(ROOT / "tests/fixtures/cache-1" / part, Path("store") / part)
    assert compiled(DIR="store", TRUSTED_DIRS="store", bytes=100, kernels=4) == [3]
