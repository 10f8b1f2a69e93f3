"""A tracker's step and observation, in the user's units. One case is too little for a GPU.

Both set `accepted[0]`, and refuse what is missing or far from the training data. A table has a
column for each value that the model reads, and `places` says where the user has that value.
"""

import math

from boltzdyn_kernels.cpu.adaptation import LEVEL, OFFSET, follow_square
from boltzdyn_kernels.free_runs import forecast
from boltzdyn_kernels.portable import Array

# The rows of a table. The last three are the states' alone.
CENTRE, SCALE, FAMILIAR_LOW, FAMILIAR_HIGH, BOUND_LOW, BOUND_HIGH, VARIANCE = range(7)


def read(out: Array, given: Array, places: Array, table: Array) -> bool:
    """Scale some values, and say whether all are familiar."""
    familiar = True
    for value in given:
        familiar = familiar and math.isfinite(value)
    for column in range(len(places)):
        out[column] = (given[places[column]] - table[CENTRE, column]) / table[SCALE, column]
        low, high = table[FAMILIAR_LOW, column], table[FAMILIAR_HIGH, column]
        familiar = familiar and low <= out[column] <= high
    return familiar


def step(
    block: int,
    accepted: Array,
    means: Array,
    stds: Array,
    action: Array,
    action_places: Array,
    action_table: Array,
    places: Array,
    table: Array,
    queue: Array,
    window: Array,
    context: Array,
    hidden: Array,
    mean: Array,
    adaptation: Array,
    linear: Array,
    gates: Array,
    readout: Array,
    past: int,
) -> None:
    """Forecast from the `window`, whose first `past` values are states, without moving it.

    The action goes in the last row of `queue`, whose second row takes effect now.
    """
    accepted[0] = read(queue[-1], action, action_places, action_table)
    actions, newest = queue.shape[1], len(window) - queue.shape[1]
    for column in range(len(window)):
        if column < past:
            context[column] = window[column]
        else:
            context[column] = (
                window[column + actions] if column < newest else queue[1, column - newest]
            )
    forecast(mean, hidden, context, linear, gates, readout)
    for state in range(len(mean)):
        if not table[BOUND_LOW, state] <= mean[state] <= table[BOUND_HIGH, state]:
            accepted[0] = False
        factor = adaptation[LEVEL, state] * math.exp(adaptation[OFFSET, state])
        means[places[state]] = mean[state] * table[SCALE, state] + table[CENTRE, state]
        stds[places[state]] = math.sqrt(table[VARIANCE, state] * factor) * table[SCALE, state]


def observe(
    block: int,
    accepted: Array,
    state: Array,
    places: Array,
    table: Array,
    queue: Array,
    window: Array,
    context: Array,
    mean: Array,
    seen: Array,
    measured: Array,
    adaptation: Array,
    past: int,
    memory: float,
    gain: float,
    limit: float,
) -> None:
    """Move on to the row that `step` forecast."""
    accepted[0] = read(seen, state, places, table)
    if not accepted[0]:
        return
    size = len(seen)
    for column in range(len(window)):
        if column >= past:
            window[column] = context[column]
        else:
            window[column] = (
                context[column + size] if column < past - size else seen[column - past + size]
            )
    for row in range(len(queue) - 1):
        for column in range(queue.shape[1]):
            queue[row, column] = queue[row + 1, column]
    for column in range(size):
        measured[column] = seen[column]
        if memory:
            square = (seen[column] - mean[column]) ** 2 / table[VARIANCE, column]
            follow_square(adaptation, column, square, memory, gain, limit)
