"""The small interface that all mathematics is written against."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from boltzdyn_kernels.portable import Array, Function


class DeviceError(RuntimeError):
    """The device is absent, or too small."""


class Backend(ABC):
    """Arrays, kernels and matrix products on one device, in one precision."""

    name: str
    threads = 1  # on the host

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        self.dtype = np.dtype(dtype)
        self.real: Any = self.dtype.type  # kernels take their scalars in the arrays' precision
        self._compile_seconds = 0.0

    @abstractmethod
    def zeros(self, *shape: int, dtype: DTypeLike | None = None) -> Array:
        """A new array on the device."""

    @abstractmethod
    def write(self, out: Array, values: ArrayLike) -> None:
        """Copy from the host into an existing array."""

    @abstractmethod
    def download(self, array: Array) -> Array:
        """A copy on the host."""

    @abstractmethod
    def run(self, kernel: Function, blocks: int, *arguments: Any) -> None:
        """Run a kernel once for each block."""

    @abstractmethod
    def multiply(self, left: Array, right: Array, out: Array, accumulate: bool = False) -> None:
        """Put, or add, a matrix product in `out`. Transposes and slices are welcome."""

    def empty(self, *shape: int) -> Array:
        """A new array that is about to be overwritten."""
        return self.zeros(*shape)

    def product(self, left: Array, right: Array) -> Array:
        """A matrix product, as a new array."""
        out = self.empty(len(left), right.shape[1])
        self.multiply(left, right, out)
        return out

    def multiply_sparse(
        self, left: Array, right: Array, out: Array, accumulate: bool = False
    ) -> None:
        """`multiply`, where `left` may well be mostly zeros."""
        self.multiply(left, right, out, accumulate)

    @abstractmethod
    def normal_cdf(self, scores: Array) -> Array:
        """Φ, which NumPy lacks."""

    def upload(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Array:
        """A copy on the device."""
        out = self.zeros(*np.shape(values), dtype=dtype)
        self.write(out, values)
        return out

    def gram_root(self, weights: Array, bias: Array, root: Array, centre: Array) -> bool:
        """Factor WᵀW = RᵀR, R upper triangular, and solve centre · R = bias · W.

        Returns False where that cannot be done, or not without waiting for the device.
        """
        return False

    def multiply_triangular(self, left: Array, root: Array, out: Array, transposed: bool) -> None:
        """`multiply` by a root from `gram_root`, or by its transpose; its zeros may be skipped."""
        self.multiply(left, root.T if transposed else root, out)

    def seconds(self) -> float:
        """A clock for the cost of work on this device. It stands while kernels compile or load."""
        return self._clock() - self._compile_seconds

    def _clock(self) -> float:
        return time.perf_counter()

    @contextmanager
    def _compiling(self) -> Iterator[None]:
        began = self._clock()
        try:
            yield
        finally:
            self._compile_seconds += self._clock() - began

    def active(self) -> AbstractContextManager[object]:
        """The context in which to compute: it sets thread counts or explains device errors."""
        return nullcontext()
