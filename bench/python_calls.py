"""The loops that bench/run_python.py times. usage: python_calls.py LIBRARY"""

import ctypes
import sys

library = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
send = library.send_to_nobody


class Module:
    """As in PyTorch, each level of a model takes three frames, and native code calls the first."""

    def __init__(self, levels: int) -> None:
        self.inner = Module(levels - 1) if levels > 1 else None

    def __call__(self, path: int) -> None:
        self.call_with_hooks(path)

    def call_with_hooks(self, path: int) -> None:
        self.forward(path)

    def forward(self, path: int) -> None:
        if self.inner is None:
            send()
        elif path & 1:
            self.inner(path >> 1)
        else:
            self.inner(path >> 1)


def descend(depth: int) -> None:
    if depth > 0:
        return descend(depth - 1)
    for _ in range(50_000):
        send()


library.start()
descend(10)
library.print_mean(b"loop")
model = Module(13)
for name, steps in ((b"first_step", 1), (b"steps", 8)):
    for path in steps * list(range(4096)):
        model(path)
    library.print_mean(name)
library.finish()
