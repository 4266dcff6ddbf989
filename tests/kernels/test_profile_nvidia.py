"""`strait kernel profile` on a double of the range profiler, and on the real CUPTI's host functions."""

import csv
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from support.kernel_rules import analyze, recorded, result
from support.native import DOUBLES, build_library
from support.stacks import OPEN_MPI_4
from support.tools import BUILD, COMPAT, ROOT, STRAIT, run, skip_without

CUPTI = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64/libcupti.so.13")
PROGRAMS = Path(__file__).parent / "programs"
COPY = "copy(float*, int)"


def program(script, *flags):
    source = DOUBLES / "range_profiler.cpp"
    cupti = build_library(source, "libcupti.so.double", f"-I{ROOT}/src", "-Wl,--no-as-needed", *flags)
    # The same functions under the driver's name.
    driver = build_library(PROGRAMS / "empty.c", "libcuda.so.1", "-Wl,--no-as-needed", cupti)
    return [sys.executable, "-S", PROGRAMS / "launches.py", driver, script]


def profile(script, *flags, double=(), **options):
    return run(
        STRAIT,
        "kernel",
        "profile",
        "--vendor",
        "nvidia",
        "-n",
        "app",
        *flags,
        "--",
        *program(script, *double),
        **options,
    )


def launches(folder="workloads/app"):
    found = result(folder)
    names = {kernel["kernel"]: kernel["name"] for kernel in found["kernels"]}
    return [(dispatch["id"], names[dispatch["kernel"]]) for dispatch in found["dispatches"]]


def rows(file="workloads/app/counters-0.csv"):
    with open(file) as text:
        return list(csv.DictReader(text))[1:]


@pytest.mark.parametrize("call", ["cuLaunchKernel", "cuLaunchKernelEx_ptsz", "cuLaunchCooperativeKernel"])
def test_a_launch_has_its_name_shape_and_gpu(call):
    done = profile(f"launch(blocks=2112, call={call!r})")
    assert done.stdout == "replayed 1\n" and "warning" not in done.stderr
    assert "strait kernel analyze -p workloads/app" in done.stderr
    found = result("workloads/app")
    assert (found["architecture"], found["model"]) == ("sm_90", 'H100, a "double"')
    assert found["kernels"][0]["name"] == COPY
    expected = {
        "duration_ns": 1000,
        "workgroups": 2112,
        "workgroup_threads": 256,
        "vector_registers": 20,
        "lds_allocation_bytes": 64 + 512 + 1024,
        "grid_waves": 2,
        "hbm_read_bytes": 48,
        "hbm_peak_bytes_per_s": 3352.32e9,
    }
    assert {key: found["metrics"][key] for key in expected} == pytest.approx(expected)
    assert set(found["unavailable"]) == {"global_read_used_pct", "global_write_used_pct", "memory_peak_pct"}


def test_the_default_metrics_diagnose_a_real_gather_as_all_of_ncus_do():
    path = recorded("h100/ncu-copy-and-gather.csv")
    table = [row for row in csv.reader(path.open()) if len(row) > 100]
    scales = {"Kbyte": 1e3, "Mbyte": 1e6, "Gbyte": 1e9, "us": 1e3, "ms": 1e6}
    script = "default = float('nan')\n"
    for values in table[2:]:
        metrics = {
            name: float(value.replace(",", "")) * scales.get(unit, 1)
            for name, unit, value in zip(*table[:2], values)
            if re.fullmatch(r"[\d,]+\.?\d*", value) and re.search(r"\.(sum|ratio|pct|max|avg\.\w+)$", name)
        }
        Path(f"{values[0]}.py").write_text(f"metrics.update({metrics})")
        script += f"exec(open('{values[0]}.py').read()); launch(blocks=1 << 20)\n"
    profile(script)
    ours, theirs = result("workloads/app"), result(path)
    assert "wasted_bytes" == ours["findings"][0]["id"]
    assert [(f["summary"], f["dispatches"]) for f in ours["findings"]] == [
        (f["summary"], f["dispatches"]) for f in theirs["findings"]
    ]
    for key in "hbm_bytes", "hbm_peak_pct", "l1_hit_pct", "l2_hit_pct", "compute_peak_pct", "l1_peak_pct":
        assert ours["metrics"][key] == pytest.approx(theirs["metrics"][key])


LOOP = "for step in range(5): launch(); launch(blocks=2); launch('plain'); launch('_Z13ncclDevKernelv')"


