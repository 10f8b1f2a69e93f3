"""What a network's units send each other. Arrays are (units, paths)."""

import numpy as np

from boltzdyn_kernels.portable import Array, Number, across
from boltzdyn_kernels.scalar import polynomial

# A minimax fit of tanh(x / 2) / x, in the square of x, highest power first. Beyond FLAT it is ±1.
ABOVE = tuple(map(np.float32, (2.7994197e-11, 1.6640146e-7, 1.10533714e-4, 0.016769825, 0.5)))
BELOW = tuple(map(np.float32, (3.1921445e-9, 5.2402697e-6, 1.6271557e-3, 0.11687297, 1.0)))
FLAT = np.float32(17)


def squash(x: Number) -> Number:
    """2 · sigmoid(x) − 1 to float32's precision, which that difference would lose near 0."""
    x = FLAT if x > FLAT else x  # comparisons let a NaN through
    x = -FLAT if x < -FLAT else x
    return x * polynomial(x * x, ABOVE) / polynomial(x * x, BELOW)


def add_lateral(out: Array, outputs: Array, weights: Array) -> None:
    """Add Wᵀs."""
    for unit in range(len(weights)):
        for path in across(out.shape[1]):
            total = out[unit, path]
            for source in range(len(weights)):
                total += weights[source, unit] * outputs[source, path]
            out[unit, path] = total
