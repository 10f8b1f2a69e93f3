"""Forming prediction errors and passing them back through units. A block is one case."""

import numpy as np

from boltzdyn_kernels.portable import ONE, Array, Number, across, kernel
from boltzdyn_kernels.scalar import sigmoid

GELU_SLOPE = np.float32(1.702)


@kernel
def subtract(case: int, out: Array, truth: Array, prediction: Array) -> None:
    """The error in the last columns of each array, as many as `out` has."""
    known = truth[case, truth.shape[1] - out.shape[1] :]
    predicted = prediction[case, prediction.shape[1] - out.shape[1] :]
    for column in across(out.shape[1]):
        out[case, column] = known[column] - predicted[column]


@kernel
def through_logistic(case: int, out: Array, slope: Array, chances: Array) -> None:
    """From a slope by the units' probabilities to one by their inputs."""
    for unit in across(out.shape[1]):
        out[case, unit] = slope[case, unit] * chances[case, unit] * (ONE - chances[case, unit])


@kernel
def two_valued(
    case: int,
    means: Array,
    slopes: Array,
    inputs: Array,
    bias: Array,
    sharpness: Number,
    off: Number,
    span: Number,
) -> None:
    """The means of units that are `off` or `off + span`, and their slopes by the inputs."""
    for unit in across(means.shape[1]):
        chance = sigmoid(sharpness * inputs[case, unit] + bias[0, unit])
        means[case, unit] = off + span * chance
        slopes[case, unit] = sharpness * span * chance * (ONE - chance)


@kernel
def gelu(case: int, out: Array, slopes: Array, inputs: Array, bias: Array) -> None:
    """GELU in its logistic form, x · sigmoid(1.702 x), and its slope."""
    for unit in across(out.shape[1]):
        total = inputs[case, unit] + bias[0, unit]
        share = sigmoid(GELU_SLOPE * total)
        out[case, unit] = total * share
        slopes[case, unit] = share * (ONE + GELU_SLOPE * total * (ONE - share))
