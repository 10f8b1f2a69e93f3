"""Loops in which a case waits for no other, each in one launch. A block is one case.

Weights come from `pad_both_ways`, and work space is as wide as they are.
"""

import numpy as np

from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.gibbs import draw_row
from boltzdyn_kernels.philox import address
from boltzdyn_kernels.portable import ONE, ZERO, Array, across, barrier, kernel
from boltzdyn_kernels.scalar import sigmoid
from boltzdyn_kernels.vectors import add_rows, padded

MOST_WEIGHTS = 2**15  # more leave the cache, and are better shared by a batch in one product
TWO = ONE + ONE


@kernel
def copy_padded(block: int, plain: Array, turned: Array, weights: Array) -> None:
    """A block is a row of `plain`, or after those a row of `turned`, its transpose."""
    rows, columns = weights.shape
    if block < rows:
        for column in across(plain.shape[1]):
            plain[block, column] = weights[block, column] if column < columns else ZERO
    else:
        for row in across(turned.shape[1]):
            turned[block - rows, row] = weights[row, block - rows] if row < rows else ZERO


def pad_both_ways(backend: Backend, weights: Array) -> tuple[Array, Array]:
    """A matrix and its transpose, as `add_rows` needs them."""
    rows, columns = weights.shape
    both = backend.empty(rows, padded(columns)), backend.empty(columns, padded(rows))
    backend.run(copy_padded, rows + columns, *both, weights)
    return both


def row_lists(backend: Backend, cases: int, rows: int) -> Array:
    """The room in which `add_rows` lists so many rows."""
    return backend.empty(cases, rows).view(np.uint32)


def redraw(
    case: int,
    states: Array,
    others: Array,
    weights: Array,
    bias: Array,
    work: Array,
    places: Array,
    clock: Array,
    stream: int,
) -> None:
    """Draw one layer of binary units from the other. Drawing the padding too is faster than not."""
    own, logits = bias[min(case, bias.shape[0] - 1)], work[case]
    for unit in across(states.shape[0]):
        logits[unit] = own[unit] if unit < own.shape[0] else ZERO
    add_rows(work, case, others, weights, places[case])
    for unit in across(states.shape[0]):
        logits[unit] = sigmoid(logits[unit])
    barrier()
    draw_row(states, logits, address(clock, stream, case))
    barrier()


@kernel
def gibbs_chain(
    case: int,
    visible: Array,
    hidden: Array,
    work: Array,
    places: Array,
    up: Array,
    down: Array,
    visible_bias: Array,
    hidden_bias: Array,
    sweeps: int,
    clock: Array,
    first_stream: int,
) -> None:
    """Sweeps of a binary RBM, from and into `visible`. Both layers are padded; a bias is not."""
    for stream in range(first_stream, first_stream + 2 * sweeps, 2):
        redraw(case, hidden[case], visible[case], up, hidden_bias, work, places, clock, stream)
        redraw(
            case, visible[case], hidden[case], down, visible_bias, work, places, clock, stream + 1
        )


@kernel
def recur(
    case: int, memories: Array, inputs: Array, work: Array, places: Array, loop: Array
) -> None:
    """memories[t + 1] = tanh(inputs[t] + memories[t] · loop), for (steps, cases, units)."""
    total = work[case]
    for step in range(inputs.shape[0]):
        given, out = inputs[step, case], memories[step + 1, case]
        for unit in across(total.shape[0]):
            total[unit] = ZERO
        add_rows(work, case, memories[step, case], loop, places[case])
        for unit in across(out.shape[0]):
            out[unit] = TWO * sigmoid(TWO * (total[unit] + given[unit])) - ONE
        barrier()


@kernel
def recur_back(
    case: int, gradients: Array, memories: Array, carried: Array, places: Array, turned: Array
) -> None:
    """Turn the gradients by memories[1:] into those by the inputs. `carried` gets memories[0]'s."""
    total = carried[case]
    for unit in across(total.shape[0]):
        total[unit] = ZERO
    for step in range(gradients.shape[0] - 1, -1, -1):
        gradient, after = gradients[step, case], memories[step + 1, case]
        for unit in across(gradient.shape[0]):
            gradient[unit] = (gradient[unit] + total[unit]) * (ONE - after[unit] * after[unit])
        for unit in across(gradient.shape[0]):
            total[unit] = ZERO
        barrier()
        add_rows(carried, case, gradient, turned, places[case])
