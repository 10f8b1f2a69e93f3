"""Optimiser steps, fused with weight cost and column normalisation.

A matrix is held as `stored` times a `scale` for each column. A step folds the old scale in and
sums the squares that give the new one, so normalising takes no second pass over the weights.
"""

import math

import numpy as np

from boltzdyn_kernels.philox import STEP
from boltzdyn_kernels.portable import ONE, ZERO, Array, Number, across, barrier, kernel
from boltzdyn_kernels.statistics import STRIP
from boltzdyn_kernels.vectors import add_columns

# The fields of one step's settings. PER_CASE turns a summed gradient into a mean.
SETTINGS = 5
RATE, MOMENTUM, PER_CASE, FIRST_CORRECTION, SECOND_CORRECTION = range(SETTINGS)
SECOND_DECAY = np.float32(0.99)
EPSILON = np.float32(1e-8)

BAND = 32  # rows in a block of an update


def bands(rows: int) -> int:
    """How many blocks cover so many rows."""
    return -(-rows // BAND)


def ascend_row(
    row: int,
    gradient: Array,
    squares: Array,
    stored: Array,
    scale: Array,
    moments: Array,
    settings: Array,
    rate_scale: Number,
    cost: Number,
) -> None:
    """Move one row uphill: by SGD with no moment, momentum with one, Adam with two."""
    weights = stored[row]
    rate, momentum, per_case = rate_scale * settings[RATE], settings[MOMENTUM], settings[PER_CASE]
    if moments.shape[0] == 0:
        for column in across(weights.shape[0]):
            weight = weights[column] * scale[0, column]
            weight += rate * (per_case * gradient[column] - cost * weight)
            weights[column] = weight
            squares[column] += weight * weight
        return

    first = moments[0, row]
    if moments.shape[0] == 1:
        for column in across(weights.shape[0]):
            weight = weights[column] * scale[0, column]
            first[column] = momentum * first[column] + per_case * gradient[column] - cost * weight
            weights[column] = weight + rate * first[column]
    else:
        second = moments[1, row]
        first_correction, second_correction = (
            settings[FIRST_CORRECTION],
            settings[SECOND_CORRECTION],
        )
        for column in across(weights.shape[0]):
            mean_gradient = per_case * gradient[column]
            first[column] = momentum * first[column] + (ONE - momentum) * mean_gradient
            second[column] = (
                SECOND_DECAY * second[column] + (ONE - SECOND_DECAY) * mean_gradient * mean_gradient
            )
        for column in across(weights.shape[0]):
            weight = weights[column] * scale[0, column]
            root_mean_square = math.sqrt(second_correction * second[column]) + EPSILON
            step = first_correction * first[column] / root_mean_square - cost * weight
            weights[column] = weight + rate * step
    for column in across(weights.shape[0]):
        squares[column] += weights[column] * weights[column]


@kernel
def ascend(
    band: int,
    gradient: Array,
    squares: Array,
    stored: Array,
    scale: Array,
    moments: Array,
    settings: Array,
    rate_scale: Number,
    cost: Number,
) -> None:
    """Update a band of rows, leaving each column's sum of squares in `squares[band]`."""
    sums = squares[band]
    for column in across(sums.shape[0]):
        sums[column] = ZERO
    for row in range(band * BAND, min((band + 1) * BAND, stored.shape[0])):
        ascend_row(row, gradient[row], sums, stored, scale, moments, settings, rate_scale, cost)


@kernel
def normalise(strip: int, scale: Array, squares: Array, norms: Array) -> None:
    """Find the scales that give columns their `norms`. A norm of zero leaves a column free."""
    start = strip * STRIP
    scales, wanted = scale[0, start : start + STRIP], norms[0, start:]
    for column in across(scales.shape[0]):
        scales[column] = ZERO
    add_columns(scales, squares, start, ONE)
    for column in across(scales.shape[0]):
        free = wanted[column] == ZERO or scales[column] == ZERO
        scales[column] = ONE if free else wanted[column] / math.sqrt(scales[column])


@kernel
def advance(
    block: int,
    clock: Array,
    settings: Array,
    schedule: Array,
    batch: Array,
    order: Array,
    size: int,
) -> None:
    """Load the next step's settings and cases from those of the epoch, and count the step."""
    step = np.int64(clock[STEP])
    within = step % schedule.shape[0]
    for field in across(settings.shape[0]):
        settings[field] = schedule[within, field]
    for case in across(batch.shape[0]):
        batch[case] = order[within * size + case]
    barrier()
    for _ in across(1):
        clock[STEP] = step + 1
