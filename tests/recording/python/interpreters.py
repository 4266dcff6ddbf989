"""The versions of Python that the tests run."""

from pathlib import Path

from support.tools import CONDA, require

PROGRAMS = Path(__file__).with_name("programs")
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]


def python(version):
    """Debian's is an executable at a fixed address, and conda-forge's are movable ones."""
    path = (Path("/usr") if version == "3.11" else CONDA / f"python{version}") / f"bin/python{version}"
    require(path.exists(), path)
    return path
