"""One source for both devices.

A kernel is a plain function `kernel(block, *arguments)`. A block, most often one
case of a batch, is independent of all others. Its columns are shared out by
`across(columns)`: over the threads of a CUDA block, while the CPU passes 0 and 1
and vectorises the loop.

Constants are float32, because a bare literal would promote float32 arithmetic to float64.
"""

import dis
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]  # on the device; CuPy's arrays follow NumPy's interface
Number: TypeAlias = Any  # a scalar of whichever width the compiler infers
Function: TypeAlias = Callable[..., Any]

ZERO = np.float32(0)
HALF = np.float32(0.5)
ONE = np.float32(1)

KERNELS: list[Function] = []
LENGTHY: list[Function] = []

AnyFunction = TypeVar("AnyFunction", bound=Function)


def kernel(function: AnyFunction) -> AnyFunction:
    """Mark a function as a kernel, which the tests then demand to see on both devices."""
    KERNELS.append(function)
    return function


def lengthy(function: AnyFunction) -> AnyFunction:
    """Mark a kernel that is worth sharing out over threads even when its arrays are small."""
    LENGTHY.append(function)
    return function


def across(columns: int) -> range:
    """A block's columns: a vectorised loop on the CPU, and a thread's share of them on the GPU.

    A column may only read what the same column wrote, or what was written before a `barrier`.
    """
    return range(columns)


def barrier() -> None:
    """Wait for the block's other threads, which must all come here. The CPU has none."""


def rebind(function: Function, replacements: Mapping[str, object]) -> Function:
    """Copy a function, giving some of its global names another meaning."""
    return FunctionType(function.__code__, {**function.__globals__, **replacements})


def link(function: Function, compile_helper: Callable[[Function], Function]) -> Function:
    """Copy a function so that it calls compiled versions of this package's plain helpers."""
    names = {step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL"}
    used = {name: function.__globals__.get(name) for name in names}
    helpers = {
        name: compile_helper(value)
        for name, value in used.items()
        if isinstance(value, FunctionType) and value.__module__.startswith("boltzdyn_kernels")
    }
    return rebind(function, helpers)
