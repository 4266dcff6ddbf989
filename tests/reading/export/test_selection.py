"""--ranks, --from and --to, in every format."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.otf2 import Archive
from support.tools import ROOT, STRAIT, query_perfetto, run

RECORDING = ROOT / "tests/fixtures/version-1"


def export(kind, *flags):
    run(STRAIT, "export", RECORDING, "--format", kind, "-o", kind, *flags)
    return Path(kind)


@pytest.fixture
def waits():
    """When rank 1 entered and left each MPI_Waitall."""
    events = Archive.of(RECORDING).find("ENTER", "LEAVE")
    times = [event.time for event in events if event.location == 1 and "MPI_Waitall" in event.text]
    return list(zip(times[::2], times[1::2]))


@pytest.fixture
def window(waits):
    """From inside the 6th wait to inside the 15th."""
    return waits[5][0] + 1, waits[14][1] - 1


def flags_of(window):
    return "--from", f"{window[0]}ns", "--to", f"{window[1] / 1e9:.9f}"


@pytest.mark.parametrize("kind, whole", [("perfetto", "perfetto-trace.pftrace"), ("otf2", "traces.otf2")])
def test_a_part_gets_a_name_of_its_own(kind, whole):
    shutil.copytree(RECORDING, "copy")
    path = Path("copy", whole)
    command = (STRAIT, "export", "copy", "--format", kind)
    assert f"wrote {path}" in run(*command, "--ranks", "0-2").stderr
    before = path.read_bytes()
    for flags, name in {
        "--ranks 0,2": "ranks-0,2",
        "--to 1ms -o copy": "to-1ms",
        "--ranks 1 --from 0.0025 --to 1min": "ranks-1-from-2500us-to-60s",
    }.items():
        part = path.with_stem(f"{path.stem}-{name}")
        assert f"wrote {part}" in run(*command, *flags.split()).stderr and part.exists()
    assert path.read_bytes() == before


def test_timelines_keep_whole_calls(waits, window):
    flags = ("--ranks", "1", *flags_of(window))
    slices, [(processes,)] = query_perfetto(
        export("perfetto", *flags),
        "select ts, ts + dur from slice where name = 'MPI_Waitall' order by ts",
        "select count(*) from process where pid != 0",
    )
    assert (slices, processes) == (waits[5:15], 1)
    with closing(sqlite3.connect(export("rocpd", *flags))) as database:
        rows = database.execute("select duration from regions where name = 'MPI_Waitall' order by start")
        assert [duration for duration, in rows] == [end - start for start, end in waits[5:15]]


def test_a_profile_counts_the_part_inside(waits, window):
    text = export("json", "--ranks", "1", "--flat", *flags_of(window)).read_text()
    [[thread]] = json.loads(text)["timemory"]["wall_clock"]["graph"]
    [node] = [child["node"] for child in thread["children"] if child["node"]["prefix"] == "MPI_Waitall"]
    entry = node["inclusive"]["entry"]
    assert (entry["laps"], entry["accum"]) == (10, sum(end - start for start, end in waits[5:15]) - 2)


def test_otf2_cuts_calls_and_keeps_only_whole_messages(window):
    whole = Archive.of(RECORDING)
    archive = Archive.of(RECORDING, *flags_of(window))
    assert archive.regions("MPI Rank 1")["MPI_Waitall"] == 10
    assert (archive.events[0].time, archive.events[-1].time) == window
    # Each message of the ring has a tag of its own, which says when it was sent and received.
    sends = {(e.location, e.text.split("Tag: ")[1].split(",")[0]): e.time for e in whole.find("MPI_ISEND")}
    expected = set()
    for event in whole.find("MPI_IRECV"):
        key = ((event.location + 2) % 3, event.text.split("Tag: ")[1].split(",")[0])
        if window[0] <= sends[key] and event.time <= window[1]:
            expected.add(key)
    assert {(message.sender, str(message.tag)) for message in archive.messages} == expected != set()


def test_otf2_of_some_ranks_is_a_job_of_its_own():
    archive = Archive.of(RECORDING, "--ranks", "1-2")
    assert archive.groups == {"0": "MPI Rank 1", "1": "MPI Rank 2"}
    assert [(message.sender, message.receiver) for message in archive.messages] == 20 * [(0, 1)]
    assert len(archive.find("MPI_COLLECTIVE_END")) == 4 and not archive.open_requests


def test_a_window_after_the_end_is_empty_and_says_so():
    assert not Archive.of(RECORDING, "--from", "1min").events
    assert "after the run's end" in run(STRAIT, "export", RECORDING, "-o", "late", "--from", "1min").stderr


def test_ranks_that_were_not_recorded_are_named():
    command = (STRAIT, "export", RECORDING, "-o", "trace", "--ranks")
    assert "only a part of 1,7 was recorded" in run(*command, "1,7").stderr
    assert "warning" not in run(*command, "0,1-2").stderr


@pytest.mark.parametrize("words", ["export -f otf2 -o", "export -f perfetto -o", "report --html"])
def test_no_output_goes_inside_the_recording(words):
    inside = Path(shutil.copytree(RECORDING, "copy"), "recording").resolve()
    before = sorted(inside.iterdir())
    command, *flags = words.split()
    for output, folder in (("copy/recording/below/new", "."), ("new", inside)):
        result = run(STRAIT, command, inside, *flags, output, cwd=folder, status=2)
        assert "is inside the recording" in result.stderr
    assert sorted(inside.iterdir()) == before


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("--ranks 7-9", "none of 7-9 was recorded. The recording has ranks 0-2"),
        ("--ranks=", "--ranks needs a list"),
        ("--ranks 2-x", "--ranks: "),
        ("--from soon", "--from: 'soon' is not a time"),
        ("--to -1", "--to: '-1' is not a time"),
        ("--from 2 --to 1500ms", "--to must be later than --from"),
    ],
)
def test_a_bad_selection_is_refused(flags, cause):
    assert cause in run(STRAIT, "export", RECORDING, "-o", "trace", *flags.split(), status=2).stderr
    assert not Path("trace").exists()
