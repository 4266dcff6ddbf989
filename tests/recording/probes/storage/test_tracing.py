import errno
import os
import shutil
import signal
import sqlite3
import tempfile
from pathlib import Path

import pytest

from support.native import DOUBLES, build_library, record
from support.storage import ALL_METRICS, ON_NVME, cufile, hipfile, pick, reasons, tracks
from support.tools import STRAIT, Report, require, run

both = pytest.mark.parametrize("double", [hipfile(), cufile()], ids=str)
DRIVER = {"DOUBLE_NVIDIA_FS": "1"}
MOVED = ("reads", "bytes_read", "writes", "bytes_written", "errors")


@both
@pytest.mark.parametrize("opens", [False, True], ids=["linked", "dlsym"])
def test_counts_and_bytes_are_exact_and_the_program_is_unchanged(double, opens):
    program = double.program(*double.flags, f'-DOPENS="{double.library()}"') if opens else double.program()
    steps = ["open", "pin 8192", "direct data", "write 8192", "read 4096", "read 8192 4096", "read 4096 8192"]
    steps += ["deregister", "readonly data", "write 4096", "nohandle", "read 4096", "unpin", "close"]
    result, report = double.record(*steps, program=program)
    assert result.stdout == run(program, *steps, env=ON_NVME).stdout
    assert f"-1 {errno.EBADF}\n-5027 {errno.EDOM}\n" in result.stdout and "warning" not in result.stderr
    assert {name.removeprefix(double.prefix()): totals for name, totals in report.calls(0).items()} == {
        "DriverOpen": (1, 0, 0),
        "BufRegister": (1, 0, 0),
        "HandleRegister": (2, 0, 0),
        "Write": (2, 8192, 0),
        "Read": (4, 0, 8192),
        "HandleDeregister": (1, 0, 0),
        "BufDeregister": (1, 0, 0),
        "DriverClose": (1, 0, 0),
    }
    assert {pick(row, "layer", "gpu", "file"): pick(row, *MOVED) for row in report["storage"]} == {
        (double.layer, 0, os.path.abspath("data")): (3, 8192, 1, 8192, 1),
        (double.layer, 0, ""): (0, 0, 0, 0, 1),
    }
    row = max(report["storage"], key=lambda row: row["reads"])
    assert row["read_bytes_per_s"] == pytest.approx(8192e9 / row["read_ns"], abs=1)


@both
def test_each_transfer_has_its_arguments_and_every_reason(double):
    name = 'it\'s "odd"; \x1b[1m'
    steps = ["gpu 2 8", f"buffered {name}", "write 1001 3 5"]
    result, _ = double.record(*steps, env=DRIVER, flags=["--output-format", "rocpd"])
    [database] = Path("out").glob("**/*.db")
    found = dict(
        sqlite3.connect(database).execute(
            """select a.name, a.value from rocpd_arg a join regions r using (event_id)
               where r.name like '%FileWrite' and r.category = 'hipfile'"""
        )
    )
    assert pick(found, "file", "gpu", "offset", "size", "buffer_offset", "bytes") == (
        (os.path.abspath(name), "2", "3", "1001", "5", "1001")
    )
    multiple = 4096 if double.layer == "cufile" else 512
    assert found["why"].split("; ") == ["the file was opened without O_DIRECT"] + [
        f"the {value} is not a multiple of {multiple}"
        for value in ("file offset", "size", "buffer offset", "buffer address")
    ]
    assert "\x1b" not in result.stderr + run(STRAIT, "report", "out").stdout


def mounted(filesystem, options="rw", device="nvme0n1"):
    return {"DOUBLE_MOUNT": f"{filesystem} /dev/a\\040b {options}", "DOUBLE_DEVICE": device}


def case(double, expected, env=None, steps=("direct data", "write 4096"), detail=""):
    return pytest.param(double, DRIVER | (env or {}), steps, expected, detail, id=f"{double}-{detail or env}")


def writing(step, *before):
    return ("direct data", *before, step)


