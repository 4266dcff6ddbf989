"""`strait doctor`, with this machine's MPIs and compilers, and with doubles of the GPUs' libraries."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from recording.probes.telemetry.sampling import with_sysfs
from support import nvidia, rocm
from support.native import DOUBLES, build_library
from support.tools import BUILD, CONDA, STRAIT, can_unshare, not_sanitized, require, run, wait_until

BROKEN = Path(__file__).with_name("broken_library.c")


def doctor(*flags, before=(), strait=STRAIT, **options):
    """Returns the components and the features, by their ids."""
    # Of two timeouts the last counts.
    result = run(*before, strait, "doctor", "--json", "--timeout", "100", *flags, **options)
    assert result.stderr == ""
    answer = json.loads(result.stdout)
    return ({entry["id"]: entry for entry in answer[key]} for key in ("components", "features"))


def broken(soname, fault, *flags):
    return {"LD_LIBRARY_PATH": str(build_library(BROKEN, soname, *flags).parent), "DOUBLE_FAULT": fault}


def printed_version(*command):
    require(shutil.which(command[0]), command[0])
    return re.search(r"\d+\.\d+\.\d+", run(*command).stdout)[0]


@not_sanitized("loading UCX crashes any program")
def test_versions_are_those_that_the_tools_print():
    components, features = doctor()
    for name, *command in (
        ("open_mpi", "mpirun.openmpi", "--version"),
        ("mpich", "mpichversion"),
        ("ucx", "ucx_info", "-v"),
        ("clang", "clang-22", "--version"),
    ):
        assert (components[name]["state"], components[name]["cure"]) == ("found", "")
        assert components[name]["version"] == printed_version(*command)
        assert Path(components[name]["path"]).is_file()
    assert os.confstr("CS_GNU_LIBC_VERSION") == f"glibc {components['glibc']['version']}"
    for name in ("reports", "mpi", "ucx", "openshmem", "sampling", "call_stacks", "amd_library"):
        assert (features[name]["works"], features[name]["lacks"]) == (True, [])


def test_the_mpi_on_path_wins():
    root = CONDA / "mpich5"
    version = printed_version(root / "bin/mpichversion")
    components, _ = doctor(env={"PATH": f"{root}/bin:{os.environ['PATH']}"})
    for name in ("mpich", "mpi_abi"):
        assert components[name]["version"] == version
        assert Path(components[name]["path"]).parent == (root / "lib").resolve()


@pytest.mark.parametrize("admin_only, state", [("0", "found"), ("1", "unusable"), ("", "unknown")])
def test_nvidia(admin_only, state):
    require(can_unshare("--mount") and Path("/proc/driver").is_dir(), "mount namespaces")
    Path("driver/nvidia").mkdir(parents=True)
    Path("driver/nvidia/params").write_text(f"ResmanDebugLevel: 0\nRmProfilingAdminOnly: {admin_only}\n")
    script = 'mount --bind driver /proc/driver && exec "$@"'
    env = nvidia.installed(nvidia.driver(), nvidia.cupti(), nvidia.nvml()) | {"CUDA_VISIBLE_DEVICES": "0,2"}
    components, features = doctor(
        before=("unshare", "--map-root-user", "-m", "sh", "-c", script, "sh"), env=env
    )
    gpu = components["nvidia_gpu"]
    assert (gpu["version"], gpu["detail"]) == ("13.0", "1 x Double H000, 1 x Double H200")
    assert components["cupti"]["path"] == str(nvidia.cupti())
    assert features["cuda"]["works"] and features["nvidia_telemetry"]["works"]
    # Root in a user namespace is no administrator, and this double has no range profiler.
    assert components["nvidia_permission"]["state"] == state
    lacks = [["range_profiler"]] + [["nvidia_permission"]] * (state == "unusable")
    assert features["nvidia_kernel_profile"]["lacks"] == lacks


@pytest.mark.parametrize(
    "env, detail",
    [
        ({"DOUBLE_CUPTI_VERSION": "17"}, "it is older than CUDA 11.8"),
        ({"STRAIT_CUPTI_LIBRARY": "/no/cupti.so"}, "STRAIT_CUPTI_LIBRARY cannot be used: /no/cupti.so"),
    ],
)
def test_a_cupti_that_will_not_do(env, detail):
    env = env | nvidia.installed(nvidia.driver(), nvidia.cupti())
    text = run(STRAIT, "doctor", "--timeout", "100", env=env).stdout
    assert re.search(rf"^  unusable +CUPTI  .*{detail}", text, re.MULTILINE)
    assert re.search(r"^  no +tracing CUDA +needs CUPTI$", text, re.MULTILINE)
    assert text.count("\n  CUPTI\n    Set CUDA_HOME") == 1


def test_amd():
    nodes = {
        f"class/kfd/kfd/topology/nodes/{node}/properties": f"gfx_target_version {target}\n"
        for node, target in enumerate((0, 90010, 90010, 110001))
    }
    Path("rocm/bin").mkdir(parents=True)
    Path("rocm/bin/rocprofv3").symlink_to(DOUBLES / "rocprofv3")
    Path("rocm/lib").symlink_to(rocm.sdk().parent)
    components, features = doctor(before=with_sysfs(nodes), env={"ROCM_PATH": str(Path("rocm").resolve())})
    assert components["amd_gpu"]["detail"] == "1 x gfx1101, 2 x gfx90a"
    assert components["amd_counters"]["detail"] == "gfx90a"
    lacks = [] if os.access("/dev/kfd", os.W_OK) else [["amd_permission"]]
    assert features["hip"]["lacks"] == features["amd_kernel_profile"]["lacks"] == lacks


def test_rocffts_helper_finds_the_hiprtc_that_it_reports():
    """A node without ROCm's development files has the soname alone. This one cannot compile."""
    Path("rocm").mkdir()
    Path("rocm/lib").symlink_to(build_library(BROKEN, "libhiprtc.so.8", "-DHIPRTC").parent)
    env = {"ROCM_PATH": os.path.abspath("rocm"), "DOUBLE_FAULT": "none", "STRAIT_CACHE_DIR": ":memory:"}
    components, _ = doctor(env=env)
    assert Path(components["hiprtc"]["path"]).name == "libhiprtc.so.8"
    helper = run(BUILD / "libexec/strait/rocfft_rtc_helper", "gfx90a", env=env, status=1)
    assert "hipRTC failed with status" in helper.stdout


