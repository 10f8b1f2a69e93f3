"""Free runs: a model's predictions fed back as its history."""

from dataclasses import dataclass

import numpy as np

from boltzdyn.models.transition.calibration import SMALLEST_VARIANCE, Spread, thinned
from boltzdyn.models.transition.predictor import Predictor, TransitionNetwork
from boltzdyn.models.transition.windows import Batch, Transitions
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseRows

CALIBRATED_STEPS, CALIBRATED_RUNS, CALIBRATED_SAMPLES = 20, 50, 8


@dataclass
class FreeRun:
    """The mean is a run without noise. Runs with noise around it show how errors grow.

    Attributes:
        steps: of mean field.
        low, high: the bounds on states that are fed back.
        bounded: whether no state can pass them, so that the forecast is clipped too.
    """

    network: TransitionNetwork[Predictor]
    spread: Spread
    steps: int
    low: Array
    high: Array
    bounded: bool

    def __call__(self, past: Array, actions: Array, samples: int, seed: int) -> tuple[Array, Array]:
        """Mean and variance, (runs, horizon, states).

        `past` is (runs, history, states), and `actions` (runs, history − 1 + horizon, actions).
        """
        random = np.random.Generator(np.random.Philox(seed))
        runs, history, width = past.shape
        means = np.empty((runs, actions.shape[1] - history + 1, width), np.float32)
        variances = np.empty_like(means)
        central, shaken = past.astype(np.float32), past.astype(np.float32).repeat(samples, axis=0)
        for step in range(means.shape[1]):
            window = actions[:, step : step + history]
            predictor, mean = self._advance(central, window)
            variance = self.spread.variance(predictor, "state")
            others = mean.repeat(samples, axis=0)
            if step:
                _, others = self._advance(shaken, window.repeat(samples, axis=0))
            others = others.reshape(runs, samples, width)
            scatter = np.mean((others - mean[:, None]) ** 2, axis=1)
            growth = self.spread.growth[min(step, len(self.spread.growth) - 1)]
            means[:, step], variances[:, step] = mean, growth * (variance + scatter)
            others += np.sqrt(variance)[:, None] * random.standard_normal(others.shape, np.float32)
            for states, newest in ((central, mean), (shaken, others.reshape(-1, width))):
                states[:, :-1], states[:, -1] = states[:, 1:], np.clip(newest, self.low, self.high)
        return means, variances

    def calibrate(self, held_out: Transitions) -> None:
        """Scale each step's variance to the errors of runs on held-out data."""
        for horizon in (CALIBRATED_STEPS, CALIBRATED_STEPS // 4):
            if len(starts := thinned(held_out.positions(horizon, horizon), CALIBRATED_RUNS)):
                break
        else:
            return
        past, actions, truth = held_out.stretches(starts, horizon)
        means, variances = self(past, actions, CALIBRATED_SAMPLES, seed=0)
        ratios = ((truth - means) ** 2).sum(axis=2) / variances.sum(axis=2)
        self.spread.growth = np.maximum(ratios.mean(axis=0, dtype=float), SMALLEST_VARIANCE)
        self.spread.growth[0] = 1  # the first step is calibrated already, on more cases

    def _advance(self, past: Array, actions: Array) -> tuple[Predictor, Array]:
        upload, cases = self.network.backend.upload, len(past)
        history, moves, unknown = (
            DenseRows(upload(part.reshape(cases, -1))) for part in (past, actions, 0 * past[:, 0])
        )
        predictor = self.network.clamp(Batch(cases, history, moves, unknown))
        mean = predictor.infer("state", self.steps)
        return predictor, np.clip(mean, self.low, self.high) if self.bounded else mean
