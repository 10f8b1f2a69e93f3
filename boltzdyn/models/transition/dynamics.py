"""A transition model, stepped on its own window of states."""

from dataclasses import replace

import numpy as np

from boltzdyn.core.dynamics import Belief, History, Prediction
from boltzdyn.core.ensemble import Ensemble, Sampling, scatter
from boltzdyn.models.transition.leverage import Leverage
from boltzdyn.models.transition.predictor import Predictor, TransitionNetwork
from boltzdyn.models.transition.windows import CHUNK, Batch
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseRows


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
        super().__init__(sampling)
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

    def _infer(self, past: Array, inputs: Array) -> tuple[Predictor, Array]:
        upload, cases = self.network.backend.upload, len(past)
        window, actions, unknown = (
            DenseRows(upload(a.reshape(cases, -1))) for a in (past, inputs, 0 * past[:, 0])
        )
        predictor = self.network.clamp(Batch(cases, window, actions, unknown))
        return predictor, predictor.infer("state", self.steps)
