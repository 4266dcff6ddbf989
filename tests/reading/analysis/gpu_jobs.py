"""Writes recordings of NCCL jobs with exact times, in microseconds. Each rank has a GPU of its own."""

import struct

from support import logs
from support.logs import definition, signed, varint

COLLECTIVES, GPU = 4, 7
SET_UP, ENQUEUED = 1, 256
SPAN = 4
COUNTER = 13
# Each field with its kind and its role.
FIELDS = {
    "communicator": (2, 0), "rank": (0, 6), "size": (0, 7), "peer": (0, 8), "root": (0, 9), "gpu": (20, 0),
    "batch": (23, 0), "datatype": (1, 3), "sent": (12, 0), "received": (13, 0), "stream": (21, 0),
    "grid_x": (25, 0), "value": (32, 0),
}  # fmt: skip
OPERATION = "communicator rank size gpu batch datatype sent received"
# Each with its layer, flags, meaning and fields.
FUNCTIONS = {
    "ncclCommInitRank": ("nccl", 0, (COLLECTIVES, 0x40, SET_UP), "communicator rank size"),
    "ncclCommAbort": ("nccl", 0, (COLLECTIVES, 0x41, 0), "communicator rank size"),
    "ncclBroadcast": ("nccl", 0, (COLLECTIVES, 0x32, ENQUEUED), OPERATION + " root"),
    "ncclAllGather": ("nccl", 0, (COLLECTIVES, 0x35, ENQUEUED), OPERATION),
    "ncclAlltoAll": ("nccl", 0, (COLLECTIVES, 0x36, ENQUEUED), OPERATION),
    "ncclAllReduce": ("nccl", 0, (COLLECTIVES, 0x38, ENQUEUED), OPERATION),
    "ncclReduceScatter": ("nccl", 0, (COLLECTIVES, 0x39, ENQUEUED), OPERATION),
    "ncclSend": ("nccl", 0, (COLLECTIVES, 0x11, ENQUEUED), OPERATION + " peer"),
    "ncclRecv": ("nccl", 0, (COLLECTIVES, 0x12, ENQUEUED), OPERATION + " peer"),
    "kernel": ("kernel", SPAN, (GPU, 0x75, 0), "gpu stream batch grid_x"),
    "sample": ("device", SPAN, (GPU, 0, 0), "value"),
}
IDS = {name: 1200 + index for index, name in enumerate(FUNCTIONS)}
TEXTS = {"float32": 11, "int32": 12}
COUNTERS = {"device_clock_gfx": 101, "device_throttle_power": 102, "device_throttle_thermal": 103}


class Log:
    """One thread's records."""

    def __init__(self):
        self.events, self.slots, self.ticks = bytearray(112), {}, 0

    def _record(self, name, site, head, values):
        values = [values.get(field, 0) for field in FUNCTIONS[name][3].split()]
        if (name, site) not in self.slots:
            self.events += b"".join(map(varint, (3, len(self.slots), IDS[name], site)))
            self.slots[name, site] = (len(self.slots), [0] * len(values))
        slot, last = self.slots[name, site]
        self.events += head(slot) + varint((1 << len(values)) - 1)
        self.events += b"".join(signed(new - old) for new, old in zip(values, last))
        last[:] = values

    def call(self, name, line, start, end, **values):
        self._record(name, line, lambda slot: varint(slot << 2 | 2), values)
        self.events += varint(start * 1000 - self.ticks)
        if end is not None:
            self.events += varint((end - start) * 1000 << 2)
            self.ticks = end * 1000

    def span(self, name, start, end, site=0, **values):
        self._record(name, site, lambda slot: varint(7 << 2 | 3) + varint(slot), values)
        self.events += signed(start * 1000 - self.ticks) + varint((end - start) * 1000)
        self.ticks = start * 1000


