"""Usage errors, progress, awkward paths and installation."""

import os
import pty
import shutil
import time
from pathlib import Path

import pytest

from recording.launch.jobs import RAW, errors, names, ring, rounds, running, strait_run
from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import BUILD, STRAIT, Report, finish, run

AWKWARD = 'it\'s a "folder" é 日本 $x'


@pytest.mark.parametrize(
    "words, message",
    [
        ("reprot", "Did you mean report?"),
        ("run --ouptut x true", "Did you mean --output?"),
        ("run --output-format perfeto true", "Did you mean perfetto?"),
        ("run --components wall_clok true", "Did you mean wall_clock?"),
        ("run --max-size", "--max-size needs a value"),
        ("run -o out --", "no program was given"),
        ("report", "an argument is missing"),
        ("report a b", "'b' was not expected"),
        ("report a --jsn", "Did you mean --json?"),
        ("export a --format rocdp", "Did you mean rocpd?"),
        ("settings verbos_", "Did you mean VERBOSE?"),
    ],
)
def test_usage_errors_say_what_was_meant(words, message):
    result = run(STRAIT, *words.split(), status=2)
    assert message in errors(result.stderr)[0]
    assert (result.stdout, names()) == ("", [])


def test_misspelt_mpi_function_gets_a_suggestion():
    assert "Did you mean MPI_Barrier?" in strait_run("--mpi-reject", "MPI_Barier", "true").stderr


def test_a_layer_warns_once_for_the_whole_job():
    result = strait_run(*RAW, "--mpi-reject", "MPI_Barier", "--", *MPICH_4.mpirun(2), ring(), 1)
    assert result.stderr.count("Did you mean MPI_Barrier?") == 1


@pytest.mark.parametrize("command", ["run", "report", "export", "collect", "settings"])
def test_help(command):
    assert f"  {command} " in run(STRAIT, "--help").stdout
    assert f"strait {command}" in run(STRAIT, command, "--help").stdout.splitlines()[0]


@pytest.mark.parametrize("command", ["report", "export", "collect"])
def test_folder_without_a_recording(command):
    assert "holds no recording" in run(STRAIT, command, ".", status=1).stderr
    assert "absent: No such file" in run(STRAIT, command, "absent", status=1).stderr


def test_output_that_cannot_be_written_is_an_error():
    strait_run("-o", "out", *RAW, ring(), 1)
    with open("/dev/full", "w") as full:
        assert "No space left" in run(STRAIT, "report", "out", "--json", stdout=full, status=1).stderr
    result = run(STRAIT, "export", "out", "-o", "out/recording/job.json", status=2)
    assert "inside the recording" in result.stderr


def export_slowly(stderr):
    """Exports through a pipe that is not read until progress is due."""
    strait_run("-o", "out", *RAW, ring(), 300_000)
    os.mkfifo("pipe")
    with running(STRAIT, "export", "out", "-o", "pipe", stderr=stderr) as export, open("pipe", "rb") as pipe:
        time.sleep(0.3)
        pipe.read()
        return finish(export).stderr


def test_progress_shows_on_a_terminal():
    screen, terminal = pty.openpty()
    export_slowly(terminal)
    shown = b""
    while b"wrote" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"\rstrait: writing pipe " in shown
    assert b"%\r\033[Kstrait: wrote" in shown


def test_progress_stays_out_of_logs():
    with open("log", "w") as log:
        export_slowly(log)
    assert Path("log").read_bytes() == b"strait: wrote pipe\n"


@pytest.mark.parametrize("mpi", [OPEN_MPI_4, MPICH_4], ids=str)
def test_spaces_quotes_and_other_alphabets_in_paths(mpi):
    folder = Path(AWKWARD).resolve()
    folder.mkdir()
    program = shutil.copy(ring(mpi), folder / "my 'app'")
    strait_run("--tmpdir", folder / "tmp dir", "--", *mpi.mpirun(2), program, 4, cwd=folder)
    output = folder / "strait-my 'app'-output"
    assert names(output) == ["perfetto-trace.pftrace", "recording"]
    report = Report(output)
    assert (report["command"], rounds(report, 1), report["complete"]) == ([str(program), "4"], 4, True)


def install(name):
    run("cmake", "--install", BUILD, "--prefix", Path("installed").resolve())
    return Path("installed").rename(name).resolve()


@pytest.mark.parametrize("name", ["moved", "moved é here"])
def test_installed_tree_works_after_it_is_moved(name):
    prefix = install(name)
    run(prefix / "libexec/strait/compat/rocprof-sys-run", "-o", "out", "--", *MPICH_4.mpirun(2), ring(), 4)
    assert rounds(Report("out"), 1) == 4
    assert str(prefix) in run(prefix / "bin/strait", "run", "cat", "/proc/self/maps").stdout


@pytest.mark.parametrize("name, cause", [("a:b", "has a colon"), ("partial", "installation is incomplete")])
def test_probe_that_cannot_be_loaded_gives_one_message(name, cause):
    prefix = install(name)
    if name == "partial":
        next(prefix.rglob("libstrait-mpi.so")).unlink()
    result = run(prefix / "bin/strait", "run", ring(), 1)
    assert result.stdout == "finished\n"
    [message] = result.stderr.splitlines()
    assert cause in message and "install Strait again" in message
