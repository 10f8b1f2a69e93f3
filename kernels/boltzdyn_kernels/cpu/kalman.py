"""Kalman's recursion. It is serial and needs float64, so it runs on the CPU alone."""

import math

from boltzdyn_kernels.portable import Array, lengthy

PREDICTED, UPDATED = range(2)  # the first axis of `means` and `covariances`


@lengthy
def recur(
    block: int,
    transitions: Array,
    offsets: Array,
    noises: Array,
    observations: Array,
    blur: Array,
    means: Array,
    covariances: Array,
    evidence: Array,
    work: Array,
) -> None:
    """Filter x[k] = transitions[k] · x[k − 1] + offsets[k] + noise, of covariance noises[k].

    The first units are observed, with the variances `blur`, wherever `observations` is not NaN.
    A transition of zero begins a new trajectory.
    """
    count = offsets.shape[1]
    for step in range(len(offsets)):
        move, before = transitions[step], max(step - 1, 0)
        mean, covariance = means[UPDATED, step], covariances[UPDATED, step]
        for row in range(count):
            total = offsets[step, row]
            for inner in range(count):
                total += move[row, inner] * means[UPDATED, before, inner]
            mean[row] = means[PREDICTED, step, row] = total
            for column in range(count):
                total = 0.0
                for inner in range(count):
                    total += move[row, inner] * covariances[UPDATED, before, column, inner]
                work[column] = total
            for column in range(row + 1):
                total = noises[step, row, column]
                for inner in range(count):
                    total += work[inner] * move[column, inner]
                covariance[row, column] = covariances[PREDICTED, step, row, column] = total
                covariance[column, row] = covariances[PREDICTED, step, column, row] = total

        for unit in range(observations.shape[1]):  # one at a time, which needs no inverse
            miss = observations[step, unit] - mean[unit]
            if math.isnan(observations[step, unit]):
                continue
            variance = covariance[unit, unit] + blur[unit]
            evidence[step] -= 0.5 * (math.log(2 * math.pi * variance) + miss * miss / variance)
            for row in range(count):
                work[row] = covariance[unit, row]
            for row in range(count):
                mean[row] += work[row] * miss / variance
                for column in range(count):
                    covariance[row, column] -= work[row] * work[column] / variance
