"""What `predict`, `simulate`, `infer_actions` and a tracker return."""

from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

LEVELS = np.linspace(0, 1, 201)[1:-1]  # of the quantiles that are kept


@dataclass(frozen=True, repr=False)
class Forecast:
    """A forecast in the data's own units, aligned with its rows, and NaN where undefined.

    Attributes:
        mean, std: a (T, d) array for each trajectory.
        scores: the quantiles of error / `std`, in steps of 0.005. They are symmetric about 0.
        adapted: whether `std` already follows the recent errors.
        names: the names of the columns of a one-step forecast, if the data had any.
    """

    mean: list[Array]
    std: list[Array]
    scores: Array
    adapted: bool = False
    names: tuple[str, ...] | None = None

    def quantile(self, q: float) -> list[Array]:
        """A quantile, in the shape that the errors had in calibration, which need not be Gaussian.

        Args:
            q: its level, from 0.005 to 0.995.

        Returns:
            A (T, d) array for each trajectory.

        Example:
            >>> data = bd.Trajectories([np.random.default_rng(0).normal(size=100).cumsum()])
            >>> forecast = bd.create("arx").fit(data).predict(data)
            >>> low, high = forecast.quantile(0.05), forecast.quantile(0.95)
        """
        score = _score(self.scores, q)
        return [mean + score * std for mean, std in zip(self.mean, self.std, strict=True)]

    def __repr__(self) -> str:
        return f"<Forecast of {self.mean[0].shape[1]} columns in {len(self.mean)} trajectories>"


class ChoiceForecast(Forecast):
    """A forecast of a discrete action. Its `mean` has each choice's probability in a column."""

    @classmethod
    def of(cls, probabilities: list[Array]) -> Self:
        return cls(probabilities, [np.sqrt(p * (1 - p)) for p in probabilities], 0 * LEVELS)

    @property
    def probabilities(self) -> list[Array]:
        """For each trajectory a (T, choices) array, whose rows add up to 1 or are NaN."""
        return self.mean

    @property
    def choice(self) -> list[Array]:
        """The number of the most probable choice or NaN, as a (T,) array for each trajectory."""
        return [p.argmax(axis=1) + 0 * p[:, 0] for p in self.mean]

    def quantile(self, q: float) -> list[Array]:
        """A quantile of each choice's column.

        Args:
            q: its level, from 0.005 to 0.995.

        Returns:
            A (T, choices) array of 0 and 1 for each trajectory.

        Example:
            >>> bd.ChoiceForecast.of([np.array([[0.9, 0.1]])]).quantile(0.5)
            [array([[1., 0.]])]
        """
        _score(self.scores, q)
        return [(q > 1 - p) + 0 * p for p in self.mean]


@dataclass(frozen=True, repr=False)
class StepForecast:
    """A tracker's forecast.

    Attributes:
        mean, std: arrays whose last axis is the states' columns.
        scores: as in a `Forecast`.
    """

    mean: Array
    std: Array
    scores: Array

    def quantile(self, q: float) -> Array:
        """A quantile, in the shape that the errors had in calibration.

        Args:
            q: its level, from 0.005 to 0.995.

        Returns:
            An array with the shape of `mean`.

        Example:
            >>> data = bd.Trajectories([np.random.default_rng(0).normal(size=100).cumsum()])
            >>> bd.create("arx").fit(data).track(data).step().quantile(0.95).shape
            (1,)
        """
        return self.mean + _score(self.scores, q) * self.std

    def __repr__(self) -> str:
        return f"<StepForecast of the shape {self.mean.shape}>"


def _score(scores: Array, q: float) -> float:
    if not isinstance(q, Real):
        raise InputError(f"q must be one number, not {q!r}.")
    if not LEVELS[0] - 1e-9 <= float(q) <= LEVELS[-1] + 1e-9:
        raise InputError(f"q must lie between {LEVELS[0]:g} and {LEVELS[-1]:g}, not {q}.")
    return float(np.interp(q, LEVELS, scores))