@pytest.mark.parametrize(
    "flags, ids",
    [
        ([], [0, 1, 2, 4, 5, 6, 8, 9, 10]),
        (["--launches", 1], [0, 1, 2]),
        (["--launches", "all", "-k", "^pl"], [2, 6, 10, 14, 18]),
        (["--launches", 1, "-k", r"copy\(float\*", "nccl"], [0, 1]),
        (["--launches", 1, "--exclude-kernel", "copy"], [2]),
        (["--kernel-iteration-range", 2, "5:6"], [1, 6, 8, 9, 18]),
    ],
)
def test_only_the_chosen_launches_are_replayed(flags, ids):
    assert profile(LOOP, *flags).stdout == f"replayed {len(ids)}\n"
    assert launches() == [(id, "plain" if id % 4 == 2 else COPY) for id in ids]


def test_graphs_captures_and_failed_launches_are_left_alone():
    done = profile(
        """
launch(call='cuStreamBeginCapture_v2'); launch('captured'); launch(call='cuStreamEndCapture')
launch(call='cuStreamBeginCapture_v2', blocks=0); launch(call='cuStreamEndCapture', blocks=0)
launch(call='cuGraphLaunch'); launch(call='cuGraphLaunch'); launch(call='cuLaunchHostFunc')
launch('refused', blocks=0); launch('nvshmemi_barrier'); launch('after')"""
    )
    assert [name for _, name in launches()] == ["after"] and done.stdout == "replayed 1\n"
    assert done.stderr.count("warning") == done.stderr.count("CUDA graphs are not collected") == 1


def test_threads_gpus_and_processes_do_not_mix():
    script = """
import threading
def work(gpu):
    for _ in range(20): launch(f'on{gpu}', gpu=gpu); launch('nccl', gpu=gpu)
threads = [threading.Thread(target=work, args=[n % 2]) for n in range(4)]
[thread.start() for thread in threads]; [thread.join() for thread in threads]
if os.fork() == 0: launch('forked'); os._exit(0)
os.wait()"""
    twice = ["sh", "-c", '"$@" && "$@"', "sh", *program(script)]
    done = run(STRAIT, "kernel", "profile", "-p", "out", "--launches", "all", "--", *twice)
    assert done.stdout == "replayed 80\n" * 2
    assert len(list(Path("out").glob("counters-*.csv"))) == 4
    assert [(k["name"], k["count"]) for k in result("out", "--gpu-id", 1)["kernels"]] == [("on1", 80)]
    assert "are pooled" in analyze("out").stderr


def test_a_killed_program_keeps_what_was_collected():
    profile("launch(); launch('second'); os.kill(os.getpid(), 9)", status=-signal.SIGKILL)
    assert launches() == [(0, COPY), (1, "second")]
    profile("launch(); sys.exit(7)", status=7)
    assert launches("workloads/app-2") == [(0, COPY)]


def test_a_full_disk_keeps_whole_rows():
    limit = (
        "resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize('workloads/app/counters-0.csv') + 9, -1))"
    )
    done = profile(f"import resource; launch(); {limit}; launch(); launch()")
    assert done.stderr.count("cannot write the counters") == 1 and launches() == [(0, COPY)]


@pytest.mark.parametrize("ranks", ["1", "2"])
def test_a_rank_that_profiles_twice_gets_two_workloads(ranks):
    env = {"PMIX_NAMESPACE": "job", "OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": ranks}
    for name in "first", "second":
        profile(f"launch({name!r})", env=env)
    assert (launches(), launches("workloads/app-2")) == ([(0, "first")], [(0, "second")])


def test_a_run_without_counters_leaves_the_users_folder():
    Path("mine/.empty").mkdir(parents=True)
    Path("bare").mkdir()
    for folder in "mine", "bare":
        run(STRAIT, "kernel", "profile", "--vendor", "nvidia", "-d", folder, "--", "true", status=1)
    assert (os.listdir("mine"), os.listdir("bare")) == ([".empty"], [])


@pytest.mark.parametrize("is_link", [False, True])
def test_a_run_without_counters_leaves_a_numbered_folder_that_it_did_not_make(is_link):
    for folder in "workloads/app/notes", "scratch" if is_link else "workloads/app-2":
        Path(folder).mkdir(parents=True)
    if is_link:
        Path("workloads/app-2").symlink_to("../scratch")
    run(STRAIT, "kernel", "profile", "--vendor", "nvidia", "-n", "app", "--", "true", status=1)
    assert os.listdir("workloads/app-2") == []


