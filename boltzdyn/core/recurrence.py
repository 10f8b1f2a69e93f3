"""A model's run without noise as a map of one vector, whatever its beliefs hold.

    [next vector, next state] = f([vector, input])

All is in the model's units, and derivatives are central differences.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from boltzdyn.core.dynamics import Belief, Dynamics, repeated
from boltzdyn_kernels.portable import Array

CASES_AT_ONCE = 256
MOST_ITERATIONS, RUN_STEPS = 60, 200
Function = Callable[[Array], Array]


@dataclass(frozen=True)
class Precision:
    """A step for differences, and the change below which a vector is at rest."""

    step: float
    rest: float


SINGLE, DOUBLE = Precision(2.0**-7, 1e-5), Precision(2.0**-17, 1e-8)


class Recurrence:
    """The vector holds those numbers of a belief on which later means depend.

    Attributes:
        places: for each number of the vector, the name of its array and its index in one case.
    """

    def __init__(self, dynamics: Dynamics, belief: Belief, inputs: Array) -> None:
        self._dynamics, self._belief = dynamics, belief
        after, mean = dynamics.coast(belief, inputs[None])
        self.precision = DOUBLE if mean.dtype == np.float64 else SINGLE
        self._shapes = {
            name: array.shape[1:]
            for name, array in belief.items()
            if array.dtype.kind == "f" and name != "labels"
        }
        self._types = {name: after[name].dtype for name in self._shapes}
        self._whole = self._flat(belief)[0]
        self._used = np.flatnonzero(np.isfinite(self._whole))
        by_vector = self.jacobian(self.vector(belief), inputs)[:, : len(self._used)]
        self._used = self._used[reaching(*np.split(by_vector, [len(self._used)]))]
        places = [(name, at) for name, shape in self._shapes.items() for at in np.ndindex(shape)]
        self.places = [places[index] for index in self._used]

    def vector(self, belief: Belief) -> Array:
        return self._flat(belief)[0, self._used]

    def apply(self, points: Array) -> Array:
        """f of each row."""
        size, whole = len(self._used), np.tile(self._whole, (len(points), 1))
        whole[:, self._used] = points[:, :size]
        ends = np.cumsum([math.prod(shape) for shape in self._shapes.values()])
        belief = repeated(self._belief, len(points))
        for name, part in zip(self._shapes, np.split(whole, ends[:-1], axis=1), strict=True):
            belief[name] = part.reshape(len(points), *self._shapes[name]).astype(self._types[name])
        after, mean = self._dynamics.coast(belief, points[:, size:])
        return np.hstack([self._flat(after)[:, self._used], mean])

    def jacobian(self, vector: Array, inputs: Array) -> Array:
        # On a binary grid the steps are exact, so that a mere copy has the derivative 1.
        step, grid = self.precision.step, self.precision.step / 2**10
        point = np.round(np.concatenate([vector, inputs]) / grid) * grid
        rows = []
        for first in range(0, len(point), CASES_AT_ONCE):
            steps = step * np.eye(min(CASES_AT_ONCE, len(point) - first), len(point), first)
            above, below = np.split(self.apply(np.vstack([point + steps, point - steps])), 2)
            rows.append((above - below) / (2 * step))
        return np.vstack(rows).T

    def rest(self, vector: Array, inputs: Array) -> tuple[Array, Array] | None:
        """A vector and states that some constant inputs leave as they are, if it finds any."""
        if found := self._rest_near(vector, inputs):
            return found
        for _ in range(RUN_STEPS):  # a run passes the local minima in which a search sticks
            vector = self.apply(np.append(vector, inputs)[None])[0, : len(vector)]
        return self._rest_near(vector, inputs) if np.isfinite(vector).all() else None

    def _rest_near(self, vector: Array, inputs: Array) -> tuple[Array, Array] | None:
        size = len(vector)
        if size:
            vector = _solved(
                lambda own: self.apply(np.append(own, inputs)[None])[0, :size] - own,
                lambda own: self.jacobian(own, inputs)[:size, :size] - np.eye(size),
                vector,
            )
        after, states = np.split(self.apply(np.append(vector, inputs)[None])[0], [size])
        return (vector, states) if (np.abs(after - vector) <= self.precision.rest).all() else None

    def holding(self, vector: Array, inputs: Array, states: Array) -> Array:
        """The constant inputs that come nearest to holding some states."""
        size, start = len(vector), np.append(vector, inputs)
        same = np.pad(np.eye(size), ((0, len(states)), (0, len(inputs))))
        return _solved(
            lambda own: self.apply(own[None])[0] - np.append(own[:size], states),
            lambda own: self.jacobian(own[:size], own[size:]) - same,
            start,
        )[size:]

    def _flat(self, belief: Belief) -> Array:
        parts = ((belief[name], math.prod(shape)) for name, shape in self._shapes.items())
        return np.hstack([array.reshape(len(array), size) for array, size in parts], dtype=float)


def reaching(transition: Array, output: Array) -> Array:
    """Which variables of a linear system have a path to its output."""
    found = np.asarray(output.any(axis=0))
    while (more := found | transition[found].any(axis=0)).sum() > found.sum():
        found = more
    return found


def _solved(residuals: Function, jacobian: Function, start: Array) -> Array:
    """Near the start, where there are many solutions."""
    found = optimize.least_squares(
        lambda shift: residuals(start + shift),
        np.zeros(len(start)),
        lambda shift: jacobian(start + shift),
        gtol=1e-15,
        max_nfev=MOST_ITERATIONS,
    )
    return start + found.x
