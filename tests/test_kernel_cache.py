"""The cache of compiled kernels, and the choice of threads."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import boltzdyn as bd
import boltzdyn_kernels
from boltzdyn_kernels.cpu import backend as cpu

SCRIPT = """
import sys
from numba.core import event
from boltzdyn_kernels import gibbs
from boltzdyn_kernels.cpu.backend import CpuBackend
backend = CpuBackend(sys.argv[1])
out, zero = backend.zeros(2, 1, 9)
with event.install_recorder("numba:run_pass") as passes:
    backend.run(gibbs.activate, 1, out, zero, zero, zero)
print(out[0, 0], "compiled" if passes.buffer else "loaded")
"""


@pytest.fixture
def launch(tmp_path):
    source = Path(boltzdyn_kernels.__file__).parent
    shutil.copytree(source, tmp_path / source.name, ignore=shutil.ignore_patterns("__pycache__"))

    def start(dtype="float32", **variables):
        settings = {"BOLTZDYN_CACHE": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.Popen(
            [sys.executable, "-c", SCRIPT, dtype],
            cwd=tmp_path,
            env=os.environ | settings | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return start


def said(process):
    return process.communicate()[0].strip()


def test_the_cache_serves_concurrent_jobs_and_only_the_right_code(launch, tmp_path):
    installed = sorted((tmp_path / "boltzdyn_kernels").rglob("*"))
    for process in [launch(dtype) for dtype in ("float32", "float64", "float32")]:
        assert said(process).startswith("0.5 ")
    assert [said(launch(dtype)) for dtype in ("float32", "float64")] == ["0.5 loaded"] * 2
    assert sorted((tmp_path / "boltzdyn_kernels").rglob("*")) == installed

    for path in (tmp_path / "cache").rglob("*.nbc"):
        path.write_bytes(b"")
    assert said(launch()) == "0.5 compiled"
    assert said(launch(NUMBA_CPU_NAME="generic")) == "0.5 compiled"
    helper = tmp_path / "boltzdyn_kernels" / "scalar.py"
    helper.write_text(helper.read_text().replace("return ONE / (ONE", "return HALF / (ONE"))
    assert said(launch()) == "0.25 compiled"


def test_without_a_writable_cache_kernels_still_run(launch, tmp_path):
    (tmp_path / "file").touch()
    output = said(launch(BOLTZDYN_CACHE=str(tmp_path / "file")))
    assert "Set BOLTZDYN_CACHE" in output
    assert output.endswith("0.5 compiled")


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no affinity masks here")
def test_threads_stay_within_the_request_and_the_affinity_mask(monkeypatch):
    import numba
    from threadpoolctl import threadpool_info

    from boltzdyn_kernels.cpu.backend import CpuBackend

    allowed = os.sched_getaffinity(0)
    assert CpuBackend().threads == 1  # OMP_NUM_THREADS, as Snakemake sets it
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert CpuBackend(threads=10_000).threads == min(len(allowed), numba.config.NUMBA_NUM_THREADS)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)  # as under a container's quota
    assert CpuBackend().threads == 1
    os.sched_setaffinity(0, {min(allowed)})
    try:
        with CpuBackend(threads=2).active():
            pools = [
                pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
            ]
            assert {numba.get_num_threads(), *pools} == {1}
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.fixture
def slow_compiler(monkeypatch):
    """Clocks that move by 1 when a kernel runs, and by 1,000 when one is compiled or loaded."""
    clock = SimpleNamespace(now=0.0)

    def slowed(*arguments, compiled_for=cpu.compiled_for):
        clock.now += 1000
        compiled = compiled_for(*arguments)

        def run(*given):
            clock.now += 1
            compiled(*given)

        return run

    monkeypatch.setattr(cpu, "compiled_for", slowed)
    for name in ("process_time", "perf_counter"):
        monkeypatch.setattr(time, name, lambda: clock.now)
    return clock


@pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")
@pytest.mark.parametrize(("name", "threads"), [("frbm", 1), ("frbm", 2), ("diffusion-network", 1)])
def test_a_models_seconds_leave_out_compilation(slow_compiler, name, threads):
    data = bd.Trajectories(*np.random.default_rng(0).normal(size=(2, 1, 30, 1)))
    model = bd.create(name, hidden=2, device="cpu", threads=threads).fit(data, epochs=1)
    assert 0 < model.seconds < 1000 < slow_compiler.now


def test_a_closed_forms_seconds_leave_out_compilation(slow_compiler):
    data = bd.Trajectories(*np.random.default_rng(0).normal(size=(2, 1, 30, 1)))
    assert 0 < bd.create("ridge", device="cpu").fit(data).seconds < 1000 < slow_compiler.now
