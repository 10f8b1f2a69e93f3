"""The static models as scikit-learn estimators."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from boltzdyn import registry
from boltzdyn.core.loading import create
from boltzdyn.errors import InputError

__all__ = ["BoltzmannClassifier", "BoltzmannTransformer"]


class _Estimator(BaseEstimator):  # type: ignore[misc]
    model: str
    options: Mapping[str, Any] | None
    rule: str | None
    training: Mapping[str, Any] | None
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, call: str, cases: np.ndarray, **labels: np.ndarray) -> None:
        able = [
            name
            for name in registry.models_that_can(call)
            if registry.models()[name].form == "static"
        ]
        if self.model not in able:
            raise InputError(
                f"model cannot be {self.model!r} here. Choose from: {', '.join(able)}."
            )
        seed = int(check_random_state(self.random_state).randint(2**31))
        training = {"seed": seed, "progress": False, **(self.training or {}), **labels}
        self.model_ = create(self.model, **(self.options or {})).fit(cases, self.rule, **training)

    def _checked(self, cases: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, cases, reset=False, ensure_all_finite="allow-nan")


class BoltzmannTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Estimator):  # type: ignore[misc]
    """Turns cases into the means of a static model's hidden units.

    Args:
        model: its name. `options` go to `boltzdyn.create`; `rule` and `training` go to its `fit`.

    Attributes:
        model_: the trained boltzdyn model.
    """

    def __init__(
        self,
        model: str = "gbrbm",
        options: Mapping[str, Any] | None = None,
        rule: str | None = None,
        training: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.model, self.options, self.rule = model, options, rule
        self.training, self.random_state = training, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        cases = validate_data(self, X, ensure_all_finite="allow-nan")
        self._fit("transform", cases)
        self._n_features_out = self.model_.transform(cases[: self.model_.options.window]).shape[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        cases = self._checked(X)
        return np.asarray(self.model_.transform(cases), np.float32)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood, by the model's default estimator."""
        cases = self._checked(X)
        return float(self.model_.log_likelihood(cases).mean)


class BoltzmannClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A `drbm` or an `hdrbm`, with the arguments of `BoltzmannTransformer`."""

    def __init__(
        self,
        model: str = "drbm",
        options: Mapping[str, Any] | None = None,
        rule: str | None = None,
        training: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.model, self.options, self.rule = model, options, rule
        self.training, self.random_state = training, random_state

    def fit(self, X: Any, y: Any) -> Self:
        cases, labels = validate_data(self, X, y, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds 1 class, and a classifier needs at least two.")
        self._fit("classify", cases, labels=numbers)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        cases = self._checked(X)
        return np.asarray(self.model_.classify(cases, probabilities=True), np.float32)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])
