"""A transition model, stepped on its own window of states."""

from dataclasses import replace

import numpy as np

from boltzdyn.core.dynamics import Belief, History, Prediction
from boltzdyn.core.ensemble import Ensemble, Sampling, scatter
from boltzdyn.models.transition.leverage import Leverage
from boltzdyn.models.transition.predictor import Predictor, TransitionNetwork
from boltzdyn.models.transition.windows import CHUNK, dense_batch
from boltzdyn_kernels.portable import Array


class TransitionDynamics(Ensemble):
    """`steps` are those of mean field. `bounded` is whether no state can pass the bounds."""

    def __init__(
        self,
        sampling: Sampling,
        network: TransitionNetwork[Predictor],
        leverage: Leverage,
        history: int,
        steps: int,
        bounded: bool,
    ) -> None:
        super().__init__(sampling, network.backend.dtype)
        self.network, self.leverage, self.history = network, leverage, history
        self.steps, self.bounded, self.batch = steps, bounded, max(CHUNK // sampling.samples, 1)

    def start(self, history: History) -> Belief:
        states, inputs = (part[:, -self.history :] for part in (history.states, history.inputs))
        return {"states": states[:, None], "inputs": inputs, **history.clock}

    def forward(self, belief: Belief) -> tuple[Array, Prediction]:
        states, inputs = belief["states"], belief["inputs"]
        if not inputs.shape[2]:
            inputs = np.zeros((*inputs.shape[:2], 1))
        predictor, mean = self._infer(states[:, 0], inputs)
        prediction, means = self.leverage.prediction(predictor, "state", mean), mean[:, None]
        if others := states.shape[1] - 1:
            windows = states[:, 1:].reshape(-1, *states.shape[2:])
            _, shaken = self._infer(windows, inputs.repeat(others, axis=0))
            means = np.concatenate([means, shaken.reshape(len(mean), others, -1)], axis=1)
        means = means.clip(*self.sampling.bounds) if self.bounded else means
        return means, replace(prediction, scatter=scatter(means))

    def noiseless(self, belief: Belief) -> Array:
        return self._infer(belief["states"][:, 0], belief["inputs"])[1]

    def _infer(self, past: Array, inputs: Array) -> tuple[Predictor, Array]:
        predictor = self.network.clamp(dense_batch(self.network.backend, past, inputs))
        return predictor, predictor.infer("state", self.steps)


def learned_states(
    network: TransitionNetwork[Predictor], states: Array, inputs: Array, history: int
) -> Array:
    """What it makes of each row's window on its way to the next state, under a blank action."""
    length, chunks = len(states), []
    inputs = inputs if inputs.shape[1] else np.zeros((length, 1))
    for first in range(0, length, CHUNK):
        # Chunks have one of few sizes, as the network keeps buffers for each.
        size = min(CHUNK, 1 << (length - first - 1).bit_length())
        rows = first + np.arange(size)[:, None] + np.arange(1 - history, 1)
        past, moves = states.take(rows, 0, mode="clip"), inputs.take(rows + 1, 0, mode="clip")
        moves[:, -1] = 0
        known = (rows[:, 0] >= 0) & ~np.isnan(past).any(axis=(1, 2))
        predictor = network.clamp(dense_batch(network.backend, np.nan_to_num(past), moves))
        predictor.infer("state")
        chunks.append(np.where(known[:, None], predictor.state(), np.nan))
    return np.concatenate(chunks)[:length]
