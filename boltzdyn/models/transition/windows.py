"""Transitions: windows of a data set that never cross from one trajectory to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boltzdyn.data.scaling import Scaled
from boltzdyn.errors import InputError
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.frames import upload_frames
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseRows, Rows, Window

CHUNK = 500  # cases at a time, outside training


@dataclass
class Batch:
    """Some transitions. Windows run from the oldest step to the newest."""

    size: int
    past: Rows  # (cases, history · states)
    actions: Rows  # (cases, history · actions); the last leads to the target
    target: Rows  # (cases, states)
    positions: Array | None = None  # of the targets in their data set, on the device


def dense_batch(backend: Backend, past: Array, actions: Array) -> Batch:
    """From (cases, history, columns) windows on the host, with the target unknown."""
    parts = past, actions, 0 * past[:, 0]
    return Batch(len(past), *(DenseRows(backend.upload(a.reshape(len(a), -1))) for a in parts))  # type: ignore[arg-type]


class Transitions:
    """A data set on the device, addressed by the position of a transition's target state.

    Positions count through all trajectories, end to end. No window is ever stored.
    """

    def __init__(
        self, backend: Backend, states: Scaled, actions: Scaled, history: int, input_delay: int
    ) -> None:
        self.backend, self.history, self.input_delay = backend, history, input_delay
        self.states, self.actions = upload_frames(backend, states), upload_frames(backend, actions)
        self.ends = np.cumsum([len(piece) for piece in states.pieces])
        self._steps = np.concatenate([np.arange(len(piece)) for piece in states.pieces])
        self._has_state, self._has_action = _complete(states), _complete(actions)
        self._windows: dict[tuple[int, int], tuple[Window, Window, Window]] = {}
        self.scaled = {"state": states, "action": actions}
        self.scalers = {"state": states.scaler, "action": actions.scaler}

    def positions(self, states_ahead: int = 1, actions_ahead: int = 1) -> Array:
        """The transitions with a whole history, and so many known states and actions after it."""
        first_action = 1 - self.history - self.input_delay
        ahead = max(states_ahead, actions_ahead, 1)
        usable = self._steps >= max(self.history, -first_action)
        usable &= _shifted(self._steps, ahead - 1) == self._steps + ahead - 1
        usable &= _all_within(self._has_state, -self.history, states_ahead)
        usable &= _all_within(self._has_action, first_action, actions_ahead - self.input_delay)
        return np.flatnonzero(usable)

    def training_positions(self, steps_ahead: int) -> Array:
        positions = self.positions(steps_ahead, steps_ahead)
        if not len(positions):
            raise InputError(
                f"The rule needs {self.rows_needed(steps_ahead)} consecutive rows without a "
                "missing value, and the data has none. Shorten the history or the horizon."
            )
        return positions

    def batch(self, positions: Array, later: int = 0) -> Batch:
        """The transitions `later` steps after positions that lie on the device.

        The batch is valid until the next call with the same `later`.
        """
        key = size, _ = len(positions), later
        if key not in self._windows:
            self._windows[key] = (
                self.states.window(size, self.history),
                self.actions.window(size, self.history),
                self.states.window(size, 1),
            )
        past, actions, target = self._windows[key]
        past.move(positions, later - self.history)
        actions.move(positions, later + 1 - self.history - self.input_delay)
        target.move(positions, later)
        return Batch(size, past, actions, target, positions)

    def chunks(self, positions: Array) -> Iterator[Batch]:
        """Batches that cover positions given on the host, in order."""
        on_device = self.backend.upload(positions, np.int64)
        for start in range(0, len(positions), CHUNK):
            yield self.batch(on_device[start : start + CHUNK])

    def pieces(self) -> Iterator[Array]:
        """The states and actions as they were given."""
        for scaled in self.scaled.values():
            yield from scaled.pieces

    def rows_needed(self, steps_ahead: int = 1) -> int:
        return self.history + max(self.input_delay - 1, 0) + steps_ahead


def _complete(scaled: Scaled) -> Array:
    """Whether each row has all the values that the model reads."""
    pieces: Sequence[Array] = scaled.pieces
    kept = scaled.scaler.kept
    return np.concatenate([~np.isnan(piece).take(kept, axis=1).any(axis=1) for piece in pieces])


def _shifted(values: Array, steps: int) -> Array:
    return np.pad(values, (0, steps), constant_values=-1)[steps:]


def _all_within(flags: Array, start: int, stop: int) -> Array:
    """For each position p, whether all of flags[p + start : p + stop] hold, for start ≤ 0."""
    if stop <= start:
        return np.ones_like(flags)
    padded = np.pad(flags, (-start, max(stop, 0)))
    return np.asarray(sliding_window_view(padded, stop - start).all(axis=1))[: len(flags)]
