"""Calibrated probabilities of a discrete action: temperature scaling, with a bias for each choice.

probabilities = softmax(weights[0] · logits + weights[1:])
"""

import numpy as np
from scipy import special

from boltzdyn_kernels.portable import Array

PRIOR_PRECISION = 0.1  # keeps the weights finite where every held-out action is named rightly


def probabilities(weights: Array, logits: Array) -> Array:
    return np.asarray(special.softmax(weights[0] * logits + weights[1:], axis=-1))


def identity(choices: int) -> Array:
    return np.append(1.0, np.zeros(choices))


def fit(logits: Array, taken: Array) -> Array:
    """The most probable weights, from (rows, choices) logits and one-hot actions with gaps.

    A choice that training never saw has no column, so its rows are all 0, and are left out.
    """
    from scipy import optimize  # slow to import, and most models never come here

    known = np.isfinite(logits + taken).all(axis=1) & (taken.sum(axis=1) == 1)
    logits, taken = logits[known].astype(float), taken[known]
    logits -= logits.mean(axis=1, keepdims=True)
    scale = float(np.sqrt(np.sum(logits**2) / max(logits.size, 1))) or 1.0

    def cost(weights: Array) -> tuple[float, Array]:
        logs = special.log_softmax(weights[0] * logits / scale + weights[1:], axis=1)
        error = np.exp(logs) - taken
        gradient = np.append(np.sum(error * logits) / scale, error.sum(axis=0))
        total = PRIOR_PRECISION * weights @ weights / 2 - np.sum(taken * logs)
        return float(total), gradient + PRIOR_PRECISION * weights

    found = identity(logits.shape[1])
    if known.any():
        bounds = [(0, None), *[(None, None)] * logits.shape[1]]
        found = optimize.minimize(cost, found, jac=True, bounds=bounds).x
    return np.append(found[0] / scale, found[1:])
