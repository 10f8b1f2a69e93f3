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
WORD, LOWER_HALF = np.uint64(32), np.uint64(0xFFFFFFFF)
SPARE_BITS = np.uint32(9)
SPACING = np.float32(2.0**-23)
MINUS_TWO = np.float32(-2)


def new_clock(seed: int, step: int = 0) -> Array:
    """The key and step counter, as the array that kernels read."""
    return np.array([seed & 0xFFFFFFFF, seed >> 32, step], dtype=np.uint32)


def philox(counter: Quad, key_0: Number, key_1: Number) -> Quad:
    """Four random 32-bit words.

    They ride in 64 bits, with rubbish in the upper half. Vector multiplications ignore that half,
    and narrowing after each would double the time.
    """
    a, b = np.uint64(counter[0]), np.uint64(counter[1])
    c, d = np.uint64(counter[2]), np.uint64(counter[3])
    even, odd = np.uint64(key_0), np.uint64(key_1)
    for _ in range(10):
        first, second = MULTIPLIER_0 * (a & LOWER_HALF), MULTIPLIER_1 * (c & LOWER_HALF)
        a, b, c, d = (second >> WORD) ^ b ^ even, second, (first >> WORD) ^ d ^ odd, first
        even, odd = even + WEYL_0, odd + WEYL_1
    return np.uint32(a), np.uint32(b), np.uint32(c), np.uint32(d)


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
