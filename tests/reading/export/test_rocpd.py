"""Schema 3, and each thing that Optiq needs of a database in order to show it."""

import re
import sqlite3

import pytest

from support.tools import ROOT, STRAIT, Report, query_perfetto, run

COLUMNS = {
    "metadata": "tag value",
    "string": "string",
    "info_node": "hash machine_id system_name hostname release version hardware_name domain_name",
    "info_process": "nid ppid pid init fini start end command environment extdata",
    "info_thread": "nid ppid pid tid name start end extdata",
    "track": "nid pid tid name_id extdata",
    "event": "category_id stack_id parent_stack_id correlation_id call_stack line_info extdata",
    "arg": "event_id position type name value extdata",
    "pmc_event": "event_id pmc_id value extdata",
    "region": "nid pid tid start end name_id event_id extdata",
    "sample": "track_id timestamp event_id extdata",
}
OTHER_TABLES = {
    "info_agent": 15,
    "info_queue": 6,
    "info_stream": 6,
    "info_pmc": 20,
    "info_code_object": 11,
    "info_kernel_symbol": 16,
    "kernel_dispatch": 23,
    "memory_copy": 18,
    "memory_allocate": 16,
}


@pytest.fixture
def ask(ring):
    database = sqlite3.connect(ring / "rocpd.db")
    yield lambda sql: database.execute(sql).fetchall()
    database.close()


def test_all_twenty_tables_exist_under_one_suffix_with_their_views(ask):
    assert ask("pragma integrity_check") == [("ok",)]
    metadata = dict(ask("select tag, value from rocpd_metadata"))
    assert metadata["schema_version"] == "3"
    assert re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", metadata["guid"])
    assert metadata["uuid"] == "_" + metadata["guid"].replace("-", "_")
    assert {name for (name,) in ask("select name from sqlite_master where type = 'table'")} == {
        f"rocpd_{name}{metadata['uuid']}" for name in COLUMNS | OTHER_TABLES
    }
    for table, columns in COLUMNS.items():
        names = [row[1] for row in ask(f"pragma table_info(rocpd_{table})")]
        assert names == ["id"] + ["guid"] * (table != "metadata") + columns.split()
        if table != "metadata":
            assert ask(f"select distinct guid from rocpd_{table}") == [(metadata["guid"],)]
    assert {table: len(ask(f"pragma table_info(rocpd_{table})")) for table in OTHER_TABLES} == OTHER_TABLES


def test_every_region_has_its_event_thread_and_arguments(ask, ring):
    # The view is made of inner joins, so it would lose a region with a dangling reference.
    assert ask("select count(*), min(category), max(category) from regions") == [
        (Report(ring)["records"], "mpi", "mpi")
    ]
    assert ask("select count(*) from rocpd_region") == ask("select count(distinct event_id) from regions")
    arguments = dict(
        ask(
            """select name, value from region_args
                            where id = (select min(id) from regions where name = 'MPI_Isend')"""
        )
    )
    assert {
        "peer": "1",
        "tag": "1",
        "bytes": "8",
        "datatype": 'it\'s "a" <pair>\033\ufffd',
    }.items() <= arguments.items()


def test_processes_and_threads_are_labelled_by_their_system_ids(ask, ring):
    pids = sorted((rank["pid"],) * 2 for rank in Report(ring)["recorded"])
    assert ask("select id, pid from rocpd_info_process order by id") == pids
    assert ask("select id, tid from rocpd_info_thread where name not like '% strait' order by id") == pids


def test_counters_hang_from_a_cpu_agent(ask):
    assert (
        ask(
            """select p.symbol, a.type, count(*), max(e.value) from rocpd_pmc_event e
                  join rocpd_sample s using (event_id) join rocpd_track t on t.id = s.track_id
                  join rocpd_info_pmc p on p.id = e.pmc_id and p.pid = t.pid
                  join rocpd_info_agent a on a.id = p.agent_id group by p.id order by 1"""
        )
        == [(f"MPI Comm {direction}", "CPU", 20, 1680) for direction in ("Recv", "Send") for _ in range(3)]
    )


def test_a_message_links_its_two_ends(ask):
    assert (
        ask(
            """select ends, count(*) from
               (select min(name) || ' ' || max(name) || ' ' || count(distinct pid) ends
                  from regions where stack_id != 0 group by stack_id) group by 1"""
        )
        == [("MPI_Isend MPI_Waitall 2", 60)]
    )


def test_ranks_keep_their_skew(ask, ring):
    [starts] = query_perfetto(
        ring / "perfetto-trace.pftrace",
        """
        select ts - (select min(ts) from slice where category = 'mpi')
        from slice where name = 'MPI_Init' order by 1""",
    )
    assert (
        ask("select start - (select min(start) from regions) from regions where name = 'MPI_Init' order by 1")
        == starts
    )
    assert starts[-1] > (0,)


def test_sqlite_can_extend_the_file_as_optiq_does(ring):
    run(STRAIT, "export", ring, "--format", "rocpd", "-o", "copy.db")
    database = sqlite3.connect("copy.db")
    [(suffix,)] = database.execute("select value from rocpd_metadata where tag = 'uuid'")
    database.executescript(
        f"""pragma journal_mode = wal; create index by_event on rocpd_arg{suffix} (event_id);
        insert into rocpd_region{suffix} (nid, pid, tid, start, end, name_id) values (1, 1, 1, 1, 2, 1)"""
    )
    assert database.execute("pragma integrity_check").fetchall() == [("ok",)]


def test_an_open_call_is_marked():
    result = run(
        STRAIT, "export", ROOT / "tests/fixtures/version-1-killed", "--format", "rocpd", "-o", "killed.db"
    )
    assert "incomplete" in result.stderr
    assert (
        sqlite3.connect("killed.db")
        .execute(
            """select r.name, duration > 0 from regions r join region_args a using (id)
        where a.name = 'open' order by 1"""
        )
        .fetchall()
        == [("MPI_Barrier", 1), ("MPI_Wait", 1)]
    )
