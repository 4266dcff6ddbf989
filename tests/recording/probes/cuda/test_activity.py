"""Kernels, copies and calls in every output, through the double of CUPTI."""

import json
import re
import sqlite3

import pytest

from hardware.activity import EXPECTED_WORK
from recording.probes.cuda.runs import PROGRAMS, counts, export, play, query_rocpd
from support import nvidia
from support.native import DOUBLES
from support.stacks import OPEN_MPI_4
from support.tools import ROOT, STRAIT, Report, query_perfetto, run

SCALE = "void scale<float>(float*, int)"
PEER_BYTES = 5 << 30


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everything") / "out"
    play("everything", folder=folder, env={"CUDA_VISIBLE_DEVICES": "3,1"}, flags=["--output-format", "text"])
    return folder


def test_counts_and_bytes_are_exact(everything):
    report = Report(everything)
    assert (report["complete"], report["dropped"], report["warnings"]) == (True, 0, [])
    assert report.calls(0) == {
        "cudaMalloc": (2, 0, 0),
        "cudaFree": (1, 0, 0),
        "cudaLaunchKernel": (3, 0, 0),
        "cuLaunchKernel": (1, 0, 0),
        "cudaGraphLaunch": (2, 0, 0),
        "cudaMemcpyAsync": (4, 0, 0),
        "cudaMemcpyPeer": (1, 0, 0),
        "cudaMemset": (1, 0, 0),
        "cudaDeviceSynchronize": (2, 0, 0),
        SCALE: (3, 0, 0),
        "first()": (2, 0, 0),
        "second()": (2, 0, 0),
        "plain": (1, 0, 0),
        "MEMORY_COPY_HOST_TO_DEVICE": (1, 4096, 0),
        "MEMORY_COPY_DEVICE_TO_HOST": (1, 0, 1000),
        "MEMORY_COPY_DEVICE_TO_DEVICE": (2, 200 + PEER_BYTES, 0),
        "MEMORY_COPY_HOST_TO_HOST": (1, 30, 0),
        "MEMORY_SET": (1, 64, 0),
    }
    assert [
        (g["gpu"], g["vendor"], g["model"], g["uuid"], g["kernels"], g["copies"]) for g in report["gpus"]
    ] == [
        (1, "NVIDIA", "Double H100", nvidia.uuid(1), 1, 0),
        (3, "NVIDIA", "Double H300", nvidia.uuid(3), 7, 6),
    ]
    assert report["gpus"][1]["kernel_ns"] == pytest.approx(3 * 20_000 + 4 * 1000, rel=0.05)


def arguments(*names):
    return ", ".join(f"extract_arg(arg_set_id, 'debug.{name}')" for name in names)


def test_perfetto_has_streams_arguments_and_arrows(everything):
    shape = arguments("grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z", "shared_bytes", "graph")
    kernels, copies, errors, arrows = query_perfetto(
        export("perfetto", everything),
        f"""select distinct s.name, t.name, {shape} from slice s join track t on t.id = track_id
            where category = 'rocm_kernel_dispatch' order by 1""",
        f"""select {arguments("bytes", "from_gpu", "to_gpu")} from slice
            where category = 'rocm_memory_copy' order by 1""",
        f"select {arguments('error')} from slice where name = 'cudaMalloc' order by ts",
        """select o.name, i.name, count(*), min(o.ts <= i.ts) from flow join slice o on o.id = slice_out
           join slice i on i.id = slice_in group by 1, 2""",
    )
    assert kernels == [
        ("first()", "GPU 3 stream 14", 1, 1, 1, 1, 1, 1, 0, 5),
        ("plain", "GPU 1 stream 7", 1, 1, 1, 64, 1, 1, 0, 0),
        ("second()", "GPU 3 stream 14", 1, 1, 1, 1, 1, 1, 0, 5),
        (SCALE, "GPU 3 stream 13", 100, 2, 3, 32, 4, 2, 256 + 1024, 0),
    ]
    assert copies == [
        (30, "host", "host"),
        (64, None, 3),
        (200, 3, 3),
        (1000, 3, "host"),
        (4096, "host", 3),
        (PEER_BYTES, 3, 1),
    ]
    assert errors == [(2,), (None,)]
    assert set(arrows) == {
        ("cudaLaunchKernel", SCALE, 3, 1),
        ("cuLaunchKernel", "plain", 1, 1),
        ("cudaGraphLaunch", "first()", 2, 1),
        ("first()", "second()", 2, 1),
        ("cudaMemcpyAsync", "MEMORY_COPY_HOST_TO_DEVICE", 1, 1),
        ("cudaMemcpyAsync", "MEMORY_COPY_DEVICE_TO_HOST", 1, 1),
        ("cudaMemcpyAsync", "MEMORY_COPY_DEVICE_TO_DEVICE", 1, 1),
        ("cudaMemcpyAsync", "MEMORY_COPY_HOST_TO_HOST", 1, 1),
        ("cudaMemcpyPeer", "MEMORY_COPY_DEVICE_TO_DEVICE", 1, 1),
        ("cudaMemset", "MEMORY_SET", 1, 1),
    }


