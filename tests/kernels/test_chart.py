"""The memory chart in its three layouts."""

import os
import pty
import re

import pytest

from support.kernel_rules import amd, analyze, recorded, stalls, traffic
from support.tools import STRAIT, finish, start

AMD_BOXES = "Kernel,VL1D,LDS,sL1D,L1I,L2,Data Fabric,MALL,UMC,HBM".split(",")
NVIDIA_BOXES = "Kernel,L1/TEX,Shared,IDC,ICC,L2,Memory Interface,HBM".split(",")
WIDTHS = {240: 192, 192: 192, 191: 120, 120: 120, 119: 80, 80: 80, 40: 80}


def chart(path, *flags, **options):
    return analyze(path, "-b", 3, 30, *flags, **options).stdout


def boxes(text):
    """{title: its text}, of the boxes whose frames are whole. Fails on a broken one."""
    lines = text.splitlines()
    found = {}
    for top, line in enumerate(lines):
        for edge in re.finditer("╭(.*?)╮", line):
            left, right, inside = edge.start(), edge.end() - 1, []
            for row in lines[top + 1 :]:
                if row[left] + row[right] == "╰╯":
                    break
                assert row[left] + row[right] == "││", row
                inside += row[left + 1 : right].split()
            found[edge[1].strip("─ ") or " ".join(inside)] = " ".join(inside)
    assert text.count("╭") == text.count("╮") == text.count("╰") == text.count("╯")
    return found


@pytest.mark.parametrize("columns", WIDTHS)
def test_each_layout_has_every_box_and_arrow(columns):
    counters = stalls(hit=39.4, vmem=20, ea_write=30) | traffic(read=1100, write=8.9, host=23.6, peer=5)
    counters |= {"TA_FLAT_READ_WAVEFRONTS": 123456789012345, "TA_BUFFER_WRITE_WAVEFRONTS": 6}
    text = chart(amd(counters), "--rules", "reference", env={"COLUMNS": str(columns)})
    assert max(map(len, text.splitlines())) == WIDTHS[columns]
    found = boxes(text)
    assert set(AMD_BOXES) | {"xGMI (to Peer GPU)", "PCIe (to CPU or Non-xGMI connected GPU)"} <= set(found)
    assert found["L2"] == "Hit 39.4% ████░░░░░░ [!] L2 low hit rate 39.4%"
    assert "[!] VMEM stall 20.0%" in found["VL1D"]
    assert found["Data Fabric"] == "[!] EA write stall 30.0%"
    assert found["HBM"] == "Util 14.2% █░░░░░░░░░ Read BW 1.1 TB/s Write BW 8.9 GB/s Atomic BW 0.0 B/s"
    drawing = text[: text.index("Legend")]
    labels = ["Read   :", "Write  :", "Atomic :", "Instr  :", "Read BW", "Write BW", "Write/Atomic BW"]
    assert [drawing.count(label) for label in labels] == [5, 3, 3, 1, 7, 4, 1]
    for value in ("Read   : 123.5T", "Write  : 6", "Read BW   23.6 GB/s", "Read BW   5.0 GB/s", "█ Stall"):
        assert value in text


@pytest.mark.parametrize("columns", [80, 120, 200])
def test_the_chart_of_nvidia(columns):
    text = chart(recorded("h100/ncu-copy-and-gather.csv"), "-d", 1, "--columns", columns)
    found = boxes(text)
    assert set(NVIDIA_BOXES) | {"NVLink (to Peer GPU)", "PCIe (to CPU)"} <= set(found)
    assert found["L2"].startswith("Hit 8.6%") and found["HBM"].startswith("Util 86.1%")
    assert "[!] bytes used" in found["L1/TEX"] and "n/a" not in text
    assert max(map(len, text.splitlines())) <= columns


def test_without_block_30_there_is_no_diagnosis():
    text = analyze(amd(traffic(read=7000)), "-b", 3).stdout
    assert "Legend" in text
    assert not any(word in text for word in ("[!]", "Stall", "Analysis"))


def test_missing_values_have_their_reasons_under_the_chart():
    text = chart(amd(traffic(read=7000) | {"End_Timestamp": 0}))
    drawing, notes = text.split("Legend")
    assert boxes(text)["HBM"] == "Util n/a Read BW n/a Write BW n/a Atomic BW n/a"
    assert "n/a: the duration is 0" in notes and "TCC_HIT (L2 hit rate)" in " ".join(notes.split())
    assert not re.search("inf|nan|0.0 B/s", drawing)


@pytest.mark.parametrize("flags, locale", [(["--ascii"], "C.UTF-8"), ([], "C"), ([], "de_DE.ISO-8859-1")])
def test_ascii_has_the_same_shape(flags, locale):
    folder = amd(traffic(read=7000))
    plain = chart(folder, *flags, env={"LC_ALL": locale})
    assert plain.isascii() and plain == chart(folder).translate(str.maketrans("─│╭╮╰╯█░", "-|++++#."))


def on_terminal(*flags, **env):
    main, other = pty.openpty()
    env = {"TERM": "xterm", "NO_COLOR": ""} | env
    process = start(STRAIT, "kernel", "analyze", "-p", "amd", *flags, stdout=other, env=env)
    os.close(other)
    text = b""
    with open(main, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while True:
            text += terminal.read(65536)
    finish(process)
    assert b"Legend" in text
    return text


def test_colour_is_for_terminals_that_want_it():
    plain = chart(amd(traffic(read=7000)))
    coloured = chart("amd", "--color", "always")
    assert coloured != plain == re.sub("\033\\[\\d+m", "", coloured)
    assert b"\033[" in on_terminal()
    assert b"\033[" not in on_terminal(NO_COLOR="1") + on_terminal("--color", "never")
