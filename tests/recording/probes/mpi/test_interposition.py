"""How the probe library sits in a process."""

import platform
import re
from pathlib import Path

import pytest

from recording.probes.mpi.jobs import PROGRAMS, Job, record
from support.native import build_program
from support.stacks import STANDARD_ABI
from support.tools import BUILD, ROOT, STRAIT, Report, run

PROBE = BUILD / "lib/strait/libstrait-mpi.so"


@pytest.mark.parametrize("name", ["mpi", "gpu", "record"])
def test_probes_need_only_libc(name):
    dynamic = run("readelf", "--dynamic", PROBE.with_name(f"libstrait-{name}.so")).stdout
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert [name for name in needed if not name.startswith(("ld-linux", "libstrait-"))] == ["libc.so.6"]


@pytest.mark.parametrize("name", ["mpi", "gpu", "record"])
def test_no_constructor_initialises_a_probes_data(name):
    # Another library's constructor may have used it by then.
    symbols = run("nm", PROBE.with_name(f"libstrait-{name}.so")).stdout
    assert "strait" in symbols and "_GLOBAL__sub_I" not in symbols


def test_probe_exports_only_mpi_names():
    names = run("nm", "--dynamic", "--defined-only", "--just-symbols", PROBE).stdout.split()
    assert {"MPI_Send", "PMPI_Send", "mpi_send_", "mpi_send_f08_"} <= set(names)
    assert [name for name in names if not name.startswith(("MPI_", "PMPI_", "mpi_"))] == [
        "strait_wrappers_mpi"
    ]


def test_unknown_abi_passes_through_with_one_warning(tmp_path):
    source = ROOT / "tests/doubles/mpi_unknown_abi.c"
    run("gcc", "-Wall", "-Werror", "-shared", "-fPIC", source, "-o", "libodd.so")
    run("gcc", "-Wall", "-Werror", "-DPROGRAM", source, tmp_path / "libodd.so", "-o", "program")
    result = run(STRAIT, "run", "-o", "out", "--output-format", "raw", "--", "./program")
    assert result.stdout == "init\n" + 2 * "1 2 3 4 5 6 7 8 9 10 11 12\nreturned 77\n" + "finalize\n"
    assert result.stderr.count("libodd.so has an unknown ABI") == 1
    report = Report("out")
    assert report["calls"] == [] and "libodd.so has an unknown ABI" in report["warnings"][0]


@pytest.mark.parametrize("place", ["executable", "library"])
def test_programs_own_wrappers_run_and_calls_count_once(stack, place):
    wrappers = PROGRAMS / "own_wrappers.c"
    if place == "library":
        wrappers = stack.compile(wrappers, "-shared", "-fPIC")
    job = Job(stack, 2, stack.compile(PROGRAMS / "point_to_point.c", wrappers))
    assert job.printed() == {"sends": 4}
    assert job.report.calls(0) == record(stack, "point_to_point.c").report.calls(0)


def split_in_two(library, folder):
    """Writes a library of that name with only the MPI_* functions, and beside it one with the rest."""
    image = bytearray(library.read_bytes().replace(b"libmpi_abi.so", b"libpmp_abi.so"))
    table = int(re.search(r"DYNSYM +\w+ (\w+)", run("readelf", "-SW", library).stdout)[1], 16)
    symbols = run("readelf", "--dyn-syms", "-W", library).stdout
    functions = re.findall(r"^ *(\d+): .* FUNC +WEAK .* (MPI_\w+)$", symbols, re.MULTILINE)
    rest = folder / library.name.replace("libmpi", "libpmp")
    rest.write_bytes(image)
    jumps = (f".globl {name}\n.type {name}, @function\n{name}: jmp P{name}@PLT\n" for _, name in functions)
    Path("front.s").write_text("".join(jumps))
    flags = ("-shared", f"-Wl,-soname,{library.name},-z,noexecstack")
    run("gcc", *flags, "front.s", rest, "-o", folder / library.name)
    # Only now, since the linker refuses local symbols among the global ones.
    for index, _ in functions:
        image[table + 24 * int(index) + 4] = 2  # st_info of a local function
    rest.write_bytes(image)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the test writes x86-64 assembly")
def test_an_mpi_whose_profiling_names_are_in_a_second_library(tmp_path):
    whole = record(STANDARD_ABI, "point_to_point.c")
    installed = STANDARD_ABI.library_folder
    split_in_two(installed / "libmpi_abi.so.1", tmp_path)
    flags = ("-DMPI_ABI", f"-I{installed}/../include", f"-L{installed}", "-lmpi_abi")
    run("gcc", PROGRAMS / "point_to_point.c", *flags, "-o", "program")
    split = ("env", f"LD_LIBRARY_PATH={tmp_path}:{installed}")
    assert "libpmp_abi" in run(*split, "ldd", "program").stdout
    job = Job(STANDARD_ABI, 2, *split, tmp_path / "program")
    assert [job.report.calls(rank) for rank in (0, 1)] == [whole.report.calls(rank) for rank in (0, 1)]


def test_without_mpi_the_libraries_are_searched_again_only_when_one_is_loaded():
    program = build_program(PROGRAMS / "asks_for_mpi.c")

    def output(*command):
        return run(STRAIT, "run", "--output-format", "raw", "--", *command)

    once, often = (output("env", "LD_DEBUG=symbols", program, times).stderr for times in (1, 50))
    assert once.count("symbol=MPI_Initialized;") == often.count("symbol=MPI_Initialized;") > 0
    assert output(program, 2, "libmpich.so.12").stdout == "0 1\n"
