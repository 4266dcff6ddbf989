"""UCX by itself and under MPI, with Debian's library and conda-forge's."""

import dataclasses
import functools
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from support.layers import calls_with_arguments, exports_of
from support.native import DOUBLES, build_library, build_program, record
from support.stacks import MPICH_4, MPICH_5, OPEN_MPI_4, OPEN_MPI_5, program_folder
from support.tools import COMPAT, CONDA, STRAIT, Report, query_perfetto, require, run

PROGRAMS = Path(__file__).with_name("programs")
RAW = ("--ucx", "--output-format", "raw")
SELECT_UCX = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
THROUGH_UCX = {"MPIR_CVAR_NOLOCAL": "1"}


def over_ucx(stack):
    flags = SELECT_UCX.split() if stack in (OPEN_MPI_4, OPEN_MPI_5) else []
    return dataclasses.replace(stack, launcher=(*stack.launcher, *flags))


def new_folder():
    return Path(tempfile.mkdtemp(dir=program_folder().name)) / "out"


@functools.cache
def record_operations(library):
    program = build_program(PROGRAMS / "operations.c", "-lucp", "-Wno-deprecated-declarations")
    folder = new_folder()
    require(library == "debian" or (CONDA / "openmpi5/lib/libucp.so.0").exists(), "conda-forge's UCX")
    path = [f"LD_LIBRARY_PATH={CONDA}/openmpi5/lib"] if library == "conda" else []
    output = record(folder, "env", *path, program, flags=RAW).stdout
    return folder, {name: int(value) for name, value in (line.split("=") for line in output.split())}


@functools.cache
def record_messages(stack):
    folder = new_folder()
    over_ucx(stack).record(2, folder, stack.compile(PROGRAMS / "messages.c"), flags=RAW, env=THROUGH_UCX)
    return folder


OPERATIONS = {
    "ucp_tag_send_nbx": (7, 1 + 20 + 3 * 100 + 300 + 7000, 0),
    "ucp_tag_send_sync_nbx": (1, 500000, 0),
    "ucp_tag_recv_nbx": (6, 0, 1 + 500000 + 20),
    "ucp_tag_send_nb": (1, 24, 0),
    "ucp_tag_recv_nb": (1, 0, 24),
    "ucp_tag_send_nbr": (1, 17, 0),
    "ucp_tag_recv_nbr": (1, 0, 17),
    "ucp_tag_send_sync_nb": (1, 19, 0),
    "ucp_tag_msg_recv_nb": (2, 0, 19),
    "ucp_tag_msg_recv_nbx": (2, 0, 300 + 7000),
    "ucp_tag_probe_nb": (6, 0, 0),
    **{f"ucp_put{form}": (1, size, 0) for size, form in enumerate(["_nbx", "_nb", "_nbi", ""], 31)},
    **{f"ucp_get{form}": (1, 0, size) for size, form in enumerate(["_nbx", "_nb", "_nbi", ""], 41)},
    **{f"ucp_{of}_flush{form}": (1, 0, 0) for of in ("ep", "worker") for form in ("_nbx", "_nb", "")},
    "ucp_worker_fence": (1, 0, 0),
    **{
        f"ucp_atomic_{name}{8 * size}": (1, sent * size, received * size)
        for name, sent, received in [("add", 1, 0), ("fadd", 1, 1), ("swap", 1, 1), ("cswap", 2, 1)]
        for size in (4, 8)
    },
    "ucp_atomic_post": (1, 8, 0),
    "ucp_atomic_fetch_nb": (1, 8, 8),
    "ucp_atomic_op_nbx": (2, 8 + 16, 8),
    "ucp_am_send_nbx": (2, 50 + 600000, 0),
    "ucp_am_send_nb": (1, 52, 0),
    "ucp_am_recv_callback": (3, 0, 50 + 52),
    "ucp_am_recv_data_nbx": (1, 0, 600000),
    "ucp_stream_send_nb": (1, 61, 0),
    "ucp_stream_recv_nb": (1, 0, 61),
    "ucp_stream_send_nbx": (2, 62 + 63, 0),
    "ucp_stream_recv_nbx": (1, 0, 62),
    "ucp_stream_recv_data_nb": (1, 0, 63),
}


@pytest.mark.parametrize("library", ["debian", "conda"])
def test_every_operation_has_its_count_and_bytes(library):
    report = Report(record_operations(library)[0])
    assert report.calls(0) == OPERATIONS
    assert (report["complete"], report["traffic"], report["warnings"]) == (True, [], [])


