"""A model of motion. From its one step it gets forecasts, free runs and tracking."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from boltzdyn.core.dynamics import Belief, Dynamics, History, Prediction
from boltzdyn.core.model import TrainingSets
from boltzdyn.core.motion import MotionModel
from boltzdyn.errors import InputError
from boltzdyn.storage import Groups, check_shapes
from boltzdyn.training.phases import Training
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array


class LinearSteps(Dynamics):
    """A belief is the last state, and the variance of each of its values."""

    def __init__(self, weights: Array, noise: Array) -> None:
        self.weights, self.noise = weights, noise

    def start(self, history: History) -> Belief:
        first = history.states[:, 0]
        belief = history.clock | {"mean": np.nan_to_num(first), "variance": 1.0 * np.isnan(first)}
        for row in range(1, history.states.shape[1]):
            belief, _ = self.step(belief, history.inputs[:, row], history.intervals[:, row])
            belief = self.observe(belief, history.states[:, row])
        return belief

    def step(self, belief: Belief, inputs: Array, elapsed: Array) -> tuple[Belief, Prediction]:
        mean = np.c_[belief["mean"], inputs, np.ones(len(inputs))] @ self.weights
        variance = self.noise + belief["variance"] @ self.weights[: mean.shape[1]] ** 2
        after = {"mean": mean, "variance": variance, "row": belief["row"] + 1}
        return belief | after, Prediction(mean, variance)

    def observe(self, belief: Belief, states: Array) -> Belief:
        missing = np.isnan(states)
        mean = np.where(missing, belief["mean"], states)
        return belief | {"mean": mean, "variance": missing * belief["variance"]}


class FirstOrder(MotionModel):
    """The next state is linear in the last state and the action."""

    def _dynamics(self, backend: Backend, sampling: Any) -> Dynamics:
        return LinearSteps(**self.parameters)

    def _learn(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        signals, rows = self._signals(sets.data), []
        for index, states in enumerate(signals.states):
            ones = np.ones(len(states) - 1)
            rows.append(np.c_[states[1:], states[:-1], signals.inputs(index)[1:], ones])
        table = np.concatenate(rows)
        if not len(table := table[~np.isnan(table).any(axis=1)]):
            raise InputError("data has no two consecutive whole rows.")
        targets, inputs = np.hsplit(table, [self.schema.size])
        gram = inputs.T @ inputs + self.options.penalty * len(table) * np.eye(inputs.shape[1])
        weights = np.linalg.lstsq(gram, inputs.T @ targets)[0]
        noise = ((targets - inputs @ weights) ** 2).mean(axis=0)
        training.arrays = {"weights": weights, "noise": noise}

    def _restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        super()._restore(metadata, groups)
        size, actions = self.schema.size, self.schema.action_size
        check_shapes(self.parameters, {"weights": (size + actions + 1, size), "noise": (size,)})
