"""The partition function of a model that is Gaussian once its binary hidden units are known."""

import numpy as np

from boltzdyn.energy.machine import all_digits, count_states
from boltzdyn.energy.units import LOG_TWO_PI
from boltzdyn_kernels.portable import Array

MATRIX_VALUES = 2**21  # in the precision matrices that are held at once


def mixture_cost(switches: int, size: int) -> float:
    return count_states([2] * switches) * (size**3 / 10 + 100)


def log_mixture(
    precision: Array, factors: Array, gains: Array, linear: Array, pulls: Array, bias: Array
) -> float:
    """log Σ_c ∫ exp(−½ vᵀQv + (linear + pulls · c)ᵀv + biasᵀc) dv over binary c, on the host.

    Q = diag(precision) + factors · diag(gains · c) · factorsᵀ.
    """
    size, total = len(factors), -np.inf
    for switches in all_digits([2] * len(bias), MATRIX_VALUES // (size * max(factors.shape))):
        matrices = np.diag(precision) + (factors * (switches @ gains.T)[:, None]) @ factors.T
        own = linear + switches @ pulls.T
        peaks = np.sum(own * np.linalg.solve(matrices, own[..., None])[..., 0], axis=1)
        logs = switches @ bias + (peaks - np.linalg.slogdet(matrices)[1] + size * LOG_TWO_PI) / 2
        total = np.logaddexp(total, np.logaddexp.reduce(logs))
    return float(total)
