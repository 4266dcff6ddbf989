"""The stacks that the recorder reads, against those that Python itself reports."""

import json
import os
import re
import struct
from pathlib import Path

import pytest

from recording.python.frame_log import Log
from recording.python.interpreters import PROGRAMS, VERSIONS, python
from support.native import DOUBLES, build_library, build_program
from support.tools import BUILD, ROOT, not_sanitized, require, run

pytestmark = not_sanitized("Python would need its runtime preloaded")
every_version = pytest.mark.parametrize("version", VERSIONS)
RECORDER = BUILD / "lib/strait/libstrait-record.so"
CASES = str(PROGRAMS / "cases.py")


def frames_library():
    return build_library(PROGRAMS / "frames.cpp", "libframes.so", f"-I{ROOT}/src", RECORDER)


def libpython(version):
    folder = python(version).parents[1] / "lib"
    found = [*folder.glob(f"libpython{version}.so.1.0"), *folder.glob(f"*/libpython{version}.so.1.0")]
    require(found, f"libpython{version}")
    return found[0]


def run_with_recorder(*command):
    folder = str(Path.cwd())
    environment = {"_STRAIT_LOG_FOLDER": folder, "_STRAIT_NOTICE_FOLDER": folder}
    loader = RECORDER.with_name("libstrait-loader.so")
    return run(*command, env=environment | {"LD_PRELOAD": str(loader)})


def run_cases(program, *cases):
    """The log, and pairs of an id in it and what the script says of that stack."""
    printed = json.loads(run_with_recorder(program, CASES, frames_library(), *cases).stdout)
    [log] = (
        log for log in Path().glob("*.live") if log.read_bytes()[12:16] == struct.pack("<I", printed["pid"])
    )
    return Log(log), printed["stacks"]


def assert_agreement(program, *cases, at_least):
    log, stacks = run_cases(program, *cases)
    assert len(stacks) >= at_least and log.notices == []
    for frame, expected in stacks:
        assert log.stack(frame) == expected


@every_version
def test_the_layouts_are_those_of_the_headers(version):
    headers = python(version).parents[1] / f"include/python{version}"
    require((headers / "Python.h").exists(), headers)
    flags = ("-std=c++20", "-fsyntax-only", "-fpermissive", "-w", f"-I{headers}", f"-I{ROOT}/src")
    run("g++", *flags, PROGRAMS / "layout_check.cpp")


@every_version
def test_stacks_are_pythons_own(version):
    cases = ("constructs", "names", "reused_code", "sleeper", "library", "daemons")
    assert_agreement(python(version), *cases, at_least=800)


@every_version
def test_a_forked_child_defines_its_stacks_again(version):
    assert_agreement(python(version), "forked", at_least=1)


def test_greenlets():
    require(run(python("3.11"), "-c", "import greenlet", status=None).returncode == 0, "greenlet")
    assert_agreement(python("3.11"), "greenlets", at_least=3)


def test_a_program_with_its_own_copy_of_pythons_variables():
    program = build_program(PROGRAMS / "embeds.c", "-fno-pie", "-no-pie", libpython("3.11"))
    assert re.search(r"COPY .* PyCode_Type", run("readelf", "-rW", program).stdout)
    assert_agreement(program, "reused_code", at_least=300)


@pytest.mark.parametrize("flags", [os.RTLD_LOCAL, os.RTLD_GLOBAL, os.RTLD_DEEPBIND])
def test_a_python_that_is_loaded_late_and_unloaded(flags):
    host = build_program(PROGRAMS / "host.c")
    frames = run_with_recorder(host, frames_library(), libpython("3.11"), flags).stdout.split()
    [log] = map(Log, Path().glob("*.live"))
    assert [log.stack(int(frame)) for frame in frames] == [[["<string>", "<module>", n]] for n in (2, 3)]


