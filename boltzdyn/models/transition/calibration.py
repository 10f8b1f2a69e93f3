"""Spreads that match the errors on data that the model was not trained on.

A unit's variance has three parts, whose weights are fitted by maximum likelihood:

    variance = w₀ · noise + w₁ · hidden variance + w₂ · noise · leverage

The noise is the unit's mean squared error. The hidden variance is what sampling the hidden
units would add. The leverage, uᵀC⁻¹u for the features u behind the prediction and their
covariance C in training, is how little the training data pins that prediction down, as in Bayesian
linear regression.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from boltzdyn.core.forecast import LEVELS
from boltzdyn.models.transition.predictor import Predictor, Target, TransitionNetwork
from boltzdyn.models.transition.windows import Transitions
from boltzdyn_kernels.portable import Array

MOST_CASES = 5000
MOST_SCORES = 500_000
RIDGE = 1e-4  # added to the features' covariance, as a share of their mean variance
SMALLEST_VARIANCE = 1e-12
FIT_ROUNDS = 200


def thinned(values: Array, most: int) -> Array:
    """At most so many of the values, evenly spread."""
    return values.take(np.linspace(0, len(values) - 1, min(most, len(values))).astype(int), axis=0)


@dataclass
class Spread:
    """The calibration of one target, in the model's units."""

    noise: Array  # (units,)
    weights: Array  # (3,)
    centre: Array  # (features,)
    whitener: Array  # (features, features)
    scores: Array  # the quantiles of error / spread, at LEVELS
    growth: Array  # a factor on the variance for each step of a free run

    @classmethod
    def fit(
        cls,
        network: TransitionNetwork[Predictor],
        target: Target,
        steps: int,
        training: Transitions,
        held_out: Transitions,
    ) -> Self:
        seen = [p.features(target) for p, _ in errors(network, target, steps, training)]
        spread = cls(np.ones(1), np.ones(3), *_whitening(seen), np.zeros(0), np.ones(1))
        chunks = [
            (error, *spread.sources(predictor, target))
            for predictor, error in errors(network, target, steps, held_out)
        ]
        error, hidden, leverage = (np.concatenate(part) for part in zip(*chunks, strict=True))
        squares = error * error
        spread.noise = np.maximum(squares.mean(axis=0, dtype=float), SMALLEST_VARIANCE)
        total = spread.noise.sum()
        parts = [np.full(len(error), total), hidden.sum(axis=1), total * leverage[:, 0]]
        spread.weights = _most_likely_weights(np.stack(parts, axis=1), squares.sum(axis=1))
        scores = thinned((error / np.sqrt(spread.combine(hidden, leverage))).ravel(), MOST_SCORES)
        spread.scores = np.quantile(np.concatenate([scores, -scores]), LEVELS)
        return spread

    def sources(self, predictor: Predictor, target: Target) -> tuple[Array, Array]:
        """The hidden variance and the leverage of the predictor's last result; 0 if it has none."""
        none = np.zeros((predictor.cases, 1), np.float32)
        features, hidden = predictor.features(target), predictor.hidden_variance(target)
        leverage = none
        if features is not None:
            leverage = np.mean(((features - self.centre) @ self.whitener) ** 2, 1, keepdims=True)
        return none if hidden is None else hidden, leverage

    def combine(self, hidden: Array, leverage: Array) -> Array:
        level = self.weights[0] + self.weights[2] * leverage
        return np.asarray(
            np.maximum(self.noise * level + self.weights[1] * hidden, SMALLEST_VARIANCE)
        )

    def variance(self, predictor: Predictor, target: Target) -> Array:
        return self.combine(*self.sources(predictor, target))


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


def _whitening(chunks: list[Array | None]) -> tuple[Array, Array]:
    if chunks[0] is None:
        return np.zeros(0), np.zeros((0, 0))
    features = np.concatenate(chunks).astype(float)  # type: ignore[arg-type]
    centre = features.mean(axis=0)
    covariance = (features - centre).T @ (features - centre) / len(features)
    floor = RIDGE * covariance.diagonal().mean() + SMALLEST_VARIANCE
    root = linalg.cholesky(covariance + floor * np.eye(len(centre)))
    whitener = linalg.solve_triangular(root, np.eye(len(centre)))
    return centre.astype(np.float32), whitener.astype(np.float32)


def _most_likely_weights(parts: Array, squares: Array) -> Array:
    """Minimise Σ log v + squares / v, for v = parts · weights and weights ≥ 0.

    The multiplicative update of Févotte and Idier (2011) never raises that sum.
    """
    used = parts.sum(axis=0) > 0
    parts, squares = parts[:, used], np.maximum(squares, SMALLEST_VARIANCE)
    found = squares.mean() / parts.mean(axis=0) / parts.shape[1]
    for _ in range(FIT_ROUNDS):
        variance = parts @ found
        found *= np.sqrt((squares / variance**2) @ parts / ((1 / variance) @ parts))
    weights = np.zeros(len(used))
    weights[used] = found
    return weights
