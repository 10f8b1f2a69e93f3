"""What `log_likelihood` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from boltzdyn.data.scaling import Scaler
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

RAREST = 1e-7  # the probability of a bit that was ruled out
CONSTANT_RESOLUTION, SMALLEST_CHANGE = 1e-6, 1e-12  # relative as float32 is, and absolute
PIXEL_RESOLUTION = 1e-2  # of the deviation that an image's pixels share


@dataclass(frozen=True, repr=False)
class Likelihood:
    """Log-probabilities in nats, or log-densities in the user's units.

    Attributes:
        mean: the mean over the cases.
        values: an array with one for each case. For trajectories, a list with a (T,) array for
            each, NaN where undefined.
        method: the estimator.
        stderr: the mean's standard error, from the variance between cases and the estimator's.
        optimistic: where `method` tends to err low, the estimate that tends to err high.
        estimator_stderr: the estimator's share of `stderr`.
    """

    mean: float
    values: Any
    method: str
    stderr: float
    optimistic: "Likelihood | None" = None
    estimator_stderr: float = 0.0

    @classmethod
    def of(
        cls, values: Any, method: str, noise: float = 0.0, optimistic: "Likelihood | None" = None
    ) -> Self:
        """`noise` is the standard error of a term that all the values share."""
        flat = np.concatenate(values) if isinstance(values, list) else values
        if not len(flat := flat[~np.isnan(flat)]):
            raise InputError("No state of the data can be forecast, so none has a likelihood.")
        variance = flat.var(ddof=1) / len(flat) if len(flat) > 1 else 0.0
        stderr = float(np.sqrt(variance + noise**2))
        return cls(float(flat.mean()), values, method, stderr, optimistic, noise)

    def shifted(self, terms: Sequence[Array]) -> "Likelihood":
        """With a term added to the value of each row of each trajectory."""
        values = [own + term for own, term in zip(self.values, terms, strict=True)]
        optimistic = self.optimistic and self.optimistic.shifted(terms)
        return Likelihood.of(values, self.method, self.estimator_stderr, optimistic)

    def __repr__(self) -> str:
        estimates = filter(None, (self, self.optimistic))
        parts = [f"{e.mean:.4g} ± {e.stderr:.2g} by {e.method}" for e in estimates]
        return f"<Log-likelihood {', '.join(parts)}>"


def independent_terms(errors: Array, variances: Array | None) -> Array:
    """The log-density of each row's known errors: as Gaussians, or without variances as bits."""
    if variances is None:
        terms = np.log((1 - np.abs(errors)).clip(RAREST))
    else:
        terms = -(errors**2 / variances + np.log(2 * np.pi * variances)) / 2
    return np.where(np.isnan(terms).all(axis=1), np.nan, np.nansum(terms, axis=1, dtype=float))


def departures(scaler: Scaler, states: Array, is_image: bool) -> Array:
    """What each row loses where a column that was constant in training is not so any more.

    Such a column has no scale of its own, so it is taken to be as exact as float32 can hold it.
    """
    values, constants = states[:, ~scaler.varies].astype(float), scaler.low[~scaler.varies]
    resolution = CONSTANT_RESOLUTION * np.fmax(np.abs(values), np.abs(constants)) + SMALLEST_CHANGE
    if is_image:  # the edge of what moves always reaches a few more pixels
        resolution = PIXEL_RESOLUTION * np.sqrt(scaler.variance.mean())
    return -np.nansum(((values - constants) / resolution) ** 2, axis=1) / 2
