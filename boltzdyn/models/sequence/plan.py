"""A free run that has been asked for: what it may read, and where it is defined."""

import warnings
from copy import copy

import numpy as np

from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError, TrainingWarning
from boltzdyn.models.sequence.segments import Lags
from boltzdyn.models.sequence.view import View
from boltzdyn.options import SimulationOptions
from boltzdyn_kernels.portable import Array

MOST_VALUES = 2**29  # in the samples of one trajectory
EDGE = 1e-4


class Plan:
    """Its `data` has no state after the warm-up."""

    def __init__(
        self, data: Trajectories, options: SimulationOptions, lags: Lags, view: View
    ) -> None:
        self.warmup, self.samples, self.seed = options.warmup, options.samples, options.seed
        self.delay, self.view = lags.delay, view
        if self.warmup < lags.lead:
            raise InputError(
                f"warmup must be at least {lags.lead}, the model's history, not {self.warmup}."
            )
        if max(map(len, data.states)) <= self.warmup:
            raise InputError(f"No trajectory has more rows than the warmup of {self.warmup}.")
        if (values := self.samples * max(piece.size for piece in data.states)) > MOST_VALUES:
            raise InputError(
                f"{self.samples} samples of this run hold {values:,} values, and the limit is "
                f"{MOST_VALUES:,}. Ask for fewer samples."
            )
        self.data = copy(data)
        self.data.states = [piece.copy() for piece in data.states]
        for piece in self.data.states:
            piece[self.warmup :] = np.nan

    def trimmed(self, results: list[list[Array]]) -> list[list[Array]]:
        """NaN in the warm-up, and from the effect of a missing action on."""
        for index, states in enumerate(self.data.states):
            stop = len(states)
            if self.view.actions and self.data.actions:
                inputs = self.data.actions[index][
                    self.warmup - self.delay :, self.view.actions.kept
                ]
                missing = np.isnan(inputs).any(axis=1)
                stop = self.warmup + int(np.argmax(missing)) if missing.any() else stop
            for pieces in results:
                pieces[index][: self.warmup] = pieces[index][stop:] = np.nan
        return results

    def warn_if_held(self, means: list[Array]) -> None:
        low, high = self.view.bounds
        if not self.view.has_limits and any(
            ((m < low + EDGE) | (m > high - EDGE)).any() for m in means
        ):
            message = (
                "A free run reached three times the states' training range, and was held there. "
                "Its values and spreads mean nothing from then on."
            )
            warnings.warn(message, TrainingWarning, stacklevel=3)
