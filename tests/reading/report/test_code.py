"""What the page and the summary show of the user's code."""

import os
import re
import shutil
import time
from pathlib import Path

from support.page import page_of, rows, titles
from support.stacks import OPEN_MPI_4
from support.tools import STRAIT, Report, query_perfetto, run

PROGRAMS = Path(__file__).parent / "programs"


def marked_lines(page):
    return [re.sub(r"\s+", " ", line).strip() for line in re.findall("<mark>(.*?)</mark>", page.read_text())]


def test_a_finding_shows_its_lines_its_ranks_and_its_stack():
    source = Path(shutil.copy(PROGRAMS / "amdahl.c", ".")).resolve()
    OPEN_MPI_4.record(2, "out", OPEN_MPI_4.compile(source), "80", "1", flags=["--output-format", "perfetto"])
    page = page_of("out")
    assert {"8 usleep(1000 * ms); // SERIAL &lt;b&gt;", "27 MPI_Barrier(MPI_COMM_WORLD); // CALL"} <= set(
        marked_lines(page)
    )
    times = dict(rows(page, "Time in read_mesh", "h3"))
    assert times["rank 0"].startswith("0") and re.fullmatch(r"(7|8|9)\d\d ms|1\.\d+ s", times["rank 1"])
    assert "<b>amdahl.c:27 (main)</b>" in page.read_text()
    assert "Step times" in titles(page) and len(re.findall(r"<title>step \d: ", page.read_text())) == 10

    [stacks] = query_perfetto(
        "out/perfetto-trace.pftrace",
        "select distinct extract_arg(arg_set_id, 'debug.stack') from slice where name = 'MPI_Barrier'",
    )
    assert stacks == [("amdahl.c:27 (main)",)]

    os.utime(source, (time.time() + 5,) * 2)
    assert marked_lines(page_of("out")) == []
    assert "The file has changed since the run" in page.read_text()

    source.unlink()
    Path("secret").write_text("password\n" * 40)
    os.utime("secret", (0, 0))
    source.symlink_to("secret")
    assert "password" not in page_of("out").read_text()


def test_instrumented_functions_have_their_self_time():
    program = OPEN_MPI_4.compile(PROGRAMS / "amdahl.c")
    command = [*OPEN_MPI_4.mpirun(1), STRAIT, "instrument", "--output-path", "out", "-i", "0"]
    text = run(*command, "--top", "2", "--", program, "20").stderr
    table = text.split("Functions, by their self time (the longest of ")[1].splitlines()
    assert [line.split()[-1] for line in table[2:4]] == ["relax", "read_mesh"] and table[4] == ""

    calls = {call["name"]: call for call in Report("out")["calls"]}
    inside_ns = sum(call["time_ns"] for name, call in calls.items() if name != "main")
    assert calls["main"]["self_ns"] == calls["main"]["time_ns"] - inside_ns
    assert calls["relax"]["self_ns"] == calls["relax"]["time_ns"] >= 600e6
