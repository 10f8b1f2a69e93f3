"""Between the user's trajectories and the `Steps` of a model in continuous time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from boltzdyn.data.gaps import delayed, held
from boltzdyn.data.scaling import Scaler
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn_kernels.portable import Array

FARTHEST = 1e6  # standard deviations from the training mean; float32 cannot weigh what lies beyond


@dataclass(frozen=True)
class Units:
    """A model's units: standardised columns, and the usual time between the training rows.

    `actions` is None for a model without inputs, and `spacing` for one whose data had no times.
    """

    states: Scaler
    actions: Scaler | None
    spacing: float | None

    @classmethod
    def fit(cls, data: Trajectories) -> Self:
        _require_trajectories(data, "data")
        actions = data.actions and Scaler.fit(data.actions, "actions", True, False)
        steps = np.concatenate([np.diff(times) for times in data.times or [np.zeros(1)]])
        spacing = data.dt or (float(np.median(steps)) if len(steps) else None)
        return cls(Scaler.fit(data.states, "states", True, False), actions or None, spacing)

    @property
    def inputs(self) -> int:
        return len(self.actions.kept) if self.actions else 0

    def check(self, data: Trajectories, name: str = "data") -> None:
        _require_trajectories(data, name)
        if self.spacing is None and (data.dt or data.times):
            raise InputError(
                f"{name} has dt or times, but the model was trained on rows without. Give them "
                "to both, or to neither."
            )
        for kind, pieces, scaler in (
            ("state", data.states, self.states),
            ("action", data.actions, self.actions),
        ):
            found, known = pieces[0].shape[1] if pieces else 0, len(scaler.centre) if scaler else 0
            if found != known:
                raise InputError(f"{name} has {found} {kind} columns, and the model {known}.")

    def timeline(
        self, data: Trajectories, members: Sequence[int], delay: int, substeps: int
    ) -> Steps:
        """Of some of the trajectories."""
        states, inputs, intervals = [], [], []
        for index in members:
            seen = _scaled(data.states[index], self.states, f"states[{index}]")
            states.append(seen)
            inputs.append(held(delayed(self.scaled_actions(data, index), delay)))
            gaps = np.diff(data.times[index]) if data.times and not data.dt else None
            if gaps is None:
                gaps = np.full(len(seen) - 1, data.dt or self.spacing or 1.0)
            intervals.append(gaps / (self.spacing or 1.0))
        return Steps.of(states, inputs, intervals, 1 / substeps)

    def scaled_actions(self, data: Trajectories, index: int) -> Array:
        if not (self.actions and data.actions):
            return np.empty((len(data.states[index]), 0))
        return _scaled(data.actions[index], self.actions, f"actions[{index}]")

    def inputs_from(self, actions: ArrayLike | None, rows: int) -> Array:
        """Of actions that come as one array, or of the mean action."""
        if actions is None:
            return np.zeros((rows, self.inputs))
        if self.actions is None:
            raise InputError("The model was trained without actions, so it takes none.")
        given = columns("actions", actions, len(self.actions.centre), rows)
        return _scaled(given, self.actions, "actions")

    def start_from(self, start: ArrayLike | None) -> Array:
        """One state, NaN where it is not given."""
        width = len(self.states.centre)
        given = columns("start", np.full(width, np.nan) if start is None else start, width, 1)
        return np.asarray(_scaled(given, self.states, "start")[0])

    def log_scales(self, timeline: Steps) -> Array:
        """What each step's log-density loses in the user's units."""
        scales = self.states.scale[self.states.kept]
        return np.asarray(~np.isnan(timeline.observations) @ np.log(scales))


def columns(name: str, values: ArrayLike, width: int | None, rows: int | None = None) -> Array:
    """A table of numbers. A flat array is a column if the table has only one, and else a row."""
    try:
        table = np.array(values, float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of real numbers: {error}.") from error
    if table.ndim == 1:
        table = table[:, None] if width == 1 else table[None]
    if not table.size or table.shape != (rows or len(table), width or table.shape[1]):
        wanted = f"({rows or 'N'}, {width or 'columns'})"
        raise InputError(f"{name} must have the shape {wanted}, not {np.shape(values)}.")
    if np.isinf(table).any():
        raise InputError(f"{name} is infinite in row {np.isinf(table).any(axis=1).argmax()}.")
    return table


def _require_trajectories(data: object, name: str) -> None:
    if not isinstance(data, Trajectories):
        raise InputError(f"{name} must be boltzdyn.Trajectories, not {type(data).__name__}.")


def _scaled(values: Array, scaler: Scaler, name: str) -> Array:
    scaled = scaler.forward(values)
    if (far := np.abs(scaled) > FARTHEST).any():
        raise InputError(
            f"Row {far.any(axis=1).argmax()} of {name} is over {FARTHEST:g} standard deviations "
            "from the training data. Is it in other units, or a mark for a missing value?"
        )
    return scaled
