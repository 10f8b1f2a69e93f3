"""Fits beside other threads and processes. Each scenario may hang or abort, so it runs alone."""

import ctypes
import multiprocessing
import os
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait

import joblib
import numba
import numpy as np
from numba.core import event
from numba.core.dispatcher import Dispatcher
from threadpoolctl import threadpool_info

import boltzdyn as bd

SEEDS = [0, 1]
usleep = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint)(("usleep", ctypes.CDLL(None)))


def fit(seed):
    """With products that are large enough to be shared out."""
    cases = np.random.default_rng(seed).integers(2, size=(100, 90))
    model = bd.create("rbm", device="cpu", threads=2, hidden=70)
    model.fit(cases, epochs=12, seed=seed, progress=False)
    return b"".join(array.tobytes() for array in model.parameters.values())


def cpu():
    from boltzdyn_kernels.cpu.backend import CpuBackend

    return CpuBackend(threads=2)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def in_child(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def count_up(block, out):
    out[block] += block


def launch(backend, kernel):
    out = backend.zeros(2**14)  # a small array would not be shared out over threads
    with backend.active():
        backend.run(kernel, len(out), out)
    return out[:4].tolist()


def launch_anew():
    return launch(cpu(), count_up)


def pools_of_processes():
    alone = [fit(seed) for seed in SEEDS]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(fit, SEEDS) == alone
    assert in_child(fit, 0) == in_child(in_child, fit, 0) == alone[0]
    for kind in (multiprocessing.get_context("fork"), "loky"):
        assert joblib.Parallel(2, backend=kind)(map(joblib.delayed(fit), SEEDS)) == alone
    assert fit(0) == alone[0]


def pool_of_threads():
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(fit, SEEDS * 4))
    assert together == [fit(seed) for seed in SEEDS] * 4


def forks_beside_a_fit():
    alone, done = fit(0), threading.Event()

    def keep_fitting():
        while not done.is_set():
            assert fit(0) == alone

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(keep_fitting)
        try:
            assert [in_child(fit, 0) for _ in range(4)] == [alone] * 4
        finally:
            done.set()
        other.result()


def fork_after_foreign_kernel():
    numba.njit(parallel=True)(lambda values: values.sum())(np.ones(9))
    assert "boltzdyn_kernels.cpu.backend" not in sys.modules
    assert in_child(launch_anew) == [0, 1, 2, 3]


def fork_with_open_backend():
    backend = cpu()
    with backend.active():
        launch(backend, count_up)
        child = os.fork()
        found = launch(backend, count_up), blas_threads()
    assert found == ([0, 1, 2, 3], {1})
    assert not child or os.waitpid(child, 0)[1] == 0


def fork_during_compilation():
    backend, compiling = cpu(), threading.Event()

    class Signal(event.Listener):
        def on_start(self, _):
            compiling.set()

        def on_end(self, _):
            pass

    with event.install_listener("numba:run_pass", Signal()), ThreadPoolExecutor(1) as pool:
        other = pool.submit(launch, backend, count_up)
        compiling.wait()
        assert in_child(launch_anew) == other.result() == [0, 1, 2, 3]


def wait_for_flag(block, flags):
    """Block 1 says that it runs, and then waits for the word to stop."""
    if block == 1:
        flags[0] = 1
        while not flags[1]:
            usleep(1000)


def fork_during_lengthy_kernel():
    from boltzdyn_kernels.portable import lengthy

    backend, flags = cpu(), np.zeros(2)
    assert launch(backend, lengthy(count_up)) == [0, 1, 2, 3]
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(backend.run, lengthy(wait_for_flag), 2, flags)
        while not (flags[0] or other.done()):
            usleep(1000)
        assert in_child(launch_anew) == [0, 1, 2, 3]
        flags[1] = 1
        other.result()


def first_compilation_in_threads():
    """The second thread is given every chance to redirect Numba's cache while the first has."""
    folder, backends, enable = numba.config.CACHE_DIR, [cpu(), cpu()], Dispatcher.enable_caching
    first_inside, second_inside = threading.Event(), threading.Event()

    def enable_slowly(dispatcher):
        if threading.current_thread() is threading.main_thread():
            second_inside.set()
            wait([first], 1)  # not for ever: the first may need the lock that this one holds
        elif not first_inside.is_set():
            first_inside.set()
            second_inside.wait(1)
        enable(dispatcher)

    Dispatcher.enable_caching = enable_slowly
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(launch, backends[0], count_up)
        first_inside.wait()
        assert launch(backends[1], count_up) == first.result() == [0, 1, 2, 3]
    assert folder == numba.config.CACHE_DIR


def overlapping_contexts():
    """The first thread to enter is the first to leave."""
    from boltzdyn_kernels.cpu.backend import CpuBackend

    first, second = CpuBackend(threads=1).active(), cpu().active()
    before = blas_threads(), numba.get_num_threads()
    assert before == ({2}, 2)
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        assert (numba.get_num_threads(), other.submit(numba.get_num_threads).result()) == (1, 2)
        first.__exit__(None, None, None)
        assert other.submit(blas_threads).result() == {1}
        assert in_child(blas_threads) == {2}
        other.submit(second.__exit__, None, None, None).result()
        assert (blas_threads(), numba.get_num_threads()) == before


if __name__ == "__main__":
    globals()[sys.argv[1]]()