class Gpu:
    """A rank's calls of NCCL, and its GPU. `free` is when that has done all that it was given."""

    def __init__(self, rank, number):
        self.rank, self.number, self.free, self.batches = rank, number, 0, 0
        self.calls, self.work, self.communicators = Log(), Log(), {}

    def join(self, identity, members, returns=True):
        self.communicators[identity] = (10 + len(self.communicators), list(members))
        self.call("ncclCommInitRank", identity, returns=returns)

    def call(self, name, identity, line=1, returns=True, **values):
        key, members = self.communicators[identity]
        values |= {"communicator": key, "rank": members.index(self.number), "size": len(members)}
        self.calls.call(name, line, self.rank.now, self.rank.now + 1 if returns else None, **values)
        self.rank.work(1)

    def enqueue(self, name, identity=1, size=4096, datatype="float32", joins=False, **options):
        """Returns when its kernel can start. With `joins`, it is in one group with the call before."""
        self.batches += not joins
        moved = {"received" if name == "ncclRecv" else "sent": size}
        self.call(
            name, identity, gpu=self.number, batch=self.batches, datatype=TEXTS[datatype], **moved, **options
        )
        return max(self.free, self.rank.now)

    def run(self, start, end, batch=0, grid=1):
        self.work.span("kernel", start, end, gpu=self.number, stream=7, batch=batch, grid_x=grid)
        self.free = max(self.free, end)

    def compute(self, time, grid=1):
        start = max(self.free, self.rank.now)
        self.run(start, start + time, grid=grid)

    def sample(self, **values):
        for key, value in values.items():
            self.work.span("sample", self.free, self.free, COUNTERS[key], value=value)

    def synchronise(self):
        self.rank.now = max(self.rank.now, self.free)


class GpuJob(logs.Job):
    """All ranks are in communicator 1. Without `mpi`, only the launcher's slots number them."""

    def __init__(self, size, mpi=False, joined=None):
        super().__init__(size)
        self.mpi = mpi
        self.gpus = [Gpu(rank, number) for number, rank in enumerate(self)]
        for number in range(size) if joined is None else joined:
            self.gpus[number].join(1, range(size), returns=joined is None)

    def communicator(self, identity, members):
        for number in members:
            self.gpus[number].join(identity, members)

    def finish_together(self, starts, transfer):
        """`starts` has each GPU with the start of its kernel."""
        for gpu, start in starts.items():
            gpu.run(start, max(starts.values()) + transfer, gpu.batches)

    def collective(self, name="ncclAllReduce", identity=1, transfer=10, **options):
        gpus = [gpu for gpu in self.gpus if identity in gpu.communicators]
        self.finish_together({gpu: gpu.enqueue(name, identity, **options) for gpu in gpus}, transfer)

    def message(self, sender, receiver, identity=1, transfer=10, **options):
        starts = {}
        for name, own, peer, line in ("ncclSend", sender, receiver, 2), ("ncclRecv", receiver, sender, 3):
            gpu = self.gpus[own]
            local = gpu.communicators[identity][1].index(peer)
            starts[gpu] = gpu.enqueue(name, identity, peer=local, line=line, **options)
        self.finish_together(starts, transfer)

    def synchronise(self):
        for gpu in self.gpus:
            gpu.synchronise()

    def kill(self, folder, after):
        end = max(rank.now for rank in self) + after
        for rank in self:
            rank.now = end
        return self.write(folder, finish=False)

    def _chunks(self, number, rank, finish):
        gpu = self.gpus[number]
        rank.threads = rank.threads[: int(self.mpi)] + [gpu.calls, gpu.work]
        (header, payload), *threads = super()._chunks(number, rank, finish)
        of_mpi = logs.RANK, logs.FINISHED, logs.COMMUNICATOR, logs.SHAPE
        parts = [
            definition(*each) for each in logs.read_definitions(payload) if self.mpi or each[0] not in of_mpi
        ]
        for name, (layer, flags, meaning, fields) in FUNCTIONS.items():
            kinds, roles = zip(*(FIELDS[field] for field in fields.split()))
            stored = struct.pack("<BBI", *meaning) + bytes(roles)
            parts.append(
                definition(logs.SHAPE, (IDS[name], flags, *kinds), (name, layer, *fields.split(), "", stored))
            )
        parts += [definition(logs.TEXT, (key,), (text,)) for text, key in TEXTS.items()]
        for key, site in COUNTERS.items():
            parts.append(
                definition(COUNTER, (site, IDS["sample"], number, 1), (f"{key} {number}", key, key, ""))
            )
        for identity, (key, _) in gpu.communicators.items():
            meaning = struct.pack("<BBI", COLLECTIVES, 0, 0)
            parts.append(
                definition(
                    logs.COMMUNICATOR,
                    (key, logs.WORLD * (identity + 1) % 2**63, 0, 0),
                    ("ncclCommInitRank", meaning),
                )
            )
        return [(header, b"".join(parts)), *threads]
