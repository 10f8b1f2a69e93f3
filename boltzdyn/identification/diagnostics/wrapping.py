"""Telling an angle that wraps round from a signal that really jumps."""

import math

import numpy as np

from boltzdyn.data.angles import wrapped
from boltzdyn_kernels.portable import Array

PERIODS = {2 * math.pi: "2π", 360.0: "360"}
SLACK = 0.05  # of a period, by which noise may carry a reading past the end of its range


def outside(values: Array, period: float) -> Array:
    """The readings beyond the range that holds most: about 0, or from 0 on."""
    ranges = (abs(values - centre) > (0.5 + SLACK) * period for centre in (0, period / 2))
    return np.asarray(min(ranges, key=np.count_nonzero))


def period_of(values: Array) -> float | None:
    """The period, if the jumps of about one period are ordinary steps once that is taken off."""
    for period in PERIODS:
        is_outside = outside(values, period)
        known = np.where(is_outside, np.nan, values)
        steps = np.diff(known)
        if is_outside.sum() > 0.05 * np.isfinite(values).sum():
            continue
        short = wrapped(steps, period)
        expected = (short[:-2] + short[2:]) / 2
        surprise, is_known = abs(short[1:-1] - expected), ~np.isnan(expected + short[1:-1])
        is_jump = is_known & (abs(steps[1:-1]) > period / 2)
        if not is_jump.any() or not (is_smooth := is_known & ~is_jump).any():
            continue
        usual, at_jumps = np.quantile(surprise[is_smooth], 0.9), np.median(surprise[is_jump])
        is_continuous = at_jumps < min(max(3 * usual, 0.004 * period), period / 10)
        # A counter that is reset a little short of the period errs the same way at every jump.
        bias = np.median((short[1:-1] - expected)[is_jump])
        if abs(np.sign(steps[1:-1][is_jump]).mean()) == 1:
            is_continuous &= abs(bias) < max(3 * usual / math.sqrt(is_jump.sum()), 0.004 * period)
        if is_continuous and usual < period / 8 and len(np.unique(known)) > 8:
            return period
    return None
