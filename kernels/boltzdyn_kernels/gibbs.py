"""What lies between the matrix products of a Gibbs step. A block is one case of the batch.

`context` is the projected history, (cases, columns); `first` says where the caller's own
columns begin in it. Biases have the shape (1, units).
"""

from boltzdyn_kernels.philox import address, normals, uniforms
from boltzdyn_kernels.portable import ONE, ZERO, Array, Number, across, kernel
from boltzdyn_kernels.scalar import sigmoid, softplus


@kernel
def gate(case: int, out: Array, factors: Array, context: Array, first: int) -> None:
    """Multiply factors by their gates."""
    gates = context[case, first:]
    for factor in across(out.shape[1]):
        out[case, factor] = factors[case, factor] * gates[factor]


@kernel
def shift_columns(case: int, out: Array, context: Array, first: int, bias: Array) -> None:
    """Take some columns of the context and add a bias."""
    columns = context[case, first:]
    for unit in across(out.shape[1]):
        out[case, unit] = columns[unit] + bias[0, unit]


@kernel
def activate(case: int, out: Array, bias: Array, one: Array, other: Array) -> None:
    """The probabilities of binary units that have a bias for each case and two inputs."""
    for unit in across(out.shape[1]):
        out[case, unit] = sigmoid(bias[case, unit] + one[case, unit] + other[case, unit])


@kernel
def draw_binary(case: int, out: Array, probabilities: Array, clock: Array, stream: int) -> None:
    """Switch each unit on with its probability."""
    draw_row(out[case], probabilities[case], address(clock, stream, case))


def draw_row(states: Array, row: Array, where: tuple[Number, ...]) -> None:
    whole = states.shape[0] // 4
    for quad in across(whole):
        draws = uniforms(where, quad)
        states[4 * quad] = ONE if draws[0] < row[4 * quad] else ZERO
        states[4 * quad + 1] = ONE if draws[1] < row[4 * quad + 1] else ZERO
        states[4 * quad + 2] = ONE if draws[2] < row[4 * quad + 2] else ZERO
        states[4 * quad + 3] = ONE if draws[3] < row[4 * quad + 3] else ZERO
    for rest in across(states.shape[0] % 4):
        unit = 4 * whole + rest
        states[unit] = ONE if uniforms(where, whole)[rest] < row[unit] else ZERO


@kernel
def add_normal(case: int, out: Array, mean: Array, clock: Array, stream: int) -> None:
    """Add the single row `mean`, and standard noise, to the last columns."""
    where = address(clock, stream, case)
    states, centre = out[case, out.shape[1] - mean.shape[1] :], mean[0]
    whole = states.shape[0] // 4
    for quad in across(whole):
        draws = normals(where, quad)
        states[4 * quad] += centre[4 * quad] + draws[0]
        states[4 * quad + 1] += centre[4 * quad + 1] + draws[1]
        states[4 * quad + 2] += centre[4 * quad + 2] + draws[2]
        states[4 * quad + 3] += centre[4 * quad + 3] + draws[3]
    for rest in across(states.shape[0] % 4):
        unit = 4 * whole + rest
        states[unit] += centre[unit] + normals(where, whole)[rest]


@kernel
def redraw_through(
    case: int,
    out: Array,
    hidden: Array,
    weights: Array,
    base: Array,
    bias: Array,
    clock: Array,
    stream: int,
) -> None:
    """Draw a few Gaussian units from the hidden ones, and give only their input to those.

    `weights` is (units, cases, hidden units), and the input is added to `base`.
    """
    where = address(clock, stream, case)
    for column in across(out.shape[1]):
        out[case, column] = base[case, column]
    for unit in range(weights.shape[0]):
        own = weights[unit, case]
        value = bias[0, unit] + normals(where, unit // 4)[unit % 4]
        for column in range(own.shape[0]):  # every GPU thread needs the whole sum
            value += own[column] * hidden[case, column]
        for column in across(out.shape[1]):
            out[case, column] += value * own[column]


@kernel
def splice(case: int, out: Array, clamped: Array, tail: Array) -> None:
    """Copy `clamped`, but put the single row `tail` in the last columns."""
    kept = out.shape[1] - tail.shape[1]
    for unit in across(kept):
        out[case, unit] = clamped[case, unit]
    free = out[case, kept:]
    for unit in across(free.shape[0]):
        free[unit] = tail[0, unit]


@kernel
def hidden_free_energy(case: int, out: Array, bias: Array, one: Array, other: Array) -> None:
    """Each binary unit's part of the free energy; the inputs are those of `activate`."""
    for unit in across(out.shape[1]):
        out[case, unit] = -softplus(bias[case, unit] + one[case, unit] + other[case, unit])
