"""The values in which frames differ from their background, in two bytes each where possible."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boltzdyn_kernels.cpu.backend import CpuBackend
from boltzdyn_kernels.portable import Array

LONGEST_GAP = 255
LEVELS = 256  # that a pixel of an 8-bit image can have, however it was scaled


class Entries(NamedTuple):
    """Compressed sparse rows. Unsigned indices spare the kernels Numba's test for negative ones.

    Attributes:
        starts: where each frame's entries begin, and where the last one's end.
        gaps: how many pixels an entry lies after the one before it, or after pixel 0. An entry of
            zero bridges a longer gap than a byte can hold.
        codes: which of its pixel's row of `values` each entry has. If some pixel has too many
            levels there are no codes, and `values` is one row, with a value for each entry.
    """

    starts: Array
    gaps: Array
    codes: Array
    values: Array


def entries_of(backend: CpuBackend, pieces: Sequence[Array], background: Array) -> Entries:
    def differences(piece: Array) -> Array:
        return np.subtract(piece.astype(backend.dtype), background, order="C")

    sizes = []
    for piece in pieces:
        sizes.append(np.empty(len(piece), np.uint64))
        backend.run(count, 1, sizes[-1], differences(piece))
    starts = np.concatenate([np.zeros(1, np.uint64), *sizes]).cumsum()
    total, firsts = int(starts[-1]), np.cumsum([0, *map(len, sizes)])

    def filled(codes: int, *shape: int) -> Entries | None:
        lists = np.empty(total, np.uint8), np.empty(codes, np.uint8)
        entries = Entries(starts, *lists, np.full(shape, np.nan, backend.dtype))
        is_full = np.zeros(1)
        for first, piece in zip(firsts, pieces, strict=False):
            backend.run(encode, 1, is_full, starts[first:], *entries[1:], differences(piece))
            if is_full[0]:
                return None
        return entries

    entries = filled(total, len(background), LEVELS) or filled(0, 1, total)
    assert entries
    return entries


def count(block: int, sizes: Array, differences: Array) -> None:
    """How many entries each frame has."""
    for frame in range(differences.shape[0]):
        size = last = 0
        for pixel in range(differences.shape[1]):
            if differences[frame, pixel] != 0 or pixel - last == LONGEST_GAP:
                size, last = size + 1, pixel
        sizes[frame] = size


def encode(
    block: int,
    is_full: Array,
    starts: Array,
    gaps: Array,
    codes: Array,
    values: Array,
    differences: Array,
) -> None:
    """List those entries. A pixel's unused levels are NaN, so a missing value needs plain ones."""
    entry = np.int64(starts[0])
    for frame in range(differences.shape[0]):
        last = 0
        for pixel in range(differences.shape[1]):
            value = differences[frame, pixel]
            if value == 0 and pixel - last < LONGEST_GAP:
                continue
            if codes.shape[0] == 0:
                values[0, entry] = value
            else:
                levels, code = values[pixel], 0
                while code < LEVELS and levels[code] != value and not math.isnan(levels[code]):
                    code += 1
                if code == LEVELS or math.isnan(value):
                    is_full[0] = 1
                    return
                levels[code], codes[entry] = value, code
            gaps[entry], entry, last = pixel - last, entry + 1, pixel
