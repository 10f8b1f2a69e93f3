"""The static models and the models of motion as scikit-learn estimators."""

from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from boltzdyn import registry
from boltzdyn.core.loading import create
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

__all__ = ["BoltzmannClassifier", "BoltzmannTransformer"]

Kind = TypeVar("Kind", bound=type)
REFERENCE_CASES = 100  # of the training data, from which log Z is estimated


def _models(call: str) -> dict[str, registry.ModelEntry]:
    able = registry.models().items()
    return {name: entry for name, entry in able if call in entry.can and entry.form != "memories"}


def _with_options(call: str) -> Callable[[Kind], Kind]:
    """List the options of all models that answer a call in the signature, which sklearn reads."""

    def decorate(kind: Kind) -> Kind:
        constructor, models = kind.__init__, _models(call)  # type: ignore[misc]
        *own, _ = signature(constructor).parameters.values()
        rules = (
            registry.find_rule(rule, name) for name in models for rule in registry.rules_for(name)
        )
        kinds = [entry.options for entry in models.values()] + [rule.options for rule in rules]
        names = {name for own in kinds for name in own.names()}
        options = sorted(names - {parameter.name for parameter in own})
        more = [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in options]
        constructor.__signature__ = signature(constructor).replace(parameters=[*own, *more])
        kind._option_names = options  # type: ignore[attr-defined]
        return kind

    return decorate


class _Estimator(BaseEstimator):  # type: ignore[misc]
    model: str
    options: Mapping[str, Any] | None
    rule: str | None
    training: Mapping[str, Any] | None
    random_state: Any
    _option_names: list[str]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def _keep(self, given: Mapping[str, Any]) -> None:
        if unknown := sorted(given.keys() - {*self._option_names}):
            raise TypeError(f"{type(self).__name__} has no parameter {unknown[0]!r}.")
        for name in self._option_names:
            setattr(self, name, given.get(name))

    def _entry(self, call: str) -> registry.ModelEntry:
        if self.model not in (able := _models(call)):
            raise InputError(
                f"model cannot be {self.model!r} here. Choose from: {', '.join(able)}."
            )
        return able[self.model]

    def _fit(self, call: str, data: Array | Trajectories, **labels: Any) -> None:
        entry, seed = self._entry(call), int(check_random_state(self.random_state).randint(2**31))
        options = dict(self.options or {})
        training: dict[str, Any] = {"seed": seed, "progress": False, **(self.training or {})}
        for name in self._option_names:
            if (value := getattr(self, name)) is not None:
                (options if name in entry.options.names() else training)[name] = value
        if entry.form == "recordings":
            data = _as_trajectories(data)
        self.model_ = create(self.model, **options).fit(data, self.rule, **training | labels)

    def _data(self, X: Any, reset: bool = False) -> Array | Trajectories:
        """An array of rows, or `Trajectories` if X holds sequences."""
        if not reset:
            check_is_fitted(self, "model_")
        if not _holds_sequences(X):
            return np.asarray(validate_data(self, X, reset=reset, ensure_all_finite="allow-nan"))
        pieces = (own if np.ndim(own) > 1 else np.reshape(own, (-1, 1)) for own in X)
        checked = (
            validate_data(self, own, reset=reset and not index, ensure_all_finite="allow-nan")
            for index, own in enumerate(pieces)
        )
        return Trajectories([*checked])


