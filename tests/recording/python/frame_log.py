"""Reads the Python frames in a live log."""

import os
import re
import struct

NOTICE, FUNCTION, FRAME, INTERPRETER = 16, 19, 20, 21


def definitions_in(log):
    """(kind, numbers, texts), as format/layout.h describes them."""
    data = log.read_bytes()

    def number():
        nonlocal at
        length = (data[at] & -data[at]).bit_length() or 9
        at += length
        return int.from_bytes(data[at - length : at], "little") >> min(length, 8)

    def text():
        nonlocal at
        length = number()
        at += length
        return os.fsdecode(data[at - length : at])

    for chunk in re.finditer(b"CHNK.{12}\x02", data, re.DOTALL):
        at = chunk.start() + 76
        end = at + struct.unpack_from("<I", data, chunk.start() + 28)[0]
        while at < end:
            yield number(), [number() // 2 for _ in range(number())], [text() for _ in range(number())]


class Log:
    def __init__(self, path):
        self.functions, self.frames, self.notices, self.evaluator = {}, {}, [], set()
        for kind, numbers, texts in definitions_in(path):
            if kind == FUNCTION:
                self.functions[numbers[0]] = texts
            elif kind == FRAME:
                self.frames[numbers[0]] = numbers[1:]
            elif kind == INTERPRETER:
                self.evaluator.add(tuple(numbers[1:]))
            elif kind == NOTICE:
                self.notices += texts

    def stack(self, frame):
        """[file, name, line], innermost first."""
        frames = []
        while frame:
            frame, function, line, _ = self.frames[frame]
            frames.append([*self.functions[function], line])
        return frames
