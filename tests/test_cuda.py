"""The CUDA back end. The simulator cannot share a process with the compiler, hence subprocesses."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import boltzdyn as bd
from boltzdyn_kernels.backend import DeviceError
from boltzdyn_kernels.devices import cuda_obstacle, open_backend
from cuda_cases import families
from helpers import plant
from strict import StrictBackend

needs_compiler = pytest.mark.skipif(
    sys.platform != "linux" and not find_spec("numba_cuda"), reason="numba-cuda needs Linux"
)
without_gpu = pytest.mark.skipif(cuda_obstacle() is None, reason="there is a GPU")


def check(mode, **variables):
    command = [sys.executable, Path(__file__).with_name("cuda_check.py"), mode]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@needs_compiler
def test_kernels_and_trainings_agree_with_the_cpu_under_the_simulator():
    assert "trainings agree" in check("simulator", NUMBA_ENABLE_CUDASIM="1")


@needs_compiler
def test_kernels_compile_for_sm_90_in_float32():
    assert "compile for sm_90" in check("compile")


@pytest.mark.skipif(cuda_obstacle() is not None, reason="there is no GPU")
def test_kernels_and_trainings_agree_with_the_cpu_on_hardware():
    assert "trainings agree" in check("hardware")


@pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")
def test_no_model_mixes_arrays_on_the_host_with_arrays_on_the_device():
    backend = StrictBackend(threads=1)
    with pytest.raises(TypeError, match="host"):
        backend.zeros(2) + np.zeros(2)
    with mock.patch("boltzdyn.core.model.open_backend", return_value=backend):
        assert families.every_model() > 50


@without_gpu
def test_auto_takes_the_cpu_and_cuda_says_why_it_cannot_be_had():
    assert open_backend("auto").name == "cpu"
    with pytest.raises(bd.BoltzdynError, match=r"'cuda' cannot be used: .*(CuPy|GPU)"):
        bd.create("frbm", device="cuda").fit(plant(0))


@needs_compiler
def test_running_out_of_device_memory_names_the_size(monkeypatch):
    from boltzdyn_kernels.cuda.backend import CudaBackend

    def refuse(shape, dtype):
        raise MemoryError  # as CuPy's OutOfMemoryError is

    monkeypatch.setattr(CudaBackend, "_array_library", lambda _: SimpleNamespace(zeros=refuse))
    with pytest.raises(DeviceError, match=r"shape \(16777216, 1280\), 80.00 GiB"):
        CudaBackend().zeros(2**24, 1280)
