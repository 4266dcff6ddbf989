"""Reads the native context of each call straight from a recording's logs."""

from collections import defaultdict
from pathlib import Path

from support.logs import read_chunks, read_definitions

EVENTS, DEFINITIONS = 1, 2
EVENT_TYPE, MODULE, SITE, STACK, CONTEXT = 2, 4, 5, 17, 23
DEFINE, RESUME, SPAN = 0, 1, 7
PENDING_CALL_BYTES = 112


def read_varints(payload):
    at = 0
    while at < len(payload):
        size = (payload[at] & -payload[at]).bit_length()
        yield int.from_bytes(payload[at : at + (size or 9)], "little") >> (size or 8)
        at += size or 9


def read_entries(payload, field_counts):
    """The event type and the site of each call. The program must make no polls, and no call may fail."""
    numbers, slots = read_varints(payload[PENDING_CALL_BYTES:]), {}

    def take(count):
        return [next(numbers) for _ in range(count)]

    def skip_changes():
        take(bin(next(numbers)).count("1"))

    for head in numbers:
        kind, value = head % 4, head // 4
        if kind in (1, 2):
            if kind == 2:
                skip_changes()
            take(1)
            yield slots[value]
        elif kind == 3 and value == DEFINE:
            slot, *slots[slot] = take(3)
        elif kind == 3 and value == RESUME:
            take(2 + field_counts[next(numbers)])
        elif kind == 3:
            assert value >= SPAN
            take(value == SPAN)
            skip_changes()
            take(2 * (value == SPAN))


class Log:
    """One process's. A site is a list of "module+offset", innermost first."""

    def __init__(self, path):
        self.chunks = sorted(read_chunks(path), key=lambda chunk: chunk[0][2])
        self.names, self.field_counts, self.sites = {}, {}, {}
        modules, stacks = {}, {0: []}
        for header, payload in self.chunks:
            for kind, numbers, texts in read_definitions(payload if header[3] == DEFINITIONS else b""):
                if kind == EVENT_TYPE:
                    self.names[numbers[0]] = texts[0].decode()
                    self.field_counts[numbers[0]] = len(numbers) - 2
                elif kind == MODULE:
                    modules[numbers[0]] = Path(texts[0].decode()).name
                elif kind == SITE:
                    self.sites[numbers[0]] = [f"{modules[numbers[1]]}+{numbers[2]:x}"]
                elif kind == STACK:
                    stacks[numbers[0]] = [f"{modules[numbers[2]]}+{numbers[3]:x}", *stacks[numbers[1]]]
                elif kind == CONTEXT:
                    self.sites[numbers[0]] = stacks[numbers[1]]


def read_logs(folder):
    return map(Log, Path(folder, "recording").glob("*.strait"))


def read_sites(folder):
    return [frames for log in read_logs(folder) for frames in log.sites.values()]


def read_contexts(folder, function):
    """{thread id: the site of each call of the function}"""
    calls = defaultdict(list)
    for log in read_logs(folder):
        for header, payload in log.chunks:
            for event_type, site in read_entries(payload, log.field_counts) if header[3] == EVENTS else ():
                if log.names[event_type] == function:
                    calls[header[7]].append(log.sites[site])
    return calls
