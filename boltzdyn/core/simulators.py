"""Many runs from one belief, without noise or bands: all that a planner asks of a model.

All is in the model's units. A simulator moves features, which are the states themselves, or else
a few numbers that stand for a frame.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from boltzdyn.core.bands import Bands, RunState
from boltzdyn.core.dynamics import Belief, Dynamics, History, repeated
from boltzdyn_kernels import free_runs
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array


class Simulator(ABC):
    """A belief has one case.

    Attributes:
        std: of each feature in the training data.
        examples: (cases, 2, features), consecutive rows of that data, if the model keeps any.
        trust: the weight of an observation's features, against that of their forecast.
    """

    std: Array
    examples: Array | None = None
    trust = 1.0

    def encode(self, states: Array) -> Array:
        """The features of (rows, columns) states."""
        return states

    @abstractmethod
    def start(self, history: History) -> Belief:
        """After a history of features, which has no gaps."""

    @abstractmethod
    def advance(self, belief: Belief, inputs: Array, features: Array) -> Belief:
        """After one more row, of (actions,) inputs and the (features,) that followed."""

    @abstractmethod
    def run(self, belief: Belief, inputs: Array) -> Array:
        """The (runs, rows, features) under (runs, rows, actions) inputs."""


@dataclass
class SteppedSimulator(Simulator):
    """Of any model of motion."""

    dynamics: Dynamics
    std: Array

    def start(self, history: History) -> Belief:
        return self.dynamics.start(history)

    def advance(self, belief: Belief, inputs: Array, features: Array) -> Belief:
        return self.dynamics.advance(belief, inputs[None], features[None])

    def run(self, belief: Belief, inputs: Array) -> Array:
        return self.dynamics.free_means(belief, inputs)


class WindowSimulator(Simulator):
    """Its belief is the last `history` features and the last `lags` inputs, as in an `Ensemble`."""

    def __init__(self, std: Array, history: int, lags: int) -> None:
        self.std, self.history, self.lags = std, history, lags

    def start(self, history: History) -> Belief:
        rows, inputs = (
            history.states.shape[1],
            np.pad(history.inputs, ((0, 0), (self.lags, 0), (0, 0))),
        )
        states = history.states[:, None, rows - self.history :]
        return {"states": states, "inputs": inputs[:, rows:], **history.clock}

    def advance(self, belief: Belief, inputs: Array, features: Array) -> Belief:
        return belief | {
            "states": np.concatenate([belief["states"][0, 0], features[None]])[None, None, 1:],
            "inputs": np.concatenate([belief["inputs"][0], inputs[None]])[None, 1:],
        }

    def input_windows(self, belief: Belief, inputs: Array) -> Array:
        """(rows, runs, lags · actions), oldest first."""
        (runs, rows, width), lags = inputs.shape, self.lags
        if lags == 1:
            return inputs.swapaxes(0, 1).astype(np.float32, order="C")
        line = np.empty((lags + rows, runs, width), np.float32)
        line[:lags], line[lags:] = belief["inputs"][0, :, None], inputs.swapaxes(0, 1)
        return np.concatenate([line[lag + 1 : lag + 1 + rows] for lag in range(lags)], axis=2)


class KernelSimulator(WindowSimulator):
    """All runs of a small model in one launch. `bounds` hold the features that are fed back."""

    def __init__(
        self,
        backend: Backend,
        weights: free_runs.WindowWeights,
        bounds: tuple[Array, Array],
        std: Array,
        history: int,
        lags: int,
    ) -> None:
        super().__init__(std, history, lags)
        self.backend, (self._context, self._hidden) = backend, weights.gates.shape
        no_noise = np.zeros((1, 1, len(std)))
        self._given = [*map(backend.upload, (no_noise, bounds[0][None], bounds[1][None], *weights))]

    def run(self, belief: Belief, inputs: Array) -> Array:
        backend, (runs, rows, _), size = self.backend, inputs.shape, len(self.std)
        window = np.empty((self.history + rows, runs, size), np.float32)
        window[: self.history], window[self.history :] = belief["states"][0, 0, :, None], np.nan
        planned = self.input_windows(belief, inputs)
        frames, windows = backend.empty(*window.shape), backend.empty(*planned.shape)
        backend.write(frames, window)
        backend.write(windows, planned)
        work = backend.empty(1, runs, self._context - 1), backend.empty(1, runs, self._hidden)
        means = backend.empty(rows, runs, size)
        backend.run(free_runs.run_freely, runs, means, frames, *work, windows, *self._given)
        return backend.download(frames[self.history :]).swapaxes(0, 1)


def forecast_variance(
    dynamics: Dynamics, bands: Bands, belief: Belief, latest: Array, inputs: Array
) -> Array:
    """(runs, rows): the variance that a tracker would report, as a share of the training data's."""
    unknown, run = np.zeros(inputs.shape[:2], bool), RunState(np.ones(1), latest)
    found = dynamics.free_run(repeated(belief, len(inputs)), inputs, np.ones(unknown.shape))
    variance, std = bands.free_run(found, inputs, unknown, run)[1], bands.familiar[0][2]
    return np.asarray(np.mean(variance / std**2, axis=2))
