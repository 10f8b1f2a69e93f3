"""The small interface that all mathematics is written against."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from boltzdyn_kernels.portable import Array, Function

Call = tuple[Function, tuple[Any, ...]]


class DeviceError(RuntimeError):
    """The device is absent, or too small."""


class DeviceWarning(UserWarning):
    """A device does not work as it should, so a slower way is taken."""


class Backend(ABC):
    """Arrays, kernels and matrix products on one device, in one precision."""

    name: str
    threads = 1  # on the host
    has_gram_root = False

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        self.dtype = np.dtype(dtype)
        self.real: Any = self.dtype.type  # kernels take their scalars in the arrays' precision
        self._compile_seconds = 0.0
        self._segments: list[list[Call]] | None = None  # while recording

    def zeros(self, *shape: int, dtype: DTypeLike | None = None) -> Array:
        """A new array on the device."""
        self.refuse_if_recording("a new array of zeros")
        return self._zeros(shape, self.dtype if dtype is None else np.dtype(dtype))

    @abstractmethod
    def empty(self, *shape: int) -> Array:
        """A new array that is about to be overwritten. A recording keeps it for its replays."""

    def write(self, out: Array, values: ArrayLike) -> None:
        """Copy from the host into an existing array."""
        self.refuse_if_recording("a copy from the host")
        self._write(out, values)

    def download(self, array: Array) -> Array:
        """A copy on the host."""
        self.refuse_if_recording("a copy to the host")
        return self._download(array)

    @abstractmethod
    def _zeros(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array: ...

    def _write(self, out: Array, values: ArrayLike) -> None:
        out[...] = values

    def _download(self, array: Array) -> Array:
        return array.copy()

    @abstractmethod
    def run(self, kernel: Function, blocks: int, *arguments: Any) -> None:
        """Run a kernel once for each block."""

    @abstractmethod
    def multiply(self, left: Array, right: Array, out: Array, accumulate: bool = False) -> None:
        """Put, or add, a matrix product in `out`. Transposes and slices are welcome."""

    def issue(self, function: Function, *arguments: Any) -> None:
        """Do some work on the device, as one call of any recording that is being made."""
        if (segments := self._segments) is None:
            function(*arguments)
            return
        self._segments = None
        try:
            function(*arguments)
        finally:
            self._segments = segments
        segments[-1].append((function, arguments))

    @contextmanager
    def recording(self) -> Iterator[list[list[Call]]]:
        """Carry out kernels and products as usual, and list them, in segments."""
        self._segments = [[]]
        try:
            yield self._segments
        finally:
            self._segments = None

    def cut(self) -> None:
        """Begin a new segment of any recording."""
        if self._segments is not None:
            self._segments.append([])

    def refuse_if_recording(self, operation: str) -> None:
        if self._segments is not None:
            raise RuntimeError(f"A replay would leave out {operation}, so it cannot be recorded.")

    def replayable(self, calls: Sequence[Call]) -> Callable[[], None]:
        """A function that makes recorded calls again, on the same arrays."""

        def replay() -> None:
            for function, arguments in calls:
                function(*arguments)

        return replay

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

    def gram_root(self, weights: Array, root: Array) -> None:
        """Factor WᵀW = RᵀR, with R upper triangular, if the back end `has_gram_root`."""
        raise NotImplementedError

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
