"""Writes recordings with exact times, and rewrites real ones. See src/recording/format/layout.h."""

import ctypes
import json
import shutil
import struct
from pathlib import Path

FILE_HEADER = struct.Struct("<QIIQQQ")
CHUNK_HEADER = struct.Struct("<QQIBBHIIIIQQQQQ")
FILE_MAGIC, CHUNK_MAGIC = 0x4352544941525453, 0x4B4E4843F19DA7C3
EVENTS, DEFINITIONS = 1, 2
PROCESS, SHAPE, MODULE, SITE, COMMUNICATOR, RANK, FINISHED, CLOCK, GAP = 1, 2, 4, 5, 7, 8, 9, 10, 11
TEXT, NOTICE = 3, 16
NO_CORE = 1023
UNIX_NS, BOOT_NS = 1_700_000_000 * 10**9, 10**12
ANY_SOURCE, NO_PEER, OTHER_JOB = -2, -1, -3

KINDS = {
    "comm": 2, "sequence": 0, "count": 0, "root": 3, "found": 3, "found_tag": 4, "to": 5, "tag": 6,
    "source": 7, "received_tag": 8, "wanted": 9, "wanted_tag": 10, "sent": 12, "received": 13,
    "target": 11, "request": 16, "ended": 17,
}  # fmt: skip
SHAPES = {
    "MPI_Init": "",
    "MPI_Finalize": "",
    "MPI_Send": "comm to tag sent",
    "MPI_Isend": "comm to tag sent request",
    "MPI_Recv": "comm wanted wanted_tag",
    "MPI_Probe": "comm wanted wanted_tag",
    "MPI_Irecv": "comm wanted wanted_tag request",
    "MPI_Waitall": "count",
    "MPI_Barrier": "comm sequence",
    "MPI_Ibarrier": "comm sequence request",
    "MPI_Allreduce": "comm sequence sent",
    "MPI_Bcast": "comm sequence sent root",
    "MPI_Reduce": "comm sequence sent root",
    "received": "source received_tag received",
    "received later": "comm source received_tag received ended",
    "found": "found found_tag",
    "completed": "ended",
    "shmem_putmem": "target sent",
    "MPI_Cancel": "count",
}
SHAPE_IDS = {name: index + 1 for index, name in enumerate(SHAPES)}
BYTES = 65536
WORLD = 0x5C1E09A73D4B8F21


def varint(value):
    extra = max(value.bit_length() - 1, 0) // 7
    return (
        b"\0" + value.to_bytes(8, "little")
        if extra > 7
        else ((2 * value + 1) << extra).to_bytes(extra + 1, "little")
    )


def signed(value):
    return varint(2 * value if value >= 0 else -2 * value - 1)


def definition(kind, numbers, texts=()):
    texts = [text.encode() if isinstance(text, str) else text for text in texts]
    parts = [varint(kind), varint(len(numbers)), *map(signed, numbers), varint(len(texts))]
    return b"".join(parts + [varint(len(text)) + text for text in texts])


def read_definitions(payload):
    at = 0

    def take():
        nonlocal at
        size = (payload[at] & -payload[at]).bit_length()
        word = int.from_bytes(payload[at : at + (size or 9)], "little")
        at += size or 9
        return word >> (size or 8)

    while at < len(payload):
        kind, texts = take(), []
        numbers = [word >> 1 ^ -(word & 1) for word in [take() for _ in range(take())]]
        for _ in range(take()):
            size = take()
            texts.append(payload[at : at + size])
            at += size
        yield kind, numbers, texts


def write_log(folder, rank, process, chunks):
    """As a live file, which needs no checksums. A chunk is the fields of its header and its payload."""
    parts = [FILE_HEADER.pack(FILE_MAGIC, 2, 1, process, len(chunks), 0)]
    for fields, payload in chunks:
        fields[4], fields[8], fields[9], fields[14] = 0, len(payload), len(payload), 0
        parts += [CHUNK_HEADER.pack(*fields), payload]
    spool = Path(folder, f"recording/rank-{rank}.spool")
    spool.mkdir(parents=True, exist_ok=True)
    (spool / f"{process:016x}.live").write_bytes(b"".join(parts))


