"""Pendulum-v1's own equations and reward, as a plant that the same planner can plan in."""

from contextlib import nullcontext

import numpy as np

from boltzdyn.core.dynamics import Belief
from boltzdyn.core.plannable import Plant
from boltzdyn.core.simulators import WindowSimulator
from boltzdyn.data.environments import collect
from boltzdyn.data.schema import Encoding, Schema
from boltzdyn_kernels.portable import Array

PENDULUM = "Pendulum-v1"
DT, GRAVITY_TERM, TORQUE_TERM, TOP_SPEED = 0.05, 15.0, 3.0, 8.0


class PendulumEquations(WindowSimulator):
    """Its features are the cosine, the sine and the angular velocity, unscaled."""

    def run(self, belief: Belief, inputs: Array) -> Array:
        (cos, sin, speed), (runs, rows, _) = belief["states"][0, 0, -1], inputs.shape
        angle, (angles, speeds) = np.arctan2(sin, cos), np.empty((2, rows, runs))
        for row, torque in enumerate(inputs[..., 0].T):
            speed = speed + DT * (GRAVITY_TERM * np.sin(angle) + TORQUE_TERM * torque)
            speed = np.minimum(np.maximum(speed, -TOP_SPEED), TOP_SPEED)
            angle = angle + DT * speed
            angles[row], speeds[row] = angle, speed
        return np.stack([np.cos(angles), np.sin(angles), speeds]).T


def pendulum_reward(latest: Array, features: Array, actions: Array) -> Array:
    before = np.concatenate([np.tile(latest, (len(features), 1, 1)), features[:, :-1]], axis=1)
    angles = np.arctan2(before[..., 1], before[..., 0])
    return np.asarray(-(angles**2 + 0.1 * before[..., 2] ** 2 + 0.001 * actions[..., 0] ** 2))


def pendulum() -> Plant:
    """Random episodes give it the scales that a model would have from its data."""
    schema = Schema.fit(collect(PENDULUM, episodes=10), Encoding(standardise=False))
    simulator = PendulumEquations(schema.states.scaler.std, history=1, lags=1)
    return Plant(schema, simulator, 1, 1, pendulum_reward, None, nullcontext)
