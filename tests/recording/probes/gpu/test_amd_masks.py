"""Each source of the node's AMD GPUs, as RCCL's calls show it. masks_test.cpp has the masks' grammar."""

from pathlib import Path

import pytest

from recording.probes.ccl.jobs import calls_in, rccl
from recording.probes.telemetry.sampling import smi, with_sysfs
from support import rocm
from support.native import build_program
from support.tools import STRAIT, run

BY_UUID = "ROCR_VISIBLE_DEVICES=GPU-abc300000000beef,GPU-abc2"


def gpus_under(*masks, libraries=(), sysfs=None):
    program = build_program(
        Path(__file__).parent / "programs/two_gpus.c", "-Wl,--no-as-needed", rccl(), *libraries
    )
    run(*with_sysfs(sysfs or {}), STRAIT, "run", "-o", "out", "--output-format", "raw", "--", program, *masks)
    return [call["gpu"] for call in calls_in("out") if call["name"] == "ncclAllReduce"]


def topology(*unique_ids):
    """None is a CPU, and 0 a GPU that is denied to the process."""
    texts = {None: "cpu_cores_count 8\nsimd_count 0\n", 0: ""}
    return {
        f"class/kfd/kfd/topology/nodes/{node}/properties": texts.get(
            unique_id, f"cpu_cores_count 0\nsimd_count 304\nlocation_id {node << 8}\nunique_id {unique_id}\n"
        )
        for node, unique_id in enumerate(unique_ids)
    }


@pytest.mark.parametrize(
    "masks, expected",
    [
        ([], [0, 1]),
        (["HIP_VISIBLE_DEVICES=4,5"], [4, 5]),
        (["ROCR_VISIBLE_DEVICES=1,5,6", "CUDA_VISIBLE_DEVICES=2,0"], [6, 1]),
    ],
)
def test_numbers_need_no_list_of_gpus(masks, expected):
    assert gpus_under(*masks) == expected


def test_uuids_through_the_sdks_agents():
    assert gpus_under(BY_UUID, libraries=[rocm.hip_runtime()]) == [3, 2]


def test_uuids_through_kfd_before_rocm_smi():
    sysfs = topology(None, None, 0xABC2_0000_0000_BEEF, 0, 0xABC3_0000_0000_BEEF)
    assert gpus_under(BY_UUID, sysfs=sysfs, libraries=[smi()]) == [1, 0]


def test_uuids_through_rocm_smi():
    assert gpus_under(BY_UUID, libraries=[smi()]) == [3, 2]


def test_a_uuid_that_cannot_be_mapped_leaves_the_ordinal():
    assert gpus_under("ROCR_VISIBLE_DEVICES=GPU-abc3,5") == [0, 5]
