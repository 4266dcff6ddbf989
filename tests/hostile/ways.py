"""The ways to run a program under Strait, and what each must have recorded of programs/step.c."""

import dataclasses
import os
import platform
from pathlib import Path

from compiling.cache.stores import LIBRARY, stats
from support.native import build_program
from support.stacks import MPICH_4
from support.tools import ROOT, STRAIT, Report, run

PROGRAMS = Path(__file__).with_name("programs")
STEP = (PROGRAMS / "step.c", f"-I{ROOT}/include", LIBRARY)


def conditions(*flags):
    return build_program(PROGRAMS / "conditions.c", *STEP, *flags)


def mpi_conditions(*flags, stack=MPICH_4):
    flags = ("-DWITH_MPI", f"-Wl,-rpath,{LIBRARY.parent}", *flags)
    return stack.compile(PROGRAMS / "conditions.c", *STEP, *flags)


def count(report, name):
    return sum(call["count"] for call in report["calls"] if call["name"] == name)


def complaints(text):
    return [line for line in text.splitlines() if "warning" in line.lower() or "error" in line.lower()]


@dataclasses.dataclass(frozen=True)
class Way:
    name: str
    samples: bool = False
    instruments: bool = False
    caches: bool = False

    def __str__(self):
        return self.name

    def command(self, folder=".", strait=STRAIT, formats="raw"):
        """It records into FOLDER/out, and the kernels go to FOLDER/store."""
        store = os.path.abspath(Path(folder, "store"))
        words = ["env", f"STRAIT_CACHE_DIR={store}"]
        if self.caches:
            # A store on a network filesystem is a shared one already.
            shared = [] if Path(folder).is_mount() else ["--shared", f"{store}-shared"]
            words += [strait, "cache", "run", *shared, "--"]
        if self.instruments:
            words += [strait, "instrument", "-i", "0", "-R", "^one_step$", "--output-path"]
        else:
            words += [strait, "run", "-o"]
        words += [Path(folder, "out"), "--output-format", formats]
        return words + (["--sample", "--host"] if self.samples else []) + ["--"]

    def run(self, *program, **options):
        """Runs a program that prints its number of steps, and checks that they are all there."""
        result = run(*self.command(), *program, **options)
        assert complaints(result.stderr) == []
        return self.check(int(result.stdout))

    def check(self, steps, folder=".", kernels=5):
        report = Report(Path(folder, "out"))
        assert (report["complete"], report["problems"], report["dropped"]) == (True, [], 0)
        assert count(report, "step") == steps
        assert count(report, "one_step") == (steps if self.instruments else 0)
        # The default does not follow every child of a fork.
        assert not self.samples or "compute" in {row["function"] for row in report["samples"]}
        assert stats(Path(folder, "store"))["entries"] == kernels
        return report


RUN = Way("run")
ON_X86 = platform.machine() == "x86_64"
# `strait cache run -- strait instrument --sample --host`
EVERYTHING = Way("everything", samples=ON_X86, instruments=ON_X86, caches=True)
WAYS = [RUN, EVERYTHING]


def unpatched(way):
    return dataclasses.replace(way, instruments=False)
