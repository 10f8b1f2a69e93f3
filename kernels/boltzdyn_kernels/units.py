"""Layers of binary units, and the gathering behind convolutions. A block is one case."""

from boltzdyn_kernels.philox import address, uniforms
from boltzdyn_kernels.portable import ONE, ZERO, Array, across, kernel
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
