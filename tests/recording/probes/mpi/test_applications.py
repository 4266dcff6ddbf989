import re
import shutil
from pathlib import Path

from recording.probes.mpi.jobs import Job, run_bare
from support.stacks import OPEN_MPI_4
from support.tools import query_perfetto, require

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def check_recording(job):
    [[(slices,)], [(arrows,)]] = query_perfetto(
        job.export("perfetto"),
        "select count(*) from slice where category != 'sampling'",
        "select count(*) from flow",
    )
    assert slices == job.report["records"]
    receives = ("MPI_Recv", "MPI_Irecv", "MPI_Sendrecv")
    received = sum(call["bytes_received"] for call in job.report["calls"] if call["name"] in receives)
    assert received == sum(size for _, size in job.report.traffic().values()) > 0
    assert arrows == sum(messages for messages, _ in job.report.traffic().values())


def thermodynamics(output):
    return re.search(r"^ *Step .*?(?=^Loop time)", output, re.MULTILINE | re.DOTALL)[0]


def test_lammps():
    require(shutil.which("lmp") and MELT.exists(), "lammps and its examples")
    command = ["lmp", "-in", MELT, "-log", "none"]
    job = Job(OPEN_MPI_4, 2, *command)
    assert thermodynamics(job.stdout) == thermodynamics(run_bare(OPEN_MPI_4, 2, *command).stdout)
    check_recording(job)


def take_hpcc_results():
    """The results that do not depend on time, or on the seeds that hpcc takes from it."""
    output = Path("hpccoutf.txt")
    results = dict(
        re.findall(
            r"^(Success|HPL_\w*norm\w*|PTRANS_residual|MPIRandomAccess\w*_Errors)=(.*)",
            output.read_text(),
            re.MULTILINE,
        )
    )
    output.unlink()
    return results


def test_hpcc(tmp_path):
    require(shutil.which("hpcc") and HPCC_INPUT.exists(), "hpcc")
    settings = re.sub(r"(?m)^\d+(?= +Ns$)", "200", HPCC_INPUT.read_text())
    Path("hpccinf.txt").write_text(re.sub(r"(?m)^\d+(?= +Ps$)", "1", settings))
    run_bare(OPEN_MPI_4, 2, "hpcc")
    expected = take_hpcc_results()
    assert expected["Success"] == "1"
    job = Job(OPEN_MPI_4, 2, "hpcc", cwd=tmp_path)
    assert take_hpcc_results() == expected
    check_recording(job)
