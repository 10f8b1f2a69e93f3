"""Forming prediction errors and passing them back through units. A block is one case."""

import numpy as np

from boltzdyn_kernels.portable import ONE, ZERO, Array, Number, across, kernel
from boltzdyn_kernels.scalar import sigmoid
from boltzdyn_kernels.statistics import STRIP

GELU_SLOPE = np.float32(1.702)


@kernel
def subtract(case: int, out: Array, truth: Array, prediction: Array) -> None:
    """The error in the last columns of each array, as many as `out` has."""
    known = truth[case, truth.shape[1] - out.shape[1] :]
    predicted = prediction[case, prediction.shape[1] - out.shape[1] :]
    for column in across(out.shape[1]):
        out[case, column] = known[column] - predicted[column]


@kernel
def sum_squares(strip: int, out: Array, values: Array, weight: Number, accumulate: bool) -> None:
    """Put, or add, `weight` times each column's sum of squares in the single row `out`."""
    totals = out[0, strip * STRIP : (strip + 1) * STRIP]
    if not accumulate:
        for column in across(totals.shape[0]):
            totals[column] = ZERO
    for case in range(values.shape[0]):
        row = values[case, strip * STRIP :]
        for column in across(totals.shape[0]):
            totals[column] += weight * row[column] * row[column]


@kernel
def follow_variance(
    block: int, variance: Array, one: Array, other: Array, memory: Number, least: Number
) -> None:
    """Move a variance towards the sum of two rows, keeping the share `memory` of it."""
    for _ in across(1):
        total = least
        for column in range(one.shape[1]):
            total += one[0, column]
        for column in range(other.shape[1]):
            total += other[0, column]
        variance[0] = memory * variance[0] + (ONE - memory) * total


@kernel
def divide_by_variance(case: int, errors: Array, variance: Array, weight: Number) -> None:
    factor = weight / variance[0]
    for column in across(errors.shape[1]):
        errors[case, column] *= factor


@kernel
def through_logistic(case: int, out: Array, gradient: Array, probabilities: Array) -> None:
    """From a gradient by the units' probabilities to one by their inputs."""
    for unit in across(out.shape[1]):
        probability = probabilities[case, unit]
        out[case, unit] = gradient[case, unit] * probability * (ONE - probability)


@kernel
def two_valued(
    case: int,
    means: Array,
    derivatives: Array,
    inputs: Array,
    bias: Array,
    sharpness: Number,
    off: Number,
    span: Number,
) -> None:
    """The means of units that are `off` or `off + span`, and their derivatives by the inputs."""
    for unit in across(means.shape[1]):
        probability = sigmoid(sharpness * inputs[case, unit] + bias[0, unit])
        means[case, unit] = off + span * probability
        derivatives[case, unit] = sharpness * span * probability * (ONE - probability)


@kernel
def gelu(case: int, out: Array, derivatives: Array, inputs: Array, bias: Array) -> None:
    """GELU in its logistic form, x · sigmoid(1.702 x), and its derivative."""
    for unit in across(out.shape[1]):
        total = inputs[case, unit] + bias[0, unit]
        share = sigmoid(GELU_SLOPE * total)
        out[case, unit] = total * share
        derivatives[case, unit] = share * (ONE + GELU_SLOPE * total * (ONE - share))
