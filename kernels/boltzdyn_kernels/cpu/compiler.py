"""Turning plain functions into threaded machine code, on first use."""

from functools import cache
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock

from boltzdyn_kernels import lateral, vectors
from boltzdyn_kernels.cache import entry_name, load_or_compile
from boltzdyn_kernels.cpu import elementary
from boltzdyn_kernels.cpu import vectors as own_vectors
from boltzdyn_kernels.cpu.lateral import add_lateral
from boltzdyn_kernels.cpu.launch import launch, over_parts, values_in
from boltzdyn_kernels.portable import LENGTHY, Function, across, link, rebind

OPTIONS = {
    "fastmath": {"contract"},  # the other flags would hide the NaNs of a diverging run
    "error_model": "numpy",
    "forceinline": True,
    "_nrt": False,  # kernels allocate nothing, and counting references to rows is slow
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}

REPLACEMENTS = (
    elementary.REPLACEMENTS | own_vectors.REPLACEMENTS | {lateral.add_lateral: add_lateral}
)

FEWEST_SHARED = 2**13  # values in a kernel's arrays; fewer are done before a second thread wakes

# These are bound anew in each copy of `over_blocks`.
body: Any = None
fewest_shared = 0


@cache
def inlined(function: Function) -> Function:
    """A function, with all its helpers, for compiled code to call."""
    if function is across:
        return range
    linked = link(REPLACEMENTS.get(function, function), inlined)
    any_order = {"fastmath": {"contract", "reassoc"}} if function is vectors.dot else {}
    return numba.njit(**OPTIONS | any_order)(linked)  # type: ignore[no-any-return]


def over_blocks(team: int, threads: int, blocks: int, arguments: tuple[Any, ...]) -> None:
    parts = min(threads, blocks) if values_in(arguments) >= fewest_shared else 1
    launch(body, team, parts, blocks, arguments)


def compiled_for(kernel: Function, arguments: tuple[Any, ...], strided: bool = False) -> Function:
    """A kernel for arguments like these. It takes `team()`, the threads, the blocks and those.

    With `strided`, arrays may have any layout, and all layouts share one compilation.
    """
    kinds = [numba.typeof(argument) for argument in arguments]
    if strided:
        kinds = [k.copy(layout="A") if isinstance(k, numba.types.Array) else k for k in kinds]
    with global_compiler_lock:
        return _compile(kernel, tuple(kinds))


@cache
def _compile(kernel: Function, kinds: tuple[Any, ...]) -> Function:
    fewest = 0 if kernel in LENGTHY else FEWEST_SHARED
    function = rebind(over_blocks, {"body": inlined(kernel), "fewest_shared": fewest})
    signature = *[numba.int64] * 3, numba.types.Tuple(kinds)
    return _cached(function, kernel, signature, _nrt=False, no_cfunc_wrapper=True)


def team() -> int:
    """The address of the loop that shares a task out over Numba's threads."""
    with global_compiler_lock:
        (loop,) = _loop().overloads.values()
        return int(loop.library.get_pointer_to_function(loop.fndesc.llvm_cfunc_wrapper_name))


@cache
def _loop() -> Any:
    signature = (numba.int64,) * 3
    return _cached(
        rebind(over_parts, {}), over_parts, signature, parallel=True, no_cfunc_wrapper=False
    )


def _cached(
    function: Function, kernel: Function, signature: tuple[object, ...], **options: bool
) -> Function:
    """Compile a function, or load it. The caller holds the compiler lock."""
    function.__qualname__ = entry_name(kernel, str(signature))
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    load_or_compile(compiled, signature)
    return compiled  # type: ignore[no-any-return]
