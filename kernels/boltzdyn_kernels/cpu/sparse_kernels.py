"""Products with windows of frames that are a constant background plus a few other values.

`starts`, `gaps`, `codes` and `values` hold the differences from the background, as `Entries`
describes. A weight matrix has a row for each (lag, pixel), and at least TILE columns.
"""

import numpy as np

from boltzdyn_kernels.cpu.blas import share
from boltzdyn_kernels.cpu.tiles import TILE, load, multiply_add, prefetch, store, zero
from boltzdyn_kernels.portable import ONE, ZERO, Array, Number
from boltzdyn_kernels.updates import BAND, ascend_row

LOOK_AHEAD = 12  # rows; the processor's own prefetcher does not follow so long a stride


def tiles(columns: int) -> int:
    return -(-columns // TILE)


def tile_start(tile: int, columns: int) -> int:
    """The last tile overlaps its neighbour, so that all are whole."""
    return min(tile * TILE, columns - TILE)


def value_of(entry: int, pixel: Number, codes: Array, values: Array) -> Number:
    return values[pixel, codes[entry]] if codes.shape[0] else values[0, entry]


def expand(
    case: int,
    out: Array,
    firsts: Array,
    background: Array,
    starts: Array,
    gaps: Array,
    codes: Array,
    values: Array,
) -> None:
    """Write a window out in full."""
    width = background.shape[0]
    for lag in range(out.shape[1] // width):
        target, frame = out[case, lag * width :], firsts[case] + lag
        for pixel in range(width):
            target[pixel] = background[pixel]
        place = np.uint64(0)
        for entry in range(starts[frame], starts[frame + 1]):
            place += gaps[entry]
            target[place] += value_of(entry, place, codes, values)


def project(
    part: int,
    out: Array,
    partials: Array,
    weights: Array,
    scale: Array,
    background: Array,
    ends: Array,
    cases: Array,
    amounts: Array,
) -> None:
    """One thread's tiles of columns of windows · weights · scale.

    Each weight is read once, and the sums of all cases stay in the first-level cache.
    """
    width, columns, sums = background.shape[0], out.shape[1], partials[part]
    start, stop = share(tiles(columns), part, partials.shape[0])
    for tile in range(start, stop):
        column, extra = tile_start(tile, columns), out.shape[0]  # the row for the background
        for case in range(extra + 1):
            store(sums, case, 0, zero(out))
        for lag in range(ends.shape[0]):
            first, lag_cases, lag_amounts = np.uint32(0), cases[lag], amounts[lag]
            for pixel in range(width):
                prefetch(weights, lag * width + pixel + LOOK_AHEAD, column)
                row, last = load(weights, lag * width + pixel, column), ends[lag, pixel]
                for entry in range(first, last):
                    owner, amount = lag_cases[entry], lag_amounts[entry]
                    store(sums, owner, 0, multiply_add(amount, row, load(sums, owner, 0)))
                store(sums, extra, 0, multiply_add(background[pixel], row, load(sums, extra, 0)))
                first = last
        own = tile * TILE - column
        scales, shared = scale[0, tile * TILE :], sums[extra, own:]
        for case in range(out.shape[0]):
            source, target = sums[case, own:], out[case, tile * TILE :]
            for index in range(source.shape[0]):
                target[index] = (source[index] + shared[index]) * scales[index]


def pack(tile: int, packed: Array, output_gradient: Array) -> None:
    """Copy a tile of columns into aligned rows, with their sum as one more row."""
    column, panel = tile_start(tile, output_gradient.shape[1]), packed[tile]
    total = zero(output_gradient)
    for case in range(output_gradient.shape[0]):
        store(panel, case, 0, load(output_gradient, case, column))
        total = multiply_add(ONE, load(panel, case, 0), total)
    store(panel, output_gradient.shape[0], 0, total)


def transpose(
    lag: int,
    ends: Array,
    cases: Array,
    amounts: Array,
    firsts: Array,
    starts: Array,
    gaps: Array,
    codes: Array,
    values: Array,
) -> None:
    """Sort one lag's entries by pixel, by counting; `ends[lag, pixel]` bounds each pixel's run."""
    cursor, own_cases, own_amounts = ends[lag], cases[lag], amounts[lag]
    cursor[:] = 0
    for case in range(firsts.shape[0]):
        frame, own = firsts[case] + lag, np.uint64(0)
        for entry in range(starts[frame], starts[frame + 1]):
            own += gaps[entry]
            cursor[own] += 1
    filled = 0
    for pixel in range(cursor.shape[0]):
        cursor[pixel], filled = filled, filled + cursor[pixel]
    for case in range(firsts.shape[0]):
        frame, own = firsts[case] + lag, np.uint64(0)
        for entry in range(starts[frame], starts[frame + 1]):
            own += gaps[entry]
            place = cursor[own]
            own_cases[place], own_amounts[place] = case, value_of(entry, own, codes, values)
            cursor[own] = place + 1


def ascend(
    part: int,
    scratch: Array,
    packed: Array,
    background: Array,
    ends: Array,
    cases: Array,
    amounts: Array,
    gradient: Array,
    has_gradient: bool,
    squares: Array,
    stored: Array,
    scale: Array,
    moments: Array,
    settings: Array,
    rate_scale: Number,
    cost: Number,
) -> None:
    """Form windowsᵀ · output_gradient band by band, and update while a band is in the cache."""
    (rows, columns), width, formed = stored.shape, background.shape[0], scratch[part]
    first_band, last_band = share(squares.shape[0], part, scratch.shape[0])
    for band in range(first_band, last_band):
        top = band * BAND
        height = min(BAND, rows - top)
        for tile in range(packed.shape[0]):
            column, panel = tile_start(tile, columns), packed[tile]
            lag, pixel = divmod(top, width)
            for index in range(height):
                prefetch(stored, top + index, column)
                total = load(gradient, top + index, column) if has_gradient else zero(stored)
                total = multiply_add(background[pixel], load(panel, panel.shape[0] - 1, 0), total)
                first = ends[lag, pixel - 1] if pixel else np.uint32(0)
                for entry in range(first, ends[lag, pixel]):
                    tile_of_case = load(panel, cases[lag, entry], 0)
                    total = multiply_add(amounts[lag, entry], tile_of_case, total)
                store(formed, index, column, total)
                lag, pixel = (lag + 1, 0) if pixel + 1 == width else (lag, pixel + 1)
        sums = squares[band]
        sums[:] = ZERO
        for index in range(height):
            update = stored, scale, moments, settings, rate_scale, cost
            ascend_row(top + index, formed[index], sums, *update)
