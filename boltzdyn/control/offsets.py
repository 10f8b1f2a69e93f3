"""The correction of forecasts by which a constant disturbance leaves no lasting offset.

Each observation revises the forecasts that were made a step before, for the same times and the
same plan. If that keeps happening in one direction, it will also happen at each step to come, so
the mean revisions are added up along the horizon. Where the system rests under a held action, the
corrected forecast is then exactly that rest, whatever the model and its error.

In an unstable system that sum grows exponentially, and the uncorrected forecast would leave the
region where it holds. There, as much of it as possible becomes an offset of the model's inputs.
"""

import numpy as np

from boltzdyn_kernels.portable import Array

MEMORY, SHORTEST_MEMORY = 0.5, 5.0  # in horizons, and in steps
FASTEST = 0.3  # by which the rate of the mean may rise
LARGEST_ERROR = 1.0  # standard deviations; a forecast that ran away once must not linger
LARGEST_INPUT = 2.0  # likewise
UNSTABLE = 5.0  # growth of a step response over the horizon's second half; a parabola's is 4
SWINGING = 0.7  # standard deviations from the recent mean, beyond which revisions tell of elsewhere


class Offsets:
    """`correction` is to be added to the (horizon, features) forecast of any plan.

    `inputs` is to be added to all that the simulator is given. `pole` is the last unstable one
    that a response has shown; runs that meet their bounds hide it.
    """

    def __init__(self, horizon: int, std: Array, latest: Array, actions: int) -> None:
        self.inputs, self._is_swinging = np.zeros(actions, np.float32), False
        self._rate, self._std = 1 / max(MEMORY * horizon, SHORTEST_MEMORY), std
        self._recent, self.correction = latest, np.zeros((horizon, len(std)), np.float32)
        self.pole: float | None = None
        self._half = (horizon + 1) // 2
        self._most = LARGEST_ERROR * std
        self._signed, self._sizes = np.zeros((2, len(std)))

    def revise(self, earlier: Array, observed: Array, later: Array) -> None:
        """From one plan's uncorrected forecasts before and after an observation."""
        change = observed - self._recent
        self._recent, away = self._recent + self._rate * change, change / self._std
        self._is_swinging = away @ away > SWINGING**2 * len(away)
        if self._is_swinging:
            self.inputs *= 1 - self._rate
            self.correction *= 1 - self._rate
            return
        sums = (np.concatenate([observed[None], later[:-1]]) - earlier).cumsum(axis=0)
        if np.isfinite(sums[-1]).all():
            # Errors that keep their sign are followed faster than noise (Trigg and Leach 1967).
            errors = np.minimum(np.maximum(sums - self.correction, -self._most), self._most)
            self._signed += self._rate * (errors[0] - self._signed)
            self._sizes += self._rate * (np.abs(errors[0]) - self._sizes)
            persistence = (self._signed / (self._sizes + 1e-30)) ** 2
            self.correction += (self._rate + FASTEST * persistence) * errors
            if self.pole:
                self.correction[self._half :] = self.correction[self._half - 1]

    def absorb(self, responses: Array) -> bool:
        """Given each input's (horizon, features) step response. Returns whether `inputs` moved."""
        scaled, half = responses / self._std, self._half
        middle, last = scaled[:, half - 1].ravel(), scaled[:, -1].ravel()
        if half > 2 and 0 < UNSTABLE**2 * (middle @ middle) < last @ last < np.inf:
            before, after = np.linalg.norm(
                np.diff(scaled[:, half - 2 : half + 1], axis=1), axis=(0, 2)
            )
            self.pole = after / before if before < after < 2 * before else self.pole
        if self._is_swinging or not self.pole:
            return False
        # Only the near half counts, as runs leave the linear region in the far one.
        near, flat = self.correction[:half], scaled[:, :half].reshape(len(scaled), -1)
        if not 0 < (gram := flat @ flat.T).trace() < np.inf:
            return False
        gram += 1e-3 * gram.trace() * np.eye(len(gram))
        shift = np.linalg.solve(gram, flat @ (near / self._std).ravel())
        shift = (self.inputs + shift).clip(-LARGEST_INPUT, LARGEST_INPUT) - self.inputs
        self.inputs += shift
        near -= (shift @ flat).reshape(near.shape) * self._std
        self.correction[half:] = near[-1]
        return True
