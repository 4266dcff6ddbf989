"""Computes, and then sleeps in steps. It prints the kernel's list of its timers."""

import time
from pathlib import Path


def compute():
    while time.process_time() < 0.5:
        sum(range(10000))


def augment():
    time.sleep(0.04)


compute()
for _ in range(20):
    augment()
print(Path("/proc/self/timers").read_text())