@pytest.mark.parametrize(
    "fault, flags, state, detail",
    [
        ("crash", (), "unusable", "it crashed: Segmentation fault"),
        ("exit", (), "unusable", "it ended the process, with status 0"),
        ("none", ("-DSTATUS=34",), "unusable", "this is the toolkit's stub, not a driver"),
        ("none", ("-DSTATUS=803",), "unusable", "cuInit failed with error 803"),
        ("none", ("-DSTATUS=100",), "missing", "the driver shows this process no GPU"),
        ("none", (), "unusable", "libcuda.so.1 lacks cuInit"),
    ],
)
def test_a_broken_driver_spoils_nothing_else(fault, flags, state, detail):
    components, features = doctor(env=broken("libcuda.so.1", fault, *flags))
    assert (components["nvidia_gpu"]["state"], components["nvidia_gpu"]["detail"]) == (state, detail)
    assert ["nvidia_gpu"] in features["cuda"]["lacks"] and features["mpi"]["works"]
    assert os.listdir() == []


def test_a_library_that_hangs_is_given_up_and_ended():
    mark = f"DOUBLE_MARK={Path.cwd()}"
    env = broken("libcuda.so.1", "hang") | dict([mark.split("=", 1)])
    # On a busy machine the check of the probes may run out of time too, which changes the status.
    components, _ = doctor("--timeout", "0.5", env=env, status=None)
    assert components["nvidia_gpu"]["detail"] == "it gave no answer in 0.5 s"
    wait_until(
        lambda: not run("sh", "-c", 'grep -lsF "$0" /proc/*/environ', mark, status=None).stdout, "the end"
    )


def test_a_file_that_is_no_library_and_words_that_are_no_text():
    Path("libcuda.so.1").write_text("#" * 100)
    env = broken("libucp.so.0", "none", r'-DVERSION="1\"\033[2J\377"')
    env["LD_LIBRARY_PATH"] += f":{Path.cwd()}"
    components, _ = doctor(env=env)
    assert components["nvidia_gpu"]["detail"].endswith("invalid ELF header")
    assert components["ucx"]["version"].startswith('1"\033[2J')
    assert "\033" not in run(STRAIT, "doctor", "--timeout", "100", env=env).stdout


@pytest.mark.parametrize("contents, detail", [(None, "is missing"), ("text", "cannot be preloaded")])
def test_a_broken_installation_fails(contents, detail):
    Path("bin").mkdir()
    shutil.copy(STRAIT, "bin")
    shutil.copytree(BUILD / "lib/strait", "lib/strait")
    Path("lib/strait/libstrait-mpi.so").unlink()
    if contents:
        Path("lib/strait/libstrait-mpi.so").write_text(contents)
    components, features = doctor(strait="bin/strait", status=1)
    assert "libstrait-mpi.so" in components["probes"]["detail"] and detail in components["probes"]["detail"]
    assert features["mpi"]["lacks"] == [["probes"]] and features["reports"]["works"]


@pytest.mark.parametrize("value", ["0", "soon", "nan", "1e30"])
def test_a_bad_timeout(value):
    assert f"--timeout: '{value}'" in run(STRAIT, "doctor", "--timeout", value, status=2).stderr
