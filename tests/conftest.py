import gc
import os
import shlex
import shutil
import sys

import numpy as np
import pytest
from hypothesis import settings

from boltzdyn.locks import try_lock
from boltzdyn_kernels.cpu.backend import CpuBackend
from pipeline import Checkout

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Workers take whole files in order. The long ones come first, so that the workers end together,
# and the second has no need of the study that the first is making.
LONGEST = """workflow conformance cuda outside stored audit sequence_models kernel_concurrency
    family_studies reproduce models own_study reporting sequence_behaviour rules commands replay
    faults scheduling sequence_energy static_energy static_models kernel_cache"""


def pytest_collection_modifyitems(items):
    ranks = {f"test_{name}": rank for rank, name in enumerate(LONGEST.split())}
    items.sort(key=lambda item: ranks.get(item.path.stem, len(ranks)))


def pytest_collection_finish():
    """Compiling makes millions of objects, which Python would search for cycles too often."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    """Tests run side by side, so only those that ask for threads get more than one."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture
def typed(monkeypatch, capsys):
    """A function that runs a command line in this process, and gives what it printed."""
    from boltzdyn.cli.main import main

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["boltzdyn", *shlex.split(line.removeprefix("boltzdyn"))])
        with pytest.raises(SystemExit) as ended:
            main()
        said = capsys.readouterr()
        assert (ended.value.code or 0) == status, said.err
        assert "Error: unexpected" not in said.err
        return said

    return run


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


@pytest.fixture
def few_iterations(monkeypatch):
    """Short inner loops in the sequence models, for tests of what holds however far they got."""
    monkeypatch.setattr("boltzdyn.models.sequence.unroll.SWEEPS", 4)  # one of them anneals
    monkeypatch.setattr("boltzdyn.models.sequence.forecasts.MEAN_FIELD_STEPS", 2)
    monkeypatch.setattr("boltzdyn.models.sequence.actions.STEPS", 2)
    monkeypatch.setattr("boltzdyn.core.denoising.ROUNDS", 1)
    monkeypatch.setattr("boltzdyn.core.denoising.UPDATES", 1)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A checkout in which the tiny study has run, shared by all workers. Never change it."""
    shared = tmp_path_factory.getbasetemp()
    root = (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / "finished"
    with try_lock(root.with_suffix(".lock"), wait=True):
        if not (root / "said.txt").exists():
            shutil.rmtree(root, ignore_errors=True)
            root.mkdir()
            (root / "said.txt").write_text(Checkout.create(root).snakemake())
    return Checkout(root)


@pytest.fixture
def checkout(finished, tmp_path):
    """A copy of that checkout, to change at will."""
    return finished.copy(tmp_path / "checkout")
