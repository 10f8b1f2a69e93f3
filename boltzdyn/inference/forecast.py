"""What `predict`, `simulate` and `infer_actions` return."""

from dataclasses import dataclass, field

import numpy as np

from boltzdyn.errors import InputError
from boltzdyn.inference.calibration import LEVELS
from boltzdyn_kernels.portable import Array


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

    def __repr__(self) -> str:
        return f"<Forecast of {self.mean[0].shape[1]} columns in {len(self.mean)} trajectories>"
