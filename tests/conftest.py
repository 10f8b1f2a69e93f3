import numpy as np
import pytest
from hypothesis import settings

from boltzdyn_kernels.cpu.backend import CpuBackend

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    """Tests run side by side, so only those that ask for threads get more than one."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture
def exact():
    """The back end in float64, for comparisons with oracles."""
    backend = CpuBackend(np.float64, threads=1)
    with backend.active():
        yield backend


@pytest.fixture
def single():
    backend = CpuBackend(np.float32, threads=1)
    with backend.active():
        yield backend
