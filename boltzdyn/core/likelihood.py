"""What `log_likelihood` returns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, repr=False)
class Likelihood:
    """Log-probabilities in nats, or log-densities in the user's units.

    Attributes:
        mean: over the cases.
        values: an array with one for each case. For trajectories, a list with a (T,) array for
            each, NaN where undefined.
        method: the estimator.
        stderr: of the mean, from the spread between cases and from the estimator's own noise.
        optimistic: where `method` tends to err low, the estimate that tends to err high.
    """

    mean: float
    values: Any
    method: str
    stderr: float
    optimistic: "Likelihood | None" = None
    _noise: float = 0.0

    @classmethod
    def of(
        cls, values: Any, method: str, noise: float = 0.0, optimistic: "Likelihood | None" = None
    ) -> Self:
        """`noise` is the standard error of a term that all the values share."""
        flat = np.concatenate(values) if isinstance(values, list) else values
        flat = flat[~np.isnan(flat)]
        variance = flat.var(ddof=1) / len(flat) if len(flat) > 1 else 0.0
        stderr = float(np.sqrt(variance + noise**2))
        return cls(float(flat.mean()), values, method, stderr, optimistic, noise)

    def __repr__(self) -> str:
        estimates = filter(None, (self, self.optimistic))
        parts = [f"{e.mean:.4g} ± {e.stderr:.2g} by {e.method}" for e in estimates]
        return f"<Log-likelihood {', '.join(parts)}>"
