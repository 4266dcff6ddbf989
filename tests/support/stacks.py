"""The real MPI stacks, each kept to loopback and shared memory."""

import dataclasses
import functools
import shutil
import tempfile
from pathlib import Path

from support.tools import BUILD, CONDA, STRAIT, can_unshare, require, run

COMPILERS = {
    "OMPI_CC": "gcc",
    "OMPI_CXX": "g++",
    "OMPI_FC": "gfortran",
    "MPICH_CC": "gcc",
    "MPICH_CXX": "g++",
    "MPICH_FC": "gfortran",
}
# Open MPI refuses to start without ssh, unless it is given another remote shell, which one host never uses.
OPEN_MPI_FLAGS = ("--mca", "plm_rsh_agent", "false", "--oversubscribe", "--mca", "mpi_yield_when_idle", "1")
HYDRA_FLAGS = ("-launcher", "fork", "-iface", "lo")


@functools.cache
def program_folder():
    """Removed when the tests end."""
    return tempfile.TemporaryDirectory(prefix="test-programs-", dir=BUILD)


@dataclasses.dataclass(frozen=True)
class Stack:
    name: str
    wrapper: str  # the compiler wrappers' path, with {} for mpicc, mpicxx or mpifort
    launcher: tuple
    library_folder: Path = None
    # Open MPI 5 cannot be told to use loopback alone, so it gets a network that has nothing else.
    isolated: bool = False
    link_flags: tuple = ()

    def __str__(self):
        return self.name

    def compiler(self, name):
        path = self.wrapper.format(name)
        require(shutil.which(path), path)
        return path

    @functools.cache
    def compile(self, source, *flags):
        """Returns the executable of a C, C++ or Fortran file."""
        compiler = self.compiler({".c": "mpicc", ".cpp": "mpicxx"}.get(source.suffix, "mpifort"))
        program = Path(tempfile.mkdtemp(dir=program_folder().name)) / source.stem
        require(not self.library_folder or self.library_folder.exists(), self.library_folder)
        rpath = [f"-Wl,-rpath,{self.library_folder}"] if self.library_folder else []
        run(
            compiler,
            "-g",
            "-O1",
            "-Wall",
            "-Werror",
            "-pthread",
            source,
            "-o",
            program,
            *rpath,
            *self.link_flags,
            *flags,
            env=COMPILERS,
            cwd=program.parent,
        )
        return program

    def around(self):
        """What has to come before the launcher, or before a `strait run` that starts the launcher."""
        if not self.isolated:
            return []
        require(can_unshare("--net"), "network namespaces")
        return [
            "unshare",
            "--map-root-user",
            "--net",
            "sh",
            "-c",
            'PATH=$PATH:/sbin ip link set lo up && exec "$@"',
            "sh",
        ]

    def mpirun(self, ranks):
        require(shutil.which(self.launcher[0]), self.launcher[0])
        return [*self.launcher, "-n", ranks]

    def record(self, ranks, folder, *command, flags=("--output-format", "raw"), **options):
        """mpirun -n RANKS strait run -o FOLDER FLAGS -- COMMAND"""
        return run(
            *self.around(),
            *self.mpirun(ranks),
            STRAIT,
            "run",
            "-o",
            folder,
            *flags,
            "--",
            *command,
            **options,
        )


OPEN_MPI_4 = Stack(
    "openmpi4",
    "{}.openmpi",
    ("mpirun.openmpi", *OPEN_MPI_FLAGS, "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
)
OPEN_MPI_5 = Stack(
    "openmpi5",
    f"{CONDA}/openmpi5/bin/{{}}",
    (CONDA / "openmpi5/bin/mpirun", *OPEN_MPI_FLAGS, "--mca", "btl", "self,sm"),
    CONDA / "openmpi5/lib",
    isolated=True,
)
MPICH_4 = Stack("mpich4", "{}.mpich", ("mpiexec.mpich", *HYDRA_FLAGS))
MPICH_5 = Stack(
    "mpich5", f"{CONDA}/mpich5/bin/{{}}", (CONDA / "mpich5/bin/mpiexec", *HYDRA_FLAGS), CONDA / "mpich5/lib"
)
STANDARD_ABI = dataclasses.replace(MPICH_5, name="mpi5abi", wrapper=f"{CONDA}/mpich5/bin/{{}}_abi")
STACKS = [OPEN_MPI_4, OPEN_MPI_5, MPICH_4, MPICH_5, STANDARD_ABI]

# These two keep MPICH's ABI, so they have a few tests of their own and are not among STACKS.
MVAPICH = Stack(
    "mvapich",
    f"{CONDA}/mvapich/bin/{{}}",
    (CONDA / "mvapich/bin/mpiexec", *HYDRA_FLAGS),
    CONDA / "mvapich/lib",
)
# Its package has no headers or wrappers. Its library comes before MPICH's, which the linker then drops.
INTEL_MPI = Stack(
    "intelmpi",
    MPICH_4.wrapper,
    (
        CONDA / "intelmpi/bin/mpiexec",
        "-bootstrap",
        "fork",
        "-hosts",
        "127.0.0.1",
        "-genv",
        "I_MPI_FABRICS",
        "shm",
    ),
    CONDA / "intelmpi/lib",
    isolated=True,
    link_flags=("-Wl,--as-needed", CONDA / "intelmpi/lib/libmpi.so.12"),
)