@pytest.mark.parametrize(
    "double, env, steps, expected, detail",
    [
        case(hipfile(), {}, mounted("ext4", "rw,data=ordered")),
        case(hipfile(), {}, mounted("xfs"), writing("write 512 512 504", "gpu 0 8")),
        case(
            hipfile(), {"no_o_direct": False}, steps=("buffered data", "write 512"), detail="without O_DIRECT"
        ),
        case(hipfile(), {"size": True}, steps=writing("write 513"), detail="size is not a multiple of 512"),
        case(hipfile(), {"file_offset": True}, steps=writing("write 512 8"), detail="file offset"),
        case(hipfile(), {"buffer_offset": True}, steps=writing("write 512 0 8"), detail="buffer offset"),
        case(hipfile(), {"buffer_address": True}, steps=writing("write 512", "gpu 0 8"), detail="address"),
        case(hipfile(), {"size": True}, {"DOUBLE_ALIGNMENT": "unknown"}, writing("write 512"), "of 4096"),
        case(hipfile(), {"no_direct_io": True}, {"DOUBLE_ALIGNMENT": "0"}, detail="allows no O_DIRECT"),
        case(hipfile(), {"mount_option": True}, mounted("ext4", "rw,data=journal,x"), detail="data=journal"),
        case(hipfile(), {"filesystem": True}, mounted("nfs4", device=""), detail="is nfs4"),
        case(hipfile(), {}, mounted("nfs4", device="") | {"HIPFILE_UNSUPPORTED_FILE_SYSTEMS": "true"}),
        case(hipfile(), {"device": True}, mounted("xfs", device="sda1"), detail="sda1 is not NVMe"),
        case(hipfile(), {"device": False}, mounted("xfs", device="md0"), detail="md0 is not NVMe"),
        case(hipfile(), {"forced": True}, {"HIPFILE_FORCE_COMPAT_MODE": "true"}, detail="forced"),
        case(hipfile(), {}, {"HIPFILE_ALLOW_COMPAT_MODE": "false"}, ("buffered data", "write 512")),
        case(cufile(), {}, mounted("lustre", device="")),
        case(cufile(), {"size": False}, steps=writing("write 512"), detail="size is not a multiple of 4096"),
        case(cufile(), {"filesystem": True}, mounted("tmpfs", device=""), detail="is tmpfs"),
        case(cufile(), {"filesystem": False}, mounted("overlay", device=""), detail="is overlay"),
        case(cufile(), {"mount_option": True}, mounted("ext4", "data=writeback"), detail="data=writeback"),
        case(cufile(), {"host_memory": True}, steps=writing("write 4096", "host"), detail="host memory"),
        case(cufile(), {"forced": True}, {"CUFILE_FORCE_COMPAT_MODE": "true"}, detail="forced"),
        case(
            cufile("-DNO_STATISTICS"), {"forced": True}, {"CUFILE_FORCE_COMPAT_MODE": "true"}, detail="mode"
        ),
    ],
)
def test_why_a_transfer_fell_back(double, env, steps, expected, detail):
    _, report = double.record(*steps, env=env)
    [row] = report["storage"]
    assert reasons(row) == {reason: (1, certain) for reason, certain in expected.items()}
    assert pick(row, "fallbacks", "possible_fallbacks") == (
        True in expected.values(),
        False in expected.values(),
    )
    assert all(detail in reason["detail"] and reason["cure"] for reason in row["reasons"])


@pytest.mark.parametrize("parent", [".", "/dev/shm"])
def test_the_real_mount_is_described(parent):
    require(shutil.which("findmnt") and os.access(parent, os.W_OK), f"findmnt and {parent}")
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        record("out", hipfile().program(), f"buffered {folder}/data", "write 4096")
        listed = run("findmnt", "-nro", "FSTYPE,FS-OPTIONS", "-T", folder).stdout.splitlines()[-1].split()
    [row] = Report("out")["storage"]
    assert pick(row, "filesystem", "mount_options") == (listed[0], listed[1][:511])
    assert ("filesystem" in reasons(row)) == (listed[0] not in ("ext4", "xfs"))


@both
def test_asynchronous_transfers_count_once_and_apart_from_known_bytes(double):
    _, report = double.record("direct data", "write 4096", "async 8192", "async 0")
    assert report.calls(0)[double.prefix() + "ReadAsync"] == (2, 0, 0)
    [row] = report["storage"]
    assert pick(row, *MOVED, "queued_reads", "queued_read_bytes") == (1, 0, 1, 4096, 1, 1, 8192)
    assert "leave out 8.00 KiB asked for by 1 queued transfer" in run(STRAIT, "report", "out").stdout


