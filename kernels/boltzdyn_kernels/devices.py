"""Choosing a back end."""

import importlib.util
import os
import warnings
from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from boltzdyn_kernels.backend import Backend, DeviceError, DeviceWarning

DEVICES = ("auto", "cpu", "cuda")


def open_backend(
    device: str = "auto", threads: int | None = None, dtype: DTypeLike = np.float32
) -> Backend:
    """The back end for a device; `auto` is a working GPU if there is one, or else the CPU."""
    if device not in DEVICES:
        raise DeviceError(f"Unknown device {device!r}. Choose one of {', '.join(DEVICES)}.")
    if device == "cuda" and (obstacle := cuda_obstacle()):
        raise DeviceError(f"The device 'cuda' cannot be used: {obstacle}. Or choose 'cpu'.")
    if device == "cuda" or (device == "auto" and _auto_takes_gpu(os.getpid())):
        from boltzdyn_kernels.cuda.backend import CudaBackend

        return CudaBackend(dtype)

    from boltzdyn_kernels.cpu.backend import CpuBackend

    return CpuBackend(dtype, threads)


def cuda_obstacle() -> str | None:
    """Why CUDA cannot be used here, or None if it can."""
    return why_no_gpu() or _probe_failure(os.getpid())


def why_no_gpu() -> str | None:
    """Why no GPU is in sight, or None if one is, whether or not it works."""
    for module, package in (("cupy", "CuPy"), ("numba_cuda", "numba-cuda")):
        if importlib.util.find_spec(module) is None:
            return f"{package} is not installed. Install boltzdyn's extra cuda12 or cuda13"
    try:
        import cupy

        if cupy.cuda.runtime.getDeviceCount() == 0:
            return "no GPU is visible. Check CUDA_VISIBLE_DEVICES"
    except (ImportError, RuntimeError) as error:
        return f"CuPy reaches no GPU ({_summary(error)}). Check the NVIDIA driver"
    return None


@cache
def _auto_takes_gpu(process: int) -> bool:
    """Cached by process, as a forked child cannot use the CUDA context that it inherits."""
    if why_no_gpu():
        return False
    if failure := _probe_failure(process):
        message = f"Computing on the CPU, as {failure}. Or choose the device 'cpu'."
        warnings.warn(message, DeviceWarning, stacklevel=3)
    return failure is None


@cache
def _probe_failure(process: int) -> str | None:
    try:
        from boltzdyn_kernels.cuda.backend import CudaBackend
        from boltzdyn_kernels.cuda.probe import probe

        probe(CudaBackend())
    except Exception as error:  # the compiler, the linker and the driver share no base class
        return (
            f"the GPU failed a test computation ({_summary(error)}). Check that it has free "
            "memory, and that boltzdyn's extra cuda12 or cuda13 suits the NVIDIA driver"
        )
    return None


def _summary(error: Exception) -> str:
    """Numba names the cause only on its second line, and then goes on for pages."""
    return " ".join([f"{type(error).__name__}:", *str(error).strip().splitlines()[:2]])