def test_no_workload_is_overwritten():
    Path("workloads/app").mkdir(parents=True)
    Path("workloads/app/notes").write_text("mine")
    Path("workloads/app-2").write_text("a file")
    for number in 3, 4:
        assert f"goes to workloads/app-{number}" in profile(f"launch('run{number}')").stderr
    assert os.listdir("workloads/app") == ["notes"]
    assert [launches(f"workloads/app-{number}") for number in (3, 4)] == [[(0, "run3")], [(0, "run4")]]


@pytest.mark.parametrize("side", ["inside", "outside"])
def test_each_rank_has_a_folder(side):
    ours = [STRAIT, "kernel", "profile", "-n", "app", "--"]
    mpirun = OPEN_MPI_4.mpirun(3)
    for folder in "workloads/app", "workloads/app-2":
        run(
            *(mpirun + ours if side == "inside" else ours + mpirun),
            *program("rank < 2 and launch(f'of{rank}')"),
        )
        assert launches(f"{folder}/1") == [(0, "of1")] and launches(folder) == [(0, "of0"), (0, "of1")]


def test_names_stay_text():
    profile("launch('=a,\"b\"\\n\\x1b')")
    assert rows()[0]["Kernel Name"] == '\'=a,"b"??' and launches() == [(0, '\'=a,"b"??')]


@pytest.mark.parametrize(
    "failure, words, warnings",
    [
        ("cuptiProfilerInitialize 35", "NVreg_RestrictProfilingToAdminUsers=0", 1),
        ("cuptiProfilerGetCounterAvailability 35", "ERR_NVGPUCTRPERM", 1),
        ("cuptiSubscribe 39", "Another profiler", 1),
        ("cuptiRangeProfilerEnable 26", "one process at a time", 3),
        (
            "cuptiRangeProfilerSetConfig 999",
            "cuptiRangeProfilerSetConfig failed with THE_DOUBLES_ERROR (999)",
            3,
        ),
        ("cuptiRangeProfilerDecodeData 999", "cuptiRangeProfilerDecodeData failed", 3),
    ],
)
def test_a_failure_is_named_and_the_program_runs_on(failure, words, warnings):
    done = profile(LOOP, env={"DOUBLE_FAIL": failure}, status=1)
    assert done.stdout.startswith("replayed") and done.stderr.count(words) == warnings
    assert "no counters were collected" in done.stderr and not Path("workloads/app").exists()


def test_a_passing_failure_loses_one_launch():
    profile("launch(); launch()", env={"DOUBLE_FAIL": "cuptiRangeProfilerEnable 26 1"})
    assert launches() == [(1, COPY)]


@pytest.mark.parametrize("quirk, warnings", [("nameless", 0), ("context", 0), ("unfinished", 1)])
def test_a_quirk_of_cupti_loses_no_launch(quirk, warnings):
    done = profile("launch()", env={"DOUBLE_QUIRK": quirk})
    assert launches() == [(0, COPY)]
    assert done.stderr.count("warning") == done.stderr.count("did not run all passes") == warnings


def test_an_old_cupti_and_another_tool_are_named():
    assert "needs CUDA 12.6" in profile("launch()", double=["-DTOO_OLD"], status=1).stderr
    done = profile("launch()", env={"CUDA_INJECTION64_PATH": "other.so"}, status=1)
    assert "names another profiler, other.so" in done.stderr and done.stdout == ""


def test_a_metric_that_the_chip_lacks_is_left_out():
    done = profile("launch()", "-V", env={"DOUBLE_LACKS": "idc__requests.sum"})
    assert "the chip lacks idc__requests.sum" in done.stderr and "cuptiRangeProfilerStart" in done.stderr
    assert "was not recorded" in result("workloads/app")["unavailable"]["scalar_read_requests"]


