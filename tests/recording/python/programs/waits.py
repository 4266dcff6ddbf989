"""Two threads wait until the input ends."""

import concurrent.futures
import os
import sys


def lines():
    print(os.getpid(), flush=True)
    yield sys.stdin.read()


class Reader:
    def __call__(self):
        return sorted(lines())


with concurrent.futures.ThreadPoolExecutor() as pool:
    pool.submit(Reader()).result()
