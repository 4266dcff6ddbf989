import shutil
import signal
import sqlite3
from pathlib import Path

import pytest

from support.native import DOUBLES, build_library, build_program, record
from support.stacks import OPEN_MPI_4
from support.storage import ALL_METRICS, LINKING, ON_NVME, PROGRAMS, cufile, hipfile, pick
from support.storage import cumulative, require_direct_io, tracks
from support.tools import COMPAT, ROOT, STRAIT, Report, query_perfetto, require, run

ASKED = {"ROCPROFSYS_USE_HIPFILE": "ON"}
OFTEN = {"ROCPROFSYS_PROCESS_SAMPLING_FREQ": "500"}
SELDOM = {"ROCPROFSYS_PROCESS_SAMPLING_FREQ": "0.001"}
DRIVER = {"DOUBLE_NVIDIA_FS": "1"}
UNAVAILABLE = "hipFile telemetry unavailable"
NO_SAMPLING_THREAD = {"STRAIT_USE_SAMPLING": "off"}
WRITE = ("direct data", "write 4096")
GROUPS = {
    "fastpath": ("count", "Fastpath Reads", "Fastpath Writes"),
    "fallback": ("count", "Fallback Reads", "Fallback Writes"),
    "bandwidth": ("bytes/s", "Read Bandwidth", "Write Bandwidth"),
    "bytes": ("bytes", "Read Bytes", "Write Bytes"),
    "errors": ("count", "Read Errors", "Write Errors"),
    "ops": ("count", "Read Ops", "Write Ops"),
    "unaligned": ("count", "Unaligned Reads", "Unaligned Writes"),
}
DEFAULT_GROUPS = list(GROUPS)[:5]


def metrics_of(groups):
    return {metric for group in groups for metric in GROUPS[group][1:]}


def samples(track):
    """The times and values in the rocpd export of `out`."""
    run(STRAIT, "export", "out", "--format", "rocpd", "-o", "all.db")
    query = """select s.timestamp, e.value from rocpd_sample s join rocpd_pmc_event e using (event_id)
               join rocpd_track t on t.id = s.track_id join rocpd_string n on n.id = t.name_id
               where n.string = ? order by 1"""
    return sqlite3.connect("all.db").execute(query, [f"GPU [0] Storage {track} (S)"]).fetchall()


def writing_on(*ordinals):
    return ["direct data", *(step for n in ordinals for step in (f"gpu {n}", f"write {4096 * (n + 1)}"))]


def written(report, rank=0):
    return {gpu: track["Write Bytes"] for gpu, track in tracks(report, rank).items()}


def test_tracks_and_units_in_rocpd_and_perfetto():
    steps = [*WRITE, "write 8192", "write 100", "write 7", "write 9 1", "buffered data", "read 512", "read 1"]
    steps += ["read 512", "readonly data", "read 1024", "write 512", "write 512", "write 512", "write 512"]
    require_direct_io()
    command = [COMPAT / "rocprof-sys-run", "-o", "out", "--output-format", "proto", "rocpd", "--"]
    run(*command, hipfile().program(), *steps, *["read 1 -1"] * 6, env=ON_NVME | ASKED | ALL_METRICS)
    expected = {
        "Fastpath Reads": 1,
        "Fallback Reads": 3,
        "Unaligned Reads": 1,
        "Read Errors": 6,
        "Read Ops": 4,
    }
    expected |= {"Fastpath Writes": 2, "Fallback Writes": 3, "Unaligned Writes": 3, "Write Errors": 4}
    expected |= {"Write Ops": 5, "Read Bytes": 2049, "Write Bytes": 12404}
    units = {metric: unit for unit, *metrics in GROUPS.values() for metric in metrics}
    [path] = Path("out").glob("**/*.db")
    rows = sqlite3.connect(path).execute(
        """select n.string, p.name, p.symbol, p.units, p.target_arch, p.value_type, c.string, max(e.value)
           from rocpd_pmc_event e join rocpd_info_pmc p on p.id = e.pmc_id
           join rocpd_sample s using (event_id)
           join rocpd_track t on t.id = s.track_id join rocpd_string n on n.id = t.name_id
           join rocpd_event v on v.id = e.event_id join rocpd_string c on c.id = v.category_id group by 1"""
    )
    found = {row[:-1]: row[-1] for row in rows}
    assert set(found) == {
        (
            f"GPU [0] Storage {m} (S)",
            "device_storage_" + m.lower().replace(" ", "_"),
            m,
            unit,
            "GPU",
            "ABS",
            "hipfile",
        )
        for m, unit in units.items()
    }
    assert cumulative({key[2]: value for key, value in found.items()}) == expected
    [trace] = Path("out").glob("**/*.proto")
    [rows] = query_perfetto(
        trace,
        "select name, unit, max(value) from counter c join counter_track t on t.id = track_id group by 1",
    )
    found = {name.removeprefix("GPU [0] Storage ").removesuffix(" (S)"): rest for name, *rest in rows}
    # This trace processor shows only the units that Perfetto itself defines.
    assert {metric: unit or "bytes/s" for metric, (unit, _) in found.items()} == units
    assert trace.read_bytes().count(b"bytes/s") == 2
    assert cumulative({metric: value for metric, (_, value) in found.items()}) == expected


