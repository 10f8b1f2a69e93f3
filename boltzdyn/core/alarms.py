"""Alarms on each sensor's one-step residuals, at a chosen rate of false ones.

A predictor that reads the last measurement absorbs most of a bias or a drift. What is left has
the same sign on every row, so moving sums of the residuals are tested as well as single ones.
Residuals of a real plant are neither white nor Gaussian, and each sum therefore has a Student
distribution of its own, which is fitted to the sums on sound data.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from boltzdyn_kernels.portable import Array

WINDOWS = 1, 8, 32, 128  # rows
FALSE_ALARM_RATE = 1e-3
LARGEST_TERM = 4.0  # deviations; one spike must not hold an alarm for a whole window
PRIOR_SUMS = 12  # independent ones, that the trend of the shorter windows counts for
ASSUMED_ROWS = 500  # of training, where calibration had fewer rows or left no sums
SLOW_WEIGHTS = 3  # such as an offset, a gain and a time constant


@dataclass(frozen=True, repr=False)
class Alarms:
    """The result of `model.alarms`, with a (T, d) array for each trajectory, aligned with it.

    Attributes:
        residuals: each state less its one-step forecast, in the user's units; NaN without one.
        levels: the largest of the sums that end at a row, as a multiple of its threshold.
        false_alarm_rate: the share of fault-free rows on which some sensor is to raise an alarm.
    """

    residuals: list[Array]
    levels: list[Array]
    false_alarm_rate: float

    @property
    def by_sensor(self) -> list[Array]:
        """Whether each sensor is in alarm."""
        return [piece > 1 for piece in self.levels]

    @property
    def raised(self) -> list[Array]:
        """Whether any sensor is in alarm, as a (T,) array for each trajectory."""
        return [piece.max(axis=1) for piece in self.by_sensor]

    def __repr__(self) -> str:
        raised = np.concatenate(self.raised)
        return f"<Alarms on {raised.sum()} of {len(raised)} rows>"


def fit_sums(scores: Sequence[Array]) -> Array:
    """From residuals over their deviations: each sum's scale and degrees of freedom.

    The result is (2, windows, columns).
    """
    joined = np.concatenate(scores)
    columns = (column[~np.isnan(column), None] for column in joined.T)
    fits = [_fit_column(own) if len(own) > 1 else assumed_sums(1.0) for own in columns]
    return np.stack(fits, axis=-1)


def assumed_sums(growth: Array | float) -> Array:
    """In place of `fit_sums`, if free runs' variances are so many times those of white errors."""
    windows = np.reshape(WINDOWS, (-1,) + (1,) * np.ndim(growth))
    variances = np.where(windows > 1, np.maximum(growth, 1), 1) * (1 + windows / ASSUMED_ROWS)
    return np.stack([np.sqrt(variances), PRIOR_SUMS + ASSUMED_ROWS / windows + 0 * variances])


def levels(scores: Array, sums: Array, rate: float) -> Array:
    """For a trajectory's (rows, columns) scores. All the tests share the rate equally."""
    each = -np.expm1(np.log1p(-rate) / sums[0].size)
    thresholds = -sums[0] * stdtrit(sums[1], each / 2)
    found = [np.abs(_sums(scores, w)) / own for w, own in zip(WINDOWS, thresholds, strict=True)]
    return np.max(found, axis=0) + 0 * scores


def _sums(scores: Array, window: int) -> Array:
    """Over the last so many rows, divided by the root of that. A missing score adds nothing."""
    if window == 1:
        return scores
    totals = np.nancumsum(scores.clip(-LARGEST_TERM, LARGEST_TERM), axis=0, dtype=float)
    return (totals - np.pad(totals, ((window, 0), (0, 0)))[: len(totals)]) / np.sqrt(window)


def _fit_column(scores: Array) -> Array:
    rows, variances, found = len(scores), list[float](), []
    for window in WINDOWS:
        sums = _sums(scores, window)[window - 1 :]
        count = rows if window == 1 else 1.5 * len(sums) / window  # overlapping sums tell more
        variance = measured = float(np.mean(sums**2)) if len(sums) else 0.0
        if variances:
            trend = variances[-1] / variances[-2] if len(variances) > 1 else 1
            prior = variances[-1] * np.clip(trend, 1, 4) ** 0.5
            shrunk = (count * measured + PRIOR_SUMS * prior) / (count + PRIOR_SUMS)
            variance, count = max(measured, shrunk), count + PRIOR_SUMS
        variances.append(max(variance, 1e-12))
        excess = np.mean(sums**4) / measured**2 - 3 if measured else 0
        heaviness = 1 / (4 + 6 / excess) if excess > 0 else 0  # 1 / freedom of that kurtosis
        # Errors in the weights add to long sums, and the rows that were learned do not show them.
        doubt = SLOW_WEIGHTS * window / max(rows, ASSUMED_ROWS)
        scale = np.sqrt(variances[-1] * (1 - 2 * heaviness) * (1 + doubt))
        found.append((scale, 1 / (1 / count + heaviness)))
    return np.array(found).T
