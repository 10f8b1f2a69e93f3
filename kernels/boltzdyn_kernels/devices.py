"""Choosing a back end."""

import importlib.util

import numpy as np
from numpy.typing import DTypeLike

from boltzdyn_kernels.backend import Backend, DeviceError

DEVICES = ("auto", "cpu", "cuda")


def open_backend(
    device: str = "auto", threads: int | None = None, dtype: DTypeLike = np.float32
) -> Backend:
    """The back end for a device; `auto` is a working GPU if there is one, or else the CPU."""
    if device not in DEVICES:
        raise DeviceError(f"Unknown device {device!r}. Choose one of {', '.join(DEVICES)}.")
    if device != "cpu":
        obstacle = cuda_obstacle()
        if obstacle is None:
            from boltzdyn_kernels.cuda.backend import CudaBackend

            return CudaBackend(dtype)
        if device == "cuda":
            raise DeviceError(f"The device 'cuda' cannot be used: {obstacle}. Or choose 'cpu'.")

    from boltzdyn_kernels.cpu.backend import CpuBackend

    return CpuBackend(dtype, threads)


def cuda_obstacle() -> str | None:
    """Why CUDA cannot be used here, or None if it can."""
    for module, package in (("cupy", "CuPy"), ("numba_cuda", "numba-cuda")):
        if importlib.util.find_spec(module) is None:
            return f"{package} is not installed. Install boltzdyn's extra cuda12 or cuda13"
    try:
        import cupy

        if cupy.cuda.runtime.getDeviceCount() == 0:
            return "no GPU is visible. Check CUDA_VISIBLE_DEVICES"
    except (ImportError, RuntimeError) as error:
        reason = str(error).strip().splitlines()[0]
        return f"CuPy reaches no GPU ({reason}). Check the NVIDIA driver"
    return None
