"""What a planner minimises. Each cost maps some `Rollouts` to (plans, horizon)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from boltzdyn.core.plannable import Plant
from boltzdyn.data.scaling import Scaler
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

MOVE_COST = 0.01  # of what the same step of an action does to the target's cost, over the horizon


@dataclass(frozen=True)
class Rollouts:
    """Arrays are (plans, horizon, …).

    Attributes:
        latest, previous: the features now, and the row of a plan that was carried out last.
        usual: the features' mean over the last few horizons.
        columns, actions: the plans' actions, in the user's units and in the model's.
        features: after each action, corrected for offsets.
    """

    latest: Array
    usual: Array
    previous: Array
    plans: Array
    columns: Array
    actions: Array
    features: Array


Cost = Callable[[Rollouts], Array]


@dataclass(frozen=True)
class UserCost:
    function: Callable[[Array, Array], Any]
    scaler: Scaler

    def __call__(self, rollouts: Rollouts) -> Array:
        scaler, (count, rows, _) = self.scaler, rollouts.features.shape
        # Each column is contiguous, as costs are mostly sums of a few columns.
        states = np.empty((scaler.width, count, rows))
        scale, centre = (a[scaler.kept, None, None] for a in (scaler.scale, scaler.centre))
        states[:] = scaler.low[:, None, None]
        states[scaler.kept] = rollouts.features.transpose(2, 0, 1) * scale + centre
        found = np.asarray(self.function(states.transpose(1, 2, 0), rollouts.columns))
        if found.shape != (count, rows) or found.dtype.kind not in "fiub":
            raise InputError(
                f"cost must return numbers of the shape (n, horizon), here {(count, rows)}, and "
                f"returned {found.dtype} of the shape {found.shape}. Sum over the last axis only."
            )
        return found.astype(float, copy=False)


@dataclass(frozen=True)
class LostReward:
    plant: Plant

    def __call__(self, rollouts: Rollouts) -> Array:
        assert self.plant.reward
        return -self.plant.reward(rollouts.latest, rollouts.features, rollouts.actions)


@dataclass(frozen=True)
class Distance:
    """The squared length of (features − goal) · metric, and a cost on each change of an action.

    The latter keeps measurement noise from the actuator. It is 0 at rest, so it causes no offset.
    `final` is a further metric for a plan's last features, whose cost levels off far away. There
    a feature that `metric` leaves free has its usual value as its goal.
    """

    goal: Array
    metric: Array
    move_costs: Array | None = None
    final: Array | None = None

    def __call__(self, rollouts: Rollouts) -> Array:
        count, rows, size = rollouts.features.shape
        apart = self.metric.T @ (rollouts.features.T.reshape(size, -1) - self.goal[:, None])
        costs = (apart * apart).sum(axis=0, dtype=float).reshape(rows, count).T
        if self.final is not None:
            goal = np.where(self.metric.any(axis=1), self.goal, rollouts.usual)
            ahead = np.sum(((rollouts.features[:, -1] - goal) @ self.final) ** 2, axis=1)
            costs[:, -1] += (reach := rows * size) * np.log1p(ahead / reach)
        if self.move_costs is not None:
            moves = rollouts.plans.copy()
            moves[:, 1:] -= rollouts.plans[:, :-1]
            moves[:, 0] -= rollouts.previous
            costs += (
                (moves * moves).reshape(count * rows, -1).dot(self.move_costs).reshape(count, rows)
            )
        return np.asarray(costs)


def move_costs(sizes: Array, weights: Array) -> Array:
    """For each action, from its step response between the bounds and the features' weights."""
    return np.asarray(MOVE_COST * ((np.minimum(sizes, 4) / 2) ** 2 @ weights).sum(axis=1), "f4")
