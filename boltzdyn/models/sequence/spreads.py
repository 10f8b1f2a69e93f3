"""Scaling a sequence model's spreads to its errors on held-out data."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from boltzdyn.core.forecast import LEVELS
from boltzdyn_kernels.portable import Array

FEWEST_ERRORS = 30  # with fewer, their quantiles are taken to be Gaussian
FLOOR = 1e-14


@dataclass(frozen=True)
class Stretching:
    """`factors` multiply each column's standard deviation; `scores` are the errors' quantiles."""

    factors: Array
    scores: Array

    @classmethod
    def none(cls, columns: int) -> Self:
        return cls(np.ones(columns), ndtri(LEVELS))

    @classmethod
    def fit(cls, errors: Array, variances: Array, shared: bool) -> Self:
        """From (cases, columns) on the host, with NaN for an error that is not known."""
        scores = errors.astype(float) / np.sqrt(variances.astype(float) + FLOOR)
        seen, axis = np.isfinite(scores), None if shared else 0
        counts, squares = seen.sum(axis), np.sum(np.where(seen, scores, 0) ** 2, axis)
        factors = np.where(counts, np.sqrt(squares / np.maximum(counts, 1) + FLOOR), 1)
        factors = np.resize(factors, errors.shape[1])
        if seen.sum() < FEWEST_ERRORS:
            return cls(factors, ndtri(LEVELS))
        return cls(factors, np.quantile((scores / factors)[seen], LEVELS))
