"""How little the training data pins a prediction down, as in Bayesian linear regression.

The leverage is uᵀC⁻¹u, for the features u behind a prediction and their covariance C in training.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from boltzdyn.core.calibration import SMALLEST_VARIANCE, thinned
from boltzdyn.core.dynamics import Prediction
from boltzdyn.models.transition.predictor import Predictor, Target, TransitionNetwork
from boltzdyn.models.transition.windows import Transitions
from boltzdyn_kernels.portable import Array

MOST_CASES = 5000
RIDGE = 1e-4  # added to the features' covariance, as a share of their mean variance


@dataclass(frozen=True)
class Leverage:
    """Of one target. Both arrays are empty for a predictor without features."""

    centre: Array  # (features,)
    whitener: Array  # (features, features)

    @classmethod
    def fit(
        cls, network: TransitionNetwork[Predictor], target: Target, steps: int, data: Transitions
    ) -> Self:
        chunks = []
        for predictor, _ in errors(network, target, steps, data):
            if (own := predictor.features(target)) is None:
                return cls(np.zeros(0), np.zeros((0, 0)))
            chunks.append(own)
        features = np.concatenate(chunks).astype(float)
        centre = features.mean(axis=0)
        covariance = (features - centre).T @ (features - centre) / len(features)
        floor = RIDGE * covariance.diagonal().mean() + SMALLEST_VARIANCE
        root = linalg.cholesky(covariance + floor * np.eye(len(centre)))
        whitener = linalg.solve_triangular(root, np.eye(len(centre)))
        return cls(centre.astype(np.float32), whitener.astype(np.float32))

    def prediction(self, predictor: Predictor, target: Target, mean: Array) -> Prediction:
        """The predictor's last result, with the sources of its variance; 0 for any it lacks."""
        features, hidden = predictor.features(target), predictor.hidden_variance(target)
        leverage = none = np.zeros((predictor.cases, 1), np.float32)
        if features is not None:
            leverage = np.mean(((features - self.centre) @ self.whitener) ** 2, 1, keepdims=True)
        return Prediction(mean, none + 0 * mean if hidden is None else hidden, leverage)


def errors(
    network: TransitionNetwork[Predictor],
    target: Target,
    steps: int,
    data: Transitions,
    reconstruct: bool = False,
) -> Iterator[tuple[Predictor, Array]]:
    """The errors on up to MOST_CASES transitions, in chunks, each with the predictor behind it."""
    for batch in data.chunks(thinned(data.positions(), MOST_CASES)):
        predictor = network.clamp(batch)
        mean = predictor.infer(target, steps, reconstruct)
        truth = (batch.target if target == "state" else batch.actions).dense()
        yield predictor, data.backend.download(truth[:, -mean.shape[1] :]) - mean