@pytest.mark.parametrize(
    "setting, groups",
    [
        (None, DEFAULT_GROUPS),
        ("On", GROUPS),
        (" OPS ; Bytes,,", ["ops", "bytes"]),
        ("bandwidth,unalined", ["bandwidth"]),
        ("none", []),
        ("OFF", []),
    ],
)
def test_groups(setting, groups):
    env = {"ROCPROFSYS_HIPFILE_METRICS": setting} if setting else {}
    result, report = hipfile().record(*WRITE, "show", env=env | NO_SAMPLING_THREAD)
    assert set(tracks(report).get(0, {})) == metrics_of(groups)
    assert ("'unalined' is not recognised" in result.stderr) == (groups == ["bandwidth"])
    assert ("queries 0 level 1\nThreads:\t1\n" in result.stdout) == (not groups)
    assert report["storage"][0]["writes"] == 1


def test_bandwidth_is_the_change_in_bytes_over_the_interval():
    steps = [*WRITE, "await 3", "write 65536", "await 3", "close", "open", "write 512", "await 2"]
    hipfile().record(*steps, env=OFTEN)
    sizes, rates = samples("Write Bytes"), [rate for _, rate in samples("Write Bandwidth")]
    assert list(dict.fromkeys(size for _, size in sizes)) == [4096, 69632, 512]
    assert rates == [0] + [
        pytest.approx(max(size - before, 0) * 1e9 / (time - earlier), rel=0.05)
        for (earlier, before), (time, size) in zip(sizes, sizes[1:])
    ]


def test_there_are_gaps_before_io_and_while_queries_fail():
    steps = [
        "open",
        "await 5",
        *WRITE,
        "await 2",
        "fail 1",
        "await 1",
        "write 4096",
        "await 20",
        "write 4096",
    ]
    result, _ = hipfile().record(*steps, "fail 0", "await 1", "show", env=OFTEN)
    assert list(dict.fromkeys(size for _, size in samples("Write Bytes"))) == [4096, 12288]
    assert "warning" not in result.stderr


def test_one_query_a_tick_serves_every_gpu_and_the_last_is_at_exit():
    result, report = hipfile().record("open", *writing_on(1, 7, 15), "show", env=SELDOM)
    assert int(result.stdout.split("queries ")[1].split()[0]) <= 2
    assert written(report) == {1: 8192, 7: 32768, 15: 65536}


@pytest.mark.parametrize("double", [hipfile(), cufile()], ids=str)
def test_a_sample_precedes_closing_the_driver(double):
    _, report = double.record(*WRITE, "close", "kill", env=SELDOM | DRIVER, status=-signal.SIGKILL)
    assert pick(tracks(report)[0], "Write Bytes", "Fastpath Writes") == (4096, 1)


@pytest.mark.parametrize(
    "env, expected",
    [
        ({"HIP_VISIBLE_DEVICES": "4,5"}, {4: 4096, 5: 8192}),
        ({"HIP_VISIBLE_DEVICES": "5,4"}, {5: 4096, 4: 8192}),
        ({"ROCR_VISIBLE_DEVICES": "2,6,7", "HIP_VISIBLE_DEVICES": "2,0"}, {7: 4096, 2: 8192}),
        ({"ROCR_VISIBLE_DEVICES": "4,5", "ROCPROFSYS_SAMPLING_GPUS": "0-1,5"}, {5: 8192}),
        ({"ROCPROFSYS_SAMPLING_GPUS": "none"}, {}),
    ],
)
def test_masks_and_the_choice_of_gpus(env, expected):
    result, report = hipfile().record(*writing_on(0, 1), env=env)
    assert written(report) == expected and "warning" not in result.stderr
    assert expected.items() <= {row["gpu"]: row["bytes_written"] for row in report["storage"]}.items()


def with_rocm_smi(double):
    smi = build_library(DOUBLES / "rocm_smi.cpp", "librocm_smi64.so.7")
    return double.program(*double.flags, double.library(), smi)


def test_a_mask_of_uuids_is_mapped():
    mask = {"ROCR_VISIBLE_DEVICES": "GPU-abc600000000beef,GPU-abc300000000beef"}
    _, report = hipfile().record(*writing_on(0, 1), env=mask, program=with_rocm_smi(hipfile()))
    assert written(report) == {6: 4096, 3: 8192}


