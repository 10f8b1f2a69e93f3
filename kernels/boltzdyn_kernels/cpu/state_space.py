"""Runs of a latent state-space network, with their derivatives. Serial and float64, so CPU only.

    h = tanh(hidden_weights · [x, u, 1])        [x′, y] = weights · [x, u, 1, h]

Rectified units have a smooth max(0, ·) in place of tanh. The features [x, u, 1, h] lie in
`work[FEATURES]`, and [x′, y] in `work[JOINT]`.
"""

import math

from boltzdyn_kernels.portable import Array

FEATURES, JOINT, SPARE = range(3)  # the rows of `work`
KNEE = 0.25  # a rectified unit's value at 0
FARTHEST = 1e8  # at which a run that has blown up is held, so that its errors stay numbers


def activation(total: float, rectified: bool) -> float:
    if rectified:
        return 0.5 * (total + math.sqrt(total * total + 4 * KNEE**2))
    return 1 - 2 / (math.exp(2 * min(total, 30.0)) + 1)


def derivative(hidden: float, rectified: bool) -> float:
    """Of the activation, where it has that value."""
    return hidden**2 / (hidden**2 + KNEE**2) if rectified else 1 - hidden**2


def advance(
    hidden_weights: Array, weights: Array, rectified: bool, order: int, inputs: Array, work: Array
) -> None:
    """One step from the state at the start of the features."""
    features, joint, given = work[FEATURES], work[JOINT], hidden_weights.shape[1]
    for column in range(len(inputs)):
        features[order + column] = inputs[column]
    features[given - 1] = 1.0
    for unit in range(len(hidden_weights)):
        total = 0.0
        for column in range(given):
            total += hidden_weights[unit, column] * features[column]
        features[given + unit] = activation(total, rectified)
    for row in range(len(weights)):
        total = 0.0
        for column in range(weights.shape[1]):
            total += weights[row, column] * features[column]
        joint[row] = min(max(total, -FARTHEST), FARTHEST)


def differentiate(
    hidden_weights: Array,
    weights: Array,
    rectified: bool,
    work: Array,
    by_state: Array,
    by_unit: Array,
) -> None:
    """The derivatives of [x′, y] by x, and by the hidden units' total inputs."""
    features, given = work[FEATURES], hidden_weights.shape[1]
    for unit in range(len(hidden_weights)):
        factor = derivative(features[given + unit], rectified)
        for row in range(len(weights)):
            by_unit[row, unit] = weights[row, given + unit] * factor
    for row in range(len(weights)):
        for column in range(by_state.shape[1]):
            total = weights[row, column]
            for unit in range(len(hidden_weights)):
                total += by_unit[row, unit] * hidden_weights[unit, column]
            by_state[row, column] = total


def combine(out: Array, factors: Array, rows: Array) -> None:
    """out = factors · rows, in passes of up to three rows, as the stores limit its speed."""
    rest = len(factors) % 3
    if rest == 2:
        a, b, first, second = factors[0], factors[1], rows[0], rows[1]
        for column in range(len(out)):
            out[column] = a * first[column] + b * second[column]
    else:
        a, first = factors[0] * rest, rows[0]
        for column in range(len(out)):
            out[column] = a * first[column]
    for row in range(rest, len(factors), 3):
        a, b, c = factors[row], factors[row + 1], factors[row + 2]
        first, second, third = rows[row], rows[row + 1], rows[row + 2]
        if a != 0 or b != 0 or c != 0:
            for column in range(len(out)):
                out[column] += a * first[column] + b * second[column] + c * third[column]


def add_multiple(out: Array, factor: float, values: Array) -> None:
    for column in range(len(out)):
        out[column] += factor * values[column]


def unroll(
    block: int,
    hidden_weights: Array,
    weights: Array,
    rectified: bool,
    gain: Array,
    starts: Array,
    bounds: Array,
    inputs: Array,
    targets: Array,
    states: Array,
    outputs: Array,
    scales: Array,
    jacobian: Array,
    crossed: Array,
    sensitivities: Array,
    by_state: Array,
    by_unit: Array,
    work: Array,
) -> None:
    """Run each segment of rows from its start, with x′ += gain · (target − y) where that is known.

    `jacobian` (rows, outputs, width) gets the known outputs' derivatives times `scales`, by the
    segment's start, `hidden_weights`, `weights` and `gain`. Its width is 0, or ends after the
    first, third or last of those. `crossed` (segments, order, width) gets each segment's products
    of the start's columns with all columns.
    """
    order, width = starts.shape[1], jacobian.shape[2]
    features, joint = work[FEATURES], work[JOINT]
    given, count = hidden_weights.shape[1], weights.shape[1]
    first_weight = order + hidden_weights.size
    first_gain = first_weight + weights.size
    for segment in range(len(starts)):
        for row in range(order):
            features[row] = starts[segment, row]
            for column in range(width):
                sensitivities[0, row, column] = 1.0 if row == column else 0.0
        for step in range(bounds[segment], bounds[segment + 1]):
            turn = (step - bounds[segment]) & 1
            before, after = sensitivities[turn], sensitivities[1 - turn]
            advance(hidden_weights, weights, rectified, order, inputs[step], work)
            if width:
                differentiate(hidden_weights, weights, rectified, work, by_state, by_unit)
                for row in range(len(weights)):
                    own = after[row]
                    combine(own, by_state[row], before)
                    if width > order:
                        for unit in range(len(hidden_weights)):
                            first, factor = order + unit * given, by_unit[row, unit]
                            for column in range(given):
                                own[first + column] += factor * features[column]
                        for column in range(count):
                            own[first_weight + row * count + column] += features[column]
            for row in range(order):
                states[step, row], features[row] = features[row], joint[row]
            for output in range(outputs.shape[1]):
                outputs[step, output] = joint[order + output]
                error = targets[step, output] - joint[order + output]
                if math.isnan(error):
                    continue
                own = after[order + output]
                for row in range(order):
                    if gain[row, output] != 0:
                        features[row] += gain[row, output] * error
                        add_multiple(after[row], -gain[row, output], own)
                    if width > first_gain:
                        after[row, first_gain + row * gain.shape[1] + output] += error
                if width:
                    kept = jacobian[step, output]
                    for column in range(width):
                        kept[column] = scales[output] * own[column]
                    for row in range(order):
                        if abs(kept[row]) > 1e-30:  # a start is soon forgotten
                            add_multiple(crossed[segment, row], kept[row], kept)
            for row in range(order if width else 0):  # subnormal numbers are very slow
                for column in range(order):
                    if abs(after[row, column]) < 1e-100:
                        after[row, column] = 0.0
