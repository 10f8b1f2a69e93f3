"""Turning plain functions into threaded machine code, on first use."""

from functools import cache
from typing import Any

import numba
from numba import prange
from numba.core.compiler_lock import global_compiler_lock

from boltzdyn_kernels import lateral
from boltzdyn_kernels.cache import entry_name, load_or_compile
from boltzdyn_kernels.cpu import elementary
from boltzdyn_kernels.cpu.lateral import add_lateral
from boltzdyn_kernels.cpu.threads import thread_safe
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


def compiled_for(
    kernel: Function, arguments: tuple[Any, ...], strided: bool = False, serial: bool = False
) -> Function:
    """A kernel for arguments like these, with its blocks shared out over Numba's threads.

    With `strided`, arrays may have any layout, and all layouts share one compilation.
    With `serial`, the calling thread runs all the blocks.
    """
    kinds = [numba.typeof(argument) for argument in arguments]
    if strided:
        kinds = [k.copy(layout="A") if isinstance(k, numba.types.Array) else k for k in kinds]
    with global_compiler_lock:
        compiled = _compile(kernel, tuple(kinds), serial)
    return compiled if serial else thread_safe(compiled)


@cache
def _compile(kernel: Function, kinds: tuple[Any, ...], serial: bool) -> Function:
    function = rebind(over_blocks, {"body": inlined(kernel)})
    signature = numba.int64, numba.types.Tuple(kinds)
    return compile_cached(function, kernel, signature, parallel=not serial)


def compile_cached(
    function: Function, kernel: Function, signature: tuple[object, ...], parallel: bool
) -> Function:
    """Compile a loop over a kernel's blocks, or load it. The caller holds the compiler lock."""
    function.__qualname__ = entry_name(kernel, str(signature), parallel)
    compiled = numba.njit(parallel=parallel, nogil=True, error_model="numpy")(function)
    load_or_compile(compiled, signature)
    return compiled  # type: ignore[no-any-return]
