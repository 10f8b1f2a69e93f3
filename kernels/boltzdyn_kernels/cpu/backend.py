"""The CPU back end."""

import math
import time
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import linalg, special

from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.cpu import blas, small_products, sparse_products
from boltzdyn_kernels.cpu.compiler import compiled_for
from boltzdyn_kernels.cpu.pooled import pooled_for
from boltzdyn_kernels.cpu.threads import limited, lost_in_fork, usable_threads
from boltzdyn_kernels.cpu.tiles import TILE
from boltzdyn_kernels.portable import LENGTHY, Array, Function

CACHE_LINE = 64
MOST_SCRATCH = 64  # arrays; trajectories of unequal length bring new shapes without end
TINY = 2**15  # multiplications that NumPy has finished before a kernel could be launched
WORST_PIVOT = 1e-2  # a root whose diagonal spans more than this loses too many float32 digits
STRIDED = (
    blas.multiply, small_products.multiply, sparse_products.compress, sparse_products.multiply,
)  # fmt: skip


class CpuBackend(Backend):
    name = "cpu"

    def __init__(self, dtype: DTypeLike = np.float32, threads: int | None = None) -> None:
        super().__init__(dtype)
        self.threads = usable_threads(threads)
        self._compiled: dict[tuple[Function, bool], Function] = {}
        self._scratch: dict[tuple[Any, ...], Array] = {}
        self._own_products = small_products.beat_blas()
        self._panels = self.zeros(self.threads, *small_products.PANEL)
        self._gemm = blas.routine("gemm", self.dtype)

    def zeros(self, *shape: int, dtype: DTypeLike | None = None) -> Array:
        kind = self.dtype if dtype is None else np.dtype(dtype)
        size = math.prod(shape) * kind.itemsize
        space = np.zeros(size + CACHE_LINE, np.uint8)
        skip = -space.ctypes.data % CACHE_LINE
        return space[skip : skip + size].view(kind).reshape(shape)

    def empty(self, *shape: int) -> Array:
        return np.empty(shape, self.dtype)

    def scratch(self, *name_and_shape: Any, dtype: DTypeLike | None = None) -> Array:
        """An array that a kernel may overwrite, the same one for the same name and shape."""
        if name_and_shape not in self._scratch:
            if len(self._scratch) >= MOST_SCRATCH:
                self._scratch.clear()
            self._scratch[name_and_shape] = self.zeros(*name_and_shape[1:], dtype=dtype)
        return self._scratch[name_and_shape]

    def write(self, out: Array, values: ArrayLike) -> None:
        out[...] = values

    def download(self, array: Array) -> Array:
        return array.copy()

    def run(self, kernel: Function, blocks: int, *arguments: Any) -> None:
        serial = lost_in_fork()  # the blocks stay the same, and so do the results
        compiled = self._compiled.get((kernel, serial))
        if compiled is None:
            with self._compiling():
                if kernel in LENGTHY:
                    compiled = pooled_for(kernel, arguments, self.threads)
                else:
                    compiled = compiled_for(kernel, arguments, kernel in STRIDED, serial)
            self._compiled[kernel, serial] = compiled
        compiled(blocks, arguments)

    def multiply(self, left: Array, right: Array, out: Array, accumulate: bool = False) -> None:
        if (len(left), right.shape[1]) != out.shape or left.shape[1] != len(right):
            raise ValueError(f"Cannot multiply {left.shape} by {right.shape} into {out.shape}.")
        if out.size * len(right) <= TINY:
            out[...] = left @ right + out if accumulate else left @ right
        elif self._own_products and small_products.suits(left, right):
            self._multiply_small(left, right, out, accumulate, small_products.FULL)
        else:
            parts = self.threads
            self.run(blas.multiply, parts, parts, self._gemm, left, right, out, accumulate)

    def multiply_sparse(
        self, left: Array, right: Array, out: Array, accumulate: bool = False
    ) -> None:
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

    def gram_root(self, weights: Array, bias: Array, root: Array, centre: Array) -> bool:
        parts = self.scratch("gram", self.threads, *root.shape)
        self.run(blas.gram, self.threads, blas.routine("syrk", self.dtype), weights, parts)
        parts.sum(axis=0, out=root)
        potrf, trtrs = linalg.get_lapack_funcs(("potrf", "trtrs"), (root,))
        _, failure = potrf(root.T, lower=True, overwrite_a=True, clean=True)
        pivots = root.diagonal()
        if failure or not pivots.min() > WORST_PIVOT * pivots.max():
            return False
        centre[0] = trtrs(root.T, bias[0] @ weights, lower=True)[0]
        return True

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
