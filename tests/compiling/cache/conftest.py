import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.tools import ENVIRONMENT, require, skip_without, wait_until

SFTP_SERVER = Path("/usr/lib/openssh/sftp-server")


@pytest.fixture(autouse=True)
def own_default_store(tmp_path_factory, monkeypatch):
    """Otherwise it would be the developer's."""
    monkeypatch.setitem(ENVIRONMENT, "XDG_CACHE_HOME", str(tmp_path_factory.mktemp("default")))


@contextlib.contextmanager
def mounted(folder, point):
    """sshfs, joined to its server by pipes."""
    require(all(map(shutil.which, ["sshfs", "fusermount3", SFTP_SERVER])), "sshfs and sftp-server")
    skip_without(os.access("/dev/fuse", os.R_OK | os.W_OK), "access to /dev/fuse")
    point.mkdir()
    server = subprocess.Popen([SFTP_SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    command = ["sshfs", "-f", "-o", "passive,dir_cache=no", f":{folder}", point]
    sshfs = subprocess.Popen(command, stdin=server.stdout, stdout=server.stdin)
    try:
        wait_until(lambda: point.is_mount() or sshfs.poll() is not None, "the mount")
        if not point.is_mount():
            pytest.skip("FUSE cannot mount here")
        yield point
    finally:
        subprocess.run(["fusermount3", "-uzq", point])
        for process in (sshfs, server):
            process.kill()
            process.wait()


@pytest.fixture
def mounts(tmp_path):
    """Two mounts of the folder `server`, which share neither locks nor caches."""
    (tmp_path / "server").mkdir()
    with mounted(tmp_path / "server", tmp_path / "one") as one, mounted(
        tmp_path / "server", tmp_path / "two"
    ) as two:
        yield one, two
