import json
import shlex
from pathlib import Path

import pytest

from support.tools import ROOT, run

READS = """read_bytes, read_bw_bytes_per_sec, read_utilization, read_duration_us, n_total_reads, n_p2p_reads,
    n_nvfs_reads, n_posix_reads, n_unaligned_reads, n_dr_reads"""
HEADER = f"""#include <stdint.h>
typedef struct {{ int err, hip_drv_err; }} hipFileError_t;
typedef struct {{
  char uuid[16];
  uint64_t {READS}, n_sparse_regions, n_inline_regions, n_reads_err;
  uint64_t {READS.replace("read", "write")}, n_writes_err;
  uint64_t n_mmap, n_mmap_ok, n_mmap_err, n_mmap_free, reg_bytes;
}} hipFilePerGpuStats_t;
typedef struct {{
  uint64_t detailed[128];
  uint32_t num_gpus;
  hipFilePerGpuStats_t per_gpu_stats[16];
}} hipFileStatsLevel3_t;
"""
NO_PACKAGE = "-DCMAKE_DISABLE_FIND_PACKAGE_hipfile=ON"


def package(version, header=HEADER):
    folder = Path("rocm/lib/cmake/hipfile").absolute()
    folder.mkdir(parents=True)
    (folder / "hipfile-config.cmake").write_text("add_library(hip::hipfile INTERFACE IMPORTED)\n")
    (folder / "hipfile-config-version.cmake").write_text(f"set(PACKAGE_VERSION {version})\n")
    Path("rocm/include").mkdir()
    Path("rocm/include/hipfile.h").write_text(header)
    return f"-Dhipfile_DIR={folder}"


def configure(*flags, status=0, language="NONE"):
    """A project of the option alone. Returns what it printed, on one line, and its cache."""
    Path("CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.21)\nproject(p {language})\ninclude({ROOT}/cmake/HipFile.cmake)\n"
    )
    result = run("cmake", "-G", "Ninja", "-S", ".", "-B", "b", *flags, status=status)
    entries = (line.partition("=") for line in Path("b/CMakeCache.txt").read_text().splitlines())
    return " ".join((result.stdout + result.stderr).split()), {key.split(":")[0]: v for key, _, v in entries}


@pytest.mark.parametrize("version", [None, "0.4.0"])
def test_auto_needs_no_package(version):
    output, cache = configure(package(version, "#error too old") if version else NO_PACKAGE)
    assert "hipFile stats support enabled" in output and (version or "no hipFile package") in output
    assert (cache["ROCPROFSYS_USE_HIPFILE"], cache["ROCPROFSYS_HIPFILE_SUPPORT"]) == ("AUTO", "ON")


@pytest.mark.parametrize("option", ["STRAIT_USE_HIPFILE", "ROCPROFSYS_USE_HIPFILE"])
def test_off_and_back(option):
    output, cache = configure(f"-D{option}=off", NO_PACKAGE)
    assert f"hipFile stats support disabled ({option} is OFF)" in output
    assert (cache[option], cache["ROCPROFSYS_HIPFILE_SUPPORT"]) == ("off", "OFF")
    assert configure(f"-D{option}=AUTO")[1]["ROCPROFSYS_HIPFILE_SUPPORT"] == "ON"


def test_on_checks_the_header():
    output, cache = configure("-DROCPROFSYS_USE_HIPFILE=ON", package("0.10.0"), language="CXX")
    assert "hipFile stats support enabled (hipFile 0.10.0" in output
    assert (cache["ROCPROFSYS_USE_HIPFILE"], cache["ROCPROFSYS_HIPFILE_SUPPORT"]) == ("ON", "ON")
    swapped = HEADER.replace("n_nvfs_writes, n_posix_writes", "n_posix_writes, n_nvfs_writes")
    Path("rocm/include/hipfile.h").write_text(swapped)
    output, _ = configure(status=1, language="CXX")
    assert "layouts do not match" in output and "static assertion" in output


@pytest.mark.parametrize("version", [None, "0.4.9"])
def test_on_fails_without_a_new_enough_package(version):
    output, _ = configure("-DSTRAIT_USE_HIPFILE=ON", package(version) if version else NO_PACKAGE, status=1)
    assert all(text in output for text in (version or "no hipFile package", "0.5.0", "-Dhipfile_DIR="))


@pytest.mark.parametrize(
    "flags, message",
    [
        (
            ["-DROCPROFSYS_USE_HIPFILE=maybe"],
            "ROCPROFSYS_USE_HIPFILE is 'maybe'. It must be AUTO, ON or OFF.",
        ),
        (["-DSTRAIT_USE_HIPFILE=OFF", "-DROCPROFSYS_USE_HIPFILE=ON"], "they are one option"),
    ],
)
def test_bad_values(flags, message):
    assert message in configure(*flags, status=1)[0]


def test_off_removes_the_collector_and_its_settings():
    configured = run(
        "cmake",
        "-G",
        "Ninja",
        "-S",
        ROOT,
        "-B",
        "b",
        "-DSTRAIT_USE_HIPFILE=OFF",
        "-DROCPROFSYS_USE_MPI=ON",
        "-DROCPROFSYS_USE_MPI_HEADERS=ON",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=1",
    )
    assert "were not used" not in configured.stderr
    commands = {entry["file"]: entry for entry in json.loads(Path("b/compile_commands.json").read_text())}
    assert [file for file in commands if "probes/storage" in file] == []
    words = shlex.split(commands[f"{ROOT}/src/settings/table.cpp"]["command"])
    table = run(*words[: words.index("-o")], "-E", ROOT / "src/settings/table.cpp", cwd="b").stdout
    assert '"SAMPLING_GPUS"' in table and "HIPFILE" not in table


def test_the_package_is_found_through_a_prefix():
    package("0.10.0")
    prefix = f"-DCMAKE_PREFIX_PATH={Path('rocm').absolute()}"
    assert (
        "support enabled (hipFile 0.10.0"
        in configure("-DROCPROFSYS_USE_HIPFILE=ON", prefix, language="CXX")[0]
    )
