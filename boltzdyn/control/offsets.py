"""The correction of forecasts by which a constant disturbance leaves no lasting offset.

Each observation revises the forecasts that were made a step before, for the same times and the
same plan. If that keeps happening in one direction, it will also happen at each step to come, so
the mean revisions are added up along the horizon. Where the system rests under a held action, the
corrected forecast is then exactly that rest, whatever the model and its error.
"""

import numpy as np

from boltzdyn_kernels.portable import Array

MEMORY, SHORTEST_MEMORY = 0.5, 5.0  # in horizons, and in steps
FASTEST = 0.3  # by which the rate of the mean may rise
SWINGING = 0.7  # standard deviations from the recent mean, beyond which revisions tell of elsewhere


class Offsets:
    """`correction` is to be added to the (horizon, features) forecast of any plan."""

    def __init__(self, horizon: int, std: Array, latest: Array) -> None:
        self._rate, self._std = 1 / max(MEMORY * horizon, SHORTEST_MEMORY), std
        self._recent, self.correction = latest, np.zeros((horizon, len(std)), np.float32)
        self._signed, self._sizes = np.zeros((2, len(std)))

    def revise(self, earlier: Array, observed: Array, later: Array) -> None:
        """From one plan's uncorrected forecasts before and after an observation."""
        change = observed - self._recent
        self._recent, away = self._recent + self._rate * change, change / self._std
        if away @ away > SWINGING**2 * len(away):
            self.correction *= 1 - self._rate
            return
        sums = (np.concatenate([observed[None], later[:-1]]) - earlier).cumsum(axis=0)
        if np.isfinite(sums[-1]).all():
            # Errors that keep their sign are followed faster than noise (Trigg and Leach 1967).
            errors = sums - self.correction
            self._signed += self._rate * (errors[0] - self._signed)
            self._sizes += self._rate * (np.abs(errors[0]) - self._sizes)
            persistence = (self._signed / (self._sizes + 1e-30)) ** 2
            self.correction += (self._rate + FASTEST * persistence) * errors
