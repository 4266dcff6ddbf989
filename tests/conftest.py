import signal

import pytest

from support.stacks import STACKS

pytest.register_assert_rewrite("support.storage", "reading.analysis.nccl_faults")


def pytest_configure():
    # A shell starts background jobs with SIGINT ignored, and the programs of the tests would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=STACKS, ids=str)
def stack(request):
    """Runs the test on each of the five MPI stacks."""
    return request.param
