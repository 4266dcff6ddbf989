"""Strait replaces only its own earlier output of the same kind, and keeps that one's permissions."""

import os
import shutil
import stat
import struct
from pathlib import Path

import pytest

from support.native import record
from support.otf2 import Archive
from support.tools import COMPAT, ROOT, STRAIT, run

FIXTURES = ROOT / "tests/fixtures"
RECORDING = FIXTURES / "version-2-sampled"
ANALYZE = ("kernel", "analyze", "-p", FIXTURES / "kernel-workload-1/amd")
FORMATS = ("perfetto", "rocpd", "text", "json", "folded", "otf2")
# The words before the path, and after it. The suffix only matters to OTF2.
COMMANDS = {name: (("export", RECORDING, "-f", name, "-o"), ()) for name in FORMATS} | {
    "report": (("report", RECORDING, "--html"), ()),
    "instrument": (("instrument", "-o"), ("--", shutil.which("true"))),
    "kernel page": ((*ANALYZE, "--html"), ()),
    "kernel text": ((*ANALYZE, "-o"), ()),
    "kernel csv": ((*ANALYZE, "--output-format", "csv", "-o"), ()),
    "kernel json": ((*ANALYZE, "--json", "-o"), ()),
}
OUTPUT = Path("output.otf2")
each_kind = pytest.mark.parametrize("kind", COMMANDS)


def write(kind, *flags, path=OUTPUT, **options):
    before, after = COMMANDS[kind]
    return run(STRAIT, *before, path, *flags, *after, **options)


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for kind in COMMANDS:
        write(kind, path=folder / f"{kind}.otf2")
    return {kind: (folder / f"{kind}.otf2").read_bytes() for kind in COMMANDS}


@each_kind
def test_another_file_is_replaced_only_by_force(kind, examples):
    others = [contents for name, contents in examples.items() if name != kind]
    for contents in [*others, Path(shutil.which("true")).read_bytes(), b"int main(void) {}\n"]:
        OUTPUT.write_bytes(contents)
        said = write(kind, status=1).stderr
        assert f"{OUTPUT} exists" in said and "--force" in said
        assert OUTPUT.read_bytes() == contents and os.listdir() == [OUTPUT.name]
    write(kind, "--force")
    assert OUTPUT.read_bytes()[:10] == examples[kind][:10]


@each_kind
def test_an_earlier_output_is_replaced_and_stays_private(kind):
    # As mktemp leaves it.
    OUTPUT.touch(0o600)
    for _ in range(2):
        before = OUTPUT.stat().st_ino
        write(kind)
        assert OUTPUT.stat().st_ino != before
        assert mode_of(OUTPUT) == (0o700 if kind == "instrument" else 0o600)


@pytest.mark.parametrize(
    "kind, contents",
    [
        ("report", b"<!DOCTYPE html>\n<html><body>Notes on <b>Strait</b> report</body></html>\n"),
        ("folded", b"app;_start;__libc_start_main;main 12\napp;clone3;start_thread;work 7\n"),
        ("perfetto", b"\n\x06\x18\x01P\x01h\x01"),
        ("json", b'{\n    "timemory": {\n        "wall_clock": {}}}\n'),
        ("text", b"|-----|\n| REAL-CLOCK TIMER |\n"),
        ("otf2", b"\x03\x42OTF2\0\x02\0\0Score-P 8.1\0\0"),
    ],
)
def test_another_tools_file_in_the_same_format_is_kept(kind, contents):
    OUTPUT.write_bytes(contents)
    write(kind, status=1)
    assert OUTPUT.read_bytes() == contents


@pytest.mark.parametrize("flags", [("--list-stats",), ("--list-metrics", "gfx942"), ANALYZE[2:]])
def test_each_text_of_kernel_analyze_is_known_as_one(flags):
    write("kernel text", *flags)
    write("kernel text")


def test_a_copy_by_the_released_version_is_replaced():
    shutil.copy(FIXTURES / "instrumented-1/nest.inst", OUTPUT)
    write("instrument")


def test_a_new_copy_is_as_private_as_the_program():
    os.chmod(shutil.copy(shutil.which("true"), "private"), 0o700)
    run(STRAIT, "instrument", "-o", "copy", "--", "./private", umask=0o022)
    assert mode_of("copy") == 0o700


def test_an_access_list_is_kept():
    # The owner and user 12345 may read, and the group may not, though the mode's bits for it say so.
    entries = (1, 6, -1), (2, 4, 12345), (4, 0, -1), (16, 4, -1), (32, 0, -1)
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    write("report")
    try:
        os.setxattr(OUTPUT, "system.posix_acl_access", access)
    except OSError:
        pytest.skip("needs a filesystem with access lists")
    write("report")
    assert os.getxattr(OUTPUT, "system.posix_acl_access") == access


def test_a_link_is_followed():
    OUTPUT.symlink_to("target")
    write("report")
    assert OUTPUT.is_symlink() and Path("target").read_text().startswith("<!DOCTYPE")
    Path("target").write_text("notes")
    write("report", status=1)


@pytest.mark.parametrize("kind", ["report", "folded", "kernel csv"])
def test_standard_output_is_a_stream_whatever_it_leads_to(kind, examples):
    expected = examples[kind].decode()
    assert write(kind, path="/dev/stdout").stdout == expected
    write(kind, path="/dev/null")
    for earlier in "", "the job began\n":
        with open("log", "w", buffering=1) as log:
            log.write(earlier)
            write(kind, path="/dev/stdout", stdout=log)
        assert Path("log").read_text() == earlier + expected


def test_an_otf2_archive_keeps_its_modes_and_no_force_removes_another_folder():
    write("otf2")
    modes = {"output": 0o700, "output.def": 0o640, "output/0.evt": 0o600}
    for path, mode in modes.items():
        os.chmod(path, mode)
    write("otf2")
    assert {path: mode_of(path) for path in modes} == modes
    OUTPUT.unlink()
    assert "output is in the way" in write("otf2", status=1).stderr
    write("otf2", "--force")
    Path("output/notes").write_text("notes")
    assert "output is in the way" in write("otf2", "--force", status=1).stderr
    assert Path("output/notes").exists() and Archive(OUTPUT).groups


def test_a_run_leaves_the_files_in_its_folder_alone():
    for name in "main.c", "metadata.json":
        Path(name).write_text("mine")
    settings = {"ROCPROFSYS_USE_PID": "OFF", "ROCPROFSYS_TIME_OUTPUT": "OFF"}
    flags = ("-o", ".", "--trace-file", "main.c", "--output-format", "perfetto,text")
    said = run(COMPAT / "rocprof-sys-run", *flags, "--", "true", env=settings).stderr
    assert "main.c is not a Perfetto trace that Strait wrote" in said and Path("wall_clock.txt").exists()
    assert Path("main.c").read_text() == "mine"
    record("out", "true", flags=("--trace-file", "../main.c"))
    assert Path("main.c").read_text() == Path("metadata.json").read_text() == "mine"


def test_a_config_file_keeps_its_mode():
    Path("my.cfg").touch(0o600)
    run(COMPAT / "rocprof-sys-avail", "-G", "my.cfg", "--force")
    assert mode_of("my.cfg") == 0o600 and "ROCPROFSYS_" in Path("my.cfg").read_text()
