#!/usr/bin/env python3
"""Runs each of examples/findings and its repaired twin, and checks the findings against its own measure.

The GPU, NCCL and cuFile are the doubles of tests/doubles, unless --gpu is given. The machine should be quiet.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jobs import BENCH, ENVIRONMENT, open_mpi

SOURCES = BENCH.parent / "examples/findings"
DOUBLES = BENCH.parent / "tests/doubles"
TOLERANCE = 0.1
MPIRUN = (
    "--oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca plm_rsh_agent false --mca pml ob1 "
    "--mca btl self,vader --mca oob_tcp_if_include lo"
).split()

# Each library's sources and flags, in the order of linking.
CUDA = {
    "libcuda.so.1": ["cuda.c"],
    "libcupti.so.13": ["cupti.c", "libcuda.so.1"],
    "libkernel.so": ["examples/kernel.c", "libcuda.so.1"],
    "libnccl.so.2": ["nccl.c"],
}
CUFILE = {
    "libcuda.so.1": ["direct_storage_runtime.c"],
    "libcufile.so.0": ["direct_storage.c", "-DCUFILE", "libcuda.so.1"],
    "libdisk.so": ["examples/disk.c", "libcuda.so.1"],
    "libmounts.so": ["mounts.c"],
}
DOUBLE_SETTINGS = {
    "DOUBLE_NVIDIA_FS": "1",
    "DOUBLE_MOUNT": "ext4 /dev/nvme0n1 rw",
    "DOUBLE_DEVICE": "nvme0n1",
    "DOUBLE_ALIGNMENT": "512",
    "STRAIT_USE_AMD_SMI": "OFF",
}


@dataclass(frozen=True)
class Example:
    finding: str
    rank: int  # the cause; -1 when all ranks do alike
    ranks: int = 2
    doubles: dict[str, list[str]] = field(default_factory=dict)
    flags: tuple[str, ...] = ()  # of `strait run`
    mark: tuple[str, str] = ("{}.c", "// the cause")  # the file and the text of the line to be named


# By program, and after a dot by how it is recorded.
EXAMPLES = {
    "late_sender": Example("late_sender", 1),
    "late_receiver": Example("late_receiver", 1),
    "collective_imbalance": Example("collective_imbalance", 2, ranks=4),
    "chain": Example("late_sender", 0, ranks=4),
    "small_messages": Example("small_messages", 1),
    "busy_polling": Example("busy_polling", 1),
    "gpu_idle": Example("gpu_idle", 1, doubles=CUDA),
    "gpu_idle.sampled": Example(
        "gpu_idle", 1, doubles=CUDA, flags=("--sampling-realtime",), mark=("example.h", "nanosleep(")
    ),
    "exposed_communication": Example("exposed_communication", -1, doubles=CUDA),
    "exposed_nccl": Example("exposed_communication", -1, doubles=CUDA),
    "storage_fallback": Example("storage_fallback", 1, doubles=CUFILE),
}

# The others need a GPU for each rank, or a disk with a direct path.
ON_ONE_GPU = ["gpu_idle", "gpu_idle.sampled"]


def run(folder: Path, *command: str | Path) -> str:
    environment = ENVIRONMENT | DOUBLE_SETTINGS | {"LD_LIBRARY_PATH": str(folder)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def program_of(name: str) -> str:
    return name.split(".")[0]


def build_for_gpu(name: str, folder: Path) -> None:
    sources = SOURCES / f"{program_of(name)}.c", SOURCES / "kernel.cu"
    folders = run(folder, open_mpi("mpicc"), "--showme:incdirs").split()
    libraries = run(folder, open_mpi("mpicc"), "--showme:libdirs").split()
    mpi = [*(f"-I{path}" for path in folders), *(f"-L{path}" for path in libraries), "-lmpi"]
    run(folder, "nvcc", "-O1", "-g", "-arch=native", *sources, *mpi, "-o", name)


def build_for_doubles(name: str, folder: Path) -> None:
    doubles = EXAMPLES[name].doubles
    for library, (source, *flags) in doubles.items():
        shared = ["-shared", "-fPIC", f"-Wl,-soname,{library}"]
        run(folder, "gcc", "-O1", *shared, DOUBLES / source, *flags, "-o", library)
    # The debug information is stored, so it gets no folder of this machine.
    debug = ["-g1", f"-ffile-prefix-map={BENCH.parent}/=", f"-ffile-prefix-map={folder}=."]
    libraries = [f"-I{DOUBLES}/examples", "-Wl,--no-as-needed,--build-id", *doubles]
    run(folder, open_mpi("mpicc"), "-O1", *debug, SOURCES / f"{program_of(name)}.c", *libraries, "-o", name)


def record(strait: Path, name: str, folder: Path, output: str, *arguments: str) -> tuple[int, list[Any]]:
    """What the program says that it lost, and Strait's findings."""
    launcher = [open_mpi("mpirun"), *MPIRUN, "-n", str(EXAMPLES[name].ranks)]
    recorder = [str(strait), "run", "-o", output, "--output-format", "raw", *EXAMPLES[name].flags, "--"]
    printed = run(folder, *launcher, *recorder, f"./{name}", *arguments)
    lost_ns = sum(int(ns) for ns in re.findall(r"lost (-?\d+) ns", printed))
    return lost_ns, json.loads(run(folder, strait, "report", output, "--json"))["findings"]


