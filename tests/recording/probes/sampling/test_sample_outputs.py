"""Samples of stacks and of processes, in every output."""

import json
import re
import sqlite3
from pathlib import Path

import pytest

from recording.launch.jobs import names
from recording.probes.sampling.sampled import (
    PROGRAMS,
    cases,
    functions,
    read_folded,
    seconds_in,
    seen_running,
    shares,
)
from support.native import record
from support.stacks import MPICH_4
from support.tools import COMPAT, STRAIT, Report, query_perfetto, run


def test_every_output_has_the_samples():
    flags = ("-S", "--output-format", "perfetto,rocpd,text,json")
    said = record("out", shares(), 0.5, flags=flags).stderr
    assert re.search(r"Sampled functions \(\d+ samples.*\n.*% +seventy +shares\.c:\d+", said)
    seventy = functions()["seventy"]

    [chains] = query_perfetto(
        "out/perfetto-trace.pftrace",
        """select distinct p.name, t.name, extract_arg(s.arg_set_id, 'debug.source') like '%shares.c:%'
           from slice s join slice p on s.parent_id = p.id join track t on s.track_id = t.id
           where s.name = 'seventy' and s.category = 'sampling' and s.dur > 0""",
    )
    [(caller, track, has_source)] = chains
    assert (caller, has_source) == ("work", 1) and re.fullmatch(r"shares \d+ \(S\)", track)

    database = sqlite3.connect("out/rocpd.db")
    [(duration_ns,)] = database.execute(
        """select sum(r."end" - r.start) from rocpd_region r join rocpd_string n on n.id = r.name_id
           join rocpd_sample s on s.event_id = r.event_id join rocpd_track t on t.id = s.track_id
           join rocpd_info_thread h on h.id = r.tid and h.id = t.tid where n.string = 'seventy'"""
    )
    assert duration_ns > 0.9 * seventy["total_ns"]

    for component in ("sampling_wall_clock", "sampling_cpu_clock"):
        [rank] = json.loads(Path(f"out/{component}.json").read_text())["timemory"][component]["ranks"]
        [row] = [row for row in rank["graph"] if row["prefix"].endswith("|_seventy")]
        assert (row["entry"]["laps"], row["entry"]["value"]) == (
            seventy["total_samples"],
            seventy["total_ns"],
        )
        assert "|_seventy" in Path(f"out/{component}.txt").read_text()

    run(STRAIT, "export", "out", "--format", "folded")
    assert seconds_in(read_folded("out/sampling.folded"), "seventy") == pytest.approx(
        seventy["total_ns"] / 1e9, abs=1e-4
    )
    run(STRAIT, "export", "out", "--format", "text", "--flat", "-o", "flat.txt")
    assert ">>> seventy" in Path("flat.txt").read_text()


def test_folded_stacks_need_samples():
    record("out", shares(), 0)
    assert "--sample" in run(STRAIT, "export", "out", "--format", "folded", status=1).stderr


def test_sampling_mode_traces_no_call():
    MPICH_4.record(2, "out", MPICH_4.compile(PROGRAMS / "with_mpi.c"), flags=("--mode", "sampling"))
    report = Report("out")
    assert report["complete"] and report["calls"] == []
    assert [row["rank"] for row in report["samples"] if row["function"] == "compute"] == [0, 1]
    assert names("out") == ["perfetto-trace.pftrace", "recording", "sampling.folded"]


def test_rocprof_sys_sample_samples_unless_told_not_to():
    for folder, env in {"on": {}, "off": {"ROCPROFSYS_USE_SAMPLING": "OFF"}}.items():
        run(COMPAT / "rocprof-sys-sample", "-o", folder, "--", shares(), 0.1, env=env)
    assert "seventy" in functions("on") and functions("off") == {}


def test_process_counters():
    def is_busy(report):
        return any(row["name"] == "CPU Usage (S)" and row["max"] > 0 for row in report["counters"])

    with seen_running([cases(), "uses_resources"], ["--host", "--process-freq", 50, "--sample=off"], is_busy):
        pass
    report = Report("out")
    last = {row["name"]: row["last"] for row in report["counters"] if row["layer"] == "process"}
    assert report["samples"] == [] and 64 << 20 < last["CPU Memory Usage (S)"] < 96 << 20
    assert last["I/O Read Bytes (S)"] == pytest.approx(64 << 20, rel=0.01)
    assert last["I/O Write Bytes (S)"] == pytest.approx(32 << 20, rel=0.01)
    assert last["CPU Page Faults (S)"] >= 32 and last["CPU Context Switches (S)"] >= 1
    [tracks] = query_perfetto(
        "out/perfetto-trace.pftrace",
        "select distinct name from counter c join process_counter_track t on c.track_id = t.id",
    )
    assert {name for (name,) in tracks} == set(last) and len(last) == 6


@pytest.mark.parametrize(
    "flags, expected",
    [
        ("-S", {"USE_SAMPLING": "true", "SAMPLING_REALTIME": "false", "SAMPLING_FREQ": "300"}),
        ("-S realtime -f 50", {"USE_SAMPLING": "true", "SAMPLING_REALTIME": "true", "SAMPLING_FREQ": "50"}),
        ("--sample=off", {"USE_SAMPLING": "false"}),
        ("--cputime 100 0.5 0 1", {"USE_SAMPLING": "true", "SAMPLING_FREQ": "100", "SAMPLING_DELAY": "0.5"}),
        ("--cpu=20 -H", {"USE_SAMPLING": "true", "SAMPLING_FREQ": "20", "USE_PROCESS_SAMPLING": "true"}),
        ("-w 0 -d 2", {"SAMPLING_DELAY": "0", "SAMPLING_DURATION": "2", "TRACE_DURATION": "2"}),
        ("--mode Sampling", {"USE_SAMPLING": "true", "USE_MPIP": "false", "USE_ROCM": "false"}),
        ("--mode causal", {"USE_SAMPLING": "true", "USE_MPIP": "true"}),
    ],
)
def test_flags(flags, expected):
    said = run(STRAIT, "run", "-v", 2, *flags.split(), "--", "true").stderr
    assert expected.items() <= dict(re.findall(r"^STRAIT_(\w+) = (.*)$", said, re.MULTILINE)).items()
