import pytest

from compiling.cache.conftest import mounts, own_default_store  # noqa: F401

pytest.register_assert_rewrite("hostile.ways")

from hostile.ways import WAYS  # noqa: E402


@pytest.fixture(params=WAYS, ids=str)
def way(request):
    """Runs the test under plain `strait run`, and with every library that Strait can load into a program."""
    return request.param
