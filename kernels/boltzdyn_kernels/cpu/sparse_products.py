"""Products whose left operand is mostly zeros, as binary states are."""

import numpy as np

from boltzdyn_kernels.cpu.blas import share
from boltzdyn_kernels.cpu.sparse_kernels import tile_start, tiles
from boltzdyn_kernels.cpu.tiles import TILE, load, multiply_add, store, zero
from boltzdyn_kernels.portable import ZERO, Array

DENSEST = 0.35  # above this share of other values than zero, a dense product is faster
SMALLEST = 2**20  # multiplications, below which a second launch costs more than it saves


def suits(left: Array, right: Array, out: Array) -> bool:
    plain = right.flags.c_contiguous and out.flags.c_contiguous
    plain = plain and (len(left), *right.shape) == (len(out), left.shape[1], out.shape[1])
    return plain and right.shape[1] >= TILE and len(left) * right.size >= SMALLEST


def compress(row: int, counts: Array, places: Array, amounts: Array, left: Array) -> None:
    """List a row's entries other than zero, without a branch that could be mispredicted."""
    own_places, own_amounts, count = places[row], amounts[row], np.uint64(0)
    for column in range(np.uint64(left.shape[1])):
        value = left[row, column]
        own_places[count], own_amounts[count] = column, value
        count += np.uint64(value != ZERO)
    counts[row] = count


def multiply(
    part: int,
    spares: Array,
    counts: Array,
    places: Array,
    amounts: Array,
    right: Array,
    out: Array,
    accumulate: bool,
) -> None:
    """One thread's tiles of columns of a product, each summed in registers."""
    columns = out.shape[1]
    start, stop = share(tiles(columns), part, spares.shape[0])
    for tile in range(start, stop):
        column = tile_start(tile, columns)
        for row in range(out.shape[0]):
            total = load(out, row, column) if accumulate else zero(out)
            own_places, own_amounts = places[row], amounts[row]
            for entry in range(counts[row]):
                total = multiply_add(
                    own_amounts[entry], load(right, own_places[entry], column), total
                )
            if column == tile * TILE:
                store(out, row, column, total)
            else:  # the last tile overlaps its neighbour, whose columns it must leave alone
                store(spares, part, 0, total)
                source, target = spares[part, tile * TILE - column :], out[row, tile * TILE :]
                for index in range(target.shape[0]):
                    target[index] = source[index]
