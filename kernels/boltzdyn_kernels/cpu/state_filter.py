"""The extended Kalman filter of a latent state-space network, and the pooling of several."""

import math

from boltzdyn_kernels.cpu.state_space import (
    FEATURES,
    JOINT,
    SPARE,
    add_multiple,
    advance,
    combine,
    derivative,
    differentiate,
)
from boltzdyn_kernels.portable import Array

# The first axis of `found`. The last two are also given the row's earlier outputs.
MEAN, NOISE, DOUBT, NEXT_MEAN, NEXT_NOISE = range(5)
CURVATURE = 0.05  # the variance that linearising a unit misses, over the square of its input's
SURPRISE = 25.0  # a squared error of so many variances is not noise
ROUNDS = 8


def filter_rows(
    block: int,
    hidden_weights: Array,
    weights: Array,
    rectified: bool,
    noise: Array,
    hidden_draws: Array,
    draws: Array,
    widest: float,
    means: Array,
    covariances: Array,
    shifts: Array,
    inputs: Array,
    observations: Array,
    found: Array,
    states: Array,
    trace: Array,
    by_state: Array,
    by_unit: Array,
    products: Array,
    joint_covariance: Array,
    joint_shifts: Array,
    work: Array,
) -> None:
    """Move each case's Gaussian over its rows, in place. Each step adds `noise` to [x′, y].

    `draws` are random errors of the weights, along the last axis, and `shifts` what each has done
    to the state since the last whole observation; `DOUBT` is their mean square in y. No state's
    variance grows past `widest`. `trace` has no rows, or gets what `smooth` needs of the last case.
    """
    order, features, joint, spare = means.shape[1], work[FEATURES], work[JOINT], work[SPARE]
    total, given, count = len(weights), hidden_weights.shape[1], shifts.shape[2]
    for case in range(len(means)):
        covariance, shift = covariances[case], shifts[case]
        for row in range(order):
            features[row] = means[case, row]
        for step in range(inputs.shape[1]):
            advance(hidden_weights, weights, rectified, order, inputs[case, step], work)
            differentiate(hidden_weights, weights, rectified, work, by_state, by_unit)
            for row in range(total):
                combine(spare[:order], by_state[row], covariance)
                for column in range(order):
                    products[column, row] = spare[column]
                combine(joint_shifts[row], by_state[row], shift)
                combine(spare[:count], features[: weights.shape[1]], draws[row])
                add_multiple(joint_shifts[row], 1.0, spare)
            for row in range(total):
                combine(joint_covariance[row], by_state[row], products)
                add_multiple(joint_covariance[row], 1.0, noise[row])
            for unit in range(len(hidden_weights)):
                combine(spare[:count], features[:given], hidden_draws[unit])
                for row in range(total):
                    add_multiple(joint_shifts[row], by_unit[row, unit], spare)

            for row in range(order, total):
                output, squares = row - order, 0.0
                for draw in range(count):
                    squares += joint_shifts[row, draw] ** 2
                found[MEAN, case, step, output] = joint[row]
                found[NOISE, case, step, output] = max(joint_covariance[row, row], noise[row, row])
                found[DOUBT, case, step, output] = squares / count
            _add_curvature(
                hidden_weights, weights, rectified, covariance, features, joint_covariance
            )
            _add_surprise(observations[case, step], joint, by_state, widest, joint_covariance)
            is_whole = True
            for row in range(order, total):
                variance = max(joint_covariance[row, row], 1e-3 * noise[row, row])
                found[NEXT_MEAN, case, step, row - order] = joint[row]
                found[NEXT_NOISE, case, step, row - order] = variance
                error = observations[case, step, row - order] - joint[row]
                if math.isnan(error):
                    is_whole = False
                    continue
                if len(trace):
                    add_multiple(trace[step, total], error / variance, by_state[row])
                for other in range(total):
                    spare[other] = joint_covariance[row, other]
                for other in range(total):
                    gain = spare[other] / variance
                    joint[other] += gain * error
                    add_multiple(joint_covariance[other], -gain, spare)
                    if len(trace) and other != row:
                        add_multiple(by_state[other], -gain, by_state[row])

            for row in range(total):
                states[case, step, row] = joint[row]
                for column in range(order if len(trace) else 0):
                    source = by_state if row < order else joint_covariance
                    trace[step, row, column] = source[row, column]
            _keep(joint_covariance, joint_shifts, widest, covariance, shift)
            for row in range(order):
                features[row] = means[case, row] = joint[row]
                for draw in range(count if is_whole else 0):
                    shift[row, draw] = 0.0