def test_rocpd_has_dispatches_copies_and_their_launches(everything):
    assert query_rocpd("pragma foreign_key_check", everything) == []
    # rocpd's grids are in threads.
    assert (
        query_rocpd(
            """select k.name, r.name, count(*), agent_type_index, grid_x, grid_y, grid_z, workgroup_x,
           lds_size from kernels k join regions r using (stack_id) group by 1""",
            everything,
        )
        == [
            ("first()", "cudaGraphLaunch", 2, 3, 1, 1, 1, 1, 0),
            ("plain", "cuLaunchKernel", 1, 1, 64, 1, 1, 64, 0),
            ("second()", "cudaGraphLaunch", 2, 3, 1, 1, 1, 1, 0),
            (SCALE, "cudaLaunchKernel", 3, 3, 3200, 8, 6, 32, 1280),
        ]
    )
    assert (
        query_rocpd(
            """select size, s.name, d.name from rocpd_memory_copy
           join rocpd_info_agent s on s.id = src_agent_id
           join rocpd_info_agent d on d.id = dst_agent_id where size != 64 order by 1""",
            everything,
        )
        == [
            (30, "CPU", "CPU"),
            (200, "GPU 3", "GPU 3"),
            (1000, "GPU 3", "CPU"),
            (4096, "CPU", "GPU 3"),
            (PEER_BYTES, "GPU 3", "GPU 1"),
        ]
    )


def test_timemory_has_a_tree_for_each_gpu(everything):
    rows = re.findall(r">>> (.*?) +\| +(\d+) \|", (everything / "wall_clock.txt").read_text())
    first, second = rows.index(("GPU 1", "1")), rows.index(("GPU 3", "1"))
    assert ("|_cudaLaunchKernel", "3") in rows[:first]
    assert rows[first + 1 : second] == [("|_plain", "1")]
    assert {(f"|_{SCALE}", "3"), ("|_MEMORY_COPY_DEVICE_TO_DEVICE", "2")} < set(rows[second:])


def test_names_stay_text():
    _, report = play("names", flags=["--output-format", "text,json"])
    names = {
        'say "hi"\'); DROP TABLE x; --\\',
        "two\nlines\x1b[2J",
        "bad\ufffd\ufffd",
        "_Znot_mangled",
        "kernel",
    }
    assert set(counts(report, "kernel")) == names
    assert {name for (name,) in query_rocpd("select name from kernels")} == names
    [slices] = query_perfetto(export("perfetto"), "select name from slice where category like '%dispatch'")
    assert {name for (name,) in slices} == names
    with open("out/wall_clock.txt") as table, open("out/wall_clock.json") as tree:
        assert all(line.startswith("|") and "\x1b" not in line for line in table)
        assert "DROP TABLE" in str(json.load(tree))
    assert "\x1b" not in run(STRAIT, "report", "out").stdout


