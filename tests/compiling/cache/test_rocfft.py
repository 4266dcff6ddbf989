"""rocFFT's helper and its cache files. A script with rocFFT's pattern of access stands in for it."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from compiling.cache.stores import HIPRTC, PROGRAMS, cache, cached, compiler, counts, needs_hiprtc
from support.tools import BUILD, ENVIRONMENT, STRAIT, finish, run, start

ROCFFT = [sys.executable, PROGRAMS / "rocfft.py"]


def rows(path):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
        return dict(database.execute("select kernel_name, code from cache_v1"))


def make(path, *kernels):
    run(*ROCFFT, *kernels, env={"ROCFFT_RTC_CACHE_PATH": path})


@needs_hiprtc
def test_helper_speaks_the_child_protocol():
    def helper(source, *before):
        env = ENVIRONMENT | {"LD_LIBRARY_PATH": str(HIPRTC.parent), "STRAIT_CACHE_DIR": "store"}
        command = [*before, BUILD / "libexec/strait/rocfft_rtc_helper", "gfx90a"]
        return subprocess.run(command, input=source, env=env, stdout=subprocess.PIPE, timeout=120)

    source = b'extern "C" __global__ void fft(float* x) { x[0] = 1; }'
    first, second = helper(source, STRAIT, "cache", "run", "--"), helper(source)
    assert (first.returncode, second.returncode) == (0, 0)
    assert first.stdout.startswith(b"\x7fELF") and first.stdout == second.stdout
    # rocFFT's compile in its own process is the same kernel.
    Path("rocfft_rtc.hip").write_bytes(source)
    cached(compiler(HIPRTC), "rocfft_rtc.hip", "-O3", "-std=c++14", "--gpu-architecture=gfx90a", "-mcumode")
    assert counts() == (1, 1, 2)
    failed = helper(b"nonsense")
    assert failed.returncode == 1 and b"nonsense" in failed.stdout


def test_merge_joins_rows():
    make("a.db", "one", "two")
    make("b.db", "two", "three")
    assert "added 3 kernels" in cache("merge", "-o", "all.db", "a.db", "b.db").stdout
    assert rows("all.db") == rows("a.db") | rows("b.db")
    assert "each other" in cache("merge", "-o", "all.db", "a.db", ".", status=2).stderr
    Path("notes").write_text("not a database " * 20)
    assert "notes as rocFFT's cache" in cache("merge", "-o", "notes", "a.db", status=1).stderr
    with closing(sqlite3.connect("results.db")) as database:
        database.execute("create table results (time)")
    before = Path("results.db").read_bytes()
    assert "of something else" in cache("merge", "-o", "results.db", "a.db", status=1).stderr
    assert Path("results.db").read_bytes() == before


def test_each_launcher_has_a_file_of_its_own():
    make("user.db", "old")
    env = {"ROCFFT_RTC_CACHE_PATH": "user.db"}
    jobs = [
        start(STRAIT, "cache", "run", "--dir", "store", *ROCFFT, "old", f"new{n}", env=env) for n in range(4)
    ]
    outputs = [finish(job).stdout.split() for job in jobs]
    assert [words[2:] for words in outputs] == [[f"new{n}"] for n in range(4)]
    assert len({words[0] for words in outputs}) == 4
    assert sorted(rows("user.db")) == ["new0", "new1", "new2", "new3", "old"]
    assert list(Path("store").rglob("own-*")) == []
    assert cached(*ROCFFT, env={"ROCFFT_RTC_CACHE_PATH": ":memory:"}).stdout.split()[0] == ":memory:"


def test_rows_of_a_killed_launcher_come_back_later():
    env = {"ROCFFT_RTC_CACHE_PATH": "user.db"}
    cached("sh", "-c", '"$@"; kill -KILL $PPID', "sh", *ROCFFT, "one", env=env, status=-9)
    assert cached(*ROCFFT, "one", "two", env=env).stdout.split()[2:] == ["two"]
    assert sorted(rows("user.db")) == ["one", "two"]


def test_files_on_a_network_are_staged(mounts):
    make("server/system.db", "shipped")
    for mount, kernels in zip(mounts, (["one"], ["one", "two"])):
        env = {"ROCFFT_RTC_CACHE_PATH": f"{mount}/user.db", "ROCFFT_RTC_SYS_CACHE_PATH": f"{mount}/system.db"}
        result = cached(*ROCFFT, "shipped", *kernels, folder=f"node-{mount.name}", env=env)
        user, system, *compiled = result.stdout.split()
        assert compiled == kernels[-1:] and result.stderr == ""
        assert f"/node-{mount.name}/" in user and f"/node-{mount.name}/" in system
    assert sorted(rows("server/user.db")) == ["one", "two"]
    assert sorted(os.listdir("server")) == ["system.db", "user.db"]
