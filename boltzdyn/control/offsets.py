"""The correction of forecasts by which a constant disturbance leaves no lasting offset.

Each observation revises the forecasts that were made a step before, for the same times and the
same plan. If that keeps happening in one direction, it will also happen at each step to come, so
the mean revisions are added up along the horizon. Where the system rests under a held action, the
corrected forecast is then exactly that rest, whatever the model and its error.
"""

import numpy as np

from boltzdyn_kernels.portable import Array

MEMORY, SHORTEST_MEMORY = 1.0, 5.0  # in horizons, and in steps


class Offsets:
    """`correction` is to be added to the (horizon, features) forecast of any plan."""

    def __init__(self, horizon: int, std: Array) -> None:
        self._rate, self._std = 1 / max(MEMORY * horizon, SHORTEST_MEMORY), std
        self.correction = np.zeros((horizon, len(std)), np.float32)

    def revise(self, earlier: Array, observed: Array, later: Array) -> None:
        """From one plan's uncorrected forecasts before and after an observation."""
        revisions = np.concatenate([observed[None], later[:-1]]) - earlier
        if np.isfinite(revisions).all():
            self.correction += self._rate * (revisions.cumsum(axis=0) - self.correction)
