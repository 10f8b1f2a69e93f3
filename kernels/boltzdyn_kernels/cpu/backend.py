"""The CPU back end."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import linalg, special

from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.cpu import blas, small_products, sparse_products
from boltzdyn_kernels.cpu.compiler import compiled_for, team
from boltzdyn_kernels.cpu.threads import limited, lost_in_fork, thread_safe, usable_threads
from boltzdyn_kernels.cpu.tiles import TILE
from boltzdyn_kernels.portable import Array, Function

CACHE_LINE = 64
MOST_SCRATCH = 64  # arrays; trajectories of unequal length bring new shapes without end
TINY = 2**15  # multiplications that NumPy has finished before a kernel could be launched
LIFTS = 0, 4, 64, 1024, 2**16  # of a singular diagonal, in roundings of its largest value
STRIDED = (
    blas.multiply, small_products.multiply, sparse_products.compress, sparse_products.multiply,
)  # fmt: skip


class CpuBackend(Backend):
    name = "cpu"
    has_gram_root = True

    def __init__(self, dtype: DTypeLike = np.float32, threads: int | None = None) -> None:
        super().__init__(dtype)
        self.threads = usable_threads(threads)
        self._compiled: dict[tuple[Function, int], Function] = {}
        self._team = 0
        self._scratch: dict[tuple[Any, ...], Array] = {}
        self._own_products = small_products.beat_blas()
        self._panels = self.zeros(self.threads, *small_products.PANEL)
        self._gemm = blas.routine("gemm", self.dtype)

    def _zeros(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        size = math.prod(shape) * dtype.itemsize
        space = np.zeros(size + CACHE_LINE, np.uint8)
        skip = -space.ctypes.data % CACHE_LINE
        return space[skip : skip + size].view(dtype).reshape(shape)

    def empty(self, *shape: int) -> Array:
        return np.empty(shape, self.dtype)

    def scratch(self, *name_and_shape: Any, dtype: DTypeLike | None = None) -> Array:
        """An array that a kernel may overwrite, the same one for the same name and shape."""
        if name_and_shape not in self._scratch:
            if len(self._scratch) >= MOST_SCRATCH:
                self._scratch.clear()
            kind = np.dtype(dtype or self.dtype)
            self._scratch[name_and_shape] = self._zeros(name_and_shape[1:], kind)
        return self._scratch[name_and_shape]

    def run(self, kernel: Function, blocks: int, *arguments: Any) -> None:
        threads = 1 if lost_in_fork() else self.threads  # the blocks and results stay the same
        compiled = self._compiled.get((kernel, threads))
        if compiled is None:
            with self._compiling():
                compiled = compiled_for(kernel, arguments, kernel in STRIDED)
                if threads > 1:
                    self._team = team()
                    compiled = thread_safe(compiled)
            self._compiled[kernel, threads] = compiled
        self.issue(compiled, self._team, threads, blocks, arguments)

    def bind(self, kernel: Function, *arguments: Any) -> Callable[[], None]:
        """One block of a kernel on these very arrays, for calls where microseconds matter."""
        (compiled,) = compiled_for(kernel, arguments).overloads.values()  # type: ignore[attr-defined]
        return partial(compiled.entry_point, 0, 1, 1, arguments)

    def multiply(self, left: Array, right: Array, out: Array, accumulate: bool = False) -> None:
        if (len(left), right.shape[1]) != out.shape or left.shape[1] != len(right):
            raise ValueError(f"Cannot multiply {left.shape} by {right.shape} into {out.shape}.")
        if len(left) == 1 or out.size * len(right) <= TINY:  # one row would not repay packing
            self.issue(_multiply_tiny, left, right, out, accumulate)
        elif self._own_products and small_products.suits(left, right):
            self._multiply_small(left, right, out, accumulate, small_products.FULL)
        else:
            parts = self.threads
            self.run(blas.multiply, parts, parts, self._gemm, left, right, out, accumulate)

    def multiply_sparse(
        self, left: Array, right: Array, out: Array, accumulate: bool = False
    ) -> None:
        self.issue(self._multiply_sparse, left, right, out, accumulate)  # it looks at the values

    def _multiply_sparse(self, left: Array, right: Array, out: Array, accumulate: bool) -> None:
        if sparse_products.suits(left, right, out):
            panels = sparse_products.panels(len(right))
            ends = self.scratch("ends", len(left), panels, dtype=np.uint32)
            places = self.scratch("places", *left.shape, dtype=np.uint8)
            listed = ends, places, self.scratch("amounts", *left.shape)
            self.run(sparse_products.compress, len(left), *listed, left)
            if ends[:, -1].sum() <= sparse_products.DENSEST * left.size:
                packed = self.scratch("packed", self.threads, sparse_products.DEPTH + 1, TILE)
                sums = self.scratch("sums", self.threads, len(left), TILE)
                arguments = packed, sums, *listed, right, out, accumulate
                self.run(sparse_products.multiply, self.threads, *arguments)
                return
        self.multiply(left, right, out, accumulate)

    def normal_cdf(self, scores: Array) -> Array:
        return special.ndtr(scores)  # type: ignore[no-any-return]

    def _multiply_small(self, *arguments: Any) -> None:
        self.run(small_products.multiply, self.threads, self._panels, *arguments)

    def gram_root(self, weights: Array, root: Array) -> None:
        parts = self.scratch("gram", self.threads, *root.shape)
        self.run(blas.gram, self.threads, blas.routine("syrk", self.dtype), weights, parts)
        self.issue(_cholesky, parts, root)

    def multiply_triangular(self, left: Array, root: Array, out: Array, transposed: bool) -> None:
        if not (self._own_products and small_products.suits(left, root)):
            super().multiply_triangular(left, root, out, transposed)
        elif transposed:
            self._multiply_small(left, root.T, out, False, small_products.LOWER)
        else:
            self._multiply_small(left, root, out, False, small_products.UPPER)

    def _clock(self) -> float:
        """One thread is timed by the processor, so that other jobs on the machine do not count."""
        return time.process_time() if self.threads == 1 else super()._clock()

    def active(self) -> AbstractContextManager[object]:
        return limited(self.threads)


def _multiply_tiny(left: Array, right: Array, out: Array, accumulate: bool) -> None:
    out[...] = left @ right + out if accumulate else left @ right


def _cholesky(parts: Array, root: Array) -> None:
    """Factor the sum of some upper triangles, lifting its diagonal if rounding left it singular."""
    (potrf,) = linalg.get_lapack_funcs(("potrf",), (root,))
    for roundings in LIFTS:
        parts.sum(axis=0, out=root)
        root.flat[:: len(root) + 1] += roundings * np.spacing(root.diagonal().max())
        if not potrf(root.T, lower=True, overwrite_a=True, clean=True)[1]:
            return
    root.fill(np.nan)  # the weights are not finite