def test_the_uuid_of_a_slot_says_which_gpu_it_is():
    _, report = hipfile(6).record(
        *writing_on(0, 1), "await 2", env=OFTEN | {"DOUBLE_UUIDS": "52"}, program=with_rocm_smi(hipfile(6))
    )
    assert written(report) == {5: 4096, 2: 8192}


def test_a_mask_that_cannot_be_mapped_gives_a_warning_and_no_counters():
    result, report = hipfile().record(*writing_on(0, 1), env={"ROCR_VISIBLE_DEVICES": "GPU-12ab,GPU-34cd"})
    assert tracks(report) == {} and len(report["storage"]) == 2
    [warning] = [line for line in report["warnings"] if "hipFile telemetry is disabled" in line]
    assert "increasing integer list" in warning and "hipFile telemetry is disabled" in result.stderr


def test_ranks_have_their_own_gpus():
    require_direct_io()
    script = (
        'n=$OMPI_COMM_WORLD_RANK; HIP_VISIBLE_DEVICES=$((7 - n)) exec "$0" "direct $n" "write $((512 << n))"'
    )
    OPEN_MPI_4.record(3, "out", "sh", "-c", script, hipfile().program(), env=ON_NVME)
    report = Report("out")
    assert [written(report, rank) for rank in range(3)] == [{7: 512}, {6: 1024}, {5: 2048}]
    assert [pick(row, "rank", "gpu", "bytes_written") for row in report["storage"]] == [
        (rank, 7 - rank, 512 << rank) for rank in range(3)
    ]


def test_level_0_is_warned_about_and_left_alone():
    result, report = hipfile().record(*WRITE, "show", env={"HIPFILE_STATS_LEVEL": "0"})
    assert "warning: HIPFILE_STATS_LEVEL=0" in result.stderr and " level 0\n" in result.stdout
    assert tracks(report) == {} and report["storage"][0]["writes"] == 1


@pytest.mark.parametrize(
    "double, phrase",
    [
        (hipfile(2, "-DNO_STATISTICS"), "does not export the per-GPU stats API"),
        (hipfile(4), "version is 0.4.1"),
    ],
    ids=["0.2", "0.4"],
)
def test_an_old_library_is_named_once_and_still_traced(double, phrase):
    result, report = double.record(*WRITE, "show")
    assert result.stderr.count(f"warning: {UNAVAILABLE}") == 1 and phrase in result.stderr
    assert "queries 0 " in result.stdout and tracks(report) == {} and report["storage"][0]["writes"] == 1
    assert phrase in record("asks", double.program(), "version").stderr


def test_a_missing_library_is_named_only_when_it_was_asked_for_and_no_process_has_one():
    require(shutil.which("bash"), "bash")
    if Path("/opt/rocm/lib/libhipfile.so.0").exists():
        pytest.skip("needs a machine without hipFile")

    def messages(script, env):
        shutil.rmtree("out", ignore_errors=True)
        result = record(
            "out", "bash", "-c", f"/bin/true; {script}; /bin/true; :", cufile().program(), env=env
        )
        return result.stderr.count(f"warning: {UNAVAILABLE}: libhipfile.so.0 could not be loaded")

    assert messages("bash -c :", ASKED) == 1
    assert len(list(Path("out").glob("recording/*.strait"))) == 1
    assert messages("bash -c :", {}) == 0
    assert messages('"$0" open', ASKED) == 0
    assert messages("bash -c :", ASKED | {"LD_LIBRARY_PATH": str(hipfile().library().parent)}) == 0


def test_it_is_off_under_the_rocm_names_until_asked_for():
    result = run(
        COMPAT / "rocprof-sys-run", "-o", "out", "--", hipfile().program(), "buffered a", "write 1", "show"
    )
    assert "queries 0 " in result.stdout and Report("out")["calls"] == []
    listed = [
        line for line in run(COMPAT / "rocprof-sys-avail", "--settings").stdout.split() if "HIPFILE_" in line
    ]
    assert "ROCPROFSYS_HIPFILE_METRICS" in listed
    assert "ROCPROFSYS_USE_HIPFILE" in run(COMPAT / "rocprof-sys-avail", "--settings").stdout


def test_a_program_that_only_links_the_library_gets_no_thread_and_no_log():
    result = record("out", hipfile().program(), "show", env=NO_SAMPLING_THREAD)
    assert result.stdout == "queries 0 level 0\nThreads:\t1\n"
    assert list(Path("out").glob("recording/*.strait")) == []


