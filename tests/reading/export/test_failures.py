"""An export that fails or is ended leaves the folder as it was."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from compiling.cache.conftest import mounted
from compiling.cache.stores import need_strace
from recording.launch.jobs import ring, strait_run
from support.tools import ROOT, STRAIT, can_unshare, require, run

SAMPLED = ROOT / "tests/fixtures/version-2-sampled"
COMMANDS = {kind: ("export", "-f", kind, "-o") for kind in "perfetto rocpd text json folded otf2".split()}
COMMANDS["html"] = ("report", "--html")


def write(kind, folder, recording=SAMPLED):
    command, *flags = COMMANDS[kind]
    return STRAIT, command, recording, *flags, Path(folder, "output.otf2")


def check_full_disk(kind, recording, room_bytes):
    require(can_unshare("--mount"), "mount namespaces")
    Path("disk").mkdir(exist_ok=True)
    script = f"""mount -t tmpfs -o size={room_bytes + 4096} small disk && echo > disk/filler || exit 9
                 "$@" > /dev/null; status=$?; ls -A disk; exit $status"""
    in_namespace = ("unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh")
    result = run(*in_namespace, *write(kind, "disk", recording), status=1)
    assert "cannot write disk/output.otf2: no space left" in result.stderr.lower()
    assert result.stdout == "filler\n"


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_disk_that_is_full(kind):
    check_full_disk(kind, SAMPLED, 0)


def test_a_disk_that_fills():
    """OTF2 writes the events of a thread in several parts only once they pass 4 MiB."""
    strait_run("-o", "out", "--output-format", "raw", ring(), 100_000)
    for kind in "perfetto", "rocpd", "otf2":
        check_full_disk(kind, "out", 1 << 20)


def end_at_first_write(kind, folder, ending):
    need_strace()
    strace = ("strace", "-o/dev/null", "-etrace=write", f"-einject=write:signal={ending.value}:when=1")
    # The process that cleans up after SIGKILL holds the pipes, so only then is it waited for.
    unheard = {} if ending == signal.SIGKILL else {"stderr": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    command = write(kind, folder)
    run(*strace, *command, status=-ending, **unheard)
    assert os.listdir(folder) == []
    run(*command)
    before = {path: path.is_dir() or path.read_bytes() for path in Path(folder).rglob("*")}
    run(*strace, *command, status=-ending, **unheard)
    assert {path: path.is_dir() or path.read_bytes() for path in Path(folder).rglob("*")} == before


each_ending = pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])


@each_ending
@pytest.mark.parametrize("kind", ["perfetto", "rocpd", "json", "otf2"])
def test_a_signal(kind, ending):
    end_at_first_write(kind, ".", ending)


@each_ending
def test_a_signal_on_a_filesystem_without_unnamed_files(ending, tmp_path):
    Path("server").mkdir()
    with mounted(tmp_path / "server", tmp_path / "client") as folder:
        end_at_first_write("rocpd", folder, ending)
