"""RBMs with a label (Larochelle and Bengio 2008). Their energy is in `machines/labelled.py`."""

from typing import Any

import numpy as np

from boltzdyn.core.model import capability
from boltzdyn.data.labels import as_labels, find_classes, one_hot
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.energy import arrays
from boltzdyn.energy.store import ParameterStore
from boltzdyn.errors import InputError
from boltzdyn.models.static import scoring
from boltzdyn.models.static.cases import Cases
from boltzdyn.models.static.machines.labelled import Labelled
from boltzdyn.models.static.model import StaticModel
from boltzdyn.models.static.options import LikelihoodOptions, SamplingOptions
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array


class DiscriminativeRbm(StaticModel):
    """Raises log p(label | x) alone, which is also its `log_likelihood`."""

    @capability
    def classify(self, data: Any, *, probabilities: bool = False) -> Array:
        """Find the likeliest label of each row or trajectory.

        A trajectory's windows overlap, so their log-probabilities are averaged, not added.

        Args:
            data: the cases, or trajectories.
            probabilities: whether to give those of all `classes`.

        Returns:
            A label for each, or a row of probabilities.

        Example:
            >>> cases = np.random.default_rng(0).integers(2, size=(100, 1)).repeat(4, axis=1)
            >>> model = bd.create("drbm", hidden=4).fit(cases, labels=cases[:, 0], epochs=2)
            >>> model.classify(cases, probabilities=True).shape
            (100, 2)
        """
        cases, logs = self._each(data, lambda m, whole, _: m.log_probabilities(m.split(whole)[0]))
        pieces = [piece[self.options.window - 1 :] for piece in cases.aligned(logs)]
        if not all(map(len, pieces)):
            raise InputError(f"Every trajectory needs the {self.options.window} rows of a window.")
        if isinstance(data, Trajectories):
            logs = np.stack([piece.mean(axis=0) for piece in pieces])
        else:
            logs = np.pad(pieces[0], ((self.options.window - 1, 0), (0, 0)), "edge")
        return arrays.softmax(logs, 1) if probabilities else np.array(self.classes)[logs.argmax(1)]

    @capability
    def sample(
        self, count: int = 1, *, labels: Any = None, steps: int = 1000, seed: int = 0
    ) -> Array:
        """Draw cases, from any class or from those that are named.

        Args:
            count: how many.
            labels: one class for all samples, or one for each.
            steps: the sweeps of each chain.
            seed: the seed of the chains.

        Returns:
            The samples, shaped like the training cases.

        Example:
            >>> cases = np.random.default_rng(0).integers(2, size=(100, 1)).repeat(4, axis=1)
            >>> model = bd.create("drbm", hidden=4).fit(cases, labels=cases[:, 0], epochs=2)
            >>> model.sample(5, labels=1, steps=10).shape
            (5, 4)
        """
        options = SamplingOptions(count=count, steps=steps, seed=seed)
        if labels is None:
            return self._sample(options, np.full((options.count, len(self.classes)), np.nan))
        each = [labels] * options.count if np.ndim(labels) == 0 else labels
        return self._sample(
            options, one_hot(as_labels(each, options.count, "samples"), self.classes)
        )

    def _build(self, store: ParameterStore) -> Labelled:
        share = getattr(self.options, "generative_weight", 0.0)
        sizes = self.options.hidden, len(self.classes)
        return Labelled(store, self._visible_units(store), *sizes, share)

    def _means(
        self, machine: Labelled, cases: Array, draws: Draws, sweeps: int, noise: Array | float = 0.0
    ) -> Array:
        if (stand_ins := machine.stand_ins()) is None:
            return super()._means(machine, cases, draws, sweeps, noise)
        return np.where(
            np.isnan(cases), machine.backend.download(stand_ins)[:, : self._size], cases
        )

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

    def _classes(self, data: Trajectories) -> list[Any]:
        if len(classes := find_classes(_each_row(data))) < 2:
            raise InputError(f"{self.name} needs labels of at least two classes. Give labels=.")
        return classes

    def _row_labels(self, data: Trajectories, needed: str = "") -> Array | None:
        if not data.labels and needed:
            argument = "labels" if needed == "training" else f"{needed}_labels"
            raise InputError(f"The {needed} data needs labels too. Give {argument}=.")
        return one_hot(_each_row(data), self.classes) if data.labels else None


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


def _each_row(data: Trajectories) -> list[Any]:
    """A trajectory has one label for all its rows, or a list with one for each."""
    rows: list[Any] = []
    for label, piece in zip(data.labels or (), data.states, strict=False):
        rows += label if isinstance(label, list) else as_labels([label], 1, "rows") * len(piece)
    return rows
