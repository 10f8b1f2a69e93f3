"""The CUDA back end. The simulator cannot share a process with the compiler, hence subprocesses."""

import json
import os
import subprocess
import sys
import weakref
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import boltzdyn as bd
from boltzdyn_kernels.backend import DeviceError
from boltzdyn_kernels.devices import open_backend, why_no_gpu
from cuda_cases import continuous, families, motion
from helpers import plant
from strict import StrictBackend, using

needs_compiler = pytest.mark.skipif(
    sys.platform != "linux" and not find_spec("numba_cuda"), reason="numba-cuda needs Linux"
)
without_gpu = pytest.mark.skipif(why_no_gpu() is None, reason="there is a GPU")


WITHOUT_ROW_STACK = """
import numba.np.arrayobj, numpy as np  # Numba itself goes by NumPy's version
vars(np).pop("row_stack", None)
from boltzdyn_kernels.cuda import compiler
from numba import cuda, float32
def clear(values):
    values[0] = 0
print(cuda.compile_ptx(clear, (float32[::1],), cc=(9, 0), device=False)[0])
"""


def python(*arguments, **variables):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def check(mode, **variables):
    return python(Path(__file__).with_name("cuda_check.py"), mode, **variables)


def with_simulated_gpu(fault):
    script = Path(__file__).with_name("simulated_gpu.py")
    return json.loads(python(script, fault, NUMBA_ENABLE_CUDASIM="1"))


@needs_compiler
def test_kernels_and_trainings_agree_with_the_cpu_under_the_simulator():
    assert "trainings agree" in check("simulator", NUMBA_ENABLE_CUDASIM="1")


@needs_compiler
def test_kernels_compile_for_sm_90_in_float32():
    assert "compile for sm_90" in check("compile")


@pytest.mark.skipif(why_no_gpu() is not None, reason="there is no GPU")
def test_kernels_and_trainings_agree_with_the_cpu_on_hardware():
    assert "trainings agree" in check("hardware")


@pytest.mark.parametrize(
    "misuse",
    [
        lambda array: array + np.zeros(2),
        lambda array: np.concatenate([np.zeros(2), array]),
        lambda array: np.zeros(2).__setitem__(..., array),
        lambda array: np.zeros(2)[array.argmax()],
        lambda array: np.array([array.sum()]),
        np.asarray,
    ],
)
def test_the_stand_in_refuses_what_cupy_refuses(misuse):
    with pytest.raises(TypeError, match="host"):
        misuse(StrictBackend().zeros(2))


def test_a_check_fails_if_its_back_end_is_never_used():
    with pytest.raises(AssertionError, match="never used"), using(StrictBackend()):
        open_backend("cpu").download(np.zeros(2))


@pytest.mark.usefixtures("few_iterations")
@pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")
def test_no_model_mixes_arrays_on_the_host_with_arrays_on_the_device():
    with using(StrictBackend()):
        assert families.every_model() > 50
    for case in continuous.CASES:
        with using(StrictBackend()):
            case()


@pytest.mark.usefixtures("few_iterations")
@pytest.mark.parametrize("images", [False, True])
@pytest.mark.parametrize("name", motion.names())
def test_models_of_motion_forecast_and_track_on_a_device(name, images):
    with using(StrictBackend()):
        motion.every_call(name, images)


@without_gpu
def test_auto_takes_the_cpu_and_cuda_says_why_it_cannot_be_had():
    assert open_backend("auto").name == "cpu"
    with pytest.raises(bd.BoltzdynError, match=r"'cuda' cannot be used: .*(CuPy|GPU)"):
        bd.create("frbm", device="cuda").fit(plant(0))


@needs_compiler
def test_kernels_compile_under_a_numpy_without_row_stack():
    assert ".entry" in python("-c", WITHOUT_ROW_STACK)


@needs_compiler
def test_a_working_gpu_is_probed_once_and_taken():
    found = with_simulated_gpu("none")
    assert found == {"auto": ["cuda"] * 2, "cuda": "cuda", "warnings": [], "launches": 1}


