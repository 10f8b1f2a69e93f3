"""RBMs with a label (Larochelle and Bengio 2008). Their energy is in `energy.labelled`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from boltzdyn.core.likelihood import Likelihood
from boltzdyn.core.model import Groups
from boltzdyn.data.labels import as_labels, find_classes, one_hot
from boltzdyn.energy import arrays
from boltzdyn.energy.store import ParameterStore
from boltzdyn.errors import InputError
from boltzdyn.models.static import scoring
from boltzdyn.models.static.cases import Cases, Series
from boltzdyn.models.static.machines.labelled import Labelled
from boltzdyn.models.static.model import StaticModel
from boltzdyn.models.static.options import LikelihoodOptions, SamplingOptions
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array


class DiscriminativeRbm(StaticModel):
    """Raises log p(label | x) alone, which is also its `log_likelihood`.

    Attributes:
        classes: the labels that it knows, in order.
    """

    classes: list[Any]

    def classify(self, data: Any, *, probabilities: bool = False) -> Array:
        """The likeliest label of each row or trajectory; or the probabilities of all `classes`.

        A trajectory's windows overlap, so their log-probabilities are averaged, not added.
        """
        cases, logs = self._each(data, lambda m, whole, _: m.log_probabilities(m.split(whole)[0]))
        pieces = [piece[self._layout.window - 1 :] for piece in cases.aligned(logs)]
        if not all(map(len, pieces)):
            raise InputError(f"Every trajectory needs the {self._layout.window} rows of a window.")
        if Series.of(data, self.name).is_list:
            logs = np.stack([piece.mean(axis=0) for piece in pieces])
        else:
            logs = np.pad(pieces[0], ((self._layout.window - 1, 0), (0, 0)), "edge")
        return arrays.softmax(logs, 1) if probabilities else np.array(self.classes)[logs.argmax(1)]

    def sample(
        self, count: int = 1, *, labels: Any = None, steps: int = 1000, seed: int = 0
    ) -> Array:
        """With `labels`, one for all or one for each, the samples are of those classes."""
        options = SamplingOptions(count=count, steps=steps, seed=seed)
        self._require_fit()
        if labels is None:
            return self._sample(options, np.full((options.count, len(self.classes)), np.nan))
        each = [labels] * options.count if np.ndim(labels) == 0 else labels
        return self._sample(
            options, one_hot(as_labels(each, options.count, "samples"), self.classes)
        )

    def log_likelihood(self, data: Any, *, labels: Any = None, **options: Any) -> Likelihood:
        """Labelled `Trajectories` bring their own labels."""
        own = getattr(data, "labels", None) if labels is None else labels
        return super().log_likelihood(data, labels=own, **options)

    def _build(self, store: ParameterStore) -> Labelled:
        share = getattr(self._options, "generative_weight", 0.0)
        sizes = self._options.hidden, len(self.classes)
        return Labelled(store, self._visible_units(store), *sizes, share)

    def _fill(self, machine: Labelled, cases: Array, draws: Draws, sweeps: int) -> Array:
        unknown = machine.backend.zeros(len(cases), len(self.classes)) + np.nan
        return super()._fill(machine, np.concatenate([cases, unknown], axis=1), draws, sweeps)

    def _scores(
        self, machine: Labelled, cases: Cases, options: LikelihoodOptions
    ) -> scoring.LogWeights:
        if cases.labels is None or options.method not in ("auto", "exact"):
            raise InputError(f"{self.name} models only p(label | x), exactly. Give labels alone.")
        return scoring.LogWeights(scoring.over(cases, machine.label_scores), of_labels=True)

    def _measure(self, machine: Any, cases: Array) -> dict[str, float]:
        inputs, labels = machine.split(cases).values()
        logs = machine.log_probabilities(inputs)
        wrong = float((logs.argmax(axis=1) != labels.argmax(axis=1)).mean())
        loss = -float((logs * labels).sum()) / len(cases)
        return {"label_error": wrong, "label_loss": loss, "validation_score": loss}

    def _labels(self, data: Any, labels: Any) -> list[Any] | None:
        """One for each row."""
        series = Series.of(data, self.name)
        if not series.is_list:
            return None if labels is None else as_labels(labels, len(series.pieces[0]), "rows")
        if (labels := data.labels if labels is None else labels) is None:
            return None
        own = zip(as_labels(labels, len(data), "trajectories"), series.pieces, strict=True)
        return [label for label, piece in own for _ in piece]

    def _fit_classes(self, data: Any, labels: Any) -> None:
        self.classes = find_classes(self._labels(data, labels) or ())
        if len(self.classes) < 2:
            raise InputError(f"{self.name} needs labels of at least two classes. Give labels=.")

    def _label_columns(self, data: Any, labels: Any, needed: bool) -> Array | None:
        each = self._labels(data, labels) if needed or labels is not None else None
        if each is None and needed:
            raise InputError("The validation data needs labels too. Give validation_labels=.")
        return None if each is None else one_hot(each, self.classes)

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        metadata, groups = super()._stored()
        return metadata | {"classes": self.classes}, groups

    def _recall(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        self.classes = list(metadata["classes"])
        super()._recall(metadata, groups)


class HybridRbm(DiscriminativeRbm):
    """Also raises α · log p(x, label). Its `log_likelihood` is of x, or with labels of both."""

    def _scores(
        self, machine: Labelled, cases: Cases, options: LikelihoodOptions
    ) -> scoring.LogWeights:
        if options.method == "pseudo":
            raise InputError("A label is not one bit, so hdrbm has no pseudo-likelihood.")
        draws, starts = Draws.seeded(machine.backend, options.seed), cases.subsample(options.chains)
        if cases.labels is not None:
            return scoring.score(machine, cases, options)
        starts = machine.with_labels(starts, draws)
        partitions = scoring.log_partitions(machine, starts, draws, options)
        return scoring.LogWeights(scoring.over(cases, machine.log_weight), partitions)
