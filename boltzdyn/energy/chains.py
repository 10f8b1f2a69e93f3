"""Running a machine's Markov chain: to sample, and to fill in what is missing."""

from collections.abc import Iterator

import numpy as np

from boltzdyn.energy.machine import Machine
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array


def redraw_missing(model: Machine, data: Array, draws: Draws, sweeps: int) -> Iterator[Array]:
    """After each sweep, the data with draws where it is NaN.

    The first half of the sweeps anneal from β = 0, so that chains end in modes by their mass.
    """
    states = model.start(len(data), draws)
    free, missing = np.isfinite(states), np.isnan(data)
    free[:, : model.visible] = missing
    states[:, : model.visible] = np.where(missing, states[:, : model.visible], data)
    clamps = None if missing.all() else free
    for sweep in range(1, sweeps + 1):
        states = model.sweep(
            states, draws, 2 * sweep / sweeps if 2 * sweep < sweeps else None, clamps
        )
        yield states if model.width == model.visible else states[:, : model.visible].copy()


def impute(model: Machine, data: Array, draws: Draws, sweeps: int) -> Array:
    """The data without gaps, to learn from."""
    return (
        draw(model, data, draws, sweeps)
        if model.stand_ins() is None
        else fill(model, data, draws, 0)
    )


def draw(model: Machine, data: Array, draws: Draws, sweeps: int) -> Array:
    """The data with one draw of what is missing."""
    for states in redraw_missing(model, data, draws, sweeps):
        last = states
    return last


def fill(model: Machine, data: Array, draws: Draws, sweeps: int) -> Array:
    """The data with the mean of what is missing, over the sweeps after the annealing."""
    if not np.isnan(data).any():
        return data
    if (stand_ins := model.stand_ins()) is not None:
        return np.where(np.isnan(data), stand_ins, data)
    total, first = model.backend.zeros(*data.shape), sweeps // 2
    for sweep, states in enumerate(redraw_missing(model, data, draws, sweeps)):
        if sweep >= first:
            total += states
    return np.where(np.isnan(data), total / (sweeps - first), data)