def _add_curvature(
    hidden_weights: Array,
    weights: Array,
    rectified: bool,
    covariance: Array,
    features: Array,
    out: Array,
) -> None:
    """While the state is vague, the filter must not trust its linearisation."""
    given = hidden_weights.shape[1]
    for unit in range(len(hidden_weights)):
        variance = 0.0
        for row in range(len(covariance)):
            for column in range(len(covariance)):
                pair = hidden_weights[unit, row] * hidden_weights[unit, column]
                variance += pair * covariance[row, column]
        missed = CURVATURE * (variance / (1 + abs(variance))) ** 2
        bend = derivative(features[given + unit], rectified)
        missed *= 4 * bend * (1 - bend) if rectified else bend
        for row in range(len(out)):
            factor = missed * weights[row, given + unit]
            for column in range(len(out)):
                out[row, column] += factor * weights[column, given + unit]


def _add_surprise(seen: Array, joint: Array, by_state: Array, widest: float, out: Array) -> None:
    """An error that noise cannot explain puts the state in doubt, or the filter would lose it."""
    order, excess, reach = by_state.shape[1], 0.0, 1e-12
    for row in range(order, len(out)):
        error = seen[row - order] - joint[row]
        if not math.isnan(error):
            excess += max(error * error - SURPRISE * out[row, row], 0.0)
            for column in range(order):
                reach += by_state[row, column] ** 2
    variance = min(excess / reach, widest)
    for row in range(len(out) if excess else 0):
        for other in range(len(out)):
            for column in range(order):
                out[row, other] += variance * by_state[row, column] * by_state[other, column]


def _keep(
    joint_covariance: Array, joint_shifts: Array, widest: float, covariance: Array, shift: Array
) -> None:
    """The state's part, symmetric, and within bounds where a linearisation would blow up."""
    variance = square = widest
    for row in range(len(covariance)):
        variance = max(variance, abs(joint_covariance[row, row]))
        for draw in range(shift.shape[1]):
            square = max(square, joint_shifts[row, draw] ** 2)
    factor, root = 0.5 * widest / variance, math.sqrt(widest / square)
    for row in range(len(covariance)):
        for column in range(len(covariance)):
            both = joint_covariance[row, column] + joint_covariance[column, row]
            covariance[row, column] = factor * both if abs(both) > 1e-100 else 0.0
        for draw in range(shift.shape[1]):
            shift[row, draw] = root * joint_shifts[row, draw]


def smooth(block: int, trace: Array, states: Array, work: Array) -> None:
    """Correct the outputs in `states` by the later rows (Bryson and Frazier's backward pass)."""
    order, total = trace.shape[2], states.shape[1]
    later, earlier = work[0], work[1]
    for step in range(len(trace) - 1, -1, -1):
        for row in range(order, total):
            for column in range(order):
                states[step, row] += trace[step, row, column] * later[column]
        combine(earlier, later, trace[step])
        for column in range(order):
            later[column] = earlier[column] + trace[step, total, column]


def pool(block: int, forecasts: Array, shares: Array, scales: Array, out: Array) -> None:
    """The pseudo-Huber mean over the first axis of (members, rows, outputs), from `out` on.

    It is the plain mean of members within `scales` of each other, and a stray one has little say.
    """
    for row in range(out.shape[0]):
        for output in range(out.shape[1]):
            centre, per_scale = out[row, output], 1 / scales[output]
            for _ in range(ROUNDS):
                pull = total = 0.0
                for member in range(len(shares)):
                    gap = forecasts[member, row, output] - centre
                    weight = shares[member, output] / math.sqrt(1 + (gap * per_scale) ** 2)
                    pull, total = pull + weight * gap, total + weight
                centre += pull / total
            out[row, output] = centre
