"""Counter-based random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011).

A draw is a pure function of the seed, the training step, a stream number that tells apart the
draws within a step, and its row and column. So it depends neither on threads nor on the device.
One counter serves four neighbouring columns, a "quad".
"""

import math

import numpy as np

from boltzdyn_kernels.portable import HALF, Array, Number
from boltzdyn_kernels.scalar import circle, log

SEED_LOW, SEED_HIGH, STEP = range(3)  # the fields of a clock

Quad = tuple[Number, Number, Number, Number]

MULTIPLIER_0, MULTIPLIER_1 = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
WEYL_0, WEYL_1 = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)
WORD = np.uint64(32)
SPARE_BITS = np.uint32(9)
SPACING = np.float32(2.0**-23)
MINUS_TWO = np.float32(-2)


def new_clock(seed: int, step: int = 0) -> Array:
    """The key and step counter, as the array that kernels read."""
    return np.array([seed & 0xFFFFFFFF, seed >> 32, step], dtype=np.uint32)


def philox(counter: Quad, key_0: Number, key_1: Number) -> Quad:
    """Four random 32-bit words."""
    a, b, c, d = counter
    for _ in range(10):
        first, second = MULTIPLIER_0 * np.uint64(a), MULTIPLIER_1 * np.uint64(c)
        a = np.uint32(np.uint32(second >> WORD) ^ b ^ key_0)
        c = np.uint32(np.uint32(first >> WORD) ^ d ^ key_1)
        b, d = np.uint32(second), np.uint32(first)
        key_0, key_1 = np.uint32(np.uint64(key_0) + WEYL_0), np.uint32(np.uint64(key_1) + WEYL_1)
    return a, b, c, d


def address(clock: Array, stream: int, row: int) -> tuple[Number, ...]:
    """All that a row's draws share, read once so that the loop over quads touches no memory."""
    return np.uint32(row), clock[STEP], np.uint32(stream), clock[SEED_LOW], clock[SEED_HIGH]


def to_unit(word: Number) -> Number:
    """Map a word into the open interval (0, 1), exactly in float32."""
    return (np.float32(np.int32(word >> SPARE_BITS)) + HALF) * SPACING


def uniforms(where: tuple[Number, ...], quad: int) -> Quad:
    a, b, c, d = philox((np.uint32(quad), where[0], where[1], where[2]), where[3], where[4])
    return to_unit(a), to_unit(b), to_unit(c), to_unit(d)


def box_muller(radial: Number, angular: Number) -> tuple[Number, Number]:
    radius = math.sqrt(MINUS_TWO * log(radial))
    cosine, sine = circle(angular)
    return radius * cosine, radius * sine


def normals(where: tuple[Number, ...], quad: int) -> Quad:
    a, b, c, d = uniforms(where, quad)
    return box_muller(a, b) + box_muller(c, d)
