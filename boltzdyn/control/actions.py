"""The actions that a controller may take. A plan is (rows, width), in the terms of one of these."""

import re
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boltzdyn.data.arrays import numbers
from boltzdyn.data.schema import Columns, Schema
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

MOST_PROBED = 8  # choices
FLOAT32_STEPS = 1e5  # between the bounds, below which an action needs float64


class Actions(ABC):
    """What plans are made of.

    Attributes:
        rest: a row of a plan that is like the training data's actions.
        amplitudes: the least and the greatest change by which to vary a plan.
    """

    rest: Array
    amplitudes: tuple[float, float]

    @abstractmethod
    def nearest(self, plans: Array) -> Array:
        """The allowed plans that are closest to any arrays of their shape."""

    @abstractmethod
    def columns(self, plans: Array) -> Array:
        """As the training data's actions were written."""

    @abstractmethod
    def value(self, row: Array) -> Any:
        """A plan's row as an environment's `step` takes it."""

    @abstractmethod
    def extremes(self) -> Array:
        """(groups, levels, width): rows whose effects show how strong each action is."""


class Box(Actions):
    """Real actions. A plan runs from −1 at the lower bound to 1 at the upper one."""

    amplitudes = 0.004, 4.0

    def __init__(self, known: Columns, low: ArrayLike | None, high: ArrayLike | None) -> None:
        scaler = known.scaler
        self.low, self.high = _bound("low", low, scaler.low), _bound("high", high, scaler.high)
        for index in np.flatnonzero(self.low > self.high):
            raise InputError(
                f"For the action {known.label(int(index))}, low is {self.low[index]:g} and high is "
                f"{self.high[index]:g}. A bound that is not given is that of the training data."
            )
        # Nothing is known of an action that never changed, so it stays where it was.
        stays = scaler.low.clip(self.low, self.high)
        self.low, self.high = (np.where(scaler.varies, end, stays) for end in (self.low, self.high))
        self.middle, self.half = (self.low + self.high) / 2, (self.high - self.low) / 2
        rest = (scaler.mean - self.middle) / np.where(self.half, self.half, 1)
        self.rest = rest.clip(-1, 1).astype(np.float32)
        # Gymnasium's spaces mostly hold float32, whose nearest value may lie beyond a bound.
        self._ends: tuple[Array, Array] = self.low, self.high
        least, most = np.array(self._ends, np.float32)
        least = np.where(least < self.low, np.nextafter(least, most), least)
        most = np.where(most > self.high, np.nextafter(most, least), most)
        steps = (most - least) / np.spacing(np.maximum(np.abs(least), np.abs(most)))
        if np.all(np.where(self.half, steps > FLOAT32_STEPS, least == self.low)):
            self._ends = least, most

    def nearest(self, plans: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(plans, -1), 1))

    def columns(self, plans: Array) -> Array:
        return np.asarray(self.middle + self.half * plans)

    def value(self, row: Array) -> Array:
        return np.asarray(self.columns(row).astype(self._ends[0].dtype).clip(*self._ends))

    def extremes(self) -> Array:
        own = np.eye(len(self.rest), dtype=bool)[:, None]
        return np.where(own, np.array([[-1], [0], [1]], np.float32), self.rest)


class Choices(Actions):
    """One of some rows of action columns. A plan has a column for each, with 1 if it is chosen."""

    amplitudes = 0.3, 6.0

    def __init__(self, rows: Array, values: list[Any], known: Columns) -> None:
        self.rows, self.values, self._one_hot = rows, values, np.eye(len(rows), dtype=np.float32)
        distances = np.sum(((rows - known.scaler.mean) / known.scaler.scale) ** 2, axis=1)
        self.rest = self._one_hot[distances.argmin()]

    def nearest(self, plans: Array) -> Array:
        return np.asarray(self._one_hot.take(plans.argmax(axis=-1), axis=0))

    def columns(self, plans: Array) -> Array:
        return np.asarray(plans @ self.rows)

    def value(self, row: Array) -> Any:
        chosen = self.values[row.argmax()]
        return chosen.copy() if isinstance(chosen, np.ndarray) else chosen

    def extremes(self) -> Array:
        some = np.unique(np.linspace(0, len(self.rows) - 1, MOST_PROBED).round().astype(int))
        return np.asarray(self._one_hot[None, some])


def allowed(
    schema: Schema, low: ArrayLike | None, high: ArrayLike | None, choices: ArrayLike | None
) -> Actions:
    """From a controller's arguments."""
    if not (known := schema.actions) or not schema.action_size:
        raise InputError("This model was trained without actions that change, so it cannot act.")
    if schema.discrete:
        return _discrete(known, low, high, choices)
    if choices is None:
        return Box(known, low, high)
    if low is not None or high is not None:
        raise InputError("choices lists the allowed actions. Give either that, or low and high.")
    given, width = numbers("choices", choices), known.scaler.width
    rows = given[:, None] if given.ndim == 1 else given
    if rows.shape[1:] != (width,) or not len(rows) or np.isnan(rows).any():
        raise InputError(
            f"choices must list actions of {width} numbers each, and has the shape {given.shape}."
        )
    plain = np.asarray(choices)
    return Choices(rows, plain.tolist() if plain.ndim == 1 else list(plain), known)


def _discrete(
    known: Columns, low: ArrayLike | None, high: ArrayLike | None, choices: ArrayLike | None
) -> Choices:
    """Those of the choices in the training data whose numbers are allowed."""
    named = [re.fullmatch(r"action=(-?\d+)", name) for name in known.names]
    labels = np.arange(known.scaler.width)
    if named and all(named):  # by `collect`, where they do not count from 0
        labels = np.array([int(match[1]) for match in named if match])
    least, most = _bound("low", low, labels.min()[None]), _bound("high", high, labels.max()[None])
    wanted = labels if choices is None else numbers("choices", choices)
    for choice in np.setdiff1d(wanted, labels):
        raise InputError(f"choices holds {choice:g}, but the actions are {labels.tolist()}.")
    kept = known.scaler.varies & (least <= labels) & (labels <= most) & np.isin(labels, wanted)
    if not kept.any():
        seen = ", ".join(map(str, labels[known.scaler.varies]))
        raise InputError(f"None of the actions that the model knows is allowed. They are {seen}.")
    return Choices(np.eye(len(labels))[kept], labels[kept].tolist(), known)


def _bound(name: str, given: ArrayLike | None, default: Array) -> Array:
    values = default if given is None else numbers(name, given).ravel()
    if len(values) not in (1, len(default)) or np.isnan(values).any():
        raise InputError(
            f"{name} must be a number, or one for each of the {len(default)} actions: {given!r}."
        )
    return np.broadcast_to(values, default.shape).astype(float)
