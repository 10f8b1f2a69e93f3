"""The running scale of a forecast's errors. It is serial, so it runs on the CPU alone."""

import math

from boltzdyn_kernels.portable import Array

LEVEL, OFFSET = range(2)  # the first axis of `state`
MISSED = 0.1  # the share of errors that should fall outside the interval
LOWEST_LEVEL, WIDEST_OFFSET = 1e-4, 3.0
LARGEST_SURPRISE = 30.0  # times the level; one false reading must not widen a hundred bands


def rescale(
    block: int,
    factors: Array,
    state: Array,
    squares: Array,
    memory: float,
    gain: float,
    limit: float,
) -> None:
    """Put a factor on the variance in each row, from the squared scores of the rows before it.

    The factor is level · exp(offset). The level is the scores' running mean square. The offset
    rises whenever a square exceeds `limit` times the factor, and sinks otherwise.
    """
    for row in range(len(squares)):
        for column in range(squares.shape[1]):
            factors[row, column] = state[LEVEL, column] * math.exp(state[OFFSET, column])
            if not math.isnan(squares[row, column]):
                follow_square(state, column, squares[row, column], memory, gain, limit)


def follow_square(
    state: Array, column: int, square: float, memory: float, gain: float, limit: float
) -> None:
    level, offset = state[LEVEL, column], state[OFFSET, column]
    outside = 1.0 if square > limit * (level * math.exp(offset)) else 0.0
    offset += gain * (outside - MISSED)
    state[OFFSET, column] = min(max(offset, -WIDEST_OFFSET), WIDEST_OFFSET)
    level += (min(square, LARGEST_SURPRISE * max(level, 1.0)) - level) / memory
    state[LEVEL, column] = max(level, LOWEST_LEVEL)