@_with_options("transform")
class BoltzmannTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Estimator):  # type: ignore[misc]
    """Turns rows or sequences into a model's features, and scores how likely they are.

    X is an array of rows, or a list of sequences of shape (steps, columns). A model with a window
    or a history reads an array as one sequence, and rows before its first feature repeat that one.

    Args:
        model: the name of a static model or of a model of motion.
        options: a dictionary of options for `boltzdyn.create`.
        rule: the learning rule; by default the model's own.
        training: a dictionary of options for the model's `fit`.
        random_state: decides its seed.
        pooling: makes one row of each sequence's features: their `mean`, or the `last`. With None
            the result is a list of sequences.
        **parameters: any option of the model or of its rule, such as `hidden` or `epochs`. None
            leaves it to `options`, `training` or the default.

    Attributes:
        model_: the trained boltzdyn model.

    Example:
        >>> from boltzdyn.sklearn import BoltzmannTransformer
        >>> sequences = np.random.default_rng(0).normal(size=(5, 20, 2))
        >>> BoltzmannTransformer(hidden=3, window=4, epochs=2).fit_transform(sequences).shape
        (5, 3)
    """

    _log_partition: float | None

    def __init__(
        self,
        model: str = "gbrbm",
        options: Mapping[str, Any] | None = None,
        rule: str | None = None,
        training: Mapping[str, Any] | None = None,
        random_state: Any = 0,
        *,
        pooling: str | None = "mean",
        **parameters: Any,
    ) -> None:
        self.model, self.options, self.rule = model, options, rule
        self.training, self.random_state, self.pooling = training, random_state, pooling
        self._keep(parameters)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train the model.

        Args:
            X: an array of rows, or a list of sequences.
            y: their labels, which only a static classifier needs.

        Returns:
            The estimator itself.

        Example:
            >>> from boltzdyn.sklearn import BoltzmannTransformer
            >>> rows = np.random.default_rng(0).integers(2, size=(40, 5))
            >>> features = BoltzmannTransformer(rule="cd", hidden=3, epochs=2).fit(rows)
        """
        if self.pooling not in ("mean", "last", None):
            raise InputError(f"pooling must be 'mean', 'last' or None, not {self.pooling!r}.")
        data, entry = self._data(X, reset=True), self._entry("transform")
        is_static = entry.form == "static"
        self._fit("transform", data, **{"labels": y} if is_static and entry.labels else {})
        some, self._log_partition = _as_trajectories(data), None
        if is_static:
            some = self._reference = _windows(some, self.model_.options.window)
        self._n_features_out = self.model_.transform(some)[0].shape[1]
        return self

    def transform(self, X: Any) -> Any:
        """The features of each row or sequence.

        Args:
            X: an array of rows, or a list of sequences.

        Returns:
            A row for each; or without `pooling`, a list of sequences.

        Example:
            >>> from boltzdyn.sklearn import BoltzmannTransformer
            >>> rows = np.random.default_rng(0).integers(2, size=(40, 5))
            >>> features = BoltzmannTransformer(rule="cd", hidden=3, epochs=2).fit(rows)
            >>> features.transform(rows).shape
            (40, 3)
        """
        data = self._data(X)
        pieces = [own.astype(np.float32) for own in self.model_.transform(_as_trajectories(data))]
        if not isinstance(data, Trajectories):
            return _padded(pieces[0])
        if self.pooling is None:
            return [*map(_padded, pieces)]
        defined = (own[_defined(own)] for own in pieces)
        return np.stack([own[-1] if self.pooling == "last" else own.mean(0) for own in defined])

    @available_if(lambda self: self.model in _models("log_likelihood"))  # type: ignore[untyped-decorator]
    def score_samples(self, X: Any) -> Array:
        """The log-likelihood of each row, or its mean over the steps of each sequence.

        A static model scores a case with gaps as it fills it, and rounds values to binary units.
        A window's log-likelihood is divided by its number of rows.

        Args:
            X: an array of rows, or a list of sequences.

        Returns:
            A value for each, in nats.

        Example:
            >>> from boltzdyn.sklearn import BoltzmannTransformer
            >>> rows = np.random.default_rng(0).integers(2, size=(40, 5))
            >>> features = BoltzmannTransformer(rule="cd", hidden=3, epochs=2).fit(rows)
            >>> features.score_samples(rows).shape
            (40,)
        """
        data = self._data(X)
        pieces = self._log_likelihoods(_as_trajectories(data))
        if not isinstance(data, Trajectories):
            return _padded(pieces[0]).astype(np.float32)
        return np.array([own[_defined(own)].mean() for own in pieces], np.float32)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of a row.

        Args:
            X: an array of rows, or a list of sequences.
            y: ignored.

        Returns:
            The mean, in nats.

        Example:
            >>> from boltzdyn.sklearn import BoltzmannTransformer
            >>> rows = np.random.default_rng(0).integers(2, size=(40, 5))
            >>> features = BoltzmannTransformer(rule="cd", hidden=3, epochs=2).fit(rows)
            >>> features.score(rows) < 0
            True
        """
        pieces = self._log_likelihoods(_as_trajectories(self._data(X)))
        return float(np.concatenate([own[_defined(own)] for own in pieces]).mean())

    def _log_likelihoods(self, data: Trajectories) -> list[Array]:
        score = self.model_.log_likelihood
        if self.model_.entry.form != "static":
            return list(score(data).values)
        if self._log_partition is None:  # once, so that a score does not depend on its company
            reference = self._whole(self._reference)
            self._log_partition = (
                score(reference, method="unnormalised").mean - score(reference).mean
            )
        # As arrays, in which a column that was constant counts as any other.
        whole, window = self._whole(data).states, self.model_.options.window
        lengths = np.cumsum([len(own) for own in whole])[:-1]
        values = score(np.concatenate(whole), method="unnormalised").values - self._log_partition
        return [  # for a row, or the data's units would decide a search over windows
            np.where(np.arange(len(own)) < window - 1, np.nan, own / window)
            for own in np.split(values, lengths)
        ]

    def _whole(self, data: Trajectories) -> Trajectories:
        if min(map(len, data.states)) < (window := self.model_.options.window):
            raise InputError(f"Every sequence needs the {window} rows of a window.")
        has_gaps = any(np.isnan(own).any() for own in data.states)
        pieces = self.model_.fill(data) if has_gaps else data.states
        return Trajectories(
            [own.round() if self.model_.schema.is_binary else own for own in pieces]
        )


