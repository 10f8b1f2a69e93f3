"""Angles that wrap round, as from 359 to 0 degrees."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

PERIODS = {2 * math.pi: "2π", 360.0: "360"}
SLACK = 0.05  # of a period, by which noise may carry a reading past the end of its range
SPAN = 5  # steps on each side of a gap, which give the rate of turning within it


def checked_periods(given: Any, width: int) -> tuple[float | None, ...]:
    if isinstance(given, str) or np.ndim(given) != 1 or len(given) != width:
        raise InputError(f"periods must list all {width} states, with None for what is no angle.")
    for period in given:
        if period is not None and not (isinstance(period, Real) and 0 < float(period) < math.inf):
            raise InputError(f"A period must be a positive number or None, not {period!r}.")
    return tuple(None if period is None else float(period) for period in given)


def wrapped(values: Array, period: float | Array) -> Array:
    """Within half a period of 0."""
    return np.asarray(values - period * np.rint(values / period))


def turns(angles: Array, period: float) -> Array:
    """The whole periods to add to each angle of one trajectory, so that it moves smoothly.

    A row without a value has those of the row before it.
    """
    rows = np.flatnonzero(~np.isnan(angles))
    if len(rows) < 2:
        return np.zeros(len(angles))
    # One false reading on the far side of the circle would otherwise pass for a whole turn.
    steps = wrapped(np.diff(angles[rows]), period)
    is_long = abs(wrapped(steps - np.median(steps), period)) > period / 4
    is_stray = np.r_[False, is_long[:-1] & is_long[1:], False] & (is_long.mean() < 0.2)
    path = rows[~is_stray]
    steps, spans = np.diff(angles[path].astype(float)), np.diff(path)
    expected = np.zeros(len(steps))
    if (single := np.flatnonzero(spans == 1)).size and (gaps := np.flatnonzero(spans > 1)).size:
        near = np.searchsorted(single, gaps)[:, None] + np.arange(-SPAN, SPAN)
        rates = wrapped(steps[single[near.clip(0, len(single) - 1)]], period)
        # Noise is not carried across a gap, as a steady rate is.
        is_steady = abs(rates.mean(axis=1)) > rates.std(axis=1) / 2
        expected[gaps] = is_steady * rates.mean(axis=1) * spans[gaps]
    counts = np.cumulative_sum(np.rint((expected - steps) / period), include_initial=True)
    smooth = np.interp(rows, path, angles[path] + period * counts)
    counts = np.rint((smooth - angles[rows]) / period)
    return np.asarray(counts[(np.searchsorted(rows, np.arange(len(angles)), "right") - 1).clip(0)])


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


def offsets(
    states: Array, periods: Sequence[float | None], low: Any = -np.inf, high: Any = np.inf
) -> Array:
    """What unwraps one trajectory's states, and starts them as near to those bounds as it can."""
    first = states[(~np.isnan(states)).argmax(axis=0), np.arange(states.shape[1])]
    lacking = np.nan_to_num(first.clip(low, high) - first)
    added = np.zeros(states.shape)
    for index, period in enumerate(periods):
        if period:
            counts = turns(states[:, index], period) + np.rint(lacking[index] / period)
            added[:, index] = period * counts
    return added


def towards(state: Array, expected: Array, periods: Sequence[float | None]) -> Array:
    """The whole periods that bring each angle nearest to what is expected; NaN where unknown."""
    whole = np.array([period or 0 for period in periods])
    return np.asarray(whole * np.rint((expected - state) / np.where(whole, whole, 1)))
