"""Elementary functions. The CPU swaps the first two for forms that vectorise."""

import math

import numpy as np

from boltzdyn_kernels.portable import HALF, ONE, ZERO, Number

QUARTER, TWO_PI = np.float32(0.25), np.float32(2 * math.pi)
# Taylor coefficients in the square of the angle, highest power first.
SINE = tuple(np.float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(5, -1, -1))
COSINE = tuple(np.float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))
SATURATION = np.float32(60)  # the logistic function is flat beyond, and exp stays finite


def exp(x: Number) -> Number:
    return math.exp(x)


def log(x: Number) -> Number:
    return math.log(x)


def polynomial(x: Number, coefficients: tuple[Number, ...]) -> Number:
    total = coefficients[0]
    for index in range(1, len(coefficients)):
        total = total * x + coefficients[index]
    return total


def circle(turns: Number) -> tuple[Number, Number]:
    """Float32 cosine and sine of a fraction of a full turn, from the nearest half turn."""
    nearest = ZERO if turns < QUARTER else HALF if turns < ONE - QUARTER else ONE
    sign = -ONE if nearest == HALF else ONE
    angle = TWO_PI * (turns - nearest)
    square = angle * angle
    return sign * polynomial(square, COSINE), sign * angle * polynomial(square, SINE)


def sigmoid(x: Number) -> Number:
    # Comparisons, unlike min and max, let a NaN through to the divergence check.
    x = SATURATION if x > SATURATION else x
    x = -SATURATION if x < -SATURATION else x
    return ONE / (ONE + exp(-x))


def softplus(x: Number) -> Number:
    return (ZERO if x < ZERO else x) + math.log1p(math.exp(-abs(x)))
