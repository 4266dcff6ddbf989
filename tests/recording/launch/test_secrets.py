"""The program gets its secrets, and no file, name or message of Strait's does."""

import json
import shutil
from pathlib import Path

import pytest

from recording.launch.jobs import PLACEMENTS, RAW, ring, running, strait_run, wait_for_rank
from support.stacks import MPICH_4
from support.tools import COMPAT, STRAIT, Report, finish, run

SECRET = "hunter2"
ARGUMENTS = [f"--api-key={SECRET}", "--token", SECRET, f"db://me:{SECRET}@host", "--max-tokens", "512"]
MASKED = [word.replace(SECRET, "REDACTED") for word in ARGUMENTS]


def leaks(folder="."):
    return [
        path
        for path in Path(folder).rglob("*")
        if SECRET in path.name or (path.is_file() and SECRET.encode() in path.read_bytes())
    ]


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_nothing_that_a_run_writes_or_says_has_a_secret(placement):
    flags = ["-v", 2, "--use-rocpd", "--profile", "--trace", "-o", "out-%arg1%-%env{MY_TOKEN}%"]
    strait = [COMPAT / "rocprof-sys-run", *flags, "--output-prefix", "%arg5%-", "--"]
    launchers = MPICH_4.mpirun(2) + strait if placement == "inside" else strait + MPICH_4.mpirun(2)
    script = f'PASSWORD={SECRET} "$0" 1 "" "$@" >/dev/null; echo $TOKEN "$@"'
    program = ["env", f"TOKEN={SECRET}", "sh", "-c", script, ring(), *ARGUMENTS]
    result = run(*launchers, *program, env={"MY_TOKEN": SECRET})
    assert result.stdout == f"{SECRET} {' '.join(ARGUMENTS)}\n" * 2
    folder = "out-TOKEN=REDACTED-REDACTED"
    run(STRAIT, "report", folder, "--html", "report.html")
    assert (leaks(), SECRET in result.stderr) == ([], False)
    assert Report(folder)["command"][-len(MASKED) :] == MASKED
    [metadata] = Path(folder).rglob("*metadata-0.json")
    assert json.loads(metadata.read_text())["rocprofiler-systems"]["metadata"]["command"].endswith(
        " ".join(MASKED)
    )


def copy_while_running(*arguments):
    """Copies to ./live the recording of a shell's child that still runs, whose log has no checksum yet."""
    script = ["sh", "-c", '"$@"; true', "sh", ring(), 1, "pause", *arguments]
    with running(STRAIT, "run", "-o", "out", *RAW, "--", *script) as process:
        wait_for_rank(0)
        shutil.copytree("out", "live", symlinks=True)
        Path("go").touch()
        finish(process)


def test_live_log_of_a_child_has_no_secret():
    copy_while_running(*ARGUMENTS)
    [log] = Path("live").rglob("*.live")
    assert ("\0".join(MASKED).encode() in log.read_bytes(), leaks()) == (True, [])


def test_mistaken_command_is_not_repeated_with_its_secret():
    assert "cannot run TOKEN=REDACTED" in strait_run("--", f"TOKEN={SECRET}", "true", status=127).stderr


def test_recording_that_holds_a_secret_is_masked_when_it_is_read():
    copy_while_running(f"--harmless={SECRET}")
    stored = leaks("live")
    assert sorted(path.suffix for path in stored) == [".json", ".live"]
    for path in stored:
        path.write_bytes(path.read_bytes().replace(b"--harmless", b"--password"))
    Path("new").mkdir()
    run(STRAIT, "report", "live", "--html", "new/report.html")
    for kind in ("perfetto", "rocpd"):
        run(STRAIT, "export", "live", "--format", kind, "-o", f"new/{kind}")
    assert leaks("new") == []
    assert [b"--password=REDACTED" in path.read_bytes() for path in Path("new").iterdir()] == [True] * 3
