"""Matrix products on a cuBLAS handle of our own, as CuPy refuses any while a graph is captured."""

import ctypes
from ctypes import c_int, c_size_t, c_void_p
from functools import cache
from typing import Any, NamedTuple

from boltzdyn_kernels.backend import DeviceError

PLAIN, TRANSPOSED = 0, 1
WORKSPACE = 2**25  # bytes, as NVIDIA advises for an H100
ALLOCATION_FAILED = 3


class Operand(NamedTuple):
    """A matrix as cuBLAS reads it. It is column-major, so PLAIN gives it the transpose."""

    form: int
    step: int  # between stored rows


def operand(matrix: Any) -> Operand | None:
    """None unless the values of its rows, or else of its columns, lie side by side."""
    (rows, columns), (down, along) = matrix.shape, (s // matrix.itemsize for s in matrix.strides)
    if (along == 1 or columns <= 1) and (down >= columns or rows <= 1):
        return Operand(PLAIN, max(down if rows > 1 else 1, columns, 1))
    if (down == 1 or rows <= 1) and (along >= rows or columns <= 1):
        return Operand(TRANSPOSED, max(along if columns > 1 else 1, rows, 1))
    return None


@cache
def library() -> Any:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)


class Cublas:
    """`workspace` is an array of bytes on the device: a graph cannot allocate its own."""

    def __init__(self, calls: Any, workspace: Any) -> None:
        self._calls, self._workspace, self._handle = calls, workspace, c_void_p()
        self._stream: int | None = None
        self._check(calls.cublasCreate_v2(ctypes.byref(self._handle)))

    def __del__(self) -> None:
        if self._handle:
            self._calls.cublasDestroy_v2(self._handle)

    def multiply(self, left: Any, right: Any, out: Any, accumulate: bool, stream: int) -> None:
        """All three are `operand`s of one precision, and `out` is a plain one."""
        if stream != self._stream:  # setting a stream drops the workspace
            self._check(self._calls.cublasSetStream_v2(self._handle, c_void_p(stream)))
            space = c_void_p(self._workspace.data.ptr), c_size_t(self._workspace.size)
            self._check(self._calls.cublasSetWorkspace_v2(self._handle, *space))
            self._stream = stream
        single = out.itemsize == 4
        gemm = self._calls.cublasSgemm_v2 if single else self._calls.cublasDgemm_v2
        real = ctypes.c_float if single else ctypes.c_double
        forms, matrices = [], []
        for matrix in (right, left, out):  # outᵀ = rightᵀ · leftᵀ
            found = operand(matrix)
            assert found
            forms.append(c_int(found.form))
            matrices += [c_void_p(matrix.data.ptr), c_int(found.step)]
        sizes = map(c_int, (out.shape[1], len(out), len(right)))
        one, kept = ctypes.byref(real(1)), ctypes.byref(real(accumulate))
        self._check(gemm(self._handle, *forms[:2], *sizes, one, *matrices[:4], kept, *matrices[4:]))

    @staticmethod
    def _check(status: int) -> None:
        if status == ALLOCATION_FAILED:
            raise MemoryError("cuBLAS found no room on the GPU.")
        if status:
            raise DeviceError(f"cuBLAS failed with the status {status}.")
