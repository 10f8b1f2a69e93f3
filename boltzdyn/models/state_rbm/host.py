"""The one way from this family to its kernels, which are serial and in float64."""

from functools import cache
from typing import Any

import numpy as np

from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.portable import Function


@cache
def backend() -> Backend:
    return open_backend("cpu", 1, np.float64)


def run(kernel: Function, *arguments: Any) -> None:
    """Arrays that the kernel changes must be contiguous already, as any other is copied."""
    plain = (np.ascontiguousarray(a) if isinstance(a, np.ndarray) else a for a in arguments)
    backend().run(kernel, 1, *plain)
