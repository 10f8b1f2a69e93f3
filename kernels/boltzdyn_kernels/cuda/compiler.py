"""Turning plain functions into CUDA kernels. The only place that imports numba-cuda."""

from functools import cache
from typing import Any

import numpy as np
from numba import cuda
from numba.core.compiler_lock import global_compiler_lock

from boltzdyn_kernels.cache import entry_name, load_or_compile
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


def type_of(argument: Any) -> Any:
    from numba.cuda.typing.typeof import typeof  # the simulator has none

    return typeof(argument)


def compiled_for(kernel: Function, arguments: tuple[Any, ...]) -> Any:
    """A kernel for arguments of just these types. It would misread any others."""
    with global_compiler_lock:
        return _compile(kernel, type_of(arguments))


@cache
def _compile(kernel: Function, kinds: Any) -> Any:
    import numba_cuda  # type: ignore[import-untyped]

    card = cuda.get_current_device().compute_capability
    target = card, cuda.runtime.get_version(), numba_cuda.__version__
    function = entry_point(kernel)
    function.__qualname__ = entry_name(kernel, str(kinds), target)
    compiled = cuda.jit(function)
    load_or_compile(compiled, (kinds,))
    compiled.overloads[kinds,].bind()  # or the first launch would load it onto the card
    # Launches now skip the slow typing of their arguments, as after `specialize`, which cannot
    # use a cache.
    compiled._specialized = True
    return compiled


def simulated(kernel: Function) -> Any:
    """A kernel for the simulator, which knows no types."""
    return cuda.jit(entry_point(kernel))


@cache
def as_stream(pointer: int) -> Any:
    """Numba's name for a CuPy stream."""
    return cuda.external_stream(pointer) if pointer else 0


def as_argument(array: Any) -> Any:
    """Numba's view of a CuPy array. It names no stream, as it may outlive the current one."""
    return cuda.from_cuda_array_interface(array.__cuda_array_interface__ | {"stream": None})


def is_simulated() -> bool:
    return bool(cuda.cudadrv.__name__.endswith("simulator.cudadrv"))
