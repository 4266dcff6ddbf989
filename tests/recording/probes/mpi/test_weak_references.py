from pathlib import Path

from support.stacks import OPEN_MPI_4
from support.tools import Report


def test_a_function_that_the_library_lacks_stays_absent():
    source = Path(__file__).parent / "programs/weak_references.c"
    plugin = OPEN_MPI_4.compile(source, "-DAS_PLUGIN", "-shared", "-fPIC", "-Wl,-z,relro,-z,now")
    # Without this the linker settles a program's missing weak references itself.
    program = OPEN_MPI_4.compile(source, "-fPIC", "-pie", "-Wl,-z,dynamic-undefined-weak")
    assert OPEN_MPI_4.record(1, "out", program, plugin).stdout == "0\n1 0 0 1\n1 0 0 1\n"
    assert Report("out").calls(0) == {"MPI_Init": (1, 0, 0), "MPI_Send": (2, 0, 0), "MPI_Finalize": (1, 0, 0)}
