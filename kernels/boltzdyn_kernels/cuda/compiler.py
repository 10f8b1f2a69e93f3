"""Turning plain functions into CUDA kernels. The only place that imports numba-cuda."""

from functools import cache
from typing import Any

import numpy as np
from numba import cuda

from boltzdyn_kernels.portable import Function, across, barrier, link, rebind

# NumPy 2.5 dropped this name, which numba-cuda 0.30 looks up when it first compiles. It is a
# string because linters replace the attribute with `vstack`.
vars(np).setdefault("row_stack", np.vstack)

body: Any = None  # bound anew in each copy of `over_grid`


def share_of_columns(columns: int) -> range:
    return range(cuda.threadIdx.x, columns, cuda.blockDim.x)


def wait_for_block() -> None:
    cuda.syncthreads()


REPLACEMENTS: dict[Function, Function] = {across: share_of_columns, barrier: wait_for_block}


def over_grid(arguments: tuple[Any, ...]) -> None:
    body(np.int64(cuda.blockIdx.x), *arguments)


@cache
def on_device(function: Function) -> Function:
    """A function, with all its helpers, for kernels to call."""
    linked = REPLACEMENTS.get(function) or link(function, on_device)
    return cuda.jit(device=True)(linked)  # type: ignore[no-any-return]


def entry_point(kernel: Function) -> Function:
    """A plain function that runs one block of a kernel; it takes the arguments as a tuple."""
    function = rebind(over_grid, {"body": on_device(kernel)})
    function.__name__ = function.__qualname__ = kernel.__name__
    return function


@cache
def launchable(kernel: Function) -> Any:
    """A kernel that compiles at its first launch."""
    return cuda.jit(entry_point(kernel))


def as_argument(array: Any) -> Any:
    """Numba's view of a CuPy array. Both use the default stream, so nothing need wait."""
    return cuda.from_cuda_array_interface(array.__cuda_array_interface__, sync=False)


def is_simulated() -> bool:
    return bool(cuda.cudadrv.__name__.endswith("simulator.cudadrv"))
