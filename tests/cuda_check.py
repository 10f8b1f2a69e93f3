"""Hold the CUDA back end to the CPU's. It needs no pytest, and none of the pipeline's packages.

    python tests/cuda_check.py hardware                              on a GPU, with CuPy
    NUMBA_ENABLE_CUDASIM=1 python tests/cuda_check.py simulator      without one
    python tests/cuda_check.py compile                               for sm_90, without one

The kernels' arguments are recorded from real tiny trainings on the CPU.
"""

import gc
import inspect
import itertools
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import boltzdyn as bd
from boltzdyn_kernels.cpu.backend import CpuBackend
from boltzdyn_kernels.cuda import compiler
from boltzdyn_kernels.cuda.backend import CudaBackend, SimulatedBackend
from boltzdyn_kernels.portable import KERNELS
from cuda_cases import continuous, families, motion, replay
from strict import using

CASES = [*continuous.CASES, *families.CASES]
SHAPES_A_KERNEL = 3
LAYOUTS = [
    lambda backend, values: backend.upload(values),
    lambda backend, values: backend.upload(values.T).T,
    lambda backend, values: backend.upload(np.pad(values, 1))[1:-1, 1:-1],
    lambda backend, values: backend.upload(values.repeat(2, 1))[:, ::2],
]

TINY = {"history": 2, "hidden": 5, "action_factors": 3, "state_factors": 4}
CONTRASTIVE = {"norms": "unit", "learning_rate": 0.02}
TRAININGS = [
    ("frbm", TINY, "smccd", {**CONTRASTIVE, "momentum": 0.5}),
    ("frbm", TINY, "cd", {**CONTRASTIVE, "k": 2}),
    ("latent-frbm", {**TINY, "codes": 3}, "prediction-error", {"horizon": 2}),
    ("mlp", {"history": 2, "hidden": 5}, "prediction-error", {}),
]


def tiny_data():
    random = np.random.default_rng(0)
    return bd.Trajectories([random.normal(size=(7, 6))], [random.normal(size=(7, 1))])


def train(backend, name, sizes, rule, options):
    with using(backend):
        return bd.create(name, **sizes).fit(tiny_data(), rule, epochs=2, batch_size=3, **options)


def copies(arguments):
    return [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]


class Recorder(CpuBackend):
    """Keeps each kernel's last launch for each set of shapes, with what came of it."""

    def __init__(self):
        super().__init__(threads=1)
        self.launches = {}

    def run(self, kernel, blocks, *arguments):
        before = copies(arguments)
        super().run(kernel, blocks, *arguments)
        shapes = tuple(np.shape(argument) for argument in arguments)
        self.launches[kernel, shapes] = kernel, blocks, before, copies(arguments)


def record():
    recorder = Recorder()
    models = [train(recorder, *training) for training in TRAININGS]
    with using(recorder):
        results = [case() for case in CASES]
    by_kernel = {kernel: [] for kernel in KERNELS}
    for launch in recorder.launches.values():
        by_kernel.get(launch[0], []).append(launch)
    launches = [launch for own in by_kernel.values() for launch in own[:SHAPES_A_KERNEL]]
    unseen = set(KERNELS) - {kernel for kernel, *_ in launches}
    assert not unseen, f"No training here launches {unseen}; add one that does."
    return models, launches, results


