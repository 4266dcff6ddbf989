"""What ROCM_DOMAINS, GPU_API_CALLS and USE_ROCM select on NVIDIA's GPUs."""

from pathlib import Path

import pytest

from recording.probes.cuda.runs import counts, play, query_rocpd, scenarios, warnings
from support import nvidia
from support.native import record
from support.tools import COMPAT, Report, run


def layers(report):
    return {call["layer"] for call in report["calls"]}


@pytest.mark.parametrize(
    "domains, expected",
    [
        ("kernel_dispatch", {"kernel"}),
        ("memory_copy", {"memory_copy"}),
        ("hip_runtime_api", {"cuda"}),
        ("HIP_API;kernel_dispatch", {"cuda", "kernel"}),
        ("cuda_api memory_copy", {"cuda", "memory_copy"}),
        ("all", {"cuda", "kernel", "memory_copy"}),
        ("roctx", set()),
        ("none", set()),
    ],
)
def test_domains(domains, expected):
    stderr, report = play("everything", env={"ROCPROFSYS_ROCM_DOMAINS": domains})
    assert (layers(report), warnings(stderr)) == (expected, [])


def test_an_unknown_domain_is_named_and_ignored():
    stderr, report = play("everything", env={"STRAIT_ROCM_DOMAINS": "kernel_dispach,memory_copy"})
    [warning] = warnings(stderr)
    assert "'kernel_dispach'" in warning and "kernel_dispatch" in warning
    assert layers(report) == {"memory_copy"}


def test_the_driver_stands_for_hsa():
    _, report = play("many", env={"STRAIT_ROCM_DOMAINS": "hsa_api"})
    assert counts(report, "cuda") == {"cuLaunchKernel": 10, "cuCtxSynchronize": 1}


def test_a_kernel_has_one_launch_when_both_interfaces_are_traced():
    _, report = play("many", env={"STRAIT_ROCM_DOMAINS": "hsa_api,hip_api,kernel_dispatch"})
    assert counts(report, "cuda")["cuLaunchKernel"] == 10
    launches = query_rocpd("select r.name from kernels join regions r using (stack_id)")
    assert launches == [("cudaLaunchKernel",)] * 10


def test_all_calls_adds_the_programs_queries_and_none_of_straits():
    _, work = play("everything", folder="work")
    _, every = play("everything", env={"STRAIT_GPU_API_CALLS": "all"})
    assert counts(every, "cuda") == counts(work, "cuda") | {"cudaGetDevice": 1, "cudaSetDevice": 1}


def test_rocm_names_trace_every_call():
    run(COMPAT / "rocprof-sys-run", "-o", "out", "--", scenarios(), "everything", env=nvidia.installed())
    report = Report("out")
    assert (counts(report, "cuda")["cudaGetDevice"], counts(report, "kernel")["plain"]) == (1, 1)


def test_use_rocm_off_leaves_cupti_alone():
    stderr, report = play("everything", env={"STRAIT_USE_ROCM": "OFF", "DOUBLE_CUPTI_VERSION": "1"})
    assert (layers(report), warnings(stderr)) == (set(), [])


def test_a_program_without_cuda_gets_no_log_and_no_message():
    result = record("out", "true", env=nvidia.installed())
    assert warnings(result.stderr) == []
    assert [path for path in Path("out").rglob("*") if path.suffix in (".strait", ".live")] == []
