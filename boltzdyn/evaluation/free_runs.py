"""Cutting recordings for free runs, and scoring forecasts in the user's units."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any

import numpy as np

from boltzdyn.data.gaps import held
from boltzdyn.data.trajectories import Trajectories
from boltzdyn_kernels.portable import Array

Span = tuple[int, int, int]  # a trajectory, its first row, and the row after its last


def excerpt(data: Trajectories, spans: Iterable[Span]) -> Trajectories:
    """Each span as a trajectory of its own."""
    spans = list(spans)

    def cut(pieces: Sequence[Array] | None) -> Any:
        return pieces and [pieces[owner][start:stop] for owner, start, stop in spans]

    return Trajectories(
        cut(data.states),
        cut(data.actions),
        dt=data.dt,
        times=None if data.dt else cut(data.times),
        labels=data.labels and [data.labels[owner] for owner, *_ in spans],
        names=data.names,
        frame_shape=data.frame_shape,
    )


def runs(data: Trajectories, warmup: int, steps: int, most: int) -> Trajectories | None:
    """At most so many excerpts of `warmup` rows and then up to `steps`, from all over the data."""
    spans = [
        (owner, start, start + warmup + steps)
        for owner, piece in enumerate(data.states)
        for start in range(0, len(piece) - warmup, steps)
        if not np.isnan(piece[start + warmup : start + warmup + steps]).all()
    ]
    if not spans:
        return None
    chosen = np.unique(np.arange(most) * len(spans) // most)
    return excerpt(with_held_actions(data), (spans[index] for index in chosen))


def with_held_actions(data: Trajectories) -> Trajectories:
    """A missing action takes its last known value, or else the mean, so that no run ends there."""
    other = copy(data)
    if data.actions:
        level = np.nan_to_num(_known_mean(np.concatenate(data.actions)))
        gaps = ((piece, held(piece - level) + level) for piece in data.actions)
        other.actions = [np.where(np.isnan(piece), guess, piece) for piece, guess in gaps]
    return other


def rmse(means: Sequence[Array], truth: Sequence[Array]) -> Array:
    """For each column, over the rows that both have; NaN if there is none."""
    return np.sqrt(_known_mean((np.concatenate(means) - np.concatenate(truth)) ** 2))


def coverage(forecast: Any, truth: Sequence[Array], level: float = 0.9) -> Array:
    """For each column, the share of values inside the central interval."""
    low, high = (np.concatenate(forecast.quantile((1 + side * level) / 2)) for side in (-1, 1))
    values = np.concatenate(truth)
    return _known_mean(np.where(np.isnan(low + values), np.nan, (low <= values) & (values <= high)))


def overall(errors: Array) -> float:
    """The root mean square of the columns' errors that are known."""
    return float(np.sqrt(_known_mean(errors[:, None] ** 2)[0]))


def _known_mean(values: Array) -> Array:
    counts = np.sum(~np.isnan(values), axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(counts, counts, np.nan))
