"""A real Slurm with one node, in a network of its own that has nothing but loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
from pathlib import Path

from support.tools import require, run, start, wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SlurmdTimeout=0
MpiDefault=pmi2
NodeName={host} NodeAddr=127.0.0.1 CPUs=16
PartitionName=all Nodes=ALL Default=YES State=UP
"""
# Slurm resolves no address unless some interface has one besides 127.0.0.1.
NETWORK = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo up && exec cat"
SYSTEM_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"


class Cluster:
    def __init__(self, folder, holder):
        self.folder = folder
        self.clock = folder / "clock"
        # What has to come before a command of Slurm's, or before a `strait run` that starts one.
        self.around = ["nsenter", f"--net=/proc/{holder}/ns/net", "env", f"SLURM_CONF={folder}/slurm.conf"]

    def run(self, *command, **options):
        return run(*self.around, *command, **options)

    def pass_minutes(self, minutes):
        """Puts the controller's clock ahead. It checks time limits only twice a minute."""
        ahead = self.clock.with_suffix(".new")
        ahead.write_text(f"{int(self.clock.read_text()) + 60 * minutes:+}\n")
        ahead.replace(self.clock)


@contextlib.contextmanager
def stopped_afterwards(*command, **options):
    with start(*command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def running_cluster(folder):
    daemons = [shutil.which(name, path=SYSTEM_PATH) for name in ("munged", "slurmctld", "slurmd")]
    faketime = list(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    require(all(daemons) and faketime, "Slurm, MUNGE and libfaketime")
    require(run("unshare", "--net", "true", status=None).returncode == 0, "root, for Slurm and its network")
    munged, slurmctld, slurmd = daemons
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(folder=folder, host=socket.gethostname().partition(".")[0])
    )
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    with contextlib.ExitStack() as stack:
        network = ("unshare", "--net", "sh", "-c", NETWORK)
        holder = stack.enter_context(
            stopped_afterwards(*network, stdin=subprocess.PIPE, env={"PATH": SYSTEM_PATH})
        )
        assert holder.stdout.readline() == "up\n", holder.stderr.read()
        cluster = Cluster(folder, holder.pid)
        cluster.clock.write_text("+0\n")
        log = stack.enter_context((folder / "daemons.log").open("w"))

        def start_daemon(*command):
            # The daemons end with the tests, even if those are killed.
            command = ("setpriv", "--pdeathsig=TERM", *cluster.around, *command)
            stack.enter_context(stopped_afterwards(*command, stdout=log, stderr=log, cwd=folder))

        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        start_daemon(munged, "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists, "munged")
        shifted = (
            f"LD_PRELOAD={faketime[0]}",
            f"FAKETIME_TIMESTAMP_FILE={cluster.clock}",
            "FAKETIME_NO_CACHE=1",
        )
        start_daemon(*shifted, "FAKETIME_DONT_FAKE_MONOTONIC=1", slurmctld, "-D")
        wait_until(lambda: (folder / "state/clustername").exists(), "slurmctld")
        start_daemon(slurmd, "-D")
        wait_until(lambda: cluster.run("sinfo", "-h", "-o", "%T", status=None).stdout == "idle\n", "the node")
        try:
            yield cluster
        finally:
            cluster.run("scancel", "--partition=all")
            wait_until(lambda: cluster.run("squeue", "-h").stdout == "", "the end of every job")
