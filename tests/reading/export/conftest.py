from pathlib import Path

import pytest

from support.stacks import OPEN_MPI_4


@pytest.fixture(scope="package")
def ring(tmp_path_factory):
    """The output folder of programs/ring.c, with every output and component."""
    folder = tmp_path_factory.mktemp("ring") / "out"
    OPEN_MPI_4.record(
        3,
        folder,
        OPEN_MPI_4.compile(Path(__file__).parent / "programs/ring.c"),
        flags=[
            "--output-format",
            "perfetto,rocpd,text,json",
            "--components",
            "wall_clock,cpu_clock,peak_rss",
        ],
    )
    return folder
