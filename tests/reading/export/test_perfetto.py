from pathlib import Path

from support.tools import ROOT, STRAIT, Report, query_perfetto, run

SLICES = (
    "slice s join thread_track t on t.id = s.track_id join thread using (utid) join process p using (upid)"
)


def argument(name, of="s"):
    return f"extract_arg({of}.arg_set_id, 'debug.{name}')"


def test_slices_match_the_recording(ring):
    total, by_process, nested, polls = query_perfetto(
        ring / "perfetto-trace.pftrace",
        "select count(*), min(dur) >= 0 from slice where category != 'sampling'",
        f"select p.name, count(*), min(category) from {SLICES} where category != 'sampling' group by 1",
        """select s.name, parent.name from slice s join slice parent on parent.id = s.parent_id
           where s.category != 'sampling'""",
        f"""select {argument('empty_polls')}, {argument('polling_span_ns')} > dur
            from slice s where name = 'MPI_Iprobe'""",
    )
    assert total == [(Report(ring)["records"], 1)]
    assert by_process == [(f"rank {rank}: ring", 67, "mpi") for rank in range(3)]
    assert nested == [("MPI_Barrier", "MPI_Comm_free")] * 3
    assert polls == [(1000, 1)] * 3


def test_arguments_are_named_and_stay_text(ring):
    send, receive, wait = (
        dict(rows)
        for rows in query_perfetto(
            ring / "perfetto-trace.pftrace",
            *(
                f"""
        select substr(key, 7), display_value from args where key not like '%_ns' and key not like '%rss%'
        and arg_set_id = (select s.arg_set_id from {SLICES} where p.name like 'rank 1%' and s.name = '{name}'
                          order by ts limit 1 offset 2)"""
                for name in ("MPI_Isend", "MPI_Irecv", "MPI_Waitall")
            ),
        )
    )
    source = (Path(__file__).parent / "programs/ring.c").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "MPI_Isend" in text)
    assert send == {
        "communicator": "MPI_COMM_WORLD",
        "peer": "2",
        "tag": "3",
        "bytes": "24",
        "request": "6",
        "datatype": 'it\'s "a" <pair>\033\ufffd',
        "call_site": f"ring.c:{line} (main)",
        "stack": f"ring.c:{line} (main)",
    }
    assert (receive["peer"], receive["request"]) == ("any", "5")
    assert {key: value for key, value in wait.items() if key.startswith("results")} == {
        "results[0].result": "received",
        "results[0].communicator": "MPI_COMM_WORLD",
        "results[0].peer": "0",
        "results[0].tag": "3",
        "results[0].bytes": "24",
        "results[0].request": "5",
        "results[1].result": "completed",
        "results[1].request": "6",
    }


def test_arrows_and_counters_follow_the_messages(ring):
    arrows, counters = query_perfetto(
        ring / "perfetto-trace.pftrace",
        f"""select a.name, b.name, {argument('tag', 'a')} = {argument('results[0].tag', 'b')},
            a.ts <= b.ts + b.dur, ({argument('results[0].peer', 'b')} + 1) % 3 = {argument('peer', 'a')},
            count(*) from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
            group by 1, 2, 3, 4, 5""",
        """select p.name, t.name, unit, count(*), max(value) from counter
           join process_counter_track t on t.id = track_id join process p using (upid) group by 1, 2""",
    )
    assert arrows == [("MPI_Isend", "MPI_Waitall", 1, 1, 1, 60)]
    assert counters == [
        (f"rank {rank}: ring", f"MPI Comm {direction}", "bytes", 20, 8 * sum(range(21)))
        for rank in range(3)
        for direction in ("Recv", "Send")
    ]


def test_a_call_that_was_open_at_a_kill_ends_with_its_rank():
    folder = ROOT / "tests/fixtures/version-1-killed"
    run(STRAIT, "export", folder, "-o", "killed.pftrace")
    [rows] = query_perfetto(
        "killed.pftrace", f"select name, ts + dur from slice s where {argument('open')} = 1"
    )
    report = Report(folder)
    ends_ns = {rank["rank"]: rank["start_ns"] + rank["wall_ns"] for rank in report["recorded"]}
    assert dict(rows) == {call["name"]: ends_ns[call["rank"]] for call in report["open_calls"]}
    assert dict(rows).keys() == {"MPI_Barrier", "MPI_Wait"}


def test_a_run_without_mpi_gives_a_valid_empty_trace():
    assert "No MPI call was recorded" in run(STRAIT, "run", "-o", "out", "true").stderr
    assert query_perfetto("out/perfetto-trace.pftrace", "select count(*) from slice") == [[(0,)]]
