"""Matrix products: each of Numba's threads calls single-threaded BLAS on its own part.

BLAS's own threads would spin against Numba's between calls, which costs more than the products.
BLAS is column-major, so it sees the transpose of every matrix here.
"""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import get_cython_function_address, intrinsic

from boltzdyn_kernels.portable import Array

PLAIN, TRANSPOSED, LOWER = b"NTL"


@cache
def routine(name: str, dtype: np.dtype[Any]) -> int:
    """The address of a routine. Kernels take it as an argument, which keeps them cacheable."""
    prefix = "s" if dtype == np.float32 else "d"
    return int(get_cython_function_address("scipy.linalg.cython_blas", prefix + name))


@intrinsic
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """Call a Fortran routine: arrays go as their data, and scalars by reference."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        from numba.core import cgutils

        pointers = []
        for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[1]), strict=True):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            elif isinstance(kind, types.Integer):
                # Being little-endian, it serves a character and a BLAS of either width.
                wide = context.cast(builder, value, kind, types.int64)
                pointer = cgutils.alloca_once_value(builder, wide)
            else:
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        function = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(builder.inttoptr(values[0], function.as_pointer()), pointers)
        return context.get_dummy_value()

    return types.void(address, arguments), generate


def layout(matrix: Array) -> tuple[int, int]:
    """Whether a matrix is a transposed view, and the distance between its stored rows."""
    rows, columns = matrix.shape
    row_step, column_step = (
        matrix.strides[0] // matrix.itemsize,
        matrix.strides[1] // matrix.itemsize,
    )
    if column_step == 1 and (row_step >= columns or rows == 1):
        return PLAIN, max(row_step, columns)
    return TRANSPOSED, max(column_step, rows)


def share(size: int, part: int, parts: int) -> tuple[int, int]:
    return size * part // parts, size * (part + 1) // parts


def multiply(
    part: int,
    parts: int,
    gemm: int,
    left: Array,
    right: Array,
    out: Array,
    accumulate: bool,
) -> None:
    """One thread's share of a product."""
    left_form, left_step = layout(left)
    right_form, right_step = layout(right)
    out_step = max(out.strides[0] // out.itemsize, out.shape[1])
    # BLAS repacks both operands, so the larger one is the one to divide.
    if 3 * out.shape[0] >= out.shape[1] and left.shape[1] <= 3 * out.shape[1]:
        start, stop = share(out.shape[0], part, parts)
        left, out = left[start:stop], out[start:stop]
    else:
        start, stop = share(out.shape[1], part, parts)
        right, out = right[:, start:stop], out[:, start:stop]
    real = out.dtype.type
    sizes = right_form, left_form, out.shape[1], out.shape[0], left.shape[1]
    operands = real(1), right, right_step, left, left_step, real(accumulate), out, out_step
    call(gemm, sizes + operands)


def gram(part: int, syrk: int, weights: Array, out: Array) -> None:
    """The upper triangle of WᵀW over one thread's rows of W, into `out[part]`."""
    start, stop = share(weights.shape[0], part, out.shape[0])
    size, real = weights.shape[1], weights.dtype.type
    sizes = LOWER, PLAIN, size, stop - start
    call(syrk, sizes + (real(1), weights[start:stop], size, real(0), out[part], size))  # noqa: RUF005
