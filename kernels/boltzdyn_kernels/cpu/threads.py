"""Numba's and BLAS's threads, which all fits in a process share, and what a fork does to them."""

import multiprocessing
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from threadpoolctl import ThreadpoolController

from boltzdyn_kernels.portable import Function

_counts_lock = threading.RLock()
_launch_lock = threading.Lock()
_computing: list[int] = []  # a Python thread's identifier for each open `limited`
_blas_before: dict[Any, int] = {}  # the process-wide counts before the first of those


def _openmp_started() -> bool:
    """Numba's other threading layers start their threads again after a fork."""
    try:
        return bool(numba.threading_layer() == "omp")
    except ValueError:  # no layer has started
        return False


# A worker that imports this module only now may have been forked with Numba's threads running.
_lost = multiprocessing.parent_process() is not None and _openmp_started()


def lost_in_fork() -> bool:
    """Whether Numba's threads stayed behind in a parent. Using them would then end the process."""
    return _lost


def usable_threads(wanted: int | None = None) -> int:
    """As many threads as wanted, or as OMP_NUM_THREADS says, or as the process has cores for."""
    most = int(numba.config.NUMBA_NUM_THREADS)
    if hasattr(os, "sched_getaffinity"):
        most = min(most, len(os.sched_getaffinity(0)))
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return min(most, wanted or (int(setting) if setting.isdigit() else 0) or _quota())


def _quota() -> int:
    from joblib import cpu_count  # which knows of a container's share of the cores

    return int(cpu_count())


def thread_safe(launch: Function) -> Function:
    """A compiled parallel loop that any Python thread may launch at any time."""
    if numba.threading_layer() != "workqueue":  # the one layer that aborts if launches overlap
        return launch

    def in_turn(*arguments: Any) -> None:
        with _launch_lock:
            launch(*arguments)

    return in_turn


@contextmanager
def limited(threads: int) -> Iterator[None]:
    """Give this Python thread so many of Numba's threads, and hold BLAS to one.

    BLAS's count is mostly process-wide, so only the last Python thread to leave restores it.
    """
    with _counts_lock:
        numba_before = _swap_numba_threads(threads)
        found = {library: library.num_threads for library in _blas().lib_controllers}
        own = {library: count for library, count in found.items() if _counts_by_thread(library)}
        if not _computing:
            _blas_before.update({library: found[library] for library in found.keys() - own})
        _computing.append(threading.get_ident())
        _set_blas_threads(dict.fromkeys(found, 1))
    try:
        yield
    finally:
        with _counts_lock:
            _computing.remove(threading.get_ident())
            _set_blas_threads(own if _computing else own | _blas_before)
            _swap_numba_threads(numba_before)


def _swap_numba_threads(threads: int) -> int:
    if _lost:  # even asking takes a lock that is shared with the parent
        return threads
    before = int(numba.get_num_threads())
    numba.set_num_threads(threads)
    return before


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _counts_by_thread(library: Any) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


def _set_blas_threads(counts: Mapping[Any, int]) -> None:
    for library, count in counts.items():
        library.set_num_threads(count)
    # threadpoolctl ignores all other Python threads until this one has left a limit.
    with _blas().limit():
        pass


def _hold_locks() -> None:
    """Make a fork wait, as a lock that another thread holds would stay shut in the child."""
    global_compiler_lock.acquire()
    _counts_lock.acquire()
    _launch_lock.acquire()


def _release_locks() -> None:
    _launch_lock.release()
    _counts_lock.release()
    global_compiler_lock.release()


def _start_child() -> None:
    """Only the thread that forked lives on."""
    global _lost
    _lost = _openmp_started()
    _release_locks()
    if _computing:
        _computing[:] = [thread for thread in _computing if thread == threading.get_ident()]
        if not _computing:
            _set_blas_threads(_blas_before)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_hold_locks, after_in_parent=_release_locks, after_in_child=_start_child
    )
