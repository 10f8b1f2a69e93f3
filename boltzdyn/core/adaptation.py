"""Variances that follow the recent errors, as a system's noise seldom stays as it was calibrated.

A running mean of the squared scores sets the size of an interval. Feedback from its misses then
holds the coverage of the central 90 %, as in adaptive conformal inference.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import stdtrit

from boltzdyn.core.forecast import LEVELS, Forecast
from boltzdyn.data.arrays import from_frames, is_pandas
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.cpu import adaptation as kernel
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.portable import Array

MEMORY = 10.0  # rows
GAIN = 0.2  # by which a miss raises the log of the variance


@dataclass(frozen=True)
class Adaptation:
    """The state of one trajectory's running scale.

    Attributes:
        memory: in rows; 0 leaves the variances as they are.
        score: the half-width of a 90 % interval, in standard deviations; None for no feedback.
        pooled: whether all columns share one scale, as the pixels of an image must.
    """

    memory: float
    score: float | None
    pooled: bool
    state: Array | None = None

    @property
    def factor(self) -> Array:
        """On the next row's variance."""
        if self.state is None:
            return np.ones(1)
        return self.state[kernel.LEVEL] * np.exp(self.state[kernel.OFFSET])

    @property
    def settings(self) -> tuple[float, float, float]:
        """The kernel's memory, gain and limit."""
        gain = GAIN if self.score and not self.pooled else 0.0
        return float(self.memory), gain, float(self.score or 1) ** 2

    def state_for(self, columns: int) -> Array:
        """A copy for the kernel to change."""
        return np.outer([1.0, 0.0], np.ones(columns)) if self.state is None else self.state.copy()

    def after(self, errors: Array, variances: Array) -> tuple[Array, "Adaptation"]:
        """For (rows, columns) errors: each row's factor from those before it, and the new state."""
        if not self.memory:
            return np.ones((len(errors), 1)), self
        squares, variances = np.square(errors, dtype=float), variances + 0 * errors
        if self.pooled:
            squares, variances = (np.nansum(a, axis=1, keepdims=True) for a in (squares, variances))
        squares = np.ascontiguousarray(squares / np.where(variances > 0, variances, np.nan))
        state, factors = self.state_for(squares.shape[1]), np.empty_like(squares)
        _host().run(kernel.rescale, 1, factors, state, squares, *self.settings)
        return factors, Adaptation(self.memory, self.score, self.pooled, state)


def student_scores(memory: float) -> Array:
    """A running variance is as uncertain as a plain one of 2 · memory − 1 errors."""
    return stdtrit(2 * memory - 1, LEVELS)


def adapt(forecast: Forecast, data: Trajectories, memory: float = MEMORY) -> Forecast:
    """Rescale a one-step forecast's deviations by its errors on the earlier rows.

    `predict` does this by default. Use `adapt` for another length of memory.

    Args:
        forecast: from `model.predict(data, adaptive=False)`. One that is adapted already is
            returned as it is.
        data: the same data.
        memory: roughly the number of rows whose errors count.

    Returns:
        The forecast with its new deviations.

    Example:
        >>> data = bd.Trajectories([np.random.default_rng(0).normal(size=100).cumsum()])
        >>> fixed = bd.create("arx").fit(data).predict(data, adaptive=False)
        >>> bd.adapt(fixed, data, memory=30).adapted
        True
    """
    if isinstance(forecast, Forecast) and is_pandas(data):
        data = from_frames(data, forecast.names or ())
    if not isinstance(forecast, Forecast) or not isinstance(data, Trajectories):
        raise InputError("adapt takes what `model.predict(data)` returned, and then that data.")
    if [own.shape for own in forecast.mean] != [own.shape for own in data.states]:
        raise InputError("The forecast is not of these states: their shapes differ.")
    if forecast.names and data.names and forecast.names != data.names[: len(forecast.names)]:
        raise InputError("The forecast is not of these states: their names or their order differ.")
    if not 1 < memory < np.inf:
        raise InputError(f"memory must be a number of rows above 1, not {memory}.")
    if forecast.adapted:
        return forecast
    scores = student_scores(memory)
    start = Adaptation(memory, float(np.interp(0.95, LEVELS, scores)), bool(data.frame_shape))
    stds = [
        std * np.sqrt(start.after(states - mean, std**2)[0])
        for states, mean, std in zip(data.states, forecast.mean, forecast.std, strict=True)
    ]
    return replace(forecast, std=stds, scores=scores, adapted=True)


@cache
def _host() -> Backend:
    return open_backend("cpu", 1, np.float64)
