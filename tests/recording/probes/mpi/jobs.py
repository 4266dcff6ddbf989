"""Records the programs in programs/, once for all the tests that look at each."""

import contextlib
import functools
import sqlite3
import tempfile
from pathlib import Path

import pytest

from support.stacks import OPEN_MPI_4, OPEN_MPI_5, program_folder
from support.tools import STRAIT, Report, run

PROGRAMS = Path(__file__).with_name("programs")
INIT_AND_FINALIZE = {"MPI_Init": (1, 0, 0), "MPI_Finalize": (1, 0, 0)}


def has_mpi_4(stack):
    """Sessions, Isendrecv, partitioned messages and persistent collectives."""
    return stack != OPEN_MPI_4


def has_large_counts(stack):
    return stack not in (OPEN_MPI_4, OPEN_MPI_5)


def only_if(supported, what):
    if not supported:
        pytest.skip(f"this MPI has no {what}")


class Call(dict):
    """A call's arguments. Its results are among them if it has one, and in `results` if it has several."""

    def __init__(self, name, thread, start, end):
        super().__init__()
        self.name, self.thread, self.start, self.end = name, thread, start, end
        self.results = []

    def add(self, name, value):
        if name == "result":
            self.results.append({})
        elif self.results and name != "call_site":
            self.results[-1][name] = value
        else:
            self[name] = value

    def pick(self, *names):
        return tuple(self.get(name) for name in names)


class Job:
    def __init__(self, stack, ranks, *command, flags=(), **options):
        self.folder = Path(tempfile.mkdtemp(dir=program_folder().name))
        self.recording = self.folder / "recording"
        result = stack.record(
            ranks,
            self.recording,
            *command,
            flags=("--output-format", "raw", *flags),
            **{"cwd": self.folder, "timeout": 60} | options,
        )
        self.stdout, self.stderr = result.stdout, result.stderr

    @functools.cached_property
    def report(self):
        report = Report(self.recording)
        assert (report["complete"], report["dropped"], report["problems"]) == (True, 0, [])
        return report

    def export(self, kind):
        path = self.folder / kind
        if not path.exists():
            run(STRAIT, "export", self.recording, "--format", kind, "-o", path)
        return path

    @functools.cached_property
    def timelines(self):
        ranks = {process["pid"]: process["rank"] for process in self.report["recorded"]}
        timelines = {rank: [] for rank in ranks.values()}
        calls = {}
        with contextlib.closing(sqlite3.connect(self.export("rocpd"))) as database:
            for region, pid, *row in database.execute(
                """select id, pid, name, tid, start, "end" from regions
                                                         where category = 'mpi' order by start, id"""
            ):
                calls[region] = Call(*row)
                timelines[ranks[pid]].append(calls[region])
            for region, kind, name, value in database.execute(
                """select r.id, a.type, a.name, a.value
                    from rocpd_arg a join rocpd_region r using (event_id) order by r.id, a.position"""
            ):
                if region in calls:  # and not a sample
                    calls[region].add(name, value if kind == "string" else int(value))
        return timelines

    def calls(self, rank, *names):
        """The rank's calls of these functions, which are named without MPI_, in the order that they began."""
        return [call for call in self.timelines[rank] if call.name[4:] in names]

    def pick(self, rank, name, *arguments):
        return [call.pick(*arguments) for call in self.calls(rank, name)]

    def printed(self):
        """{name: number} for the lines "name=number" of the program's output."""
        lines = (line.split("=") for line in self.stdout.splitlines() if line.count("=") == 1)
        return {name: int(number) for name, number in lines}


@functools.cache
def record(stack, source, ranks=2, flags=()):
    return Job(stack, ranks, stack.compile(PROGRAMS / source), flags=flags)


def run_bare(stack, ranks, *command, **options):
    """The same job without Strait."""
    return run(*stack.around(), *stack.mpirun(ranks), *command, **options)


def line_of(source, text):
    """The number of the one line of a program that holds this text."""
    [number] = [n for n, line in enumerate((PROGRAMS / source).read_text().splitlines(), 1) if text in line]
    return number
