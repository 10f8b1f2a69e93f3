"""Spreads that follow the recent errors, for a system whose noise does not stay as calibrated."""

import numpy as np
from scipy.special import stdtrit

from boltzdyn.core.forecast import LEVELS, Forecast
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array


def adapt(forecast: Forecast, data: Trajectories, memory: float = 10) -> Forecast:
    """Rescale the spreads of `model.predict(data)` by the errors of about `memory` earlier rows."""
    if not isinstance(forecast, Forecast) or not isinstance(data, Trajectories):
        raise InputError("adapt takes what `model.predict(data)` returned, and then that data.")
    if [own.shape for own in forecast.mean] != [own.shape for own in data.states]:
        raise InputError("The forecast is not of these states: their shapes differ.")
    if not 1 < memory < np.inf:
        raise InputError(f"memory must be a number of rows above 1, not {memory}.")
    spreads = [
        std * _recent_size((states - mean) / np.where(std > 0, std, np.nan), memory)
        for states, mean, std in zip(data.states, forecast.mean, forecast.std, strict=True)
    ]
    # Such a running variance is as uncertain as a plain one of 2 · memory − 1 errors.
    return Forecast(forecast.mean, spreads, stdtrit(2 * memory - 1, LEVELS))


def _recent_size(scores: Array, memory: float) -> Array:
    """For each row, the running root mean square of the known scores before it, starting at 1."""
    squares, level = np.empty_like(scores), np.ones(scores.shape[1])
    for row, score in enumerate(scores):
        squares[row] = level
        level = np.where(np.isfinite(score), level + (score**2 - level) / memory, level)
    return np.sqrt(squares)
