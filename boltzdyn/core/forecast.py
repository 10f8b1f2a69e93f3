"""What `predict`, `simulate` and `infer_actions` return."""

from dataclasses import dataclass, field

import numpy as np

from boltzdyn.core.likelihood import Likelihood
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

LEVELS = np.linspace(0, 1, 201)[1:-1]  # of the quantiles that are kept
RAREST = 1e-7  # the probability of a bit that was ruled out


@dataclass(frozen=True, repr=False)
class Forecast:
    """For each trajectory a (T, d) array, in its units and aligned with it; NaN where undefined."""

    mean: list[Array]
    std: list[Array]
    _scores: Array = field(repr=False)

    def quantile(self, q: float) -> list[Array]:
        """Quantiles in the shape that the errors had in calibration, which need not be Gaussian."""
        if not LEVELS[0] - 1e-9 <= q <= LEVELS[-1] + 1e-9:
            raise InputError(f"q must lie between {LEVELS[0]:g} and {LEVELS[-1]:g}, not {q}.")
        score = np.interp(q, LEVELS, self._scores)
        return [mean + score * std for mean, std in zip(self.mean, self.std, strict=True)]

    def _log_likelihood(self, truth: list[Array], binary: bool = False) -> Likelihood:
        """Of each row's known values, as independent Gaussians or bits. Constants do not count."""
        values = []
        for mean, std, known in zip(self.mean, self.std, truth, strict=True):
            with np.errstate(divide="ignore", invalid="ignore"):
                if binary:
                    terms = np.log((1 - np.abs(known - mean)).clip(RAREST))
                else:
                    terms = -(((known - mean) / std) ** 2) / 2 - np.log(std * np.sqrt(2 * np.pi))
                    terms[std == 0] = np.nan
            values.append(np.where(np.isnan(terms).all(axis=1), np.nan, np.nansum(terms, axis=1)))
        if all(np.isnan(own).all() for own in values):
            raise InputError("No state of the data can be forecast, so none has a likelihood.")
        return Likelihood.of(values, "forecast")

    def __repr__(self) -> str:
        return f"<Forecast of {self.mean[0].shape[1]} columns in {len(self.mean)} trajectories>"
