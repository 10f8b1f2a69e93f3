"""Layers of units, and the gathering behind convolutions. A block is one case."""

import math

from boltzdyn_kernels.philox import address, uniforms
from boltzdyn_kernels.portable import HALF, ONE, ZERO, Array, Number, across, kernel
from boltzdyn_kernels.scalar import SATURATION, exp, log, sigmoid


@kernel
def logistic(case: int, out: Array, logits: Array) -> None:
    for unit in across(out.shape[1]):
        out[case, unit] = sigmoid(logits[case, unit])


@kernel
def biased_logistic(case: int, out: Array, inputs: Array, bias: Array) -> None:
    """`bias` is a single row."""
    for unit in across(out.shape[1]):
        out[case, unit] = sigmoid(inputs[case, unit] + bias[0, unit])


@kernel
def log_one_plus_exp(case: int, out: Array, logits: Array) -> None:
    """Softplus, in a form that vectorises. Its error is absolute, which suits sums."""
    for unit in across(out.shape[1]):
        logit = logits[case, unit]
        size = abs(logit) if abs(logit) < SATURATION else SATURATION
        out[case, unit] = (ZERO if logit < ZERO else logit) + log(ONE + exp(-size))


@kernel
def precisions(case: int, out: Array, log_variances: Array) -> None:
    for unit in across(out.shape[1]):
        out[case, unit] = math.exp(-log_variances[case, unit])


@kernel
def at_least(case: int, values: Array, floor: Number) -> None:
    for unit in across(values.shape[1]):
        values[case, unit] = floor if values[case, unit] < floor else values[case, unit]


@kernel
def gaussian_states(case: int, noise: Array, inputs: Array, bias: Array, precision: Array) -> None:
    """Turn standard noise into draws of Gaussian units. `bias` may be a single row."""
    own = bias[min(case, bias.shape[0] - 1)]
    for unit in across(noise.shape[1]):
        mean = inputs[case, unit] + own[unit]
        noise[case, unit] = mean + noise[case, unit] / math.sqrt(precision[0, unit])


@kernel
def gaussian_gradients(
    case: int,
    by_bias: Array,
    by_log_variance: Array,
    states: Array,
    inputs: Array,
    bias: Array,
    precision: Array,
) -> None:
    """−∂E by the parameters of Gaussian units. `bias` may be a single row."""
    own = bias[min(case, bias.shape[0] - 1)]
    for unit in across(states.shape[1]):
        by_bias[case, unit] = (states[case, unit] - own[unit]) * precision[0, unit]
    for unit in across(states.shape[1]):
        state, offset = states[case, unit], states[case, unit] - own[unit]
        energy = HALF * offset * offset - state * inputs[case, unit]
        by_log_variance[case, unit] = energy * precision[0, unit]


@kernel
def gather_sums(case: int, out: Array, values: Array, sources: Array) -> None:
    """Make each column the sum of the columns that `sources[:, column]` lists; -1 is none."""
    row, total = values[case], out[case]
    for column in across(total.shape[0]):
        total[column] = ZERO
    for term in range(sources.shape[0]):
        listed = sources[term]
        for column in across(total.shape[0]):
            total[column] += row[listed[column]] if listed[column] >= 0 else ZERO


@kernel
def sweep_sites(
    case: int, states: Array, fields: Array, weights: Array, gains: Array, clock: Array, stream: int
) -> None:
    """Redraw coupled binary units one at a time, keeping `fields`, their logits, up to date.

    `gains` scales the weights for each case and unit; a negative one clamps its unit.
    """
    where, state, field = address(clock, stream, case), states[case], fields[case]
    for _ in across(1):  # each draw waits for the one before
        for unit in range(state.shape[0]):
            drawn = ONE if uniforms(where, unit // 4)[unit % 4] < sigmoid(field[unit]) else ZERO
            if gains[case, unit] >= ZERO and drawn != state[unit]:
                change, own = gains[case, unit] * (drawn - state[unit]), weights[unit]
                state[unit] = drawn
                for other in range(state.shape[0]):
                    field[other] += change * own[other]
