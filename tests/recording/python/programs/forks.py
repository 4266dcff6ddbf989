"""Forks beside no thread of its own, and then beside one, and prints how many warnings it has had."""

import os
import threading
import warnings

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    for _ in range(2):
        if os.fork() == 0:
            os._exit(0)
        os.wait()
        print(len(caught))
        threading.Thread(target=threading.Event().wait, daemon=True).start()
