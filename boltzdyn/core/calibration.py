"""Variances that match the errors on data that the model was not trained on.

    variance = w₀ + w₁ · the model's own variance + w₂ · leverage

A model whose own variance is all of its noise needs only w₁, a factor for each column. For one
that gives a leverage, w₀ and w₂ are multiples of each column's mean squared error, and the three
multiples are fitted by maximum likelihood.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from boltzdyn.core.adaptation import MEMORY, Adaptation, student_scores
from boltzdyn.core.alarms import WINDOWS, fit_sums
from boltzdyn.core.dynamics import Prediction
from boltzdyn.core.forecast import LEVELS
from boltzdyn.storage import check_shapes
from boltzdyn_kernels.portable import Array

SMALLEST_VARIANCE = 1e-12  # as a share of the data's; float32 resolves no finer errors
QUIETEST_PIXEL = 1e-4  # as a share of the mean pixel's squared error
FEWEST_SCORES, MOST_SCORES = 500, 500_000  # with fewer, their quantiles are taken to be Student's
FIT_ROUNDS = 200
PRIOR_RUNS = 3  # that are assumed to have needed no factor, where the real ones need less


@dataclass(frozen=True)
class Calibration:
    """Of the states or of the actions, in the model's units.

    Attributes:
        weights: w₀, w₁ and w₂, (3, columns).
        scores: the quantiles of error / deviation, at `LEVELS`.
        growth: a factor on the variance at each step of a free run, (steps, columns).
        unknown_action: the variance that a missing action adds, (columns,).
        memory: the rows over which variances follow the recent errors; 0 if they do not.
        softmax: for a discrete action, the weights that turn its logits into probabilities.
        floor: the least variance of each column.
        temperature: a factor on the states' variances, when an action is inferred from them.
        sums: for alarms, the distributions of the one-step scores' moving sums.
    """

    weights: Array
    scores: Array
    growth: Array
    unknown_action: Array
    memory: float = 0.0
    softmax: Array | None = None
    floor: Array | float = SMALLEST_VARIANCE
    temperature: float = 1.0
    sums: Array | None = None

    @classmethod
    def identity(cls, columns: int) -> Self:
        """It takes the model's own variance as it is."""
        weights = np.outer([0, 1, 0], np.ones(columns))
        return cls(weights, ndtri(LEVELS), np.ones((1, columns)), np.zeros(columns))

    @classmethod
    def fit(
        cls,
        predictions: Sequence[Prediction],
        errors: Sequence[Array],
        *,
        pooled: bool,
        adaptive: bool,
        least: Array | float = 0.0,
        unit: Array | float = 1.0,
    ) -> Self:
        """From each trajectory's (rows, columns) errors, which are NaN where unknown.

        Args:
            pooled: whether the columns are pixels.
            adaptive: whether its variances are to follow the recent errors.
            least: each column's mean squared error is taken to be at least this.
            unit: the variance of each column's data.
        """
        whole, squares = Prediction.joined(predictions), np.concatenate(errors) ** 2
        found = replace(cls.identity(squares.shape[1]), floor=SMALLEST_VARIANCE * unit)
        if not (count := int(np.isfinite(squares).sum())):
            return found
        noise = mean_known(squares)
        noise = np.where(np.isnan(noise), np.nanmean(noise), noise) + found.floor
        if whole.leverage is None:
            ratios = mean_known(squares / found.variance(whole), None if pooled else 0)
            weights = found.weights * np.nan_to_num(ratios, nan=1.0)
        else:
            floor = QUIETEST_PIXEL * noise.mean() if pooled else 0
            weights = _mixture(np.maximum(noise, floor), whole.variance, whole.leverage, squares)
        if adaptive and not pooled:
            plain, pairs = replace(found, weights=weights), zip(predictions, errors, strict=True)
            found = replace(found, sums=fit_sums([e / plain.variance(p) ** 0.5 for p, e in pairs]))
        shortfall = np.sum(least) / noise.sum() if pooled else least / noise
        found = replace(found, weights=weights * np.fmax(shortfall, 1), memory=MEMORY * adaptive)
        if count < FEWEST_SCORES:
            few = student_scores(MEMORY) if adaptive else stdtrit(max(count, 3), LEVELS)
            return replace(found, scores=few)
        # Scores keep the errors' shape alone, so they are taken before the shortfall is made up.
        exact, start = replace(found, weights=weights), Adaptation(found.memory, None, pooled)
        scores = []
        for prediction, error in zip(predictions, errors, strict=True):
            variance = exact.variance(prediction)
            scores.append((error / np.sqrt(variance * start.after(error, variance)[0])).ravel())
        known = np.concatenate(scores)
        return replace(found, scores=symmetric(thinned(known[np.isfinite(known)], MOST_SCORES)))

    def variance(self, prediction: Prediction) -> Array:
        total = self.weights[0] + self.weights[1] * prediction.variance
        if prediction.leverage is not None:
            total = total + self.weights[2] * prediction.leverage
        total = np.maximum(total, self.floor)
        return total if prediction.scatter is None else total + prediction.scatter

    def adaptation(self, pooled: bool) -> Adaptation:
        """Its state at the start of a trajectory."""
        return Adaptation(self.memory, float(np.interp(0.95, LEVELS, self.scores)), pooled)

    def with_growth(self, prediction: Prediction, errors: Array, pooled: bool) -> Self:
        """Scaled to the errors of some free runs, (runs, steps, columns)."""
        squares, variances = errors**2, self.variance(prediction) + 0 * errors
        axes, growth = (0, 1, 2) if pooled else (0, 1), [np.ones(1)]
        for step in range(1, errors.shape[1]):  # the first is calibrated already, on more rows
            # Neighbouring steps calm the estimate, which few runs leave very noisy.
            near = np.s_[:, step - step // 4 : step + step // 4 + 1]
            found, expected = (np.nansum(a[near], axes, float) for a in (squares, variances))
            found = found / np.where(expected > 0, expected, np.nan)
            shrunk = (len(errors) * found + PRIOR_RUNS) / (len(errors) + PRIOR_RUNS)
            growth.append(np.where(np.isnan(found), growth[-1], np.maximum(found, shrunk)))
        rows = np.broadcast_arrays(self.unknown_action, *growth)[1:]
        return replace(self, growth=np.stack(rows, dtype=float))

    def rescaled(self, factors: Array) -> Self:
        """For a model in whose units each column is so many times as large."""
        weights = self.weights * factors ** np.array([[2], [0], [2]])
        added, floor = self.unknown_action * factors**2, self.floor * factors**2
        return replace(self, weights=weights, unknown_action=added, floor=floor)

    def stored(self) -> dict[str, Array]:
        return {
            "weights": self.weights,
            "scores": self.scores,
            "growth": self.growth,
            "unknown_action": self.unknown_action,
            "memory": np.array(float(self.memory)),
            "floor": np.broadcast_to(self.floor, self.unknown_action.shape).astype(float),
            "temperature": np.array(float(self.temperature)),
            **({} if self.softmax is None else {"softmax": self.softmax}),
            **({} if self.sums is None else {"sums": self.sums}),
        }

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], columns: int) -> Self:
        usual = cls.identity(columns).stored()
        arrays = {name: usual[name] for name in ("floor", "temperature")} | dict(arrays)
        shapes = {name: array.shape for name, array in usual.items()}
        shapes |= {"softmax": (columns + 1,)} if "softmax" in arrays else {}
        shapes |= {"sums": (2, len(WINDOWS), columns)} if "sums" in arrays else {}
        check_shapes(arrays, shapes | {"growth": (max(len(arrays["growth"]), 1), columns)})
        weights, scores, growth = arrays["weights"], arrays["scores"], arrays["growth"]
        rest = arrays["unknown_action"], float(arrays["memory"]), arrays.get("softmax")
        more = arrays["floor"], float(arrays["temperature"]), arrays.get("sums")
        return cls(weights, scores, growth, *rest, *more)