@both
def test_entries_of_a_batch_count_when_their_results_are_collected(double):
    steps = ["batch 4", "direct a", "put 8192 0 1", "get 16384 0 2", "readonly b", "put 4096 0 3", "submit"]
    refused = ["get 512 0 4", "get 512 0 5", "submit"]
    _, report = double.record(*steps, *refused, "collect 1", "collect 9", "collect 9", "destroy")
    assert {Path(row["file"]).name: pick(row, *MOVED, "queued_reads") for row in report["storage"]} == {
        "a": (1, 8192, 1, 8192, 0, 0),
        "b": (0, 0, 0, 0, 1, 0),
    }
    assert report.calls(0)[double.prefix() + "BatchIOGetStatus"] == (3, 8192, 8192)
    assert pick(tracks(report)[0], "Read Bytes", "Write Bytes", "Write Errors") == (8192, 8192, 1)


def test_entries_without_a_result_of_their_own_move_no_bytes():
    alike = ["put 4096 0 7", "put 8192 0 7", "submit", "collect 2"]
    mixed = ["put 512 0 7", "get 1024 0 7", "submit", "collect 2"]
    _, report = hipfile().record("batch 4", "direct a", *alike, *mixed, "get 2048", "submit", "destroy")
    [row] = report["storage"]
    assert pick(row, *MOVED, "queued_read_bytes", "queued_write_bytes") == (2, 0, 3, 12288, 0, 3072, 512)


def test_hipfile_on_nvidia_counts_once():
    forwarder = build_library(
        DOUBLES / "direct_storage.c", "libhipfile.so.0", "-DFORWARDS", cufile().library()
    )
    steps = ["direct data", "write 4096", "read 4096"]
    program = cufile().program(f'-DOPENS="{forwarder}"')
    result, report = cufile().record(*steps, program=program, env=ALL_METRICS | {"STRAIT_USE_HIPFILE": "1"})
    assert report.calls(0) == {
        "cuFileHandleRegister": (1, 0, 0),
        "cuFileWrite": (1, 4096, 0),
        "cuFileRead": (1, 0, 4096),
    }
    assert {Path(site["file"]).name for site in report["sites"]} == {"script.c"}
    assert pick(tracks(report)[0], "Read Ops", "Read Bytes") == (1, 4096) and "warning" not in result.stderr


@both
def test_threads_and_a_forked_child(double):
    _, report = double.record("direct a", "write 4096", "threads 500", "fork", "buffered b", "write 100")
    assert report["complete"]
    assert {Path(row["file"]).name: pick(row, *MOVED) for row in report["storage"]} == {
        "a": (2000, 2000 * 4096, 1, 4096, 0),
        "b": (0, 0, 1, 100, 0),
    }
    [child] = [row for row in report["storage"] if row["bytes_written"] == 100]
    assert "the file was opened without O_DIRECT" in [reason["detail"] for reason in child["reasons"]]


def test_the_terminal_section_has_cures_and_does_not_grow_with_files():
    def section(files):
        shutil.rmtree("out", ignore_errors=True)
        cufile().record(
            *(step for n in range(files) for step in (f"buffered {n}", "write 4096", "deregister"))
        )
        return run(STRAIT, "report", "out").stdout.split("Storage (cuFile)\n")[1].split("\n\n")[0].rstrip()

    few, many = section(10), section(300)
    assert few.count("\n") == many.count("\n")
    for text in (
        "294 other files",
        "300 of 300 transfers fell back",
        "300  the nvidia-fs driver is not loaded\n",
        "modprobe nvidia-fs",
        "without O_DIRECT (a possible cause)",
        "0 on the fast path and 300 on the fallback",
    ):
        assert text in many


def test_a_killed_job_names_its_last_transfer_in_words():
    hipfile().record("direct data", "write 4096", "read 100", "kill", status=-signal.SIGKILL)
    [line] = [
        line for line in run(STRAIT, "report", "out").stdout.splitlines() if "after hipFileRead(" in line
    ]
    assert "why=the size is not a multiple of 512)" in line