def marked_line(name: str) -> str:
    pattern, text = EXAMPLES[name].mark
    file = SOURCES / pattern.format(program_of(name))
    [number] = [number for number, line in enumerate(file.read_text().splitlines(), 1) if text in line]
    return f"{file.name}:{number}"


def store(name: str, folder: Path, expected: dict[str, Any], fixtures: Path) -> None:
    for output, kept in (("faulty", fixtures / name), ("repaired", fixtures / f"{name}-repaired")):
        shutil.rmtree(kept, ignore_errors=True)
        shutil.copytree(folder / output / "recording", kept / "recording")
    # A report finds a program's lines in the file of its name in the output folder.
    run(folder, "objcopy", "--only-keep-debug", name, fixtures / name / name)
    (fixtures / name / name).chmod(0o644)
    (fixtures / name / "expected.json").write_text(json.dumps(expected) + "\n")


def check(strait: Path, name: str, folder: Path, fixtures: Path | None) -> bool:
    example = EXAMPLES[name]
    if fixtures:
        # Sampled stacks name Strait's own libraries, by their path.
        shutil.copytree(strait.parents[1] / "lib/strait", folder / "lib/strait")
        (folder / "bin").mkdir()
        strait = Path(shutil.copy(strait, folder / "bin"))
    lost_ns, findings = record(strait, name, folder, "faulty")
    _, left = record(strait, name, folder, "repaired", "repaired")
    expected = {"id": example.finding, "rank": example.rank, "line": marked_line(name), "cost_ns": lost_ns}
    if fixtures:
        store(name, folder, expected, fixtures)

    top = findings[0] if findings else {"id": "nothing", "rank": None, "location": "", "cost_ns": 0}
    top["line"] = top["location"].split(" ")[0]
    faults = [f"{key} is {top[key]}" for key in ("id", "rank", "line") if top[key] != expected[key]]
    error = top["cost_ns"] / lost_ns - 1
    if abs(error) > TOLERANCE:
        faults.append(f"the cost is more than {TOLERANCE:.0%} out")
    faults += [f"the twin has {finding['id']}" for finding in left]
    verdict = f"MISSED: {', '.join(faults)}" if faults else "met"
    print(f"{name:24}{lost_ns / 1e6:10.1f}{top['cost_ns'] / 1e6:10.1f}{error:+8.1%}  {verdict}", flush=True)
    return not faults


def make_parser(description: str, names: Collection[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=names, action="append", help="run one program; may be repeated")
    parser.add_argument("--strait", type=Path, default=BENCH.parent / "build/bin/strait")
    parser.add_argument("--store", type=Path, metavar="DIR", help="keep the recordings here, for the tests")
    return parser


def main() -> int:
    parser = make_parser(__doc__, EXAMPLES)
    parser.add_argument(
        "--gpu", action="store_true", help="run those that need one NVIDIA GPU, on a real one"
    )
    options = parser.parse_args()
    build = build_for_gpu if options.gpu else build_for_doubles
    print(f"{'':24}{'lost, ms':>10}{'found':>10}{'error':>8}")
    missed = 0
    for name in options.only or (ON_ONE_GPU if options.gpu else EXAMPLES):
        with tempfile.TemporaryDirectory(prefix="findings-") as folder:
            build(name, Path(folder))
            fixtures = options.store and options.store.resolve()
            missed += not check(options.strait.resolve(), name, Path(folder), fixtures)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