class Thread:
    """Its times are in microseconds. A call with no `until` takes one, and one until None never returns."""

    def __init__(self, rank):
        self.rank, self.now, self.ticks, self.span_ticks = rank, 0, 0, 0
        self.events = bytearray(112)
        self.slots = {}

    def work(self, time):
        self.now += time
        return self

    def _record(self, name, line, head, values):
        if (name, line) not in self.slots:
            self.events += varint(3) + b"".join(map(varint, (len(self.slots), SHAPE_IDS[name], line)))
            self.slots[name, line] = (len(self.slots), [0] * len(values))
        slot, last = self.slots[name, line]
        self.events += varint(head(slot)) + varint((1 << len(values)) - 1)
        self.events += b"".join(signed(new - old) for new, old in zip(values, last))
        last[:] = values

    def lack_core(self, time, cores=2, threads=1, quota=0, host_cores=2):
        """Passes that much time without a core, in its own code."""
        if "no core" not in self.slots:
            self.events += varint(3) + b"".join(map(varint, (len(self.slots), NO_CORE, 0)))
            self.slots["no core"] = (len(self.slots), [0] * 6)
        slot, last = self.slots["no core"]
        values = [time * 1000, cores, cores, threads, quota, host_cores]
        self.events += varint(7 << 2 | 3) + varint(slot) + varint(63)
        self.events += b"".join(signed(new - old) for new, old in zip(values, last))
        self.events += signed(self.now * 1000 - self.span_ticks) + varint(time * 1000)
        last[:], self.span_ticks = values, self.now * 1000
        return self.work(time)

    def _elapsed(self):
        before, self.ticks = self.ticks, self.now * 1000
        return self.ticks - before

    def call(self, name, values=(), notes=(), until=0, line=1):
        """Returns when the call began."""
        start = self.now
        self._record(name, line, lambda slot: slot << 2 | 2, values)
        self.events += varint(self._elapsed())
        if until is not None:
            for note, *fields in notes:
                self._record(note, 0, lambda slot: (8 + slot) << 2 | 3, fields)
            self.now = max(self.now, until) + 1
            self.events += varint(self._elapsed() << 2)
        return start

    def send(self, to, tag=0, **options):
        return self.call("MPI_Send", (1, to, tag, BYTES), **options)

    def recv(self, source, tag=0, wanted=None, **options):
        asked = (1, source if wanted is None else wanted, tag)
        return self.call("MPI_Recv", asked, [("received", source, tag, BYTES)], **options)

    def start(self, name, *values, **options):
        """Returns the request."""
        self.rank.requests += 1
        self.call(name, (1, *values, self.rank.requests), **options)
        return self.rank.requests

    def wait(self, *requests, **options):
        """A receive is (request, source, tag)."""
        notes = [
            ("completed", each) if isinstance(each, int) else ("received later", 1, *each[1:], BYTES, each[0])
            for each in requests
        ]
        return self.call("MPI_Waitall", (len(requests),), notes, **options)


class Rank(Thread):
    def __init__(self):
        super().__init__(self)
        self.threads, self.requests, self.gap, self.signal = [self], 0, None, 0
        self.notices = []
        self.call("MPI_Init", until=99)

    def thread(self):
        self.threads.append(Thread(self).work(self.now))
        return self.threads[-1]


class Job(list):
    """The ranks of one job on one host. A call's `line` becomes its address."""

    def __init__(self, size):
        super().__init__(Rank() for _ in range(size))
        self.sequence = 0
        self.groups = None  # two lists of ranks, between which communicator 2 is

    def together(self, name="MPI_Barrier", *values, **options):
        self.sequence += 1
        last = max(rank.now for rank in self)
        for rank in self:
            rank.call(name, (1, self.sequence, *values) if SHAPES[name] else (), until=last, **options)

    def write(self, folder, finish=True, without=()):
        if finish:
            self.together("MPI_Finalize")
        inside = Path(folder, "recording")
        inside.mkdir(parents=True)
        job = {"version": 2, "id": "generated", "start_unix_ns": UNIX_NS, "command": ["app"]}
        (inside / "job.json").write_text(json.dumps(job))
        for number, rank in enumerate(self):
            if number in without:
                continue
            start = {
                "host": "a",
                "job_size": len(self),
                "log_folder": "",
                "recorded": [],
                "start_unix_ns": UNIX_NS,
            }
            end = {"exit_code": 0, "signal": 0 if finish else rank.signal or 15, "skipped": False, "logs": 1}
            end |= {"cpu_ns": 0, "peak_rss_bytes": 0, "end_unix_ns": UNIX_NS + rank.now * 1000}
            (inside / f"rank-{number}.json").write_text(json.dumps(start))
            (inside / f"rank-{number}.done").write_text(json.dumps(end))
            write_log(folder, number, number + 1, self._chunks(number, rank, finish))
        return folder

    def _chunks(self, number, rank, finish):
        pid = 100 * (number + 1)
        parts = [
            definition(PROCESS, (pid, 1, number, 1, 0, BOOT_NS, UNIX_NS - BOOT_NS), ("a", "boot", "app"))
        ]
        for name, fields in SHAPES.items():
            kinds = [KINDS[field] for field in fields.split()]
            layer = "shmem" if name.startswith("shmem") else "mpi"
            parts.append(definition(SHAPE, (SHAPE_IDS[name], 0, *kinds), (name, layer, *fields.split())))
        if any("no core" in thread.slots for thread in rank.threads):
            names = ("no core", "scheduler", "no_core_ns", "cpus", "cores", "threads", "quota", "host_cores")
            parts.append(definition(SHAPE, (NO_CORE, 5, 36, 1, 0, 0, 0, 0), names))
            parts += [definition(TEXT, (1,), ("0",)), definition(TEXT, (2,), ("0-1",))]
        parts.append(definition(MODULE, (1, 0), ("app", "")))
        parts += [definition(SITE, (line, 1, line)) for line in range(1, 10)]
        parts.append(definition(RANK, (number, len(self), 0), ("generated",)))
        parts.append(definition(COMMUNICATOR, (1, WORLD, 0, 1, 0, 1, len(self)), ("MPI_COMM_WORLD",)))
        if self.groups:
            own, other = sorted(self.groups, key=lambda group: number not in group)
            runs = [value for member in own + other for value in (member, 1, 1)]
            parts.append(definition(COMMUNICATOR, (2, WORLD + 2, 1, len(own), *runs), ("between",)))
        parts += [definition(NOTICE, (), (text,)) for text in rank.notices]
        parts += [definition(FINISHED, ())] if finish else []
        parts += [definition(GAP, (rank.gap * 1000,), ("filter",))] if rank.gap is not None else []
        payloads = [(DEFINITIONS, b"".join(parts))] + [(EVENTS, bytes(t.events)) for t in rank.threads]
        clock = (rank.now * 1000, BOOT_NS + rank.now * 1000)
        return [
            (
                [CHUNK_MAGIC, number + 1, index, kind, 0, 0, index, pid + index - 1, 0, 0, 0, 0, *clock, 0],
                payload,
            )
            for index, (kind, payload) in enumerate(payloads)
        ]