@needs_compiler
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("launch", "OSError: Linking failed. Unsupported PTX version"),
        ("kernel", "a kernel gave a wrong result"),
        ("product", "a matrix product gave a wrong result"),
    ],
)
def test_auto_leaves_a_broken_gpu_with_one_warning_and_cuda_names_the_cause(fault, cause):
    found = with_simulated_gpu(fault)
    assert (found["auto"], found["launches"]) == (["cpu"] * 2, 1)
    (warning,) = found["warnings"]
    assert cause in warning
    assert found["cuda"].startswith("The device 'cuda' cannot be used")
    assert cause in found["cuda"]


@needs_compiler
def test_a_forked_child_does_not_trust_its_parents_probe():
    assert with_simulated_gpu("fork")["auto"] == ["cuda", "cuda", "cpu"]


@needs_compiler
def test_running_out_of_device_memory_names_the_size(monkeypatch):
    from boltzdyn_kernels.cuda.backend import CudaBackend

    def refuse(shape, dtype):
        raise MemoryError  # as CuPy's OutOfMemoryError is

    monkeypatch.setattr(CudaBackend, "_array_library", lambda _: SimpleNamespace(zeros=refuse))
    with pytest.raises(DeviceError, match=r"shape \(16777216, 1280\), 80.00 GiB"):
        CudaBackend().zeros(2**24, 1280)


def without_driver(cache, card=9):
    script = Path(__file__).with_name("driverless_gpu.py")
    return json.loads(python(script, str(card), BOLTZDYN_CACHE=str(cache)))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("kernels")


@pytest.fixture(scope="module")
def driven(cache):
    return without_driver(cache)


@needs_compiler
def test_a_launch_runs_code_for_its_own_types_and_layouts(driven):
    assert [driven[kind][0]["type"] for kind in ("plain", "double", "transposed")] == [
        "array(float32, 2d, C)",
        "array(float64, 2d, C)",
        "array(float32, 2d, F)",
    ]
    assert "an array on the host" in driven["host"]


@needs_compiler
def test_no_blocks_are_no_launch(driven):
    assert driven["empty"] == []


@needs_compiler
def test_kernels_run_on_cupys_current_stream(driven):
    assert [driven[kind][0]["stream"] for kind in ("plain", "streamed")] == [0, 64]


@needs_compiler
def test_cupy_is_told_to_raise_when_a_factorisation_fails(driven):
    assert driven["linalg"] == "raise"


@needs_compiler
def test_the_gpus_clock_waits_for_launches_and_leaves_out_compilation(driven):
    assert driven["seconds"] == 4  # a launch takes 1, loading 10, and compiling 100


@needs_compiler
def test_a_later_process_loads_its_kernels_unless_its_card_differs(driven, cache):
    assert driven["compilations"] == 3
    assert without_driver(cache) == driven | {"compilations": 0}
    assert without_driver(cache, card=8)["compilations"] == 3


@needs_compiler
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cublas_is_given_products_of_every_layout_as_blas_wants_them(dtype):
    from cublas_stand_in import StandInBackend
    from cuda_check import compare_products

    compare_products(backend := StandInBackend(dtype))
    assert backend.library.products > 500


@needs_compiler
def test_a_graph_is_captured_on_its_own_stream_and_keeps_its_arrays():
    from cublas_stand_in import StandInBackend

    backend = StandInBackend(np.float32)
    values, out = backend.upload([[1, 2], [3, 4]]), backend.zeros(2, 2)
    with backend.recording() as (calls,):
        backend.multiply(backend.product(values, values), values, out)
    temporary, replay = weakref.ref(calls[0][1][2]), backend.replayable(calls)
    del calls
    backend.write(values, [[2, 0], [0, 1]])
    assert backend.download(out)[0, 0] == 37  # capturing computes nothing
    replay()
    assert backend.download(out).tolist() == [[8, 0], [0, 1]]
    assert temporary() is not None
    backend.multiply(values, values, out)  # back on the default stream
    assert backend.download(out).tolist() == [[4, 0], [0, 1]]