@_with_options("classify")
class BoltzmannClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Gives each row or each sequence a label.

    Args:
        model: any that can `classify`. A model of motion needs X to be a list of sequences.
        options, rule, training, random_state, parameters: as for `BoltzmannTransformer`.

    Example:
        >>> from boltzdyn.sklearn import BoltzmannClassifier
        >>> rows = np.random.default_rng(0).normal(size=(40, 2))
        >>> BoltzmannClassifier(hidden=3, epochs=2).fit(rows, rows[:, 0] > 0).predict(rows).shape
        (40,)
    """

    def __init__(
        self,
        model: str = "drbm",
        options: Mapping[str, Any] | None = None,
        rule: str | None = None,
        training: Mapping[str, Any] | None = None,
        random_state: Any = 0,
        **parameters: Any,
    ) -> None:
        self.model, self.options, self.rule = model, options, rule
        self.training, self.random_state = training, random_state
        self._keep(parameters)

    def fit(self, X: Any, y: Any) -> Self:
        """Train the model on a label for each row or sequence.

        Args:
            X: an array of rows, or a list of sequences.
            y: their labels.

        Returns:
            The estimator itself.

        Example:
            >>> from boltzdyn.sklearn import BoltzmannClassifier
            >>> rows = np.random.default_rng(0).normal(size=(40, 2))
            >>> classifier = BoltzmannClassifier(hidden=3, epochs=2).fit(rows, rows[:, 0] > 0)
        """
        if _holds_sequences(X):
            check_consistent_length(X, labels := column_or_1d(y))
            data = self._data(X, reset=True)
        else:
            data, labels = validate_data(self, X, y, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds 1 class, and a classifier needs at least two.")
        self._fit("classify", self._suitable(data), labels=numbers.tolist())
        return self

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`.

        Args:
            X: an array of rows, or a list of sequences.

        Returns:
            A row for each, with a column for each class.

        Example:
            >>> from boltzdyn.sklearn import BoltzmannClassifier
            >>> rows = np.random.default_rng(0).normal(size=(40, 2))
            >>> classifier = BoltzmannClassifier(hidden=3, epochs=2).fit(rows, rows[:, 0] > 0)
            >>> classifier.predict_proba(rows).shape
            (40, 2)
        """
        data = self._suitable(self._data(X))
        found = self.model_.classify(data, probabilities=True)
        return np.asarray(found[:, np.argsort(self.model_.classes)], np.float32)

    def predict(self, X: Any) -> Array:
        """The likeliest label of each row or sequence.

        Args:
            X: an array of rows, or a list of sequences.

        Returns:
            A label for each.

        Example:
            >>> from boltzdyn.sklearn import BoltzmannClassifier
            >>> rows = np.random.default_rng(0).normal(size=(40, 2))
            >>> classifier = BoltzmannClassifier(hidden=3, epochs=2).fit(rows, rows[:, 0] > 0)
            >>> classifier.predict(rows).shape
            (40,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _suitable(self, data: Array | Trajectories) -> Array | Trajectories:
        if self._entry("classify").form != "static" and not isinstance(data, Trajectories):
            raise InputError(
                f"{self.model} classifies sequences. Give X as a list of (steps, columns) arrays."
            )
        return data


def _holds_sequences(X: Any) -> bool:
    """Tables in a list or along a first axis, or else flat series of unequal lengths."""
    if isinstance(X, np.ndarray) and not (X.ndim == 1 and X.dtype == object):
        return X.ndim == 3
    if not isinstance(X, list | tuple | np.ndarray) or not len(X):
        return False
    shapes = {np.shape(own) for own in X}
    return all(shapes) and (len(shapes) > 1 or len(next(iter(shapes))) == 2)


def _as_trajectories(data: Array | Trajectories) -> Trajectories:
    return data if isinstance(data, Trajectories) else Trajectories([data])


def _windows(data: Trajectories, window: int) -> Trajectories:
    """Some from all over the data, each as a trajectory."""
    counts = np.array([max(len(own) - window + 1, 0) for own in data.states])
    chosen = np.random.Generator(np.random.Philox(0)).permutation(counts.sum())[:REFERENCE_CASES]
    owners = np.searchsorted(counts.cumsum(), chosen, side="right")
    starts = zip(owners, chosen - (counts.cumsum() - counts)[owners], strict=True)
    return Trajectories([data.states[own][start : start + window].copy() for own, start in starts])


def _defined(values: Array) -> Array:
    """The numbers of a sequence's rows that have a result."""
    if not len(rows := np.flatnonzero(~np.isnan(values).reshape(len(values), -1).any(axis=1))):
        raise InputError("A sequence is shorter than the model's window or history needs.")
    return rows


def _padded(values: Array) -> Array:
    """A row without a result gets the last one before it, or else the first."""
    rows = _defined(values)
    return np.asarray(
        values[rows[(np.searchsorted(rows, range(len(values)), "right") - 1).clip(0)]]
    )
