"""Cutting recordings for free runs, and scoring forecasts in the user's units."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from boltzdyn.core.calibration import mean_known
from boltzdyn.data.excerpts import spread_excerpts
from boltzdyn.data.gaps import held
from boltzdyn.data.trajectories import Trajectories
from boltzdyn_kernels.portable import Array


def runs(data: Trajectories, warmup: int, steps: int, most: int) -> Trajectories | None:
    """At most so many excerpts of `warmup` rows and then up to `steps`, with no action missing."""
    return spread_excerpts(with_held_actions(data), warmup, steps, most)


def with_held_actions(data: Trajectories) -> Trajectories:
    """A missing action takes its last known value, or else the mean, so that no run ends there."""
    other = copy(data)
    if data.actions:
        level = np.nan_to_num(mean_known(np.concatenate(data.actions)))
        gaps = ((piece, held(piece - level) + level) for piece in data.actions)
        other.actions = [np.where(np.isnan(piece), guess, piece) for piece, guess in gaps]
    return other


def rmse(means: Sequence[Array], truth: Sequence[Array]) -> Array:
    """For each column, over the rows that both have; NaN if there is none."""
    return np.sqrt(mean_known((np.concatenate(means) - np.concatenate(truth)) ** 2))


def coverage(forecast: Any, truth: Sequence[Array], level: float = 0.9) -> Array:
    """For each column, the share of values inside the central interval."""
    low, high = (np.concatenate(forecast.quantile((1 + side * level) / 2)) for side in (-1, 1))
    values = np.concatenate(truth)
    return mean_known(np.where(np.isnan(low + values), np.nan, (low <= values) & (values <= high)))


def overall(errors: Array) -> float:
    """The root mean square of the columns' errors that are known."""
    return float(np.sqrt(mean_known(errors[:, None] ** 2)[0]))
