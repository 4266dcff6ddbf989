"""Recordings with exact times, as in logs.py, whose ranks also have samples, contexts and ranges.

A path such as "main:3/solve:12" is a stack, outermost first. Its frames are stored as those of the script
app.py, so that they have names and lines without a program. One that starts with "~" is an installed
package's, one with "^" the standard library's, one with "%" the importer's, and one with "@" a data loader's.
One in brackets is the interpreter's own.
"""

import json
import random
from pathlib import Path

from support.logs import DEFINITIONS, SHAPE, Job, Rank, Thread, definition, signed, varint

NAME, SAMPLED_THREAD, SCRIPT_FUNCTION, SCRIPT_FRAME, MIXED_STACK, CONTEXT = 12, 18, 19, 20, 22, 23
SAMPLE, RANGE = 1701, 1000
FIRST_SITE = 100
FILES = {
    "~": "/site-packages/package/module.py",
    "^": "/usr/lib/python3.11/module.py",
    "%": "<frozen importlib._bootstrap>",
    "@": "/site-packages/torch/utils/data/dataloader.py",
    "[": "",
}


class SampledRank(Rank):
    def __init__(self, number, period):
        super().__init__()
        self.pid, self.period = 100 * (number + 1), period
        self.random = random.Random(number)
        self.sampler = None
        self.definitions, self.frames, self.sites = [], {}, {}
        self.due = {}

    def _frame(self, path):
        if path not in self.frames:
            outer, _, frame = path.rpartition("/")
            caller = self._frame(outer) if outer else 0
            name, _, line = frame.partition(":")
            file = FILES.get(name[0], "app.py")
            new = self.frames[path] = len(self.frames) + 1
            self.definitions += [
                definition(SCRIPT_FUNCTION, (new,), (file, name.lstrip("~^%"))),
                definition(SCRIPT_FRAME, (new, caller, new, int(line or 0), 0)),
                definition(MIXED_STACK, (new, 0, new)),
            ]
        return self.frames[path]

    def at(self, path):
        """The `line` for a call with this context."""
        if path not in self.sites:
            self.sites[path] = FIRST_SITE + len(self.sites)
            self.definitions.append(definition(CONTEXT, (self.sites[path], self._frame(path), 0)))
        return self.sites[path]

    def _sample(self, path, end, time, is_asleep, thread):
        if self.sampler is None:
            self.sampler = Thread(self)
            self.sampler.events += varint(3) + b"".join(map(varint, (0, SAMPLE, 0)))
            self.sampler.slots[SAMPLE] = [0] * 4
            self.threads.append(self.sampler)
            names = ("realtime", "sampling", "time_ns", "cpu_ns", "stack", "thread")
            self.definitions.append(definition(SHAPE, (SAMPLE, 4, 32, 35, 33, 34), names))
            self.definitions += [
                definition(SAMPLED_THREAD, (1 + i, self.pid + 9 * i), ("app",)) for i in (0, 1)
            ]
        log = self.sampler
        values = [time * 1000, 0 if is_asleep else time * 1000, self._frame(path), 1 + thread]
        log.events += varint(7 << 2 | 3) + varint(0) + varint(15)
        log.events += b"".join(signed(new - old) for new, old in zip(values, log.slots[SAMPLE]))
        log.events += signed(end * 1000 - log.span_ticks) + varint(0)
        log.slots[SAMPLE], log.span_ticks = values, end * 1000

    def _sample_running(self, path, time, thread):
        due = self.due.get(thread, 0)
        while self.period and due < self.now + time:
            if due > self.now:
                self._sample(path, due, self.period, False, thread)
            due += round(self.period * self.random.uniform(0.9, 1.1))
        self.due[thread] = due

    def run(self, path, time):
        self._sample_running(path, time, 0)
        return self.work(time)

    def block(self, path, time, worker=None):
        """Sleeps there, while another thread runs `worker`."""
        if worker:
            self._sample_running(worker, time, 1)
        self._sample(path, self.now + time, time, True, 0)
        return self.work(time)

    def enter(self, name):
        if name not in self.sites:
            self.sites[name] = FIRST_SITE + len(self.sites)
            self.definitions.append(definition(NAME, (self.sites[name], RANGE), (name,)))
            self.events += varint(3) + b"".join(map(varint, (len(self.slots), RANGE, self.sites[name])))
            self.slots[name] = (len(self.slots), [])
        self.events += varint(self.slots[name][0] << 2 | 1) + varint(self._elapsed())
        return self

    def leave(self):
        self.events += varint(self._elapsed() << 2)
        return self


class SampledJob(Job):
    def __init__(self, size, period=4000):
        """With a period of 0 no running thread is sampled."""
        super().__init__(0)
        self.extend(SampledRank(number, period) for number in range(size))

    def reduce(self, path):
        self.sequence += 1
        last = max(rank.now for rank in self)
        for rank in self:
            rank.call("MPI_Allreduce", (1, self.sequence, 8), until=last, line=rank.at(path))

    def write(self, folder, **options):
        """Contexts came with version 3."""
        manifest = Path(super().write(folder, **options), "recording/job.json")
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 3}))
        return folder

    def _chunks(self, number, rank, finish):
        chunks = super()._chunks(number, rank, finish)
        more = definition(SHAPE, (RANGE, 2), ("range", "region")) + b"".join(rank.definitions)
        return [(fields, payload + more * (fields[3] == DEFINITIONS)) for fields, payload in chunks]
