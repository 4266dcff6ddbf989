"""When room or permission is lacking, Strait says so once and the program finishes."""

import os
import shlex
from pathlib import Path

import pytest

from recording.launch.jobs import (
    PLACEMENTS,
    errors,
    job,
    names,
    ring,
    rounds,
    running,
    slurm,
    strait_run,
    summaries,
    wait_for_rank,
)
from support.stacks import MPICH_4, OPEN_MPI_4
from support.tools import STRAIT, Report, can_unshare, finish, require, run

MANY = 300_000
NODE_LOCAL = (STRAIT, "run", "-o", "out", "--tmpdir", "spool")
FILL = "cat /dev/zero > out/filler 2>/dev/null"


def on_small_disk(size, command, before=":", after=":", status=3):
    """Runs the command with a tmpfs as ./out, and keeps a copy of that as ./kept."""
    require(can_unshare("--mount"), "mount namespaces")
    Path("out").mkdir()
    script = (
        f'mount -t tmpfs -o size={size} small out || exit; {before}; "$@"; status=$?; {after}; '
        "cp -r out kept; exit $status"
    )
    return run("unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *command, status=status)


def check_one_message(result, cause):
    assert result.stdout.startswith("finished\n")
    [message] = errors(result.stderr)
    assert cause in message
    return message


def disk_usage(folder):
    return sum(path.lstat().st_blocks * 512 for path in Path(folder).rglob("*"))


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_disk_full_from_the_start(placement):
    result = on_small_disk("64k", job(MPICH_4, placement, [], 10, "fail"), before=FILL)
    assert "without being recorded" in check_one_message(result, "No space left")


@pytest.mark.parametrize("pages", range(1, 12))
def test_disk_fills_at_each_step_of_the_start(pages):
    result = on_small_disk(f"{4 * pages}k", [STRAIT, "run", "-o", "out", "--", ring(), 20_000, "fail"])
    check_one_message(result, "No space left")
    assert "killed" not in str(Report("kept")["problems"])


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_disk_fills_during_the_run_and_totals_stay_exact(placement):
    result = on_small_disk("600k", job(OPEN_MPI_4, placement, [], 100_000, "fail"))
    check_one_message(result, "No space left")
    assert summaries(result.stderr) == 1
    report = Report("kept")
    assert report["dropped"] > 0 and "killed" not in str(report["problems"])
    assert report.traffic() == {(0, 1): (100_000, 800_000), (1, 0): (100_000, 800_000)}


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("flags", [[], ["--tmpdir", "spool"]], ids=["logs in the folder", "logs on the node"])
def test_job_that_ends_well_on_a_full_disk_has_its_summary_and_reads_so(flags, placement):
    # Each rank takes the last of the room when its program has ended.
    *launchers, program = job(MPICH_4, placement, flags)
    script = '"$@" && { cat /dev/zero >> out/filler 2>/dev/null; true; }'
    result = on_small_disk("600k", [*launchers, "sh", "-c", script, "sh", program, 1000], status=0)
    assert summaries(result.stderr) == 1
    report = Report("kept")
    assert (report["problems"], report["complete"], report["hang"]) == ([], True, None)
    assert report.traffic() == {(0, 1): (1000, 8000), (1, 0): (1000, 8000)}


def test_output_folder_fills_while_the_spool_has_room():
    program = ["sh", "-c", f'{FILL}; exec "$@"', "sh", ring(), MANY, "fail"]
    result = on_small_disk("64k", [*NODE_LOCAL, "--flush-interval", "0.01", "--", *program])
    assert "strait collect" in check_one_message(result, "No space left")
    assert "damaged" not in str(Report("kept")["problems"])
    run(STRAIT, "collect", "kept")
    report = Report("kept")
    assert (rounds(report), report["dropped"], report["complete"]) == (MANY, 0, True)
    assert names("spool") == []


def test_disk_fills_during_the_export():
    result = on_small_disk("1500k", [*NODE_LOCAL, "--", ring(), 100_000, "fail"])
    assert "strait export" in check_one_message(result, "perfetto-trace.pftrace: No space left")
    assert names("kept") == ["recording"]
    report = Report("kept")
    assert (rounds(report), report["complete"]) == (100_000, True)


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_folder_that_cannot_be_made(placement):
    Path("file").touch()
    check_one_message(run(*job(MPICH_4, placement, ["-o", "file/out"], 10, "fail"), status=3), "file/out")


def test_folder_without_permission():
    Path("out").mkdir(0o555)
    # Without its capabilities, root is refused like anybody else.
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    result = run(*unprivileged, *job(MPICH_4, "inside", [], 10, "fail"), status=3)
    check_one_message(result, "Permission denied")


def test_others_still_merge_when_one_rank_cannot_be_recorded():
    Path("file").touch()
    first = strait_run("-o", "out", "--tmpdir", "file/spool", "true", env=slurm(1, 2))
    assert len(errors(first.stderr)) == 1
    assert summaries(strait_run("-o", "out", "true", env=slurm(0, 2)).stderr) == 1
    assert Report("out")["problems"] == ["rank 1: a log is missing or could not be written"]


def test_file_size_limit_of_nothing():
    result = run("prlimit", "--fsize=0", STRAIT, "run", "--", "sh", "-c", "echo finished; exit 3", status=3)
    check_one_message(result, "File too large")


def test_file_size_limit_reached_during_the_run():
    # Without shared memory, MPI itself needs no large file.
    result = run(
        "prlimit",
        "--fsize=500000",
        STRAIT,
        "run",
        "-o",
        "out",
        "--",
        ring(),
        MANY,
        "fail",
        status=3,
        env={"UCX_TLS": "self"},
    )
    check_one_message(result, "File too large")
    assert rounds(Report("out")) == MANY
    result = run("prlimit", "--fsize=1000", STRAIT, "export", "out", status=1)
    assert "File too large" in result.stderr


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_max_size_caps_the_disk_and_keeps_exact_totals(placement):
    with running(*job(OPEN_MPI_4, placement, ["--max-size", "512K"], 50_000, "pause")) as process:
        wait_for_rank(0)
        wait_for_rank(1)
        assert disk_usage("out") <= 512 << 10
        Path("go").touch()
        result = finish(process)
    assert errors(result.stderr) == []
    assert "would exceed --max-size" in result.stderr
    assert disk_usage("out") <= 512 << 10
    report = Report("out")
    assert report["dropped"] > 0
    assert report.calls(1)["MPI_Sendrecv"] == (100_000, 800_000, 800_000)
    assert report.traffic() == {(0, 1): (100_000, 800_000), (1, 0): (100_000, 800_000)}


@pytest.mark.parametrize(
    "limit, commands", [("16K", ["export", "export"]), ("1", ["report", "export", "export"])]
)
def test_above_the_export_limit_commands_are_printed_that_work(limit, commands):
    result = strait_run("-o", "it's big", "--export-limit", limit, "--use-rocpd", "--", ring(), 10_000)
    assert names("it's big") == ["recording"]
    later = [shlex.split(line) for line in result.stderr.splitlines() if line.startswith("  strait ")]
    assert [words[1] for words in later] == commands
    assert summaries(result.stderr + "".join(run(STRAIT, *words[1:]).stdout for words in later)) == 1
    assert names("it's big") == ["perfetto-trace.pftrace", "recording", "rocpd.db"]
