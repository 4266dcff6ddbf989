"""The table of traced functions against the prototypes in each stack's mpi.h."""

import functools
import re

from recording.probes.mpi.jobs import PROGRAMS
from support.stacks import COMPILERS, MPICH_5, program_folder
from support.tools import ROOT, run

# The declaration that each Param stands for, with the standard's names. COUNT is int or MPI_Count.
DECLARATIONS = {
    "kOther": r"(?!(float|double) ).* .*",  # anything that is passed in an integer register
    "kSendBuffer": r"void\* sendbuf",
    "kReceiveBuffer": r"void\* recvbuf",
    "kCount": "COUNT (send|recv|origin_|target_)?count",
    "kCounts": r"COUNT\* (send|recv)counts",
    "kType": "MPI_Datatype (sendtype|(origin_|target_)?datatype)",
    "kTypes": r"MPI_Datatype\* sendtypes",
    "kReceiveCount": "COUNT (recv|target_)count",
    "kReceiveCounts": r"COUNT\* recvcounts",
    "kReceiveType": "MPI_Datatype (recvtype|target_datatype)",
    "kReceiveTypes": r"MPI_Datatype\* recvtypes",
    "kPartitions": "int partitions",
    "kDestination": "int dest",
    "kSource": "int (source|dest)",  # MPICH calls the source of MPI_Precv_init dest
    "kRoot": "int root",
    "kTarget": "int (target_)?rank",
    "kTag": "int (send)?tag",
    "kReceiveTag": "int (recv)?tag",
    "kStringTag": r"char\* stringtag",
    "kOperation": "MPI_Op op",
    "kComm": "MPI_Comm (comm|comm_old|local_comm|intercomm)",
    "kWindow": "MPI_Win win",
    "kFile": "MPI_File fh",
    "kSession": r"MPI_Session\* session",
    "kCommOut": r"MPI_Comm\* \w+",
    "kWindowOut": r"MPI_Win\* win",
    "kFileOut": r"MPI_File\* fh",
    "kTypeOut": r"MPI_Datatype\* (datatype|newtype)",
    "kFileName": r"char\* filename",
    "kOffset": "MPI_Offset offset",
    "kMessage": r"MPI_Message\* message",
    "kNewRequest": r"MPI_Request\* request",
    "kRequestCount": "int (in)?count",
    "kRequests": r"MPI_Request\* (request|array_of_requests)",
    "kFlag": r"int\* flag",
    "kIndex": r"int\* inde?x",
    "kDoneCount": r"int\* outcount",
    "kIndices": r"int\* array_of_indices",
    "kStatus": r"MPI_Status\* status",
    "kStatuses": r"MPI_Status\* array_of_statuses",
    "kErrorCode": "int errorcode",
}


@functools.cache
def table():
    """{function: a pattern for each of its parameters}"""
    enum = re.search(
        r"enum class Param .*?}", (ROOT / "src/recording/format/mpi_rows.h").read_text(), re.DOTALL
    )[0]
    params = re.findall(r"^  (k\w+),", enum, re.MULTILINE)
    program = f"{program_folder().name}/print_table"
    run("g++", "-std=c++20", "-Wall", "-Werror", f"-I{ROOT}/src", PROGRAMS / "print_table.cpp", "-o", program)
    return {
        name: [
            DECLARATIONS[params[int(number)]].replace("COUNT", "MPI_Count" if large == "1" else "int")
            for number in numbers
        ]
        for name, large, *numbers in map(str.split, run(program).stdout.splitlines())
    }


def normalise(parameter):
    """`const int counts[]` becomes `int* counts`."""
    *kind, name = re.findall(r"\w+", re.sub(r"\bconst\b|\[.*\]", "", parameter))
    return f"{' '.join(kind)}{'*' * (parameter.count('*') + parameter.count('['))} {name}"


def prototypes(stack):
    header = run(stack.compiler("mpicc"), "-E", "-P", PROGRAMS / "common.h", env=COMPILERS).stdout
    return {
        name: [
            normalise(parameter) for parameter in parameters.split(",") if parameter not in ("void", " ...")
        ]
        for name, parameters in re.findall(r"\bint\s+(MPI_\w+)\s*\(([^()]*)\)", header)
    }


def agree(patterns, parameters, with_names):
    return len(patterns) == len(parameters) and all(
        re.fullmatch(pattern if with_names else pattern.rsplit(" ", 1)[0] + r" \w+", parameter)
        for pattern, parameter in zip(patterns, parameters)
    )


def test_arity_and_types(stack):
    declared = prototypes(stack)
    shared = table().keys() & declared.keys()
    assert len(shared) > 180
    assert {name: declared[name] for name in shared if not agree(table()[name], declared[name], False)} == {}


def test_every_row_exists_and_has_the_standards_names():
    """MPICH 5 has every function, and generates its header from the standard."""
    declared = prototypes(MPICH_5)
    assert {name: declared[name] for name in table() if not agree(table()[name], declared[name], True)} == {}
