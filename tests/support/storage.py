"""Runs tests/recording/probes/storage/programs/script.c on the doubles of tests/doubles/direct_storage.h."""

import dataclasses
import os
import re

from support.native import DOUBLES, build_library, build_program, record
from support.tools import ROOT, Report, require

PROGRAMS = ROOT / "tests/recording/probes/storage/programs"
ON_NVME = {"DOUBLE_MOUNT": "ext4 /dev/nvme0n1p2 rw", "DOUBLE_DEVICE": "nvme0n1p2", "DOUBLE_ALIGNMENT": "512"}
ALL_METRICS = {"STRAIT_HIPFILE_METRICS": "all"}
# A program links these libraries even if it calls nothing in them.
LINKING = ("-Wl,--no-as-needed",)


@dataclasses.dataclass(frozen=True)
class Double:
    layer: str
    flags: tuple

    def __str__(self):
        return self.layer

    def prefix(self):
        return self.layer.replace("file", "File")

    def runtime(self):
        name = "libcuda.so.1" if self.layer == "cufile" else "libamdhip64.so.7"
        return build_library(DOUBLES / "direct_storage_runtime.c", name)

    def library(self):
        return build_library(
            DOUBLES / "direct_storage.c", f"lib{self.layer}.so.0", *self.flags, self.runtime()
        )

    def program(self, *flags):
        """Linked with the library, unless the flags say how else it gets one."""
        mounts = build_library(DOUBLES / "mounts.c", "libmounts.so")
        flags = flags or (*self.flags, self.library())
        return build_program(PROGRAMS / "script.c", *LINKING, *flags, self.runtime(), mounts)

    def record(self, *steps, env=None, program=None, **options):
        require_direct_io()
        result = record("out", program or self.program(), *steps, env=ON_NVME | (env or {}), **options)
        return result, Report("out")


def hipfile(minor=5, *flags):
    return Double("hipfile", (f"-DMINOR={minor}", *flags))


def cufile(*flags):
    return Double("cufile", ("-DCUFILE", *flags))


def require_direct_io():
    try:
        os.close(os.open("data", os.O_CREAT | os.O_DIRECT))
    except OSError:
        require(False, "a temporary folder that allows O_DIRECT")


def tracks(report, rank=0):
    """{gpu: {metric: its last value}}"""
    found = {}
    for counter in report["counters"]:
        name = re.fullmatch(r"GPU \[(\d+)\] Storage (.*) \(S\)", counter["name"])
        if name and counter["rank"] == rank:
            found.setdefault(int(name[1]), {})[name[2]] = counter["last"]
    return found


def cumulative(track):
    return {metric: value for metric, value in track.items() if "Bandwidth" not in metric}


def pick(row, *keys):
    return tuple(row[key] for key in keys)


def reasons(row):
    """{id: (count, certain)}"""
    return {reason["id"]: pick(reason, "count", "certain") for reason in row["reasons"]}


def check_real_cufile_run(report):
    """Of tests/hardware/programs/direct_storage.cu, in compatibility mode and with every metric."""
    page, large = 4096, 16 << 20
    assert report["complete"] and report["dropped"] == 0
    calls = [call for call in report["calls"] if call["layer"] == "cufile"]
    assert {call["name"]: pick(call, "count", "bytes_sent", "bytes_received") for call in calls} == {
        "cuFileDriverOpen": (1, 0, 0),
        "cuFileBufRegister": (1, 0, 0),
        "cuFileHandleRegister": (2, 0, 0),
        "cuFileRead": (8, 0, large + 1001 + 6 * page),
        "cuFileWrite": (2, large + 3 * page, 0),
        "cuFileStreamRegister": (1, 0, 0),
        "cuFileReadAsync": (1, 0, 0),
        "cuFileStreamDeregister": (1, 0, 0),
        "cuFileBatchIOSetUp": (1, 0, 0),
        "cuFileBatchIOSubmit": (1, 0, 0),
        "cuFileBatchIOGetStatus": (1, 5 * page, 4 * page),
        "cuFileBatchIODestroy": (1, 0, 0),
        "cuFileHandleDeregister": (2, 0, 0),
        "cuFileBufDeregister": (1, 0, 0),
        "cuFileDriverClose": (1, 0, 0),
    }
    [(gpu, track)] = tracks(report).items()
    rows = {(os.path.basename(row["file"]), row["gpu"]): row for row in report["storage"]}
    sums = ("reads", "bytes_read", "queued_read_bytes", "writes", "bytes_written", "errors", "fallbacks")
    assert {key: pick(row, *sums) for key, row in rows.items()} == {
        ("direct.bin", gpu): (7, large + 1001 + 6 * page, 2 * page, 2, large + 5 * page, 1, 9),
        ("buffered.bin", gpu): (1, 3 * page, 0, 1, 3 * page, 0, 2),
        ("buffered.bin", -1): (1, page, 0, 0, 0, 0, 1),
    }
    of_the_host = {"no_driver", "forced", "filesystem", "mount_option", "device"}
    assert {
        key: {reason: count for reason, (count, _) in reasons(row).items() if reason not in of_the_host}
        for key, row in rows.items()
    } == {
        ("direct.bin", gpu): {"size": 1, "file_offset": 1, "buffer_offset": 1},
        ("buffered.bin", gpu): {"no_o_direct": 2},
        ("buffered.bin", -1): {"no_o_direct": 1, "host_memory": 1},
    }
    assert cumulative(track) == {
        "Read Bytes": large + 1001 + 11 * page,
        "Read Ops": 8,
        "Fastpath Reads": 0,
        "Fallback Reads": 8,
        "Unaligned Reads": 3,
        "Read Errors": 1,
        "Write Bytes": large + 8 * page,
        "Write Ops": 3,
        "Fastpath Writes": 0,
        "Fallback Writes": 3,
        "Unaligned Writes": 0,
        "Write Errors": 0,
    }