def symmetric(scores: Array) -> Array:
    """The quantiles of errors of either sign, so that the median is the mean that is reported."""
    return np.quantile(np.concatenate([scores, -scores]), LEVELS)


def thinned(values: Array, most: int) -> Array:
    """At most so many of the values, evenly spread."""
    return values.take(np.linspace(0, len(values) - 1, min(most, len(values))).astype(int), axis=0)


def mean_known(values: Array, axis: int | None = 0) -> Array:
    """The mean of what is not NaN; NaN if there is none."""
    counts = np.sum(~np.isnan(values), axis=axis)
    return np.nansum(values, axis=axis, dtype=float) / np.where(counts, counts, np.nan)


def _mixture(noise: Array, own: Array, leverage: Array, squares: Array) -> Array:
    """The weights under which each row's total squared error is most likely."""
    seen = ~np.isnan(squares)
    rows = seen.any(axis=1)
    total = seen[rows] @ noise
    parts = [total, np.sum(own * seen, axis=1)[rows], total * leverage[rows, 0]]
    multiples = _most_likely_weights(np.stack(parts, axis=1), np.nansum(squares[rows], axis=1))
    return multiples[:, None] * np.stack([noise, np.ones_like(noise), noise])


def _most_likely_weights(parts: Array, squares: Array) -> Array:
    """Minimise Σ log v + squares / v, for v = parts · weights and weights ≥ 0.

    The multiplicative update of Févotte and Idier (2011) never raises that sum.
    """
    used = parts.sum(axis=0) > 0
    parts, squares = parts[:, used], np.maximum(squares, SMALLEST_VARIANCE * parts[:, 0])
    found = squares.mean() / parts.mean(axis=0) / parts.shape[1]
    for _ in range(FIT_ROUNDS):
        variance = parts @ found
        found *= np.sqrt((squares / variance**2) @ parts / ((1 / variance) @ parts))
    weights = np.zeros(len(used))
    weights[used] = found
    return weights