def test_arguments():
    folder, printed = record_operations("debian")
    calls = calls_with_arguments(folder, "ucx")
    first = dict(reversed(calls))
    to = {"endpoint": printed["endpoint"], "buffer": printed["out"]}
    into = {"worker": printed["worker"], "buffer": printed["in"], "buffer_bytes": 1000}
    there = {"remote_address": printed["remote"], "rkey": printed["key"]}
    assert first["ucp_tag_send_nbx"] == to | {"bytes": 1, "tag": 0x5AB}
    assert first["ucp_tag_recv_nbx"] == into | {"tag": 0x500, "tag_mask": 0xF00}
    assert (
        "ucp_tag_recv_nbx",
        into | {"tag": 3, "tag_mask": 2**64 - 1, "bytes": 20, "sender_tag": 3},
    ) in calls
    assert first["ucp_put_nbx"] == to | there | {"bytes": 31}
    assert first["ucp_get_nbi"] == to | there | {"buffer": printed["in"], "bytes": 43}
    assert first["ucp_am_send_nbx"].pop("header") != 0
    assert first["ucp_am_send_nbx"] == to | {"bytes": 50, "message_id": 11, "header_bytes": 6}
    assert {"message_id": 11, "header_bytes": 6, "bytes": 50}.items() <= first["ucp_am_recv_callback"].items()


def test_volume_counters():
    run(STRAIT, "export", record_operations("debian")[0], "--format", "perfetto", "-o", "trace")
    query = """select name, max(value) from counter c join track t on t.id = c.track_id
               where name like 'UCX%' group by 1"""
    assert dict(*query_perfetto("trace", query)) == {
        "UCX Comm Send": sum(sent for _, sent, _ in OPERATIONS.values()),
        "UCX Comm Recv": sum(received for _, _, received in OPERATIONS.values()),
    }


@pytest.mark.parametrize("cap", [(), ("--max-size", "512K")])
def test_threads_that_take_each_other_s_messages(cap):
    sent = int(record("out", build_program(PROGRAMS / "threads.c", "-lucp"), flags=(*RAW, *cap)).stdout)
    calls = Report("out").calls(0)
    assert (calls["ucp_tag_send_nbx"], calls["ucp_tag_recv_nbx"]) == ((80000, sent, 0), (80000, 0, sent))


@pytest.mark.parametrize(
    "steps, answers",
    [("{0} {1} {0} {1}", "1:11 2:22 1:11 2:22"), ("+{0} - ?{1} +{0}", "1:11 1:11")],
    ids=["side by side", "unloaded"],
)
def test_plug_ins_that_bring_their_own_ucx(steps, answers):
    source = DOUBLES / "ucx_copies.c"
    plugins = [
        build_library(
            source, f"libplugin{n}.so", "-DPLUGIN", build_library(source, f"libucp-{n}.so", f"-DCOPY={n}")
        )
        for n in (1, 2)
    ]
    steps = [step.format(*plugins) for step in steps.split()]
    assert record("out", build_program(source), *steps, flags=RAW).stdout.split() == answers.split()
    assert Report("out").calls(0) == {"ucp_ep_flush": (len(answers.split()), 0, 0)}


def test_off_until_asked_for():
    record("out", build_program(PROGRAMS / "operations.c", "-lucp", "-Wno-deprecated-declarations"))
    assert Report("out")["calls"] == []


@pytest.mark.parametrize(
    "test, sender, receiver",
    [
        ("tag_lat", "ucp_tag_send_nbx", "ucp_tag_recv_nbx"),
        ("ucp_put_bw", "ucp_put_nbx", None),
        ("ucp_get", None, "ucp_get_nbx"),
        ("ucp_am_lat", "ucp_am_send_nbx", "ucp_am_recv_callback"),
    ],
)
def test_ucx_perftest(test, sender, receiver):
    require(shutil.which("ucx_perftest"), "ucx_perftest")
    command = ["ucx_perftest", "-l", "-t", test, "-n", 1000, "-w", 0, "-s", 24]
    run(COMPAT / "rocprof-sys-sample", "-o", "out", "--", *command, env={"ROCPROFSYS_USE_UCX": "ON"})
    moved = {name: figures for name, figures in Report("out").calls(0).items() if any(figures[1:])}
    expected = {sender: (1000, 24000, 0), receiver: (1000, 0, 24000)}
    assert moved == {name: figures for name, figures in expected.items() if name}


