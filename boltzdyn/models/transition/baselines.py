"""Baselines that need no iteration: the mean, the last frame and ridge regression.

They are scaled, calibrated and run freely like any model. They have no variance of their own,
so theirs is each unit's mean squared error.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy import linalg

from boltzdyn.data.scaling import Moments
from boltzdyn.errors import InputError
from boltzdyn.models.transition.baseline_runs import SuperposedRuns
from boltzdyn.models.transition.fitting import Fitting
from boltzdyn.models.transition.inputs import Inputs, input_widths
from boltzdyn.models.transition.model import Shapes, TransitionModel
from boltzdyn.models.transition.predictor import TARGETS, Predictor, Target
from boltzdyn.models.transition.windows import Transitions
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

PENALTIES = 10 ** np.arange(0, -6.1, -0.5)  # a case, strongest first
DEFAULT_PENALTY = 1e-2  # without validation data


class Constant(Predictor):
    def forward(self, target: Target) -> Array:
        return self.weights[f"{target}_bias"].values.repeat(self.cases, axis=0)


class Repeat(Constant):
    def forward(self, target: Target) -> Array:
        if target == "action":
            return super().forward(target)
        return self.batch.past.dense()[:, -self.weights["state_bias"].shape[1] :].copy()


class LinearPredictor(Predictor):
    def __init__(self, weights: Mapping[str, Weights], cases: int) -> None:
        super().__init__(weights, cases)
        self.inputs = {target: Inputs(weights, target, cases) for target in TARGETS}

    def forward(self, target: Target) -> Array:
        total = self.inputs[target].project(self.batch)
        total += self.weights[f"{target}_bias"].values
        return total


class Mean(TransitionModel):
    _is_linear = True

    def _predictor(self, weights: Mapping[str, Weights], cases: int) -> Predictor:
        return Constant(weights, cases)

    def _shapes(self, states: int, actions: int) -> Shapes:
        return {"state_bias": (1, states), "action_bias": (1, actions)}

    def _fit(self, fitting: Fitting) -> None:
        for target, own in fitting.data.scaled.items():
            mean = Moments.of(own.pieces, f"{target}s").mean
            fitting.training.arrays[f"{target}_bias"] = own.scaler.forward(mean[None])


class LastFrame(Mean):
    """For the action, the mean."""

    def _predictor(self, weights: Mapping[str, Weights], cases: int) -> Predictor:
        return Repeat(weights, cases)


class Ridge(TransitionModel):
    """Each direction's penalty is lowered for as long as that helps on the validation data."""

    _is_linear = True
    _quick_simulator = SuperposedRuns

    def _predictor(self, weights: Mapping[str, Weights], cases: int) -> Predictor:
        return LinearPredictor(weights, cases)

    def _shapes(self, states: int, actions: int) -> Shapes:
        shapes: dict[str, tuple[int, ...]] = {}
        for target, outputs in zip(TARGETS, (states, actions), strict=True):
            rows = input_widths(self.options.history, states, actions, target)
            shapes |= {name: (n, outputs) for name, n in (rows | {f"{target}_bias": 1}).items()}
        return shapes

    def _fit(self, fitting: Fitting) -> None:
        data = fitting.data
        mean, covariance = _moments(data)
        if not np.isfinite(covariance).all():
            raise InputError("The data is too large for float32. Let the model standardise it.")
        held_out = np.concatenate(list(_table(fitting.validation))) if fitting.validation else None
        past, known = data.history * data.states.width, len(mean) - data.states.width
        last_action = slice(known - data.actions.width, known)
        for target, outputs in zip(TARGETS, (slice(known, None), last_action), strict=True):
            inputs = np.delete(np.arange(len(mean)), outputs)
            weights = np.zeros((len(mean), len(mean[outputs])), np.float32)
            best, lowest = weights[inputs], np.inf
            for penalty in [DEFAULT_PENALTY] if held_out is None else PENALTIES:
                weights[inputs] = _solve(covariance, inputs, outputs, penalty)
                error = 0.0
                if held_out is not None:
                    residual = held_out @ weights - held_out[:, outputs]
                    error = float(np.sum((residual - mean @ weights + mean[outputs]) ** 2))
                if error >= lowest:
                    break
                best, lowest = weights[inputs], error
            weights[inputs] = best
            parts = np.split(weights, [past, known])
            names = input_widths(data.history, data.states.width, data.actions.width, target)
            fitting.training.arrays |= dict(zip(names, parts, strict=False))
            fitting.training.arrays[f"{target}_bias"] = (mean[outputs] - mean @ weights)[None]


def _solve(covariance: Array, inputs: Array, outputs: slice, penalty: float) -> Array:
    """The ridge weights. A penalty that is too weak for float32 is raised until it serves."""
    while True:
        system = covariance[np.ix_(inputs, inputs)]
        system[np.diag_indices_from(system)] += penalty
        try:
            root = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
            return np.asarray(linalg.cho_solve(root, covariance[inputs, outputs]))
        except linalg.LinAlgError:
            penalty *= 10


def _table(data: Transitions) -> Iterator[Array]:
    """Chunks of rows [past states, actions, target], on the host."""
    for batch in data.chunks(data.positions()):
        parts = batch.past, batch.actions, batch.target
        yield np.hstack([data.backend.download(part.dense()) for part in parts])


def _moments(data: Transitions) -> tuple[Array, Array]:
    count = len(data.positions())
    mean = (sum(rows.sum(axis=0, dtype=float) for rows in _table(data)) / count).astype(np.float32)  # type: ignore[union-attr]
    upper = np.zeros((len(mean), len(mean)), np.float32, order="F")
    for rows in _table(data):
        linalg.blas.ssyrk(1 / count, (rows - mean).T, beta=1, c=upper, overwrite_c=True)
    return mean, upper + np.triu(upper, 1).T
