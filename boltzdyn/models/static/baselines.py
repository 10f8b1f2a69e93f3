"""What static models are compared with: independent columns, one Gaussian, a linear classifier."""

import warnings
from typing import Any

import numpy as np

from boltzdyn.energy.arrays import log_sum_exp, row_sums
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import LOG_TWO_PI
from boltzdyn.errors import InputError
from boltzdyn.models.static import gaussian, scoring
from boltzdyn.models.static.cases import Cases
from boltzdyn.models.static.classifiers import DiscriminativeRbm
from boltzdyn.models.static.model import StaticModel
from boltzdyn.models.static.options import LikelihoodOptions
from boltzdyn.models.static.phases import Phases
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

RIDGE = 1e-6  # added to the variances of standardised columns


def _all_cases(phases: Phases) -> Array:
    if phases.data.has_gaps:
        raise InputError("A baseline cannot learn from data with missing values.")
    return phases.data.downloaded()


class Independent(StaticModel):
    """Each column by itself: a Bernoulli or a Gaussian."""

    def _build(self, store: ParameterStore) -> Stack:
        return Stack(store, [self._visible_units(store)], [])

    def _fit(self, phases: Phases) -> None:
        machine = self._build(phases.store())
        cases = _all_cases(phases)
        machine.prepare(phases.data.backend.upload(cases.mean(axis=0, keepdims=True)))
        phases.arrays = machine.store.download()
        if not self.schema.is_binary:
            variance = cases.var(axis=0, dtype=float)
            phases.arrays["visible_log_variance"][:] = np.log(np.where(variance > 0, variance, 1))


class Normal(StaticModel):
    """One Gaussian with a full covariance."""

    _units = "gaussian"

    def _build(self, store: ParameterStore) -> tuple[Array, Array]:
        size = self._size
        mean, root = Parameter((1, size)), Parameter((size, size))
        return store.declare("mean", mean).values, store.declare("whitening", root).values

    def _fit(self, phases: Phases) -> None:
        cases = _all_cases(phases).astype(float)
        covariance = np.cov(cases.T, ddof=0) + RIDGE * np.eye(cases.shape[1])
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        phases.arrays = {"mean": cases.mean(axis=0, keepdims=True), "whitening": whitening}

    def _precision(self) -> Array:
        whitening = self._arrays["whitening"].astype(float)
        return whitening @ whitening.T

    def _means(
        self, machine: Any, cases: Array, draws: Draws, sweeps: int, noise: Array | float = 0.0
    ) -> Array:
        mean = self._arrays["mean"]
        return mean + gaussian.posterior(cases - mean, self._precision(), noise)[0]

    def _scores(self, machine: Any, cases: Cases, options: LikelihoodOptions) -> scoring.LogWeights:
        mean, whitening = machine
        volume = np.log(whitening.diagonal()).sum() - len(whitening) * LOG_TWO_PI / 2
        return scoring.LogWeights(
            scoring.over(
                cases, lambda some: volume - row_sums(((some - mean) @ whitening) ** 2) / 2
            )
        )


class SoftmaxRegression:
    """Logistic regression, with the calls that a classifier makes of its machine."""

    def __init__(self, store: ParameterStore, size: int, classes: int) -> None:
        self.weights = store.declare("weights", Parameter((size, classes))).values
        self.bias = store.declare("label_bias", Parameter((1, classes))).values

    def split(self, cases: Array) -> dict[int, Array]:
        return {0: cases[:, : len(self.weights)], 2: cases[:, len(self.weights) :]}

    def log_probabilities(self, inputs: Array) -> Array:
        scores = inputs @ self.weights + self.bias
        return scores - log_sum_exp(scores, 1)

    def label_scores(self, cases: Array) -> Array:
        inputs, labels = self.split(cases).values()
        return row_sums(self.log_probabilities(inputs) * labels)


class Logistic(DiscriminativeRbm):
    def _build(self, store: ParameterStore) -> Any:
        return SoftmaxRegression(store, self._size, len(self.classes))

    def _means(self, *arguments: Any, **options: Any) -> Array:
        raise InputError("A baseline cannot classify data with missing values.")

    def _fit(self, phases: Phases) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        inputs, labels = np.split(_all_cases(phases), [self._size], axis=1)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = LogisticRegression(C=0.1).fit(inputs, labels.argmax(axis=1))
        weights, bias = fitted.coef_.T, fitted.intercept_[None]
        if len(self.classes) == 2:  # scikit-learn then keeps only the second class's column
            weights, bias = (np.pad(part, ((0, 0), (1, 0))) for part in (weights, bias))
        phases.arrays = {"weights": weights, "label_bias": bias}
