"""All the communication layers in one job, as rocprofiler-systems documents it."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from recording.probes.ccl.jobs import rccl
from recording.probes.shmem.test_shmem import DEBIAN
from support import rocm
from support.native import DOUBLES
from support.tools import COMPAT, query_perfetto, run

CALLS = {
    "mpi": "MPI_Barrier",
    "ucx": "ucp_put_nbx",
    "shmem": "shmem_putmem",
    "rocm_rccl_api": "ncclAllReduce",
    "rocm_rocshmem_api": "rocshmem_barrier_all_on_stream",
}
EVERY_LAYER = dict.fromkeys(["USE_UCX", "USE_RCCLP", "USE_OPENSHMEM"], "ON") | {
    "ROCM_DOMAINS": "hip_runtime_api,kernel_dispatch,memory_copy,rocshmem_api"
}


def program():
    libraries = rocm.hip_runtime(), rocm.register(), rccl()
    flags = "-loshmem", "-DROCSHMEM", f"-I{DOUBLES}", DOUBLES / "gpu_shmem.c"
    rpaths = (f"-Wl,-rpath,{library.parent}" for library in libraries)
    return DEBIAN.compile(Path(__file__).parent / "programs/every_layer.c", *flags, *libraries, *rpaths)


@pytest.mark.parametrize("asked, layers", [({}, ["mpi"]), (EVERY_LAYER, CALLS)], ids=["default", "all"])
def test_each_output_of_a_rank_has_the_layers_that_are_on(asked, layers):
    settings = asked | dict.fromkeys(["TRACE", "PROFILE", "USE_ROCPD"], "ON") | {"USE_AMD_SMI": "OFF"}
    env = {f"ROCPROFSYS_{name}": value for name, value in settings.items()}
    assert (
        "warning"
        not in run(*DEBIAN.mpirun(2), COMPAT / "rocprof-sys-sample", "--", program(), env=env).stderr
    )
    [folder] = Path("rocprofsys-every_layer-output").iterdir()
    [slices] = query_perfetto(folder / "perfetto-trace-1.proto", "select category, name from slice")
    with closing(sqlite3.connect(folder / "rocpd-1.db")) as database:
        regions = database.execute("select category, name from regions").fetchall()
    profile = (folder / "wall_clock-1.txt").read_text()
    for layer, name in CALLS.items():
        assert [(layer, name) in slices, (layer, name) in regions, name in profile] == [
            layer in layers
        ] * 3, layer
