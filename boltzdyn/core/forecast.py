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
    """For each trajectory a (T, d) array, in its units and aligned with it; NaN where undefined.

    Attributes:
        scores: the quantiles of error / `std`, at `LEVELS`. They are symmetric about 0.
        adapted: whether `std` already follows the recent errors.
        names: of the columns of a one-step forecast, if the data had any.
    """

    mean: list[Array]
    std: list[Array]
    scores: Array
    adapted: bool = False
    names: tuple[str, ...] | None = None

    def quantile(self, q: float) -> list[Array]:
        """Quantiles in the shape that the errors had in calibration, which need not be Gaussian."""
        score = _score(self.scores, q)
        return [mean + score * std for mean, std in zip(self.mean, self.std, strict=True)]

    def __repr__(self) -> str:
        return f"<Forecast of {self.mean[0].shape[1]} columns in {len(self.mean)} trajectories>"


class ChoiceForecast(Forecast):
    """Of a discrete action. Its `mean` has a column for each choice, and holds probabilities."""

    @classmethod
    def of(cls, probabilities: list[Array]) -> Self:
        return cls(probabilities, [np.sqrt(p * (1 - p)) for p in probabilities], 0 * LEVELS)

    @property
    def probabilities(self) -> list[Array]:
        """For each trajectory a (T, choices) array, whose rows add up to 1 or are NaN."""
        return self.mean

    @property
    def choice(self) -> list[Array]:
        """For each trajectory a (T,) array: the number of the most probable choice, or NaN."""
        return [p.argmax(axis=1) + 0 * p[:, 0] for p in self.mean]

    def quantile(self, q: float) -> list[Array]:
        """Of each column, which is 0 or 1."""
        _score(self.scores, q)
        return [(q > 1 - p) + 0 * p for p in self.mean]


@dataclass(frozen=True, repr=False)
class StepForecast:
    """A tracker's forecast, whose last axis is the states' columns."""

    mean: Array
    std: Array
    scores: Array

    def quantile(self, q: float) -> Array:
        return self.mean + _score(self.scores, q) * self.std

    def __repr__(self) -> str:
        return f"<StepForecast of the shape {self.mean.shape}>"


def _score(scores: Array, q: float) -> float:
    if not isinstance(q, Real):
        raise InputError(f"q must be one number, not {q!r}.")
    if not LEVELS[0] - 1e-9 <= float(q) <= LEVELS[-1] + 1e-9:
        raise InputError(f"q must lie between {LEVELS[0]:g} and {LEVELS[-1]:g}, not {q}.")
    return float(np.interp(q, LEVELS, scores))
