"""The variances that are reported: calibrated, and wider wherever calibration cannot vouch.

That is far outside the training data, after a missing action, and once a free run has been held
at its bounds.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from boltzdyn.core.calibration import Calibration
from boltzdyn.core.dynamics import Prediction
from boltzdyn.data.scaling import Scaler
from boltzdyn.data.schema import Schema
from boltzdyn.errors import ExtrapolationWarning
from boltzdyn_kernels.portable import Array

FAMILIAR = 0.5  # of a column's training range, by which it may leave that range unremarked
FORGETTING = 0.5  # at each step of a free run, of a factor that may not last
BY_CHANCE, FOR_CERTAIN = 1.5, 3.0  # factors that unchanged noise often gives, and hardly ever


@dataclass(frozen=True)
class RunState:
    """What the bands of some free runs remember. Arrays are (cases, columns), or broadcast to that.

    Attributes:
        factor: on the variance, from the errors before the run.
        last: the latest states.
        distance: the largest so far outside the training data.
        held: how many steps have been held at the bounds.
    """

    factor: Array
    last: Array
    steps: int = 0
    distance: Array | float = 0.0
    held: Array | float = 0.0


@dataclass(frozen=True)
class Bands:
    """`bounds` hold the states that a free run feeds back. All is in the model's units."""

    calibration: Calibration
    schema: Schema
    bounds: tuple[Array, Array]

    def calibrated(self, prediction: Prediction, unknown: Array) -> Array:
        """The variance on familiar data. `unknown` marks the rows whose action is missing."""
        added = unknown[..., None] * self.calibration.unknown_action
        return self.calibration.variance(prediction) + added

    def distance(self, states: Array, inputs: Array) -> Array:
        """How many training deviations a row lies beyond the familiar range, at most; a column."""
        distances = [
            np.maximum(np.maximum(low - values, values - high), 0) / std
            for values, (low, high, std) in zip((states, inputs), self.familiar, strict=False)
        ]
        return np.fmax.reduce(np.concatenate(distances, -1), -1, keepdims=True, initial=0)

    def free_run(
        self, prediction: Prediction, inputs: Array, unknown: Array, run: RunState
    ) -> tuple[Array, Array, RunState]:
        """For the next (cases, steps, …) of some runs: their means, variances and new state."""
        mean, (low, high), growth = prediction.mean, self.bounds, self.calibration.growth
        steps = run.steps + np.arange(mean.shape[1])
        last = np.broadcast_to(run.last, mean[:, 0].shape)[:, None]
        distance = self.distance(np.concatenate([last, mean[:, :-1]], axis=1), inputs)
        distance = np.maximum(np.maximum.accumulate(distance, axis=1), _over_steps(run.distance))
        factor = _over_steps(run.factor)
        # Only a clear rise of the errors lasts. A quiet spell says little of the run ahead.
        lasting = np.clip((factor - BY_CHANCE) / (FOR_CERTAIN - BY_CHANCE), 0, 1)
        factor = 1 + (factor - 1) * np.maximum(lasting, FORGETTING ** steps[:, None])
        variance = self.calibrated(prediction, unknown) * growth[steps.clip(max=len(growth) - 1)]
        variance *= factor + distance**2
        after = replace(run, last=mean[:, -1], steps=steps[-1] + 1, distance=distance[:, -1])
        if self.schema.is_image or self.schema.is_binary:  # these bounds are the states' own
            return mean.clip(low, high), variance, after
        outside = (mean < low) | (mean > high)
        held = outside.cumsum(axis=1) + _over_steps(run.held)
        # Each step that is held may have lost as much as the whole training range.
        variance += (held - outside) * ((high - low) / 3) ** 2
        return mean, variance, replace(after, held=held[:, -1])

    def warn_if_far(self, states: Array, inputs: Array, stacklevel: int = 4) -> None:
        """Of the (rows, columns) that a user gave."""
        named = ("state", self.schema.states, states), ("action", self.schema.actions, inputs)
        for (kind, columns, values), (low, high, _) in zip(named, self.familiar, strict=False):
            far = ((values < low) | (values > high)).any(axis=0)
            if columns and far.any():
                scaler, index = columns.scaler, columns.scaler.kept[far.argmax()]
                warnings.warn(
                    f"The {kind} {columns.label(index)} lies far outside its training range, "
                    f"{scaler.low[index]:.4g} to {scaler.high[index]:.4g}. Forecasts from there "
                    "are guesses, with wider bands. Is it in the units of the training data?",
                    ExtrapolationWarning,
                    stacklevel=stacklevel,
                )

    @cached_property
    def familiar(self) -> list[tuple[Array, Array, Array]]:
        """For the states and any actions: the familiar range's ends, and the training deviation."""
        schema = self.schema
        ranges = [_range(schema.states.scaler, schema.is_image or schema.is_binary)]
        if schema.actions and schema.action_size:
            ranges.append(_range(schema.actions.scaler, False))
        return ranges


def warn_if_held(run: RunState) -> None:
    if np.any(run.held):
        warnings.warn(
            "A free run went so far beyond the states' training range that it was held there. "
            "From then on its band is wide, and its mean says little.",
            ExtrapolationWarning,
            stacklevel=4,
        )


def _range(scaler: Scaler, pooled: bool) -> tuple[Array, Array, Array]:
    low, high, std = scaler.forward(scaler.low), scaler.forward(scaler.high), scaler.std
    if pooled:
        low, high, std = low.min(), high.max(), np.maximum(np.sqrt(np.mean(std**2)), 1e-6)
    return low - FAMILIAR * (high - low), high + FAMILIAR * (high - low), std


def _over_steps(values: Array | float) -> Array:
    return np.atleast_2d(values)[:, None]