@pytest.mark.parametrize("clock", ["tsc", "system"])
def test_no_work_starts_before_its_launch_when_the_clock_is_early(clock):
    play("everything", env={"DOUBLE_CLOCK_EARLY_NS": "300000000", "STRAIT_CLOCK": clock})
    work = query_rocpd(
        """select w.start between r.start and r."end", w.duration from regions r join
           (select stack_id, start, duration from kernels union all
            select stack_id, start, duration from memory_copies) w using (stack_id)"""
    )
    assert [inside for inside, _ in work] == [1] * 14
    assert sum(duration for _, duration in work) == pytest.approx(3 * 20_000 + 11 * 1000, rel=0.05)


def test_kernels_that_overlap_in_a_stream_keep_their_times():
    _, report = play("overlap")
    [gpu] = report["gpus"]
    assert (gpu["kernel_ns"], gpu["busy_ns"]) == pytest.approx((210e6, 150e6), rel=0.02)
    [slices] = query_perfetto(
        export("perfetto"), "select ts, dur from slice where category like '%dispatch' order by name"
    )
    times = [ns for start, duration in slices for ns in (start - slices[0][0], duration)]
    assert times == pytest.approx([0, 100e6, 50e6, 100e6, 120e6, 10e6], rel=0.02)


def test_threads_fill_many_buffers_and_each_kernel_has_its_launch():
    _, report = play("threads", 4000)
    assert (report["complete"], counts(report, "kernel")) == (True, {"plain": 12_000})
    assert (
        query_rocpd(
            """select count(*), count(distinct k.tid), min(k.tid = r.tid and k.start >= r.start)
           from rocpd_kernel_dispatch k join rocpd_event e on e.id = k.event_id
           join regions r using (stack_id) group by stream_id"""
        )
        == [(4000, 1, 1)] * 3
    )


def test_cuda_calls_nest_in_mpi_and_each_rank_has_its_gpu():
    driver = nvidia.driver()
    program = OPEN_MPI_4.compile(PROGRAMS / "staged.c", f"-I{DOUBLES}", driver, f"-Wl,-rpath,{driver.parent}")
    OPEN_MPI_4.record(2, "out", program, "2", nvidia.uuid(1), env=nvidia.installed())
    report = Report("out")
    assert (report["complete"], report["warnings"]) == (True, [])
    assert [(g["rank"], g["gpu"], g["kernels"]) for g in report["gpus"]] == [(0, 2, 1), (1, 1, 2)]
    assert [report.calls(rank)["MEMORY_COPY_HOST_TO_DEVICE"] for rank in (0, 1)] == [(1, 100, 0), (2, 200, 0)]
    for rank in report["recorded"]:
        mpi_ns = sum(
            c["time_ns"] for c in report["calls"] if (c["rank"], c["layer"]) == (rank["rank"], "mpi")
        )
        assert rank["traced_ns"] == mpi_ns
    parents, arrows = query_perfetto(
        export("perfetto"),
        """select p.name, count(*) from slice s left join slice p on p.id = s.parent_id
           where s.category = 'rocm_hip_api' group by 1""",
        "select count(*) from flow",
    )
    assert (parents, arrows) == ([("MPI_Comm_free", 9)], [(6,)])


def test_a_real_cuda_program():
    """tests/hardware/programs/activity.cu on an H100, with a flush before its graph is instantiated."""
    folder = ROOT / "tests/fixtures/version-2-cuda"
    report = Report(folder)
    assert (report["complete"], report["dropped"], report["warnings"]) == (True, 0, [])
    assert {name: report.calls(0).get(name) for name in EXPECTED_WORK} == EXPECTED_WORK
    run(STRAIT, "export", folder, "--format", "rocpd", "-o", "real.db")
    delays = "select count(*), min(k.start - r.start) > 500 from kernels k join regions r using (stack_id)"
    assert sqlite3.connect("real.db").execute(delays).fetchall() == [(3052, 1)]
