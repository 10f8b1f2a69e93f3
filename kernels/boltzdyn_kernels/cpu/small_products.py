"""Products of matrices that fit the cache, on processors where BLAS is slow at them.

Without AVX-512, OpenBLAS repacks both operands of every product, which at a batch's sizes costs
about a fifth of its time. Here only a narrow panel of the right operand is packed.
"""

from functools import cache

import llvmlite.binding
import numpy as np

from boltzdyn_kernels.cpu.blas import share
from boltzdyn_kernels.cpu.tiles import (
    NARROW,
    SQUARE,
    load_narrow,
    multiply_add,
    store,
    transpose_square,
    zero_narrow,
)
from boltzdyn_kernels.portable import ONE, ZERO, Array, Number

FULL, UPPER, LOWER = range(3)  # where the right operand may differ from zero
HEIGHT = 5  # rows whose sums are held at once: ten of the sixteen AVX2 registers
TALLEST, DEEPEST, LARGEST = 1024, 1024, 2**17  # the left operand's rows, columns and values
PANEL = DEEPEST + 1, NARROW  # its last row takes a tile that must be stored in part


@cache
def beat_blas() -> bool:
    features = llvmlite.binding.get_host_cpu_features()
    return bool(features.get("avx2") and features.get("fma") and not features.get("avx512f"))


def suits(left: Array, right: Array) -> bool:
    (depth, columns), small = right.shape, len(left) <= TALLEST and left.size <= LARGEST
    return small and NARROW <= depth <= DEEPEST and columns >= NARROW


def pack(panel: Array, right: Array, column: int, first: int, last: int) -> None:
    """Copy right[first:last, column : column + NARROW], with zeros past its last column."""
    width, done = min(NARROW, right.shape[1] - column), first
    if width == NARROW and right.strides[1] == right.itemsize:
        for depth in range(first, last):
            store(panel, depth, 0, load_narrow(right, depth, column))
        return
    if width == NARROW and right.strides[0] == right.itemsize:
        source, done = right.T, last - (last - first) % SQUARE
        for depth in range(first, done, SQUARE):
            transpose_square(panel, depth, 0, source, column, depth)
            transpose_square(panel, depth, SQUARE, source, column + SQUARE, depth)
    for depth in range(done, last):
        store(panel, depth, 0, zero_narrow(panel))
        for index in range(width):
            panel[depth, index] = right[depth, column + index]


def put(
    out: Array, row: int, column: int, stop: int, tile: Number, accumulate: bool, panel: Array
) -> None:
    """Store or add a tile, as far as it lies inside `out` and before the row `stop`."""
    if row >= stop:
        return
    if column + NARROW <= out.shape[1]:
        total = multiply_add(ONE, load_narrow(out, row, column), tile) if accumulate else tile
        store(out, row, column, total)
        return
    store(panel, DEEPEST, 0, tile)
    for index in range(column, out.shape[1]):
        out[row, index] = panel[DEEPEST, index - column] + (out[row, index] if accumulate else ZERO)


def multiply(
    part: int, panels: Array, left: Array, right: Array, out: Array, accumulate: bool, form: int
) -> None:
    """One thread's rows of a product."""
    panel, columns = panels[part], out.shape[1]
    start, stop = share(out.shape[0], part, panels.shape[0])
    for column in range(0, columns, NARROW):
        first = column if form == LOWER else 0
        last = min(column + NARROW, len(right)) if form == UPPER else len(right)
        pack(panel, right, column, first, last)
        for top in range(start, stop, HEIGHT):
            # Past the end, the last row is computed again; only real rows are stored.
            row_0, row_1 = left[top], left[min(top + 1, stop - 1)]
            row_2, row_3 = left[min(top + 2, stop - 1)], left[min(top + 3, stop - 1)]
            row_4 = left[min(top + 4, stop - 1)]
            sum_0 = sum_1 = sum_2 = sum_3 = sum_4 = zero_narrow(out)
            for depth in range(np.uint64(first), np.uint64(last)):
                tile = load_narrow(panel, depth, 0)
                sum_0 = multiply_add(row_0[depth], tile, sum_0)
                sum_1 = multiply_add(row_1[depth], tile, sum_1)
                sum_2 = multiply_add(row_2[depth], tile, sum_2)
                sum_3 = multiply_add(row_3[depth], tile, sum_3)
                sum_4 = multiply_add(row_4[depth], tile, sum_4)
            put(out, top, column, stop, sum_0, accumulate, panel)
            put(out, top + 1, column, stop, sum_1, accumulate, panel)
            put(out, top + 2, column, stop, sum_2, accumulate, panel)
            put(out, top + 3, column, stop, sum_3, accumulate, panel)
            put(out, top + 4, column, stop, sum_4, accumulate, panel)
