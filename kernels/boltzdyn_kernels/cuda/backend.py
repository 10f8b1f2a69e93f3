"""The CUDA back end, and its stand-in for machines without a GPU."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from boltzdyn_kernels.backend import Backend, Call, DeviceError
from boltzdyn_kernels.cuda import blas, compiler
from boltzdyn_kernels.portable import Array, Function

MOST_VIEWS = 10_000
ADVICE = (
    "Shrink what sets that size (frames, batch_size, history, hidden units or factors), or choose "
    "the device 'cpu'."
)


class CudaBackend(Backend):
    name = "cuda"
    block_threads = 128

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.arrays = self._array_library()
        self._views: dict[tuple[Any, ...], tuple[Any, str]] = {}
        self._compiled: dict[tuple[Any, ...], Any] = {}

    def _array_library(self) -> Any:
        import cupy

        return cupy

    def _zeros(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        return self._allocate(self.arrays.zeros, shape, dtype)

    def empty(self, *shape: int) -> Array:
        return self._allocate(self.arrays.empty, shape, self.dtype)

    def _allocate(self, new: Function, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        try:
            return new(shape, dtype)  # type: ignore[no-any-return]
        except MemoryError as error:
            size = math.prod(shape) * dtype.itemsize / 2**30
            raise DeviceError(
                f"The GPU has no room for an array of shape {shape}, {size:.2f} GiB. {ADVICE}"
            ) from error

    def _write(self, out: Array, values: ArrayLike) -> None:
        out.set(np.ascontiguousarray(values, out.dtype))  # type: ignore[attr-defined]

    def _download(self, array: Array) -> Array:
        return self.arrays.asnumpy(array)  # type: ignore[no-any-return]

    def run(self, kernel: Function, blocks: int, *arguments: Any) -> None:
        if not blocks:  # the driver refuses an empty grid
            return
        array_type = self.arrays.ndarray
        typed = [self._view(a) if isinstance(a, array_type) else (a, type(a)) for a in arguments]
        converted, kinds = zip(*typed, strict=True)
        compiled = self._compiled.get((kernel, kinds))  # which checks no types itself
        if compiled is None:
            if np.ndarray in kinds:
                raise TypeError(f"The kernel {kernel.__name__} was given an array on the host.")
            with self._compiling():
                compiled = self._compiled[kernel, kinds] = self._compile(kernel, converted)
        self.issue(self._launch, compiled, blocks, converted, arguments)

    def _launch(self, compiled: Any, blocks: int, views: tuple[Any, ...], owners: object) -> None:
        """A recording must hold the `owners` of the views' memory."""
        compiled[blocks, self.block_threads, self._stream()](views)

    def _compile(self, kernel: Function, arguments: tuple[Any, ...]) -> Any:
        return compiler.compiled_for(kernel, arguments)

    def _stream(self) -> Any:
        """CuPy's current stream, so that kernels and array operations keep their order."""
        return compiler.as_stream(self.arrays.cuda.get_current_stream().ptr)

    def _view(self, array: Any) -> tuple[Any, str]:
        """Numba's view of an array, and the name of its type.

        Views are slow to make, and hold no memory: one is good for any array in its place.
        """
        key = array.data.ptr, array.shape, array.strides, array.dtype
        if key not in self._views:
            if len(self._views) >= MOST_VIEWS:
                self._views.clear()
            view = compiler.as_argument(array)
            self._views[key] = view, str(compiler.type_of(view))
        return self._views[key]

    def multiply(self, left: Array, right: Array, out: Array, accumulate: bool = False) -> None:
        if (len(left), right.shape[1]) != out.shape or left.shape[1] != len(right):
            raise ValueError(f"Cannot multiply {left.shape} by {right.shape} into {out.shape}.")
        if not out.size:
            return
        found = blas.operand(out)
        if found and found.form == blas.PLAIN and len(right):
            self.issue(self._gemm, self._operand(left), self._operand(right), out, accumulate)
        else:
            self.refuse_if_recording("a product that cuBLAS cannot form")
            product = self.product(left, right) if len(right) else 0
            out[...] = out + product if accumulate else product

    def _operand(self, matrix: Array) -> Array:
        if matrix.dtype == self.dtype and blas.operand(matrix):
            return matrix
        self.refuse_if_recording("a copy of an operand")
        return matrix.astype(self.dtype, order="C")

    def _gemm(self, left: Array, right: Array, out: Array, accumulate: bool) -> None:
        stream = self.arrays.cuda.get_current_stream().ptr
        self._cublas.multiply(left, right, out, accumulate, stream)

    @cached_property
    def _cublas(self) -> blas.Cublas:
        return blas.Cublas(blas.library(), self._zeros((blas.WORKSPACE,), np.dtype(np.uint8)))

    def replayable(self, calls: Sequence[Call]) -> Callable[[], None]:
        """A CUDA graph, launched on the current stream. Capturing it computes nothing."""
        issue_all = super().replayable(calls)
        with self._compiling(), self._capturing_stream as stream:
            stream.begin_capture()
            try:
                issue_all()
            finally:
                graph = stream.end_capture()

        def replay(calls: Sequence[Call] = calls) -> None:  # which keep the graph's arrays alive
            graph.launch()

        return replay

    @cached_property
    def _capturing_stream(self) -> Any:
        """The default stream cannot be captured."""
        return self.arrays.cuda.Stream(non_blocking=True)

    def normal_cdf(self, scores: Array) -> Array:
        from cupyx.scipy.special import ndtr

        return ndtr(scores)  # type: ignore[no-any-return]

    def _clock(self) -> float:
        self.arrays.cuda.get_current_stream().synchronize()  # launches return before their work
        return super()._clock()

    def _checked_solvers(self) -> AbstractContextManager[object]:
        """By default, CuPy returns nonsense where NumPy raises `LinAlgError`."""
        import cupyx

        return cupyx.errstate(linalg="raise")  # type: ignore[no-any-return]

    @contextmanager
    def active(self) -> Iterator[None]:
        with warnings.catch_warnings(), self._checked_solvers():
            warnings.filterwarnings("ignore", message=r"(?s).*Grid size \d+ will likely result")
            try:
                yield
            except MemoryError as error:  # CuPy's message gives the bytes that it wanted
                raise DeviceError(f"Out of memory: {error} {ADVICE}") from error


class SimulatedBackend(CudaBackend):
    """The same launches under NUMBA_ENABLE_CUDASIM=1, with NumPy in CuPy's place."""

    block_threads = 2  # the simulator starts a Python thread for each

    def _array_library(self) -> Any:
        if not compiler.is_simulated():
            raise DeviceError("Set NUMBA_ENABLE_CUDASIM=1 before Numba is imported.")
        return np

    _write, _download, replayable = Backend._write, Backend._download, Backend.replayable

    def _gemm(self, left: Array, right: Array, out: Array, accumulate: bool) -> None:
        out[...] = left @ right + out if accumulate else left @ right

    def normal_cdf(self, scores: Array) -> Array:
        from scipy.special import ndtr

        return ndtr(scores)  # type: ignore[no-any-return]

    def _compile(self, kernel: Function, arguments: tuple[Any, ...]) -> Any:
        return compiler.simulated(kernel)

    def _stream(self) -> Any:
        return 0

    def _view(self, array: Any) -> tuple[Any, str]:
        return array, "array"

    def _clock(self) -> float:
        return Backend._clock(self)

    def _checked_solvers(self) -> AbstractContextManager[object]:
        return nullcontext()
