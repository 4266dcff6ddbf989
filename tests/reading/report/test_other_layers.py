"""The page, `strait diff` and OTF2, on recordings that are not of MPI alone."""

import json
import re
from pathlib import Path

from recording.probes.ccl import jobs as ccl
from recording.probes.functions.runs import NEST_CALLS, build, instrument, only_on_x86_64
from recording.probes.shmem import test_shmem as shmem
from recording.probes.ucx import test_ucx as ucx
from support.native import build_program, record
from support.otf2 import Archive, number
from support.page import page_of, rows, titles
from support.stacks import MPICH_4
from support.tools import ROOT, STRAIT, Report, run

MESSAGES, COLLECTIVES = "Point to point and one-sided", "Sent by a rank in a collective"


def counted(page, title):
    return sum(int(row[1].replace(",", "")) for row in rows(page, title, "h3"))


def compared(folder):
    """{name: calls}, from a comparison with a run of something else."""
    result = json.loads(run(STRAIT, "diff", ROOT / "tests/fixtures/version-1", folder, "--json").stdout)
    return {f["name"]: f["after"]["count"] for f in result["functions"] if f["after"]["count"]}


def test_ucx_alone_has_messages_and_no_collectives():
    folder, _ = ucx.record_operations("debian")
    page, counts = page_of(folder), {name: count for name, (count, _, _) in ucx.OPERATIONS.items()}
    moving = [name for name, (_, sent, _) in ucx.OPERATIONS.items() if sent or name.startswith("ucp_get")]
    assert counted(page, MESSAGES) == sum(counts[name] for name in moving)
    assert COLLECTIVES not in page.read_text()
    assert compared(folder) == counts
    archive = Archive.of(folder)
    assert archive.regions(archive.groups["0"]).keys() == counts.keys()


def test_ucx_under_mpi_counts_each_message_once():
    folder = ucx.record_messages(MPICH_4)
    assert compared(folder)["ucp_tag_send_nbx"] >= 11
    assert counted(page_of(folder), MESSAGES) == len(Archive.of(folder).messages) == 12


def test_a_collective_begins_before_the_ucx_calls_inside_it():
    program = MPICH_4.compile(ROOT / "tests/recording/probes/mpi/programs/collectives.c")
    MPICH_4.record(3, "out", program, flags=ucx.RAW, env=ucx.THROUGH_UCX)
    archive = Archive.of("out")
    events = [event for event in archive.events if event.location == 1]
    begins = [events[i - 1 : i + 2] for i, event in enumerate(events) if event.kind == "MPI_COLLECTIVE_BEGIN"]
    assert all(entry.kind == "ENTER" and entry.time == begin.time for entry, begin, _ in begins)
    assert any('"ucp_' in inside.text for _, _, inside in begins)
    first, last = (begins[i][1].time + 1 for i in (3, -3))
    assert Archive.of("out", "--from", f"{first}ns", "--to", f"{last}ns").find("MPI_COLLECTIVE_END")


def test_openshmem_has_its_accesses_and_collectives():
    folder = shmem.record_operations(shmem.DEBIAN, 3)
    page, archive = page_of(folder), Archive.of(folder)
    assert counted(page, MESSAGES) == sum(messages for messages, _ in Report(folder).traffic().values())
    assert counted(page, COLLECTIVES) == 1 + 3 * 4  # only the root sends in the broadcast
    text = page.read_text()
    assert re.search('class="grey" title="shmem_init:', text) and "made others wait" in text
    assert {"collectives", "one-sided", "other calls"} <= set(
        re.findall("<title>([^<]*)</title></path>", text)
    )
    assert compared(folder)["shmem_putmem"] == 3
    for kind, sizes in (("RMA_PUT", shmem.PUTS), ("RMA_GET", shmem.GETS)):
        found = [(e.location, number("Remote", e), number("Bytes", e)) for e in archive.find(kind)]
        assert sorted(found) == sorted((pe, (pe + 1) % 3, size) for pe in range(3) for size in sizes.values())


def test_the_summary_of_an_openshmem_program_does_not_speak_of_mpi():
    shmem.DEBIAN.record(2, "out", shmem.program("categories.c"), "old", flags=shmem.RAW)
    text = run(STRAIT, "report", "out").stdout
    assert "outside OpenSHMEM" in text and "Time in OpenSHMEM by rank" in text
    assert "MPI" not in text[text.index("Where the time went") :]


def test_nccls_sends_are_not_collectives():
    record("out", ccl.program("operations", ccl.rccl()), 2, 0)
    assert counted(page_of("out"), MESSAGES) == Report("out").calls(0)["ncclSend"][0] > 0


@only_on_x86_64
def test_instrumented_functions_are_in_every_view():
    instrument(build("nest.c"))
    # Whether its short callees are wide enough to be drawn depends on the scheduler.
    assert re.search(r">all ranks</span><div [^>]*><span [^>]*>main<", page_of("out").read_text())
    archive = Archive.of("out")
    assert compared("out") == archive.regions(archive.groups["0"]) == NEST_CALLS


def test_samples_have_a_flame_graph_and_plots_of_their_own():
    Path("spin.c").write_text(
        "#include <time.h>\n"
        "__attribute__((noinline)) void spin(void) { while (clock() < CLOCKS_PER_SEC / 4) {} }\n"
        "int main(void) { spin(); return 0; }\n"
    )
    flags = ["--output-format", "raw", "--sample", "--host", "--process-freq", "200"]
    record("out", build_program(Path("spin.c").resolve()), flags=flags)
    page = page_of("out")
    assert titles(page)[-2:] == ["Flame graph of the sampled CPU time", "Processes"]
    assert re.search(r">main</span><div [^>]*><span [^>]*>spin<", page.read_text())
    assert compared("out") == {} and not Archive.of("out").events
