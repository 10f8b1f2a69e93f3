"""Aligned trajectories in a model's units, with each action in the row that it first affects."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from boltzdyn.core.dynamics import History
from boltzdyn.data.gaps import delayed, held
from boltzdyn.data.schema import Schema
from boltzdyn.data.trajectories import Trajectories
from boltzdyn_kernels.portable import Array


class Signals:
    """Methods take a trajectory's number, and give an array with a row for each of its rows."""

    def __init__(self, schema: Schema, data: Trajectories, delay: int) -> None:
        self.schema, self.data, self.delay = schema, data, delay
        self.states: Sequence[Array] = schema.scaled_states(data)
        self.actions = schema.scaled_actions(data)
        if not schema.is_image:  # scaled once, as that takes little room
            self.states, self.actions = list(self.states), list(self.actions)
        self.lengths = [len(piece) for piece in data.states]

    @cached_property
    def _labels(self) -> Array:
        return self.schema.label_shares(self.data)

    def inputs(self, index: int) -> Array:
        """A missing action holds its last known value."""
        return held(delayed(self.actions[index], self.delay))

    def unknown(self, index: int) -> Array:
        """Whether a row's action was missing."""
        missing = np.isnan(self.actions[index]).any(axis=1)
        return np.append(np.zeros(self.delay, bool), missing)[: self.lengths[index]]

    def intervals(self, index: int) -> Array:
        """The time before each row, in usual steps."""
        return np.append(1.0, self.schema.intervals(self.data, index))

    def latest(self, index: int) -> Array:
        """The last known states before each row, and after the last."""
        return np.concatenate([np.zeros((1, self.schema.size)), held(self.states[index])])

    def windows(self, index: int, rows: int) -> Array:
        """Each row's last so many states, and then inputs. All is NaN if a state is missing."""
        parts, length = (self.states[index], self.inputs(index)), self.lengths[index]
        padded = (np.pad(a, ((rows - 1, 0), (0, 0)), constant_values=np.nan) for a in parts)
        window = np.hstack([a[lag : lag + length] for a in padded for lag in range(rows)])
        return np.where(np.isnan(window).any(axis=1, keepdims=True), np.nan, window)

    def queue(self, index: int) -> Array:
        """The last row's input, and the earlier actions that have not taken effect by then."""
        waiting = np.pad(self.actions[index], ((self.delay, 0), (0, 0)))
        return np.concatenate([self.inputs(index)[-1:], waiting[self.lengths[index] : -1]])

    def history(self, members: Sequence[int], rows: int, seed: int = 0) -> History:
        """The first rows of some trajectories."""
        states, inputs, intervals = (
            np.stack([part(index)[:rows] for index in members])
            for part in (self.states.__getitem__, self.inputs, self.intervals)
        )
        return History(states, inputs, intervals, self._labels[members], seed)

    def plans(self, members: Sequence[int], first: int) -> tuple[Array, Array]:
        """Their inputs and intervals from a row on. Shorter ones repeat their last."""
        rows = np.arange(first, max(self.lengths[index] for index in members))
        inputs, intervals = (
            np.stack([part(index).take(rows, axis=0, mode="clip") for index in members])
            for part in (self.inputs, self.intervals)
        )
        return inputs, intervals
