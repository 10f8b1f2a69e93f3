"""Turning plain functions into threaded machine code, on first use."""

from functools import cache
from typing import Any

import numba
from numba import prange

from boltzdyn_kernels import lateral
from boltzdyn_kernels.cpu import elementary
from boltzdyn_kernels.cpu.cache import compile_cached
from boltzdyn_kernels.cpu.lateral import add_lateral
from boltzdyn_kernels.portable import Function, across, link, rebind

OPTIONS = {
    "fastmath": {"contract"},  # the other flags would hide the NaNs of a diverging run
    "error_model": "numpy",
    "forceinline": True,
    "_nrt": False,  # kernels allocate nothing, and counting references to rows is slow
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}

REPLACEMENTS = elementary.REPLACEMENTS | {lateral.add_lateral: add_lateral}

body: Any = None  # bound anew in each copy of `over_blocks`


@cache
def inlined(function: Function) -> Function:
    """A function, with all its helpers, for compiled code to call."""
    if function is across:
        return range
    linked = link(REPLACEMENTS.get(function, function), inlined)
    return numba.njit(**OPTIONS)(linked)  # type: ignore[no-any-return]


def over_blocks(blocks: int, arguments: tuple[Any, ...]) -> None:
    for block in prange(blocks):
        body(numba.int64(block), *arguments)


def compiled_for(kernel: Function, arguments: tuple[Any, ...], strided: bool = False) -> Function:
    """A kernel for arguments like these, with its blocks shared out over Numba's threads.

    With `strided`, arrays may have any layout, and all layouts share one compilation.
    """
    kinds = [numba.typeof(argument) for argument in arguments]
    if strided:
        kinds = [k.copy(layout="A") if isinstance(k, numba.types.Array) else k for k in kinds]
    return _compile(kernel, tuple(kinds))


@cache
def _compile(kernel: Function, kinds: tuple[Any, ...]) -> Function:
    function = rebind(over_blocks, {"body": inlined(kernel)})
    name = f"{kernel.__module__}.{kernel.__name__}".replace(".", "_")
    return compile_cached(function, name, (numba.int64, numba.types.Tuple(kinds)))
