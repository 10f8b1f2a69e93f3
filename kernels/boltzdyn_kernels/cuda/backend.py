"""The CUDA back end, and its stand-in for machines without a GPU."""

import math
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from boltzdyn_kernels.backend import Backend, DeviceError
from boltzdyn_kernels.cuda import compiler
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
        self._products: dict[tuple[int, ...], Array] = {}

    def _array_library(self) -> Any:
        import cupy

        return cupy

    def zeros(self, *shape: int, dtype: DTypeLike | None = None) -> Array:
        kind = self.dtype if dtype is None else np.dtype(dtype)
        try:
            return self.arrays.zeros(shape, kind)  # type: ignore[no-any-return]
        except MemoryError as error:
            size = math.prod(shape) * kind.itemsize / 2**30
            raise DeviceError(
                f"The GPU has no room for an array of shape {shape}, {size:.2f} GiB. {ADVICE}"
            ) from error

    def write(self, out: Array, values: ArrayLike) -> None:
        out.set(np.ascontiguousarray(values, out.dtype))  # type: ignore[attr-defined]

    def download(self, array: Array) -> Array:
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
        compiled[blocks, self.block_threads, self._stream()](converted)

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
        if not accumulate and out.flags.c_contiguous:
            self.arrays.matmul(left, right, out=out)
            return
        if out.shape not in self._products:
            self._products[out.shape] = self.zeros(*out.shape)
        product = self.arrays.matmul(left, right, out=self._products[out.shape])
        if accumulate:
            out += product
        else:
            out[...] = product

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

    def write(self, out: Array, values: ArrayLike) -> None:
        out[...] = values

    def download(self, array: Array) -> Array:
        return array.copy()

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
