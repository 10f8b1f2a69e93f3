"""Float32 exp and log as polynomials, good to a few units in the last place.

Without Intel's SVML, Numba calls the C library once for each element, and a loop that holds
such a call is not vectorised. Float64 keeps the C library.
"""

import math

import numpy as np

from boltzdyn_kernels import scalar
from boltzdyn_kernels.portable import HALF, ONE, Function, Number
from boltzdyn_kernels.scalar import polynomial

LOG_TWO_HIGH = np.float32(0.693359375)  # few bits, so its multiples are exact
LOG_TWO_LOW = np.float32(math.log(2) - 0.693359375)
LOG_TWO = np.float32(math.log(2))
PER_LOG_TWO = np.float32(1 / math.log(2))
ROOT_HALF_BITS = np.float32(math.sqrt(0.5)).view(np.int32)
MANTISSA, EXPONENT_BIAS = np.int32(23), np.int32(127)

# Taylor coefficients, highest power first.
EXP = tuple(np.float32(1 / math.factorial(power)) for power in range(7, -1, -1))
ARTANH = tuple(np.float32(2 / power) for power in range(9, 0, -2))


def exp(x: Number) -> Number:
    """For |x| < 87, as 2ⁿ · exp(r) with a small r."""
    if not isinstance(x, np.float32):
        return math.exp(x)
    doublings = np.floor(x * PER_LOG_TWO + HALF)
    rest = x - doublings * LOG_TWO_HIGH - doublings * LOG_TWO_LOW
    power = np.int32((np.int32(doublings) + EXPONENT_BIAS) << MANTISSA).view(np.float32)
    return power * polynomial(rest, EXP)


def log(x: Number) -> Number:
    """For a positive, normal x = 2ⁿ · m, with m between √½ and √2."""
    if not isinstance(x, np.float32):
        return math.log(x)
    bits = np.float32(x).view(np.int32)
    doublings = np.int32(np.int32(bits - ROOT_HALF_BITS) >> MANTISSA)
    mantissa = np.int32(bits - (doublings << MANTISSA)).view(np.float32)
    ratio = (mantissa - ONE) / (mantissa + ONE)
    return np.float32(doublings) * LOG_TWO + ratio * polynomial(ratio * ratio, ARTANH)


REPLACEMENTS: dict[Function, Function] = {scalar.exp: exp, scalar.log: log}
