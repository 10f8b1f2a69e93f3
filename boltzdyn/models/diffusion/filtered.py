"""The calls that need nothing of a model but its filter."""

import numpy as np

from boltzdyn.core.dynamics import Prediction
from boltzdyn.core.ensemble import Sampling
from boltzdyn.core.likelihood import Likelihood
from boltzdyn.core.model import capability
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.energy.arrays import softmax
from boltzdyn.errors import InputError
from boltzdyn.models.diffusion.filters import Filter
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn.models.diffusion.systems import SystemsModel, warn_of_collapse
from boltzdyn.options import SeedOptions, StepLikelihoodOptions
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array


class FilteredModel(SystemsModel):
    """A hidden state, which a `Filter` follows along the observations."""

    @capability
    def fill(self, data: Trajectories, *, seed: int = 0) -> list[Array]:
        """Replace each missing value by its mean, given the observations on both sides.

        Args:
            data: the trajectories.
            seed: the seed of the particles.

        Returns:
            The states of each trajectory.

        Example:
            >>> data = bd.Trajectories([np.random.default_rng(0).normal(size=60)])
            >>> model = bd.create("linear-gaussian", hidden=0).fit(data, epochs=2)
            >>> filled = model.fill(bd.Trajectories([[0.1, 0.3, np.nan, 0.4]]))
        """
        alignment, seed = self._usable(data), SeedOptions(seed=seed).seed
        with self._computing() as backend:
            means = self._by_row(backend, alignment.data, lambda own, _: own.smoothed(), seed=seed)
        return self._filled(alignment, [own[:, : self.schema.size] for own in means])

    @capability
    def classify(self, data: Trajectories, *, probabilities: bool = False) -> Array:
        """Find each trajectory's most probable label.

        Args:
            data: the trajectories, which need no labels.
            probabilities: whether to give those of all `classes`.

        Returns:
            A label for each trajectory, or a row of probabilities.

        Example:
            >>> series = np.random.default_rng(0).normal(size=(2, 60, 1))
            >>> data = bd.Trajectories(series, labels=["walk", "run"])
            >>> bd.create("linear-gaussian", hidden=0).fit(data, epochs=2).classify(data).shape
            (2,)
        """
        timeline = self._timeline(self._usable(data).data, range(len(data)))
        if not self.classes:
            raise self.refusal("classify", "it was trained without labels")
        with self._computing() as backend:
            systems = self._unstacked(self._arrays)
            found = [self._filter(backend, own, timeline).evidence() for own in systems]
        scores = np.where(self._telling(timeline), [evidence.values for evidence in found], 0)
        totals = np.add.reduceat(scores, timeline.bounds[:, 0], axis=1)
        logits = totals.T + np.log(self._class_sizes)
        if probabilities:
            return softmax(logits, 1)
        alike = len({type(label) for label in self.classes}) == 1
        labels = np.array(self.classes, None if alike else object)
        return labels[logits.argmax(axis=1)]

    def _telling(self, timeline: Steps) -> Array:
        """The steps by which a trajectory is classified."""
        return timeline.scored

    def _one_step(self, backend: Backend, data: Trajectories, seed: int = 0) -> list[Prediction]:
        def informed(own: Filter, timeline: Steps) -> Prediction:
            moments, blank = own.moments(), np.where(timeline.informed, 0, np.nan)[:, None]
            return Prediction(moments.forecast + blank, moments.variance + blank)

        return self._by_row(backend, data, informed, seed=seed)

    def _free_runs(
        self, backend: Backend, data: Trajectories, warmup: int, sampling: Sampling
    ) -> list[Prediction]:
        def forecasts(own: Filter, timeline: Steps) -> Prediction:
            moments = own.moments()
            return Prediction(moments.forecast, moments.variance)

        blank = [np.concatenate([piece[:warmup], piece[warmup:] * np.nan]) for piece in data.states]
        settings = forecasts, sampling.samples, sampling.seed
        return [
            own[warmup:] for own in self._by_row(backend, data.replace(states=blank), *settings)
        ]

    def _learned_states(self, backend: Backend, data: Trajectories) -> list[Array]:
        """The hidden units' filtered means."""
        means = self._by_row(backend, data, lambda own, _: own.moments().filtered)
        return [own[:, self.schema.size :] for own in means]

    def _log_density(
        self, backend: Backend, data: Trajectories, options: StepLikelihoodOptions
    ) -> Likelihood | None:
        """The density of each row given the rows before it. A trajectory's first is not scored."""
        if options.method != "auto":
            return super()._log_density(backend, data, options)
        found = []

        def scores(own: Filter, timeline: Steps) -> Array:
            found.append(own.evidence())
            return np.where(timeline.scored, found[-1].values, np.nan)

        values = self._by_row(backend, data, scores, seed=options.seed)
        if all(np.isnan(own).all() for own in values):
            raise InputError("data has nothing to score: no trajectory has two observed rows.")
        warn_of_collapse(max(evidence.collapsed for evidence in found))
        noisiest = max(found, key=lambda evidence: (evidence.noise, evidence.method != "exact"))
        return Likelihood.of(values, noisiest.method, noisiest.noise)