@pytest.mark.parametrize(
    "chip, flags, most_passes, lacking",
    [
        ("GH100", [], 11, ""),
        ("GH100", ["-b", "all"], 16, ""),
        ("GH100", ["-b", "l2_hit_pct", "hbm_bytes"], 2, ""),
        ("GA100", [], 14, "tma_ld|fmaheavy"),
        ("AD102", [], 13, "tma_ld|ltcfabric"),
        ("GB100", [], 12, "aperture"),
    ],
)
def test_the_real_cupti_knows_the_metrics_and_needs_few_passes(chip, flags, most_passes, lacking):
    # Each version has its own metrics, and 13.2 crashes on a machine without a driver.
    header = CUPTI.parents[1] / "include/cupti_version.h"
    skip_without(
        header.exists() and re.search(r"define CUPTI_API_VERSION 1300", header.read_text()), "CUPTI 13.0"
    )
    profile("launch()", *flags, double=["-DREAL_HOST", CUPTI], env={"DOUBLE_CHIP": chip})
    asked = run(STRAIT, "kernel", "profile", "--dry-run", *flags).stdout.split()[2:]
    [row] = rows()
    assert [name for name in asked if name not in row] == [
        n for n in asked if lacking and re.search(lacking, n)
    ]
    assert 0 < int(row["profiler__replayer_passes"]) <= most_passes


def test_the_library_needs_only_libc_and_exports_one_symbol():
    library = BUILD / "lib/strait/libstrait-kernel-counters.so"
    assert run("nm", "-D", "--defined-only", "-j", library).stdout.split() == ["InitializeInjection"]
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", library).stdout)
    assert [name for name in needed if not name.startswith("ld-")] == ["libc.so.6"]


@pytest.mark.parametrize(
    "flags, words",
    [
        ("-- true", "-n NAME"),
        ("-n a true", "after `--`"),
        ("-n a/b -- true", "-d a folder"),
        ("-n a -k ( -- true", "not a regular expression"),
        ("-n a --launches 0 -- true", "a number from 1"),
        ("-n a --kernel-iteration-range 3:2 -- true", "'3:2'"),
        ("-n a --launches 1 --kernel-iteration-range 1 -- true", "either"),
        ("-n a -b 18 -- true", "no block, table or metric '18'"),
        ("-n a --overwrite -- true", "never overwritten"),
    ],
)
def test_bad_flags_run_nothing(flags, words):
    assert words in run(COMPAT / "rocprof-compute", "profile", *flags.split(), status=2).stderr
    assert os.listdir() == []


def test_a_missing_program_ends_as_in_a_shell():
    run(STRAIT, "kernel", "profile", "-n", "app", "--", "./absent", status=127)
    assert os.listdir() == []


@pytest.mark.parametrize("vendor, file", [("nvidia", "counters-0.csv"), ("amd", "MI350/sysinfo.csv")])
def test_version_1_is_read_and_a_later_one_is_refused(vendor, file):
    shutil.copytree(ROOT / "tests/fixtures/kernel-workload-1" / vendor, "old")
    assert result("old")["metrics"]["l2_hit_pct"] == 25
    table = list(csv.reader(Path("old", file).open()))
    table[-1][table[0].index("strait_workload_version")] = "2"
    with Path("old", file).open("w") as text:
        csv.writer(text).writerows(table)
    assert "a later version of Strait" in analyze("old", status=1).stderr


def test_the_examples_compile_and_only_the_planted_kernel_spills():
    skip_without(shutil.which("nvcc"), "nvcc")
    source = ROOT / "examples/kernels/problems.cu"
    log = run(
        "nvcc",
        "-O2",
        "-arch=sm_90",
        "-Werror=all-warnings",
        "-Xptxas=-v",
        source,
        "-o",
        "problems",
        timeout=600,
    ).stderr
    spills = dict(
        re.findall(r"properties for _Z\d+([a-z]+_(?:planted|repaired)).*\n.* (\d+) bytes spill stores", log)
    )
    assert len(spills) == 16 and [name for name, size in spills.items() if size != "0"] == ["spills_planted"]


@pytest.mark.parametrize(
    "then, kept",
    [
        ("launch()", 1),
        ("launch(gpu=1)", 1),
        ("library.double_end_context(1)", 1),
        ("launch('other')", 0),
        ("launch(call='cuGraphLaunch')", 0),
        ("library.double_end_context(0)", 0),
    ],
)
def test_the_counters_are_kept_only_between_launches_that_are_measured(then, kept):
    done = profile(f"launch(); {then}; print(library.double_has_counters(0)); launch()", "-k", "copy")
    assert done.stdout.splitlines()[0] == str(kept) and "failed" not in done.stderr
    assert len(launches()) == 2 + (then in ("launch()", "launch(gpu=1)"))


def test_a_rank_leaves_the_counters_to_the_others():
    rank = {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2", "PMIX_NAMESPACE": "job"}
    assert profile("launch(); print(library.double_has_counters(0))", env=rank).stdout == "0\nreplayed 1\n"
