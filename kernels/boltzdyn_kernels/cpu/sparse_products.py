"""Products whose left operand is mostly zeros, as binary states are.

Each entry of the left operand loads a tile of the right one, so loads limit the speed. The right
operand is therefore copied, a panel at a time, to where it fits the first-level cache.
"""

import numpy as np

from boltzdyn_kernels.cpu.blas import share
from boltzdyn_kernels.cpu.sparse_kernels import LOOK_AHEAD, tiles
from boltzdyn_kernels.cpu.tiles import (
    SQUARE,
    TILE,
    load,
    multiply_add,
    prefetch,
    store,
    transpose_square,
    zero,
)
from boltzdyn_kernels.portable import ONE, ZERO, Array

DENSEST = 0.5  # above this share of other values than zero, a dense product is faster
SMALLEST = 2**20  # multiplications, below which a second launch costs more than it saves
FEWEST_ROWS = 16  # with fewer, the copying costs more than the product
DEPTH = 104  # rows of a panel: 26 KiB


def suits(left: Array, right: Array, out: Array) -> bool:
    fits = (len(left), *right.shape) == (len(out), left.shape[1], out.shape[1])
    large = (
        len(left) >= FEWEST_ROWS and right.shape[1] >= TILE and len(left) * right.size >= SMALLEST
    )
    # Probabilities have no zeros, which their first row is enough to show.
    return fits and large and out.flags.c_contiguous and not left[0].all()


def panels(depth: int) -> int:
    return -(-depth // DEPTH)


def compress(row: int, ends: Array, places: Array, amounts: Array, left: Array) -> None:
    """List a row's entries other than zero, by their place in a panel. `ends` divides the list."""
    own_places, own_amounts, count = places[row], amounts[row], np.uint64(0)
    for panel in range(ends.shape[1]):
        values, first = left[row, panel * DEPTH : (panel + 1) * DEPTH], count
        for place in range(np.uint64(values.shape[0])):  # no branch that could be mispredicted
            own_places[count] = place
            count += np.uint64(values[place] != ZERO)
        for entry in range(first, count):
            own_amounts[entry] = values[own_places[entry]]
        ends[row, panel] = count


def pack(panel: Array, right: Array, first: int, column: int) -> None:
    """Copy the part of `right` that starts at a row and column."""
    depth, width = min(DEPTH, right.shape[0] - first), min(TILE, right.shape[1] - column)
    done = 0
    if width == TILE and right.strides[1] == right.itemsize:
        for row in range(depth):
            prefetch(right, first + row + LOOK_AHEAD, column)
            store(panel, row, 0, load(right, first + row, column))
        return
    if width % SQUARE == 0 and right.strides[0] == right.itemsize:
        source, done = right.T, depth - depth % SQUARE
        for index in range(0, width, SQUARE):
            for row in range(0, done, SQUARE):
                transpose_square(panel, row, index, source, column + index, first + row)
    for row in range(done, depth):
        target, values = panel[row], right[first + row, column:]
        for index in range(np.uint64(width)):
            target[index] = values[index]


def multiply(
    part: int,
    packed: Array,
    sums: Array,
    ends: Array,
    places: Array,
    amounts: Array,
    right: Array,
    out: Array,
    accumulate: bool,
) -> None:
    """One thread's tiles of columns of a product, each summed in registers."""
    panel, own_sums, last = packed[part], sums[part], ends.shape[1] - 1
    start, stop = share(tiles(out.shape[1]), part, packed.shape[0])
    for column in range(start * TILE, stop * TILE, TILE):
        whole = column + TILE <= out.shape[1]
        for index in range(last + 1):
            pack(panel, right, index * DEPTH, column)
            for row in range(out.shape[0]):
                total = load(own_sums, row, 0) if index else zero(out)
                own_places, own_amounts = places[row], amounts[row]
                first = ends[row, index - 1] if index else np.uint32(0)
                for entry in range(np.uint64(first), np.uint64(ends[row, index])):
                    tile = load(panel, own_places[entry], 0)
                    total = multiply_add(own_amounts[entry], tile, total)
                if index < last:
                    store(own_sums, row, 0, total)
                    continue
                prefetch(out, row + LOOK_AHEAD, column)
                if whole:
                    if accumulate:
                        total = multiply_add(ONE, load(out, row, column), total)
                    store(out, row, column, total)
                else:
                    store(panel, DEPTH, 0, total)
                    _put(out[row, column:], panel[DEPTH], accumulate)


def _put(target: Array, source: Array, accumulate: bool) -> None:
    for index in range(np.uint64(target.shape[0])):
        target[index] = source[index] + (target[index] if accumulate else ZERO)
