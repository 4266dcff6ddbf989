"""Three real NCCL ranks on one GPU, with Strait on either side of torchrun.

The jobs start four at a time. One whose waits are measured then has the GPU to itself, and the rest share it.
"""

import importlib.util
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from hardware.test_nccl import LOOPBACK
from reading.analysis.nccl_faults import HANGS, PROGRAM, check, words_for
from support.native import has_nvidia_gpu
from support.tools import STRAIT, Report, finish, start, wait_until

pytestmark = pytest.mark.skipif(
    not has_nvidia_gpu() or not importlib.util.find_spec("torch"), reason="needs an NVIDIA GPU and PyTorch"
)

MEASURED = """slow-outside slow-inside pipeline-outside pipeline-inside graph-outside graph-inside none-inside
    split-outside slow_gpu-outside nonblocking-outside""".split()
SHARING = """hang-outside hang-inside operation-outside operation-inside graph_hang-inside stuck-outside
    size-inside""".split()
CASES = MEASURED + SHARING
TIMEOUT_S = 5
# Below the ports that the kernel gives out, which NCCL in another of the jobs might take first.
FIRST_PORT = 29600


def command_of(case):
    fault, side = case.split("-")
    place = "--master-addr", "127.0.0.1", "--master-port", FIRST_PORT + CASES.index(case)
    torchrun = sys.executable, "-m", "torch.distributed.run", *place, "--nproc-per-node", 3
    watch = "--hang-timeout", TIMEOUT_S, "--on-hang", "abort"
    strait = STRAIT, "run", "-o", "out", "--output-format", "raw", *watch, "--"
    both = (*strait, *torchrun) if side == "outside" else (*torchrun, "--no-python", *strait, sys.executable)
    return "timeout", "-k", 10, 90, *both, PROGRAM, fault


def run_case(case, folder, gpu, earlier):
    """Returns the folder, which has the job's output as `said`, and its exit status."""
    with open(folder / "said", "w") as said:
        job = start(*command_of(case), env=LOOPBACK, cwd=folder, stdout=said, stderr=said)

    def reach(stage):
        wait_until(lambda: len(list(folder.glob(f"{stage}-*"))) == 3 or job.poll() is not None, stage, 110)

    reach("ready")
    if case in MEASURED:
        with gpu:
            (folder / "go").touch()
            reach("done")
    else:
        wait(earlier)
        (folder / "go").touch()
    return folder, finish(job, status=None).returncode


@pytest.fixture(scope="module")
def jobs(request, tmp_path_factory):
    """A future for each case that has been selected."""
    chosen = {item.callspec.params["case"] for item in request.session.items if item.module is request.module}
    gpu, futures = threading.Lock(), {}
    with ThreadPoolExecutor(4) as pool:
        for case in sorted(chosen, key=CASES.index):
            earlier = [future for other, future in futures.items() if other in MEASURED]
            futures[case] = pool.submit(run_case, case, tmp_path_factory.mktemp(case), gpu, earlier)
        yield futures


def check_live_report(fault, folder, said):
    assert said.count("the job seems to hang") == 1, said
    assert re.search(words_for(fault), said), said
    assert "Where the ranks are" in said
    waited_s = float(re.search(r"the job seems to hang: .*? waited for ([\d.]+) s", said)[1])
    judged, reported = ((folder / f"out/recording/said-{what}").stat().st_mtime for what in ("judge", "hang"))
    assert waited_s + reported - judged < TIMEOUT_S + 10
    assert "ended by Strait, because the job hung" in " ".join(Report(folder / "out")["problems"])


@pytest.mark.parametrize("case", CASES)
def test_the_fault_is_named_with_its_line(case, jobs):
    fault = case.split("-")[0]
    folder, status = jobs[case].result()
    said = " ".join((folder / "said").read_text(errors="replace").split())
    if fault in HANGS:
        assert status != 0
        check_live_report(fault, folder, said)
    else:
        assert status == 0 and "seems to hang" not in said, said
    check(fault, folder / "out")
