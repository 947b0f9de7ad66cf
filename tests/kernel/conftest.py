import pytest
from kernel_harness import PROCESSORS, fence_regions


@pytest.fixture(autouse=True)
def _traps_around_memory(monkeypatch):
    fence_regions(monkeypatch)


@pytest.fixture(params=PROCESSORS)
def processor(request):
    return request.param
