"""Recordings of a system."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boltzdyn.data import times as timing
from boltzdyn.data.angles import checked_periods
from boltzdyn.data.choices import MOST_CHOICES, are_one_hot, one_hot_choices
from boltzdyn.data.clock import EVEN, as_step, differences, is_duration
from boltzdyn.data.columns import locate, same_unit, unit_of
from boltzdyn.errors import InputError
from boltzdyn.options import checked
from boltzdyn_kernels.portable import Array

Span = tuple[int, int, int]  # a trajectory, its first row, and the row after its last


class Trajectories:
    """States, and optionally actions, of one or more runs of a system.

    Args:
        states: a (T, d) array for each trajectory, of any lengths; or one such array. A (T,)
            array is one column. NaN is a missing value. The index of a pandas frame or series
            gives `times` if it holds dates, durations or floats, or has a name such as `time`.
            Slight jitter is then dropped, and missing rows are added as NaN.
        actions: likewise, with as many rows as the states. `actions[t]` first affects
            `states[t + input_delay]`, where `input_delay` is an option of the model.
        rewards: a (T,) array for each trajectory. `rewards[t]` is earned by `actions[t]` in
            `states[t]`, and is NaN if unknown. A model learns them for a `Controller`.
        terminated: for each trajectory, whether its last state ended the task, so that no reward
            could follow. One that was only cut off is not terminated.
        dt: the time between rows. A `Timedelta` or `timedelta64` counts in seconds.
        times: a (T,) array of rising times for each trajectory. If they are evenly spaced, that
            gives `dt`; only models in continuous time take uneven ones. Dates count in seconds.
        labels: a class, a number or a text, for each trajectory.
        names: the columns' names, the states' and then the actions'. By default those of pandas
            frames or series. An empty name leaves its column unnamed.
        units: likewise, with None where it is unknown. By default as in a name such as `level [m]`.
        time_unit: the unit of `dt` and `times`.
        frame_shape: the shape of a state that is an image. Its pixels then share one scale.
        choices: the number of discrete actions, if `actions` is one column that numbers them from
            0. It becomes a column for each choice, with 1 in that of the action taken and else 0.
            Actions that are given in that form are discrete without this.
        periods: for each state, the period if it is an angle, such as 360, and else None. A model
            then learns it unwrapped, and takes new data that wraps round.
        reading: the options with which `boltzdyn.read` read its files. A model keeps them.

    Example:
        >>> level, pump = [0.0, 0.4, 0.7], [1.0, 1.0, 0.0]
        >>> bd.Trajectories([level], [pump], dt=0.5, names=["level [m]", "pump"]).units
        ('m', None)
    """

    def __init__(
        self,
        states: Sequence[ArrayLike] | ArrayLike,
        actions: Sequence[ArrayLike] | ArrayLike | None = None,
        *,
        rewards: Sequence[ArrayLike] | ArrayLike | None = None,
        terminated: Sequence[bool] | None = None,
        dt: float | timedelta | np.timedelta64 | None = None,
        times: Sequence[ArrayLike] | ArrayLike | None = None,
        labels: Sequence[Any] | None = None,
        names: Sequence[str] | None = None,
        units: Sequence[str | None] | None = None,
        time_unit: str | None = None,
        frame_shape: Sequence[int] | None = None,
        choices: int | None = None,
        periods: Sequence[float | None] | None = None,
        reading: Mapping[str, Any] | None = None,
    ) -> None:
        self.reading = dict(reading or {})
        self.states = _as_pieces("states", states)
        if choices is not None:
            actions, names, units = _with_choices(actions, names, units, choices)
        self.actions = None if actions is None else _as_pieces("actions", actions)
        self.dt = None if dt is None else as_step(dt)
        self.time_unit = str(time_unit) if time_unit else "s" if is_duration(dt) else None
        self.frame_shape = None if frame_shape is None else tuple(int(n) for n in frame_shape)

        width = self.states[0].shape[1]
        self.periods = None if periods is None else checked_periods(periods, width)
        if self.frame_shape is not None and math.prod(self.frame_shape) != width:
            raise InputError(f"frame_shape {self.frame_shape} does not hold {width} values.")
        if self.actions is not None:
            self._check_rows("actions", self.actions, "; pad the actions with NaN")
        self.rewards = None if rewards is None else self._checked_rewards(rewards)
        self.terminated = None if terminated is None else self._checked_ends(terminated)
        if times is None:
            times = self._follow_index(states if isinstance(states, list | tuple) else [states])
        self.times = None if times is None else self._checked_times(times)
        self.labels = None if labels is None else self._checked_labels(labels)

        own_names, own_units = _align("states", states, self.states, names is not None)
        if self.actions:
            more_names, more_units = _align("actions", actions, self.actions, names is not None)
            own_names, own_units = own_names + more_names, own_units + more_units
        if names is None and any(own_names):
            names = own_names
        self.names = (
            None
            if names is None
            else tuple("" if n is None else str(n) for n in self._per_column("names", names))
        )
        if units is None and self.names:
            units = [unit_of(name) or own for name, own in zip(self.names, own_units, strict=True)]
        self.units: tuple[str | None, ...] | None = None
        if units is not None:
            self.units = tuple(str(u) if u else None for u in self._per_column("units", units))

    @property
    def widths(self) -> tuple[int, int]:
        """How many columns the states have, and the actions."""
        return self.states[0].shape[1], self.actions[0].shape[1] if self.actions else 0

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

    def _checked_rewards(self, given: Any) -> list[Array]:
        pieces = _as_pieces("rewards", given)
        if pieces[0].shape[1] != 1:
            raise InputError("rewards must be a list with one (T,) array for each trajectory.")
        self._check_rows("rewards", pieces, "; pad the rewards with NaN")
        return [piece[:, 0] for piece in pieces]

    def _checked_ends(self, given: Any) -> list[bool]:
        if np.shape(given) != (len(self),) or not np.isin(given, (0, 1)).all():
            raise InputError(
                f"terminated must be a list with True or False for each of {len(self)} "
                "trajectories."
            )
        return [bool(own) for own in given]

    def _follow_index(self, frames: Sequence[Any]) -> list[Array] | None:
        """The times in the frames' index. Beside a given `dt`, they only show the gaps."""
        times, unit = timing.of_index(frames)
        if not times or (self.dt and not all((np.diff(own) > 0).all() for own in times)):
            return None
        if found := timing.steps_of(times):
            steps, step = found
            self.states = list(map(timing.with_gaps, self.states, steps))
            self.actions = self.actions and list(map(timing.with_gaps, self.actions, steps))
            self.rewards = self.rewards and [
                timing.with_gaps(own[:, None], rows)[:, 0]
                for own, rows in zip(self.rewards, steps, strict=True)
            ]
            times = [t[0] + step * np.arange(n[-1] + 1) for t, n in zip(times, steps, strict=True)]
        if self.dt:
            return None
        self.dt, self.time_unit = found and found[1], self.time_unit or unit
        return times

    def _checked_times(self, given: Any) -> list[Array]:
        is_list = isinstance(given, list | tuple) and len(given) and np.ndim(given[0]) > 0
        seconds = [timing.in_seconds(own) for own in (given if is_list else [given])]
        if all(own is not None for own in seconds):
            given, self.time_unit = seconds, self.time_unit or "s"
        pieces = _as_pieces("times", given)
        self._check_rows("times", pieces)
        if pieces[0].shape[1] != 1:
            raise InputError("times must hold one (T,) array for each trajectory.")
        times, self.dt = timing.without_rounding([piece[:, 0] for piece in pieces], self.dt)
        for index, stamps in enumerate(times):
            if (wrong := np.r_[np.isnan(stamps[0]), ~(stamps[1:] > stamps[:-1])]).any():
                raise InputError(
                    f"times[{index}] is missing or does not rise in row {wrong.argmax()}."
                )
        steps = differences(times)
        if len(steps):
            usual = self.dt or float(np.median(steps))
            if max(steps.max() - usual, usual - steps.min()) <= EVEN * usual:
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

    def _per_column(self, name: str, given: Sequence[Any]) -> Sequence[Any]:
        columns = sum(self.widths)
        if isinstance(given, str | Mapping) or len(given) != columns:
            raise InputError(f"{name} must list all {columns} columns: states, and then actions.")
        return given

    def replace(self, **changes: Any) -> "Trajectories":
        """A copy with some of the constructor's arguments changed, which shares the other arrays.

        New `times` give a new `dt`. Even times are dropped for another `dt` or other lengths.
        States or actions keep their names and units, unless they get another width or own names.
        States of other lengths lose the rewards and `terminated`.

        Args:
            changes: arguments of the constructor.

        Returns:
            The copy.

        Example:
            >>> bd.Trajectories([[0.0, 0.4, 0.7]]).replace(dt=0.5).dt
            0.5
        """
        kept = ("states", "actions", "dt", "times", "labels", "time_unit", "frame_shape")
        arguments = {name: getattr(self, name) for name in (*kept, "reading")}
        if self.rewards or self.terminated:
            states = _as_pieces("states", changes["states"]) if "states" in changes else self.states
            if [*map(len, states)] == [*map(len, self.states)]:
                arguments |= {"rewards": self.rewards, "terminated": self.terminated}
        if changes.get("times") is not None:
            arguments["dt"] = None
        elif changes.get("dt") not in (None, self.dt):
            arguments["times"] = None
        elif self.dt and self.times and "states" in changes:
            lengths = [len(piece) for piece in _as_pieces("states", changes["states"])]
            arguments["times"] = self.times if lengths == [*map(len, self.times)] else None
        copy = Trajectories(**arguments | changes)

        if "periods" not in changes and copy.widths[0] == self.widths[0]:
            copy.periods = self.periods
        (cut, rest), total = copy.widths, sum(copy.widths)
        names, units = list(copy.names or [""] * total), list(copy.units or [None] * total)
        roles = zip((0, cut), (cut, rest), (0, self.widths[0]), self.widths, strict=True)
        for start, width, old_start, old_width in roles:
            if width == old_width and ("names" in changes or not any(names[start:][:width])):
                for new, old in enumerate(range(old_start, old_start + width), start):
                    names[new] = self.names[old] if self.names else ""
                    units[new] = units[new] or (self.units[old] if self.units else None)
        if "names" not in changes and any(names):
            copy.names = tuple(names)
        if "units" not in changes and (copy.names or any(units)):
            copy.units = tuple(units)
        return copy

    def excerpt(self, spans: Iterable[Span]) -> "Trajectories":
        """Cut out some rows.

        Args:
            spans: each is (trajectory, first row, row after the last).

        Returns:
            A trajectory for each span.

        Example:
            >>> bd.Trajectories([[0.0, 0.4, 0.7]]).excerpt([(0, 1, 3)]).states[0].shape
            (2, 1)
        """
        spans = list(spans)

        def cut(pieces: Sequence[Array] | None) -> Any:
            return pieces and [pieces[owner][start:stop] for owner, start, stop in spans]

        return self.replace(
            states=cut(self.states),
            actions=cut(self.actions),
            rewards=cut(self.rewards),
            terminated=self.terminated
            and [self.terminated[i] and stop >= len(self.states[i]) for i, _, stop in spans],
            dt=self.dt,
            times=cut(self.times),
            labels=self.labels and [self.labels[owner] for owner, *_ in spans],
        )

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
        steps, (width, actions) = sum(len(piece) for piece in self.states), self.widths
        return f"<{len(self)} trajectories: {steps} steps, {width} states, {actions} actions>"


