"""Functions of whole arrays on the device. Rows are cases."""

import numpy as np

from boltzdyn_kernels import elementwise, units
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array, Function

Beta = float | Array | None  # an inverse temperature, or a column of them; None is 1
Weight = float | Array  # for all cases, or a column with one for each


def sigmoid(backend: Backend, logits: Array) -> Array:
    return _mapped(backend, units.logistic, logits)


def biased_sigmoid(backend: Backend, inputs: Array, bias: Array) -> Array:
    """With one row of biases for all cases, in a single pass."""
    return _mapped(backend, units.biased_logistic, inputs, bias)


def softplus(backend: Backend, logits: Array) -> Array:
    return _mapped(backend, units.log_one_plus_exp, logits)


def precision(backend: Backend, log_variances: Array) -> Array:
    return _mapped(backend, units.precisions, log_variances)


def scaled(backend: Backend, values: Array, weight: Weight) -> Array:
    """`weighted`, by kernels where one weight serves all cases."""
    if isinstance(weight, float) and weight != 1:
        return elementwise.copy(backend, backend.empty(*values.shape), packed(values), weight)
    return weighted(values, weight)


def _mapped(backend: Backend, kernel: Function, values: Array, *others: Array) -> Array:
    out = backend.empty(*values.shape)
    backend.run(kernel, len(out), out, packed(values), *others)
    return out


def packed(values: Array) -> Array:
    """With its rows side by side in memory, as kernels need them."""
    return values if values.flags.c_contiguous else values.copy(order="C")


def logit(probabilities: Array, margin: float = 1e-3) -> Array:
    kept = probabilities.clip(margin, 1 - margin)
    return np.log(kept / (1 - kept))


def log_sum_exp(values: Array, axis: int) -> Array:
    """The axis stays, with a length of 1."""
    top = values.max(axis=axis, keepdims=True)
    return top + np.log(np.exp(values - top).sum(axis=axis, keepdims=True))


def softmax(values: Array, axis: int) -> Array:
    return np.exp(values - log_sum_exp(values, axis))


def row_sums(values: Array) -> Array:
    """A column."""
    return values.sum(axis=1, keepdims=True)


def squared_distances(backend: Backend, rows: Array, others: Array) -> Array:
    """(rows, others). Between binary rows, these are Hamming distances."""
    cross = backend.product(rows, others.T)
    return np.maximum(row_sums(rows**2) + row_sums(others**2).T - 2 * cross, 0)


def heated(values: Array, beta: Beta) -> Array:
    return values if beta is None else beta * values


def weighted(values: Array, weight: Weight) -> Array:
    return values if isinstance(weight, float) and weight == 1 else weight * values