@pytest.mark.parametrize(
    "double, late",
    [(hipfile(), False), (hipfile(), True), (cufile(), False)],
    ids=["hipfile", "late", "cufile"],
)
def test_counters_start_when_asked_for_although_no_call_is_seen(double, late):
    # The library calls its own functions, which no wrapper can come between.
    inside = (*double.flags, DOUBLES / "direct_storage.c", "-Wl,-Bsymbolic", double.runtime())
    plug_in = build_library(PROGRAMS / "script.c", double.library().name, *inside)
    libraries = (plug_in, double.runtime())
    host = build_program(
        ROOT / "tests/recording/probes/loader/programs/deep_host.c", *LINKING, *libraries[late:]
    )
    steps = [plug_in, "open", "await 3", *WRITE]
    _, report = double.record(*steps, program=host, env=ASKED | OFTEN)
    assert report["calls"] == [] and written(report) == {0: 4096}


def test_a_fork_during_the_search_for_a_late_library_leaves_the_child_a_working_loader():
    program = build_program(PROGRAMS / "forks_during_search.c", *LINKING, hipfile().runtime())
    assert record("out", program, env=ASKED, status=None).returncode == 0


@pytest.mark.parametrize("double", [cufile(), cufile("-DNO_STATISTICS")], ids=["1.15", "1.14"])
def test_cufile_tracks_count_calls_and_the_bytes_that_moved(double):
    steps = [
        "gpu 1",
        "direct data",
        "read 4194304",
        "write 3145728",
        "read 4194304",
        "read 1001",
        "read 1 -1",
    ]
    result, report = double.record(
        *steps, "host", "read 4096", env=ALL_METRICS | {"CUDA_VISIBLE_DEVICES": "3,2"}
    )
    assert list(tracks(report)) == [2] and "warning" not in result.stderr
    assert {metric: value for metric, value in cumulative(tracks(report)[2]).items() if value != 0} == {
        "Read Bytes": 3145728 + 1001,
        "Read Ops": 3,
        "Fallback Reads": 3,
        "Unaligned Reads": 1,
        "Read Errors": 1,
        "Write Bytes": 3145728,
        "Write Ops": 1,
        "Fallback Writes": 1,
    }


@pytest.mark.parametrize(
    "steps, paths",
    [
        (["write 3145728", "write 4096"], (2, 0)),
        (["write 4096", "write 100", "write 200"], (1, 2)),
        (["buffered data", "write 3145728"], (0, 1)),
        (["write 3145728", "buffered data", "write 3145728"], None),
        (["batch 1", "put 4096", "submit", "collect 1"], None),
    ],
)
def test_cufile_paths_are_given_only_where_its_counters_settle_them(steps, paths):
    cufile().record("open", "direct data", "await 2", *steps, env=DRIVER | OFTEN)
    last_ns = samples("Write Bytes")[-1][0]
    found = [dict(samples(track)).get(last_ns) for track in ("Fastpath Writes", "Fallback Writes")]
    assert tuple(found) == (paths or (None, None))


@pytest.mark.parametrize(
    "env, steps, level",
    [(DRIVER, [], 3), (DRIVER | {"DOUBLE_STATS": "1"}, [], 1), (DRIVER, ["level 0"], 0), ({}, [], 0)],
    ids=["default", "configured", "turned off", "no use"],
)
def test_cufile_statistics_are_turned_on_unless_the_user_chose(env, steps, level):
    result, report = cufile().record(*steps, *WRITE, "await 2", "show", env=env | OFTEN)
    assert f" level {level}\n" in result.stdout and written(report) == {0: 4096}


def test_a_config_file_turns_it_on_under_rocprof_sys_sample_and_a_higher_level_stays():
    Path("io.cfg").write_text("ROCPROFSYS_USE_HIPFILE = ON\nROCPROFSYS_HIPFILE_METRICS = all\n")
    command = [COMPAT / "rocprof-sys-sample", "-o", "out", "--", hipfile().program(), *WRITE, "show"]
    result = run(*command, env={"ROCPROFSYS_CONFIG_FILE": "io.cfg", "HIPFILE_STATS_LEVEL": "2"})
    assert " level 2\n" in result.stdout and "warning" not in result.stderr
    assert set(tracks(Report("out"))[0]) == metrics_of(GROUPS)


@pytest.mark.parametrize("others, databases", [({}, 1), ({"ROCPROFSYS_USE_ROCPD": "OFF"}, 0)])
def test_the_command_of_the_specification_writes_a_database(others, databases):
    env = {"ROCPROFSYS_USE_HIPFILE": "ON"} | others
    run(COMPAT / "rocprof-sys-run", "--", hipfile().program(), "buffered a", "write 1", env=env)
    names = "select count(*) from rocpd_string where string = 'GPU [0] Storage Write Bytes (S)'"
    paths = Path().glob("rocprofsys-*-output/*/*.db")
    assert [sqlite3.connect(path).execute(names).fetchall() for path in paths] == [[(1,)]] * databases