def read_chunks(path):
    data, at = path.read_bytes(), FILE_HEADER.size
    chunks = {}
    while at < len(data):
        fields = list(CHUNK_HEADER.unpack_from(data, at))
        encoding, length, stored = fields[4], fields[8], fields[9]
        at += CHUNK_HEADER.size + stored
        payload = data[at - stored : at]
        if encoding == 1:
            plain = ctypes.create_string_buffer(length)
            sizes = ctypes.c_size_t(length), ctypes.c_size_t(stored)
            assert ctypes.CDLL("libzstd.so.1").ZSTD_decompress(plain, sizes[0], payload, sizes[1]) == length
            payload = plain.raw
        chunks[fields[2]] = (fields, payload[:length])
    return list(chunks.values())


def rewrite_definitions(source, folder, change):
    """Copies a packed recording. `change(kind, numbers, texts)` may alter each definition's two lists."""
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.strait"))
    for path in Path(source, "recording").glob("*.strait"):
        chunks = read_chunks(path)
        for index, (fields, payload) in enumerate(chunks):
            if fields[3] == DEFINITIONS:
                entries = list(read_definitions(payload))
                for entry in entries:
                    change(*entry)
                chunks[index] = (fields, b"".join(definition(*entry) for entry in entries))
        write_log(folder, int(path.name.split(".")[0].removeprefix("rank-")), chunks[0][0][1], chunks)
    return folder


def spread_over_hosts(source, folder, clocks, per_host=1):
    """Copies a recording as if it had been made on several hosts. `clocks` has (offset ns, drift) by host."""
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.strait", "*.spool"))
    for rank in range(len(clocks) * per_host):
        offset_ns, drift = clocks[rank // per_host]
        inside = Path(source, "recording")
        (path,) = [*inside.glob(f"rank-{rank}.*.strait"), *inside.glob(f"rank-{rank}.spool/*.live")]
        chunks = read_chunks(path)
        start_ns = min(fields[13] for fields, _ in chunks)

        def skew(boot_ns):
            return boot_ns + round(drift * (boot_ns - start_ns))

        def rewrite(kind, numbers, texts):
            if kind == PROCESS:
                numbers[5:7] = skew(numbers[5]), numbers[6] + offset_ns
                texts[0] = f"node{rank // per_host}"
            elif kind == CLOCK:
                numbers[1] = skew(numbers[1])
            return definition(kind, numbers, texts)

        for index, (fields, payload) in enumerate(chunks):
            fields[13] = skew(fields[13])
            if fields[3] == DEFINITIONS:
                chunks[index] = (fields, b"".join(rewrite(*entry) for entry in read_definitions(payload)))
        write_log(folder, rank, chunks[0][0][1], chunks)
        for suffix, key in (("json", "start_unix_ns"), ("done", "end_unix_ns")):
            manifest = Path(folder, f"recording/rank-{rank}.{suffix}")
            content = json.loads(manifest.read_text())
            manifest.write_text(json.dumps(content | {key: content[key] + offset_ns}))
    return folder
