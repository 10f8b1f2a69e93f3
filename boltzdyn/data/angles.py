"""Angles that wrap round, as from 359 to 0 degrees."""

import math
from numbers import Real
from typing import Any

import numpy as np

from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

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