@pytest.mark.parametrize("stack", [OPEN_MPI_4, OPEN_MPI_5, MPICH_4, MPICH_5], ids=str)
def test_what_each_mpi_function_became(stack):
    report = Report(record_messages(stack))
    became = {}
    for row in report["transport"]:
        if row["caller"] not in ("MPI_Init", "MPI_Finalize"):
            assert row["name"].startswith("ucp_tag_")
            became.setdefault((row["rank"], row["caller"]), []).append(
                (row["count"], row["bytes_sent"], row["bytes_received"])
            )
    assert became == {
        (0, "MPI_Send"): [(10, 400, 0)],
        (0, "MPI_Isend"): [(1, 400000, 0)],
        (0, "MPI_Ssend"): [(1, 240, 0)],
        (1, "MPI_Recv"): [(11, 0, 640)],
        (1, "MPI_Irecv"): [(1, 0, 400000)],
    }
    assert (report["complete"], report["warnings"]) == (True, [])
    assert report["traffic"] == [{"layer": "mpi", "from": 0, "to": 1, "messages": 12, "bytes": 400640}]
    for rank in report["recorded"]:
        own = [call for call in report["calls"] if call["rank"] == rank["rank"] and call["layer"] == "mpi"]
        assert rank["traced_ns"] == sum(call["time_ns"] for call in own)
    # The thousand empty probes still fold.
    assert report["records"] < 500


def test_calls_nest_and_the_report_shows_it():
    folder = record_messages(OPEN_MPI_4)
    run(STRAIT, "export", folder, "--format", "perfetto", "-o", "trace")
    query = (
        "select s.name, count(*) from slice s join slice p on p.id = s.parent_id where p.name = 'MPI_Send'"
    )
    assert query_perfetto("trace", query) == [[("ucp_tag_send_nbx", 10)]]
    rows = [line.split()[:4] for line in run(STRAIT, "report", folder).stdout.splitlines()]
    assert ["MPI_Send", "ucp_tag_send_nbx", "10", "1.00"] in rows


def test_the_table_has_no_ratio_beyond_the_size_cap():
    program = OPEN_MPI_4.compile(PROGRAMS / "many.c")
    over_ucx(OPEN_MPI_4).record(1, "out", program, flags=(*RAW, "--max-size", "512K"))
    assert Report("out").calls(0)["ucp_tag_send_nbx"] == (200000, 800000, 0)
    text = run(STRAIT, "report", "out").stdout
    assert "until the size cap was reached" in text
    assert re.search(r"MPI_Sendrecv +ucp_tag_send_nbx +[\d,]+ +[\d.]+ \S?s ", text)


@pytest.mark.parametrize("stack, cure", [(OPEN_MPI_4, SELECT_UCX), (MPICH_5, "MPIR_CVAR_NOLOCAL=1")], ids=str)
def test_says_when_mpi_did_not_use_ucx(stack, cure):
    program = stack.compile(PROGRAMS / "messages.c")
    result = stack.record(2, "out", program, flags=RAW, env={"OMPI_MCA_pml": "ob1"})
    [warning] = Report("out")["warnings"]
    assert cure in warning and result.stderr.count(cure) == 1


def test_under_the_rocm_name():
    command = [COMPAT / "rocprof-sys-sample", "--", OPEN_MPI_4.compile(PROGRAMS / "messages.c")]
    settings = {f"ROCPROFSYS_{name}": "ON" for name in ("USE_MPIP", "USE_UCX", "TRACE", "PROFILE")}
    run(*over_ucx(OPEN_MPI_4).mpirun(2), *command, env=settings)
    [profile] = Path("rocprofsys-messages-output").glob("*/wall_clock-0.txt")
    assert "|_ucp_tag_send_nbx" in profile.read_text()


def test_one_trace_shows_mpi_ucx_and_samples():
    layers = "MPIP RCCLP UCX OPENSHMEM SAMPLING".split()
    lines = [f"USE_{layer} = ON" for layer in layers] + ["TRACE = ON", "PROFILE = ON", "SAMPLING_FREQ = 50"]
    lines += ["OUTPUT_PATH = comm-profile-output", "OUTPUT_PREFIX = %tag%/", "USE_PID = OFF", "VERBOSE = 1"]
    lines += ["TIMEMORY_COMPONENTS = wall_clock peak_rss", "ROCM_DOMAINS = kernel_dispatch,rocshmem_api"]
    Path("comm.cfg").write_text("".join(f"ROCPROFSYS_{line}\n" for line in lines))
    command = [COMPAT / "rocprof-sys-run", "--", OPEN_MPI_4.compile(PROGRAMS / "messages.c"), "compute"]
    run(*over_ucx(OPEN_MPI_4).mpirun(2), *command, env={"ROCPROFSYS_CONFIG_FILE": "comm.cfg"})
    [trace] = Path("comm-profile-output").glob("*/messages/perfetto-trace.proto")
    [slices] = query_perfetto(trace, "select distinct category, name from slice")
    assert {("mpi", "MPI_Send"), ("ucx", "ucp_tag_send_nbx"), ("sampling", "main")} <= set(slices)


def test_exports_are_ucx_s_own():
    library = run("gcc", "-print-file-name=libucp.so").stdout.strip()
    theirs = set(run("nm", "--dynamic", "--defined-only", "--just-symbols", library).stdout.split())
    assert set(OPERATIONS) - {"ucp_am_recv_callback"} <= exports_of("ucx") <= theirs
