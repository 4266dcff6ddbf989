"""The GPU settings, in the spellings that rocprofiler-systems accepts."""

import pytest

from support.stacks import MPICH_4
from support.tools import COMPAT, STRAIT, run


def probe_settings(*flags):
    """What the probes are told, without the variables' prefix."""
    result = run(COMPAT / "rocprof-sys-run", "--output-format=raw", *flags, "env", "-0")
    # Asking for hipFile gets a warning on a machine without it.
    assert result.stderr.count("warning") == result.stderr.count("warning: hipFile telemetry unavailable")
    return dict(entry.removeprefix("_STRAIT_").split("=", 1) for entry in result.stdout.split("\0") if entry)


@pytest.mark.parametrize(
    "flags, name, value",
    [
        ("--gpu=temp,power --", "DEVICE_METRICS", "temp,power"),
        ("--gpu= --", "DEVICE_METRICS", "busy,temp,power,mem_usage,clock,throttle"),
        ("--gpu=off --", "GPU_DOMAINS", ""),
        ("--gpus= --", "SAMPLED_GPUS", "all"),
        ("--gpus", "SAMPLED_GPUS", "all"),
        ("--gpus 0-1 3", "SAMPLED_GPUS", "0,1,3"),
        ("--process-freq -1 --", "SAMPLING_PERIOD_NS", "100000000"),
        ("--process-freq +5 --", "SAMPLING_PERIOD_NS", "200000000"),
        ("--gpu=temperature,usage --", "DEVICE_METRICS", "busy,temp"),
        ("--rocm=hip,kernel,rccl --", "GPU_DOMAINS", "hip_runtime_api,kernel_dispatch,rccl_api"),
        ("--rocm=kernel --parallel --", "GPU_DOMAINS", "kernel_dispatch,rccl_api"),
        ("--rocm=kernel --preset sys-trace --", "GPU_DOMAINS", "kernel_dispatch"),
        ("--rocm=hipfile_api --", "STORAGE", "1"),
        ("--rocm --", "STORAGE", "0"),
        ("--set USE_HIPFILE=2 --", "STORAGE", "2"),
        ("--set ROCM_DOMAINS=roctx:memory_copy --", "GPU_DOMAINS", "marker_api,memory_copy"),
    ],
)
def test_spelling(flags, name, value):
    assert probe_settings(*flags.split())[name] == value


def test_asking_for_storage_reaches_the_ranks_behind_mpirun():
    command = [STRAIT, "run", "--", *MPICH_4.launcher, "-n", 1, "printenv", "_STRAIT_STORAGE"]
    assert run(*command).stdout == "1\n"
    assert run(*command, env={"STRAIT_USE_HIPFILE": "on"}).stdout == "2\n"