def compare(backend):
    models, launches, results = record()
    with backend.active():
        for kernel, blocks, before, after in launches:
            moved = [backend.upload(a, a.dtype) if isinstance(a, np.ndarray) else a for a in before]
            backend.run(kernel, blocks, *moved)
            names = [*inspect.signature(kernel).parameters][1:]
            for name, found, expected in zip(names, moved, after, strict=True):
                if isinstance(expected, np.ndarray) and name != "places":  # the CPU's own room
                    assert_allclose(
                        backend.download(found), expected, 1e-5, 1e-5, err_msg=kernel.__name__
                    )
    print(f"{len(KERNELS)} kernels agree with the CPU in {len(launches)} launches")

    for training, on_cpu in zip(TRAININGS, models, strict=True):
        on_gpu = train(backend, *training)
        for name, expected in on_cpu.parameters.items():
            assert_allclose(on_gpu.parameters[name], expected, 1e-3, 1e-4, err_msg=name)
        with tempfile.TemporaryDirectory() as folder:
            on_gpu.save(Path(folder, "model.npz"))
            loaded = bd.load(Path(folder, "model.npz"), device="cpu")
        with using(backend):
            forecast = on_gpu.predict(tiny_data())
        assert_allclose(forecast.mean, loaded.predict(tiny_data()).mean, 1e-4, 1e-4)
    for case, on_cpu in zip(CASES, results, strict=True):
        with using(backend):
            assert_same(case(), on_cpu, case.__name__)
    print(f"{len(TRAININGS) + len(CASES)} trainings agree with the CPU")
    if not isinstance(backend, SimulatedBackend):  # too many launches for the simulator
        compare_products(backend)
        compare_replays(backend)
        with using(backend):
            print(f"{families.every_model()} models and rules ran on the GPU")
        for name in motion.names():
            compare_motion(backend, name)
        print(f"{len(motion.names())} models of motion forecast and track as on the CPU")


def compare_products(backend):
    """In every layout, of small integers, which are exact."""
    cases = [
        *itertools.product([1, 3], [0, 1, 4], [1, 5], LAYOUTS, LAYOUTS, LAYOUTS, [False, True])
    ]
    with backend.active():
        for rows, depth, columns, *layouts, accumulate in cases:
            shapes = (rows, depth), (depth, columns), (rows, columns)
            given = [np.arange(a * b).reshape(a, b) % 7 - 2 for a, b in shapes]
            left, right, out = (lay(backend, x) for lay, x in zip(layouts, given, strict=True))
            backend.multiply(left, right, out, accumulate)
            assert_array_equal(backend.download(out), given[0] @ given[1] + accumulate * given[2])
    print(f"{len(cases)} products are right")


def compare_replays(backend):
    """A fallback warns, which is an error here."""
    for label, training in replay.TRAININGS.items():
        with using(backend):
            with replay.eagerly():
                expected = replay.train(*training)
            with replay.mostly_replayed():
                assert_same(replay.train(*training), expected, label)
    print(f"{len(replay.TRAININGS)} trainings give the same as graphs and eagerly")


def compare_motion(backend, name):
    for images in (False, True):
        with using(CpuBackend(threads=1)):
            on_cpu = motion.every_call(name, images)
        with using(backend):
            assert_same(motion.every_call(name, images), on_cpu, name)


def assert_same(results, on_cpu, label):
    for name, found in results.items():
        assert_allclose(found, on_cpu[name], 1e-2, 1e-3, err_msg=f"{label} {name}")


def compile_all():
    import nvidia
    from numba import cuda
    from numba.cuda.typing.typeof import typeof

    bundled = [path for root in nvidia.__path__ for path in Path(root).rglob("ptxas")]
    ptxas = bundled[0] if bundled else shutil.which("ptxas")
    card = SimpleNamespace(compute_capability=(9, 0))
    examples = {kernel: tuple(before) for kernel, _, before, _ in record()[1]}
    with (
        mock.patch("numba.cuda.dispatcher.get_current_device", return_value=card),
        tempfile.TemporaryDirectory() as folder,
    ):
        for kernel, arguments in examples.items():
            entry = compiler.entry_point(kernel)
            ptx, _ = cuda.compile_ptx(entry, (typeof(arguments),), cc=(9, 0), device=False)
            assert ".f64" not in ptx, f"{kernel.__name__} promotes float32 to float64"
            Path(folder, "kernel.ptx").write_text(ptx)
            subprocess.run([ptxas, "-arch=sm_90", "kernel.ptx"], cwd=folder, check=True)
    print(f"{len(examples)} kernels compile for sm_90")


if __name__ == "__main__":
    gc.set_threshold(50_000)  # compiling makes millions of objects
    if sys.argv[1:] == ["compile"]:
        compile_all()
    else:
        compare({"hardware": CudaBackend, "simulator": SimulatedBackend}[sys.argv[1]]())
