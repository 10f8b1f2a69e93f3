"""Lengthy kernels on Python's threads.

Numba's own threads start sooner, but to use them it optimises a kernel five times over. For a
whole loop over time, that is most of the wait for its first call.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock

from boltzdyn_kernels.cpu.compiler import compile_cached, inlined
from boltzdyn_kernels.portable import Function, rebind

body: Any = None  # bound anew in each copy of `over_share`


def over_share(part: int, parts: int, blocks: int, arguments: tuple[Any, ...]) -> None:
    for block in range(part, blocks, parts):
        body(block, *arguments)


def pooled_for(kernel: Function, arguments: tuple[Any, ...], threads: int) -> Function:
    """As `compiled_for`."""
    with global_compiler_lock:
        share = _compile(kernel, tuple(numba.typeof(argument) for argument in arguments))

    def run(blocks: int, given: tuple[Any, ...]) -> None:
        parts = max(min(threads, blocks), 1)
        with ThreadPoolExecutor(parts) as pool:  # one that was kept would be dead after a fork
            others = [pool.submit(share, part, parts, blocks, given) for part in range(1, parts)]
            share(0, parts, blocks, given)
            for other in others:
                other.result()

    return run


@cache
def _compile(kernel: Function, kinds: tuple[Any, ...]) -> Function:
    function = rebind(over_share, {"body": inlined(kernel)})
    signature = numba.int64, numba.int64, numba.int64, numba.types.Tuple(kinds)
    return compile_cached(function, kernel, signature, parallel=False)
