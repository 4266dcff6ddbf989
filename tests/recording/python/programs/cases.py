"""usage: cases.py LIBRARY CASE... Prints each stack's id beside the frames that Python reports."""

import ctypes
import functools
import gc
import json
import os
import runpy
import sys
import threading
import time

without_gil, with_gil = ctypes.CDLL(sys.argv[1]), ctypes.PyDLL(sys.argv[1])
seen = set()


def frames_from(frame):
    """Innermost first."""
    frames = []
    while frame:
        code = frame.f_code
        frames.append((code.co_filename, getattr(code, "co_qualname", code.co_name), frame.f_lineno or 0))
        frame = frame.f_back
    return tuple(frames)


def check():
    for ask in (without_gil.current_stack, with_gil.current_stack, without_gil.own_stack):
        seen.add((ask(), frames_from(sys._getframe())))


def descend(depth, then=check):
    return descend(depth - 1, then) if depth else then()


def library():
    """Real code has long jumps, lines that go back and instructions that have no line."""
    import difflib
    import re

    def trace(frame, event, argument):
        # While 3.9 traces a frame, it reports the line of the last such event.
        if event == "line" or sys.version_info >= (3, 10):
            check()
        return trace

    sys.settrace(trace)
    re.compile(r"(?P<a>[a-f]+|\d{2,})*?$")
    list(difflib.unified_diff(["a", "b"], ["b", "c"]))
    sys.settrace(None)


def constructs():
    class Model:
        def __init__(self):
            check()

        @property
        def size(self):
            check()

        def __await__(self):
            yield check()

    def inner():
        yield check()
        yield check()

    def outer():
        yield from inner()

    async def wait():
        await Model()

    # The interpreter specialises code that has run often, and then pushes other frames.
    for _ in range(100):
        Model().size
        started = outer()
        next(started)
        descend(2, started.__next__)
        wait().send(None)
        [check() for _ in range(2)]
    threads = [threading.Thread(target=descend, args=(depth,)) for depth in range(20)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert without_gil.native_threads_stacks() == 0


def names():
    class Text(str):
        pass

    for path, name in [("/é.py", "é"), ("/模型.py", "模型"), ("/😀.py", "𠀀"), ("/\udce9.py", "f")]:
        exec(compile(f"def {name}():\n    check()\n{name}()", path, "exec"), {"check": check})
    exec(compile("check()", Text("/derived é.py"), "exec"))
    exec("\n" * 70_000 + "x = 1\n" * 500 + "check()")


def reused_code():
    addresses = set()
    for number in range(300):
        scope = {"check": check}
        exec(compile("\n" * (number % 7) + f"def f{number}(): check()", f"<{number}>", "exec"), scope)
        function = scope.pop(f"f{number}")
        addresses.add(id(function.__code__))
        function()
    assert len(addresses) < 100


def sleeper():
    lock = threading.Lock()
    with lock:
        thread = threading.Thread(target=descend, args=(3, lock.acquire))
        thread.start()
        while len(frames := frames_from(sys._current_frames()[thread.ident])) < 7 or frames != frames_from(
            time.sleep(0.05) or sys._current_frames()[thread.ident]
        ):
            time.sleep(0.01)
        seen.add((without_gil.other_stack(thread.native_id), frames))


def greenlets():
    from greenlet import getcurrent, greenlet

    main = getcurrent()
    tasks = [
        greenlet(functools.partial(descend, n, lambda: [check(), main.switch(), check()])) for n in (1, 5)
    ]
    for task in 2 * tasks:
        task.switch()
        check()


def forked():
    """Only the child prints."""
    for is_last in (False, True):
        seen.clear()
        check()
        if not is_last and os.fork():
            os._exit(os.wait()[1] != 0)


def entries():
    for function in (check, functools.partial(check)):
        function()


def deep():
    descend(700)


def relative():
    with open("relative.py", "w") as script:
        script.write("import os\nos.chdir('/')\ncheck()")
    runpy.run_path("relative.py", {"check": check})


def subinterpreter():
    import _testcapi

    source = f"import ctypes\nopen('id', 'w').write(str(ctypes.CDLL({sys.argv[1]!r}).current_stack()))"
    assert _testcapi.run_in_subinterp(source) == 0
    check()


def collecting():
    class Cycle:
        def __del__(self):
            seen.add((with_gil.own_stack(), ("holds the GIL",)))
            seen.add((without_gil.own_stack(), ("does not",)))

    cycle = Cycle()
    cycle.itself = cycle
    del cycle
    gc.collect()
    seen.add((with_gil.own_stack(), ("afterwards",)))


def daemons():
    for _ in range(2):
        threading.Thread(target=descend, args=(5, without_gil.call_forever), daemon=True).start()
    check()


def endless():
    def branch(depth):
        if depth == 0:
            return without_gil.current_stack()
        branch(depth - 1)
        return branch(depth - 1)

    branch(17)
    check()


def storm():
    def recurse(depth):
        return recurse(depth - 1) if depth else sum(map(abs, (number for number in range(9))))

    without_gil.start_storm()
    for number in range(300):
        # A deep stack makes the interpreter map and unmap memory for its frames.
        source = "\n" * (number % 50) + f"def f{number}(): return max([0, 1, 2, 200], key=recurse)"
        scope = {"recurse": recurse}
        exec(compile(source, f"<{number}>", "exec"), scope)
        scope.pop(f"f{number}")()
    without_gil.end_storm()


for case in sys.argv[2:]:
    globals()[case]()
print(json.dumps({"pid": os.getpid(), "stacks": list(seen)}))
