"""Whole free runs of a small model that reads a window of the past. A block is one run.

    next state = linear · [context, 1] + readout · sigmoid([context, 1] · gates)

A context is the window's states, oldest first, and then its actions. Arrays over time are
(steps, runs, columns).
"""

import math
from typing import NamedTuple

from boltzdyn_kernels.portable import ONE, ZERO, Array, across, barrier, kernel
from boltzdyn_kernels.scalar import sigmoid
from boltzdyn_kernels.vectors import dot


class WindowWeights(NamedTuple):
    linear: Array  # (states, context + 1)
    gates: Array  # (context + 1, hidden units)
    readout: Array  # (states, hidden units)


def forecast(
    mean: Array, hidden: Array, context: Array, linear: Array, gates: Array, readout: Array
) -> None:
    """One step, which leaves the hidden units' probabilities in `hidden`."""
    width = context.shape[0]
    for unit in across(hidden.shape[0]):
        hidden[unit] = gates[width, unit]
    for column in range(width):
        value, row = context[column], gates[column]
        for unit in across(hidden.shape[0]):
            hidden[unit] += value * row[unit]
    for unit in across(hidden.shape[0]):
        hidden[unit] = sigmoid(hidden[unit])
    barrier()
    for state in across(mean.shape[0]):
        own = linear[state]
        mean[state] = dot(context, own) + own[width] + dot(hidden, readout[state])


@kernel
def run_freely(
    run: int,
    means: Array,
    frames: Array,
    contexts: Array,
    hidden: Array,
    inputs: Array,
    noise: Array,
    low: Array,
    high: Array,
    linear: Array,
    gates: Array,
    readout: Array,
) -> None:
    """Fill each NaN of `frames`, which begin with a window, with the bounded forecast plus noise.

    Neighbouring runs may share their `inputs`. `noise` repeats over steps and runs if it is
    shorter, and `contexts` and `hidden` keep as many steps as they have room for.
    """
    steps, runs, size = means.shape
    history, case = frames.shape[0] - steps, run // (runs // inputs.shape[1])
    own_noise = noise[:, run % noise.shape[1]]
    for step in range(steps):
        kept = min(step, contexts.shape[0] - 1)
        context, mean, frame = contexts[kept, run], means[step, run], frames[history + step, run]
        for lag in range(history):
            for state in across(size):
                context[lag * size + state] = frames[step + lag, run, state]
        for column in across(inputs.shape[2]):
            context[history * size + column] = inputs[step, case, column]
        barrier()
        forecast(mean, hidden[kept, run], context, linear, gates, readout)
        for state in across(size):
            if math.isnan(frame[state]):
                value = mean[state] + own_noise[min(step, noise.shape[0] - 1), state]
                value = low[0, state] if value < low[0, state] else value  # lets a NaN through
                frame[state] = high[0, state] if value > high[0, state] else value
        barrier()


@kernel
def run_back(
    run: int,
    by_means: Array,
    by_logits: Array,
    is_fed: Array,
    hidden: Array,
    history: int,
    linear: Array,
    gates: Array,
    readout: Array,
) -> None:
    """Add to the gradient by each mean that `is_fed` back what it does to the later ones."""
    steps, _, size = by_means.shape
    for step in range(steps - 1, -1, -1):
        by_mean, by_logit, probabilities = (
            by_means[step, run],
            by_logits[step, run],
            hidden[step, run],
        )
        for unit in across(by_logit.shape[0]):
            by_logit[unit] = ZERO
        for state in range(size):
            value, row = by_mean[state], readout[state]
            for unit in across(by_logit.shape[0]):
                by_logit[unit] += value * row[unit]
        for unit in across(by_logit.shape[0]):
            by_logit[unit] *= probabilities[unit] * (ONE - probabilities[unit])
        barrier()
        for lag in range(max(history - step, 0), history):
            earlier = step + lag - history
            for state in across(size):
                if is_fed[earlier, run, state]:
                    column = lag * size + state
                    total = dot(by_logit, gates[column])
                    for later in range(size):
                        total += by_mean[later] * linear[later, column]
                    by_means[earlier, run, state] += total
        barrier()