@every_version
def test_frames_that_native_code_called_are_marked(version):
    log, stacks = run_cases(python(version), "entries")
    marks = sorted(log.frames[frame][3] for frame, _ in stacks)
    assert marks == ([1] if version in ("3.9", "3.10") else [0, 1])


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.12", "3.13", "3.14"])
def test_the_evaluator_is_found_with_its_cold_part(version):
    symbols = re.findall(r"(\w+) (\w+) . _PyEval_EvalFrameDefault", run("nm", "-S", python(version)).stdout)
    log, _ = run_cases(python(version), "entries")
    assert log.evaluator == {(int(start, 16), int(start, 16) + int(size, 16)) for start, size in symbols}


def test_a_deep_stack_loses_its_outermost_frames():
    log, [(frame, expected)] = run_cases(python("3.11"), "deep")
    assert log.stack(frame) == expected[:512]


def test_a_relative_path_outlasts_a_change_of_folder():
    log, [(frame, _)] = run_cases(python("3.11"), "relative")
    assert log.stack(frame)[1] == [str(Path("relative.py").resolve()), "<module>", 3]


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_a_subinterpreter(version):
    log, [(frame, expected)] = run_cases(python(version), "subinterpreter")
    assert log.stack(frame) == expected
    inside = log.stack(int(Path("id").read_text()))[0]
    assert inside[:2] == ([CASES, "subinterpreter"] if version == "3.11" else ["<string>", "<module>"])


@every_version
def test_only_the_thread_that_collects_garbage_is_said_to(version):
    log, stacks = run_cases(python(version), "collecting")
    collects = {when: log.stack(frame)[0] == ["", "[garbage collection]", 0] for frame, [when] in stacks}
    assert collects == {"holds the GIL": True, "does not": False, "afterwards": False}


def test_endless_stacks_fill_a_bounded_table():
    log, stacks = run_cases(python("3.11"), "endless")
    assert 2**17 <= len(log.frames) < 2**17 + 100
    assert len(log.notices) == 1 and "distinct Python stacks" in log.notices[0]
    # The second is a sample's, for which there is still room.
    assert sorted(log.stack(frame) == expected for frame, expected in stacks) == [False, True]
    assert all(log.stack(frame) in (expected, expected[:1]) for frame, expected in stacks)


@every_version
def test_a_thread_can_be_interrupted_anywhere(version):
    log, _ = run_cases(python(version), "storm")
    generated = 0
    for _, function, line, _ in log.frames.values():
        file, name = log.functions[function]
        if name != "<module>" and (number := re.fullmatch(r"<(\d+)>", file)):
            generated += 1
            assert name == f"f{number[1]}" and line == int(number[1]) % 50 + 1
    assert generated > 10


@pytest.mark.parametrize(
    "version, also, said",
    [
        ("3.15.0 (main)", None, "Python 3.15.0"),
        ("3.8.20 (default)", None, "Python 3.8.20"),
        ("3.14.0b1 (main)", None, "Python 3.14.0b1"),
        ("3.14.0 free-threading build (main)", None, "free-threaded Python 3.14.0"),
        ("3.12.3 (main)", "_Py_NegativeRefcount", "a debug build of Python 3.12.3"),
        ("3.12.3 (main)", None, "an unusual build of Python 3.12.3"),
        ("3.11.13 (main)", "pypy_main_startup", "PyPy"),
    ],
)
def test_an_unknown_build_gets_one_note(version, also, said):
    flags = (f'-DVERSION="{version}"', *([f"-DALSO={also}"] if also else []))
    double = build_library(DOUBLES / "python_build.c", "libpython.so", *flags)
    host = build_program(PROGRAMS / "host.c")
    stderr = run_with_recorder(host, frames_library(), double, os.RTLD_LOCAL).stderr
    [log] = map(Log, Path().glob("*.live"))
    [notice] = log.notices
    assert f"because this is {said}." in notice and stderr.count(notice) == 1
