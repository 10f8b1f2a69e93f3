"""Ljung's two tests of one-step residuals: are they white, and independent of past actions?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from boltzdyn.core.calibration import mean_known
from boltzdyn_kernels.portable import Array

MOST_LAGS, LEVEL = 25, 0.01


@dataclass(frozen=True)
class Correlation:
    """At some lags. Chance leaves each value within ± `bound`, but for a share `LEVEL` of them."""

    lags: Array
    values: Array
    bound: float
    p_value: float


def whiteness(residuals: list[Array]) -> Correlation:
    """Of each trajectory's (T,) residuals, by the test of Ljung and Box."""
    series, count, lags = _joined(residuals)
    values = _correlation(series, series, lags := lags[1:])
    statistic = count * (count + 2) * np.sum(values**2 / np.maximum(count - lags, 1))
    return Correlation(lags, values, _bound(1 / count), float(chdtrc(len(lags), statistic)))


def independence(residuals: list[Array], actions: list[Array], first: int) -> Correlation:
    """From the actions of `first` and more rows before. Later ones may answer the residuals."""
    series, count, lags = _joined(residuals)
    inputs = _joined([own + 0 * known for own, known in zip(actions, residuals, strict=True)])[0]
    values = _correlation(series, inputs, lags[first:])
    # Where both are correlated in time, chance gives other values.
    shared = _correlation(series, series, lags[1:]) @ _correlation(inputs, inputs, lags[1:])
    variance = max(1 + 2 * shared, 0.25) / count
    chance = 2 * len(values) * ndtr(-np.abs(values).max() / np.sqrt(variance))
    return Correlation(lags[first:], values, _bound(variance), min(float(chance), 1))


def _joined(pieces: list[Array]) -> tuple[Array, int, Array]:
    """Centred, with zeros in gaps and between the trajectories; the values' count; the lags."""
    whole = np.concatenate([np.append(own, np.full(MOST_LAGS, np.nan)) for own in pieces])
    count = max(int(np.isfinite(whole).sum()), 1)
    lags = np.arange(int(np.clip(count // 5, 2, MOST_LAGS)) + 1)
    return np.nan_to_num(whole - mean_known(whole)), count, lags


def _correlation(later: Array, earlier: Array, lags: Array) -> Array:
    products = [later[lag:] @ earlier[: len(earlier) - lag] for lag in lags]
    return np.asarray(products / (np.sqrt((later @ later) * (earlier @ earlier)) or np.ones(1)))


def _bound(variance: float) -> float:
    return float(ndtri(1 - LEVEL / 2) * np.sqrt(variance))
