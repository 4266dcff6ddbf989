import re

from support.logs import Job
from support.stacks import OPEN_MPI_4
from support.tools import ROOT, STRAIT, run

FIXTURES = ROOT / "tests/fixtures"


def rows(text):
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]


def test_a_small_job_gets_its_whole_traffic_matrix():
    table = rows(run(STRAIT, "report", FIXTURES / "version-1").stdout)
    assert table[1][0].startswith("3 ranks on 1 host, ") and table[1][0].endswith(", 3,198 calls")
    assert next(row for row in table if row[0] == "MPI_Isend")[3:] == ["60", "4.92 KiB"]
    start = table.index(["to 0", "to 1", "to 2"])
    assert table[start : start + 4] == [
        ["to 0", "to 1", "to 2"],
        ["from 0", "-", "1.64 KiB", "-"],
        ["from 1", "-", "-", "1.64 KiB"],
        ["from 2", "1.64 KiB", "-", "-"],
    ]


def test_a_larger_job_gets_its_extremes():
    text = OPEN_MPI_4.record(
        10, "out", OPEN_MPI_4.compile(ROOT / "examples/halo.c"), flags=["--output-format", "summary"]
    ).stderr
    assert "the busiest of 18 pairs" in text
    assert len(re.findall(r"rank \d to rank \d +1\.17 MiB +300 messages", text)) == 10
    assert len(re.findall(r"rank \d .*% +[#.]{40}", text)) == 8


def test_a_hung_job_shows_what_each_rank_waits_for():
    text = run(STRAIT, "report", FIXTURES / "version-1-killed").stdout
    assert "ranks 0-1: no end was recorded" in text
    assert re.search(r"Parallel efficiency .*, before the hang\n", text)
    assert "rank 0: inside MPI_Barrier(communicator=MPI_COMM_WORLD" in text
    assert re.search(r"rank 1: inside MPI_Wait\(\).*\n +not completed: MPI_Irecv\(.*peer=0, tag=2\)", text)


def test_a_rank_that_hung_was_not_outside_mpi():
    job = Job(2)
    job[0].work(1000).recv(1, until=None)
    job[0].work(9000)
    job[1].work(10_000)
    lines = [row[:3] for row in rows(run(STRAIT, "report", job.write("out", finish=False)).stdout)]
    assert ["outside MPI", "11.0 ms", "54.5%"] in lines
    assert ["MPI_Recv", "9.00 ms", "44.6%"] in lines
    assert ["rank 0", "9.10 ms", "90.1%"] in lines and ["rank 1", "100 us", "1.0%"] in lines


def test_control_characters_in_a_command_do_not_reach_the_terminal():
    text = run(STRAIT, "run", "-o", "out", "--", "true", "\033]0;title\a").stderr
    assert "Strait: true '?]0;title?'" in text


def test_a_long_text_is_cut_between_characters():
    job = Job(1)
    job[0].notices = ["é" * 400, "語" * 401]
    text = run(STRAIT, "report", job.write("out")).stdout
    assert f"  rank 0: {'é' * 389}...\n  rank 0: {'語' * 389}...\n" in text


def test_warnings_that_do_not_fit_are_counted():
    job = Job(1)
    job[0].notices = [f"warning {number:02}" for number in range(15)]
    text = run(STRAIT, "report", job.write("out")).stdout
    assert "  rank 0: warning 11\n  and 3 more; --json lists them\n" in text
