"""Checks that the reading code goes by what functions mean, and not by what they or their layers are called.

No string in src/reading may be a layer's name or hold a traced function's, and no file there may include a
probe's table. A comment exempts the statement that it ends or precedes, for one of two reasons:

    // names: advice    a sentence for the user
    // names: format    a name that an output format prescribes

Arguments are the files or folders to check.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The table for old recordings, and the code that calls MPI itself to share out the reading.
EXEMPT = ["reading/trace/old_meanings.cpp", "reading/parallel/mpi_team.cpp"]

LAYERS = set(
    """mpi shmem ucx nccl rccl nvshmem rocshmem cuda hip hsa rocdecode rocjpeg cufile hipfile nvtx roctx rtc
    memory_copy scratch_memory memory_allocation""".split()
)
# These are also plain words and keys of JSON, so they count only where they are compared. So do
# the single words among MPI's functions, which are here without their prefix.
PLAIN_LAYERS = set("function region kernel device process sampling scheduler".split())
MPI_ROWS = set(
    re.findall(r'^  {"(\w+)"', (ROOT / "src/recording/format/mpi_rows.h").read_text().lower(), re.MULTILINE)
)
FUNCTION = re.compile(
    r"\b(MPI_|mpi_$|(nv|roc)?shmemx?_|ucp_|hsa_|"
    r"(nccl|rccl|cuda|cu|hip|nvrtc|hiprtc)(?!File\b)[A-Z]|(cu|hip)File[A-Z])"
)
TABLE = re.compile(r"recording/(probes/.*|format/(\w+_functions|mpi_rows|mpi_fields)\.h)")
TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/) | \bR"(?P<fence>\w*)\((?P<raw>.*?)\)(?P=fence)"
      | "(?P<plain>(?:\\.|[^"\\\n])*)" | \d[\w']* | '(?:\\.|[^'\\])+' | (?P<end>;)""",
    re.DOTALL | re.VERBOSE,
)
COMPARES_BEFORE = re.compile(r"([=!]=|\b(is_listed|starts_with|ends_with|find|contains)\()\s*$")
COMPARES_AFTER = re.compile(r"\s*[=!]=")
EXEMPTION = re.compile(r"// names: (advice|format)\b")


def is_name(text: str, is_compared: bool) -> bool:
    words = set(text.split())
    if FUNCTION.search(text) or any("_" in word for word in words & MPI_ROWS):
        return True
    return bool(words) and words <= (LAYERS | PLAIN_LAYERS | MPI_ROWS if is_compared else LAYERS)


def find_faults(code: str) -> Iterator[tuple[int, str]]:
    """Yields a line's number, and what is wrong there."""
    statement = 0
    ended_on_line = 0
    exempt: dict[int, int] = {}  # the lines of the comments, by statement
    names: list[tuple[int, int, str, bool]] = []
    for token in TOKEN.finditer(code):
        line = code.count("\n", 0, token.start()) + 1
        text = token["raw"] or token["plain"]
        if token["end"]:
            statement, ended_on_line = statement + 1, line
        elif EXEMPTION.search(token["comment"] or ""):
            exempt[statement - (line == ended_on_line)] = line
        elif text and code.endswith("#include ", 0, token.start()):
            if TABLE.fullmatch(text):
                yield line, f"{text} is a probe's table"
        elif text:
            before = code[max(token.start() - 80, 0) : token.start()]
            is_compared = bool(COMPARES_BEFORE.search(before) or COMPARES_AFTER.match(code, token.end()))
            if is_name(text, is_compared):
                names.append((statement, line, text, is_compared))
    for statement, line, text, is_compared in names:
        if statement not in exempt:
            yield line, f'"{text}" names a layer or a traced function; see recording/format/meaning.h'
        elif is_compared:
            yield line, f'"{text}" is compared with something, which no exemption allows'
    for statement in exempt.keys() - {name[0] for name in names}:
        yield exempt[statement], "this exemption is not needed"


def main() -> int:
    faults = [
        f"{path}:{line}: {fault}"
        for place in [Path(argument) for argument in sys.argv[1:]] or [ROOT / "src/reading"]
        for path in (sorted(place.rglob("*")) if place.is_dir() else [place])
        if path.suffix in (".h", ".cpp") and not any(map(path.resolve().match, EXEMPT))
        for line, fault in find_faults(path.read_text())
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
