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