def _with_choices(actions: Any, names: Any, units: Any, choices: int) -> tuple[Any, Any, Any]:
    """The actions, names and units, with a column for each choice."""
    choices = checked("choices", int, {"least": 2, "most": MOST_CHOICES}, choices)
    if actions is None:
        raise InputError("choices counts the discrete actions, and no actions are given.")
    pieces = _as_pieces("actions", actions)
    if pieces[0].shape[1] == choices and are_one_hot(pieces):
        return actions, names, units
    if pieces[0].shape[1] != 1:
        raise InputError(f"With choices, actions must be one column, not {pieces[0].shape[1]}.")
    if isinstance(names, list | tuple) and names:
        names = [*names[:-1], *(names[-1] and f"{names[-1]}={n}" for n in range(choices))]
    if isinstance(units, list | tuple):
        units = [*units[:-1], *[None] * choices]
    return [one_hot_choices(piece, choices, "actions") for piece in pieces], names, units


def frame_numbers(frame: Any) -> Array:
    """The values of a pandas frame or series, whose missing ones need not be NaN."""
    kinds = frame.dtypes.items() if frame.ndim == 2 else [(frame.name, frame.dtype)]
    for name, kind in kinds:
        if kind.kind in "cMm":
            raise TypeError(f"the type of {name!r} is {kind}. Make a column of times the index")
    if (values := frame.to_numpy()).dtype.kind == "f":
        return np.asarray(values)
    return np.where(frame.isna(), np.nan, values).astype(float)


