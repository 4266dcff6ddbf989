"""A main thread that works and naps beside 100 helpers, as in a training job.

It prints the percent of one core that Strait's thread takes, once that has spent what it starts with.
"""

import threading
import time
from pathlib import Path


def help_out() -> None:
    while True:
        time.sleep(0.1)


def take_steps(seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(100_000))
        time.sleep(0.002)


def collectors_ns() -> int:
    threads = Path("/proc/self/task").iterdir()
    [collector] = [thread for thread in threads if (thread / "comm").read_text() == "strait\n"]
    return int((collector / "schedstat").read_text().split()[0])


for _ in range(100):
    threading.Thread(target=help_out, daemon=True).start()
take_steps(6)
before_ns = collectors_ns()
take_steps(8)
print(100 * (collectors_ns() - before_ns) / 8e9)
