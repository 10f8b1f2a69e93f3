"""Recordings of a system."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

EVEN = 1e-3  # how far a step may differ from the usual one, relative to it


class Trajectories:
    """States, and optionally actions, of one or more runs of a system.

    Args:
        states: a (T, d) array for each trajectory, of any lengths; or one such array. A (T,)
            array is one column. NaN is a missing value.
        actions: likewise, with as many rows as the states. `actions[t]` first affects
            `states[t + input_delay]`, where `input_delay` is an option of the model.
        dt: the time between rows.
        times: a (T,) array of rising times for each trajectory. If they are evenly spaced, that
            gives `dt`; only models in continuous time take uneven ones.
        labels: a class, a number or a text, for each trajectory.
        names: of the columns, the states' and then the actions'.
        frame_shape: the shape of a state that is an image. Its pixels then share one scale.
    """

    def __init__(
        self,
        states: Sequence[ArrayLike] | ArrayLike,
        actions: Sequence[ArrayLike] | ArrayLike | None = None,
        *,
        dt: float | None = None,
        times: Sequence[ArrayLike] | ArrayLike | None = None,
        labels: Sequence[Any] | None = None,
        names: Sequence[str] | None = None,
        frame_shape: Sequence[int] | None = None,
    ) -> None:
        self.states = _as_pieces("states", states)
        self.actions = None if actions is None else _as_pieces("actions", actions)
        self.dt = None if dt is None else float(dt)
        self.frame_shape = None if frame_shape is None else tuple(int(n) for n in frame_shape)

        if self.dt is not None and not 0 < self.dt < math.inf:
            raise InputError(f"dt must be a positive time, not {dt}.")
        width = self.states[0].shape[1]
        if self.frame_shape is not None and math.prod(self.frame_shape) != width:
            raise InputError(f"frame_shape {self.frame_shape} does not hold {width} values.")
        if self.actions is not None:
            self._check_rows("actions", self.actions, "; pad the actions with NaN")
        self.times = None if times is None else self._checked_times(times)
        self.labels = None if labels is None else self._checked_labels(labels)
        self.names = None if names is None else self._checked_names(names)

    def _check_rows(self, name: str, pieces: Sequence[Array], advice: str = "") -> None:
        if len(pieces) != len(self):
            raise InputError(
                f"There are {len(self)} trajectories of states but {len(pieces)} of {name}."
            )
        for index, (piece, other) in enumerate(zip(self.states, pieces, strict=True)):
            if len(piece) != len(other):
                raise InputError(
                    f"Trajectory {index} has {len(piece)} states but {len(other)} {name}. "
                    f"Both need a row for each step{advice}."
                )

    def _checked_times(self, given: Any) -> list[Array]:
        pieces = _as_pieces("times", given)
        self._check_rows("times", pieces)
        if pieces[0].shape[1] != 1:
            raise InputError("times must hold one (T,) array for each trajectory.")
        times = [piece[:, 0].astype(float) for piece in pieces]
        for index, stamps in enumerate(times):
            if (wrong := np.isnan(stamps) | ~(np.diff(stamps, prepend=-np.inf) > 0)).any():
                raise InputError(
                    f"times[{index}] is missing or does not rise in row {wrong.argmax()}."
                )
        steps = np.concatenate([np.diff(stamps) for stamps in times])
        if len(steps):
            usual = self.dt or float(np.median(steps))
            if np.allclose(steps, usual, rtol=EVEN, atol=0):
                self.dt = usual
            elif self.dt:
                raise InputError(f"times are not dt = {self.dt} apart. Give only one of the two.")
        return times

    def _checked_labels(self, given: Any) -> list[Any]:
        if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != len(self):
            raise InputError(
                f"labels must be a list with one for each of {len(self)} trajectories."
            )
        return [label.item() if isinstance(label, np.generic) else label for label in given]

    def _checked_names(self, given: Sequence[str]) -> tuple[str, ...]:
        columns = sum(pieces[0].shape[1] for pieces in (self.states, self.actions) if pieces)
        if isinstance(given, str) or len(given) != columns:
            raise InputError(f"names must list all {columns} columns: states, and then actions.")
        return tuple(map(str, given))

    def require_even_times(self, model: str) -> None:
        """Refuse uneven times on behalf of a model that moves in steps."""
        if self.times and self.dt is None and any(len(stamps) > 1 for stamps in self.times):
            raise InputError(
                f"{model} moves in equal steps, and these times are uneven. Put the rows on a "
                "grid, with NaN in the gaps, or use diffusion-network."
            )

    def __len__(self) -> int:
        return len(self.states)

    def __repr__(self) -> str:
        steps, width = sum(len(piece) for piece in self.states), self.states[0].shape[1]
        actions = self.actions[0].shape[1] if self.actions else 0
        return f"<{len(self)} trajectories: {steps} steps, {width} states, {actions} actions>"


def _as_pieces(name: str, given: Any) -> list[Array]:
    """A list of (T, d) float arrays, sharing memory with what is given where it can."""
    if isinstance(given, list | tuple):
        several = not given or np.ndim(given[0]) > 0
        if len(given) > 1 and isinstance(given[0], list | tuple) and np.ndim(given[0]) == 1:
            raise InputError(
                f"{name} is a list of lists, which could be rows or trajectories. Give one "
                "NumPy array, or a list with an array for each trajectory."
            )
    else:
        several = np.ndim(given) == 3
    pieces = []
    for index, values in enumerate(given if several else [given]):
        where = f"{name}[{index}]"
        try:
            masked = isinstance(values, np.ma.MaskedArray)
            piece = np.asarray(np.ma.filled(values.astype(float), np.nan) if masked else values)
            if piece.dtype.kind in "cMm":
                raise TypeError(f"its type is {piece.dtype}")
            piece = piece if piece.dtype in (np.float32, np.float64) else piece.astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{where} is not an array of real numbers: {error}.") from error
        piece = piece[:, None] if piece.ndim == 1 else piece
        if piece.ndim != 2 or piece.size == 0:
            raise InputError(f"{where} has the shape {piece.shape}; it must be (steps, columns).")
        if np.isinf(piece).any():
            row, column = np.argwhere(np.isinf(piece))[0]
            raise InputError(f"{where} is infinite in row {row}, column {column}. Use NaN.")
        pieces.append(piece)
        if piece.shape[1] != pieces[0].shape[1]:
            raise InputError(
                f"{where} has {piece.shape[1]} columns, but {name}[0] has {pieces[0].shape[1]}."
            )
    if not pieces:
        raise InputError(f"{name} holds no trajectory.")
    return pieces