def _headings(values: Any) -> list[str] | None:
    """The names of a pandas frame or series, if each column has one of its own."""
    if not hasattr(values, "iloc"):
        return None
    names = list(values.columns) if values.ndim == 2 else [values.name]
    is_unnamed = any(name is None or isinstance(name, Integral) for name in names)
    return None if is_unnamed else [str(name) for name in names]


def _align(
    role: str, given: Any, pieces: list[Array], is_named: bool
) -> tuple[list[str], list[str | None]]:
    """Put the pieces of later frames in the order of the first, and give its names and units.

    Args:
        is_named: whether the user gives names, so that frames need not agree on theirs.
    """
    width = pieces[0].shape[1]
    every = map(_headings, given if isinstance(given, list | tuple) else [given])
    frames = {index: headings for index, headings in enumerate(every) if headings}
    if (
        width == 1
        and len({headings[0] for headings in frames.values()}) > 1
        and not any(map(unit_of, chain(*frames.values())))
    ):
        frames = {}  # series that are named after their runs
    first, names = next(iter(frames.items()), (0, [""] * width))
    units: list[str | None] = [None] * width
    for index, headings in frames.items():
        found = locate(names, headings)
        if None in found and not is_named:
            raise InputError(
                f"{role}[{index}] has no column {names[found.index(None)]!r}, as {role}[{first}] "
                f"has, but {', '.join(map(repr, headings))}. Rename them, or give names."
            )
        others = iter(sorted(set(range(width)).difference(found)))
        places = [next(others) if place is None else place for place in found]
        if places != sorted(places):
            pieces[index] = pieces[index][:, places]
        for column, place in enumerate(places):
            unit = None if None in found else unit_of(headings[place])
            if not same_unit(unit, units[column]):
                raise InputError(
                    f"{role}[{index}] has {headings[place]!r} in {unit}, but an earlier trajectory "
                    f"has it in {units[column]}. Convert one of them."
                )
            units[column] = units[column] or unit
    return names, units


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
            if hasattr(values, "iloc"):
                values = frame_numbers(values)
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
