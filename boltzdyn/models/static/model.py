"""What all static models share: cases in, and samples, features and likelihoods out."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from boltzdyn.core.likelihood import Likelihood, departures
from boltzdyn.core.model import Model, TrainingSets, capability
from boltzdyn.data.arrays import as_cases
from boltzdyn.data.labels import as_labels
from boltzdyn.data.schema import Encoding, is_binary
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.energy import chains
from boltzdyn.energy.machine import Machine
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Gaussian, Units
from boltzdyn.errors import InputError, UnsupportedCallError
from boltzdyn.models.static import scoring
from boltzdyn.models.static.cases import CHUNK, Cases
from boltzdyn.models.static.entries import BINARY_ONLY
from boltzdyn.models.static.options import LikelihoodOptions, SamplingOptions
from boltzdyn.models.static.phases import Phases
from boltzdyn.storage import Groups, check_shapes
from boltzdyn.training.phases import Training, fingerprint
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

FILLING_SWEEPS = 200


class StaticModel(Model):
    """A distribution over cases: the rows of an array, or windows of `Trajectories`' states.

    Results come in the form of the data: an array with a row for each row, or a list with one for
    each trajectory. A window's result stands at its last row, and earlier rows are NaN.
    """

    _units = "auto"  # the visible ones, unless the option `visible` chooses
    _no_likelihood = ""  # the reason, where there is none

    @abstractmethod
    def _build(self, store: ParameterStore) -> Any:
        """The model's energy on the device: a `Machine`, unless the methods below are replaced."""

    def _fit(self, phases: Phases) -> None:
        phases.train(self._build(phases.store()))

    def _features(self, machine: Any, cases: Array, draws: Draws) -> Array:
        return machine.features(cases)

    def _draw(self, machine: Any, cases: Array, draws: Draws, sweeps: int) -> Array:
        return chains.draw(machine, cases, draws, sweeps)

    def _fill(self, machine: Any, cases: Array, draws: Draws, sweeps: int) -> Array:
        return chains.fill(machine, cases, draws, sweeps)

    def _scores(self, machine: Any, cases: Cases, options: LikelihoodOptions) -> scoring.LogWeights:
        return scoring.score(machine, cases, options)

    def _measure(self, machine: Machine, cases: Array) -> dict[str, float]:
        numbers = scoring.progress(machine, cases, has_energy=self._no_likelihood == "")
        for name in numbers.keys() & {"log_likelihood", "likelihood_bound"}:
            numbers[name] -= self._log_volume
        return numbers

    @property
    def case_shape(self) -> tuple[int, ...]:
        window, shape = self.options.window, self.schema.shape
        return shape if window == 1 else (window, *shape)

    def refusal(self, call: str, reason: str = "") -> UnsupportedCallError:
        return super().refusal(call, reason or self._no_likelihood * (call == "log_likelihood"))

    @capability
    def sample(self, count: int = 1, *, steps: int = 1000, seed: int = 0) -> Array:
        """Draw cases, as the last states of independent chains.

        Args:
            count: how many.
            steps: sweeps of each chain, of which the first half are annealed.
            seed: of the chains.

        Returns:
            The samples, shaped like the training cases.

        Example:
            >>> cases = np.random.default_rng(0).integers(2, size=(100, 1)).repeat(4, axis=1)
            >>> model = bd.create("rbm", hidden=4).fit(cases, "cd", epochs=2)
            >>> model.sample(5, steps=10).shape
            (5, 4)
        """
        return self._sample(SamplingOptions(count=count, steps=steps, seed=seed))

    @capability
    def transform(self, data: Any) -> Any:
        """The features of each case: the means of the top hidden units.

        Args:
            data: the cases.

        Returns:
            A row for each case. A convolution gives its pools, and `fuzzy-rbm` both ends of each
            interval.

        Example:
            >>> cases = np.random.default_rng(0).integers(2, size=(100, 1)).repeat(4, axis=1)
            >>> model = bd.create("rbm", hidden=4).fit(cases, "cd", epochs=2)
            >>> model.transform(cases).shape
            (100, 4)
        """
        cases, features = self._each(data, self._features)
        return _given_form(data, cases.aligned(features))

    @capability
    def fill(self, data: Any, *, steps: int = FILLING_SWEEPS, seed: int = 0) -> Any:
        """Replace each NaN by its mean, given the rest of its case.

        Args:
            data: the cases.
            steps, seed: of the chains over the missing values.

        Returns:
            A filled copy. A binary unit gets its probability.

        Example:
            >>> cases = np.random.default_rng(0).integers(2, size=(100, 1)).repeat(4, axis=1)
            >>> model = bd.create("rbm", hidden=4).fit(cases, "cd", epochs=2)
            >>> model.fill([[1, 1, np.nan, np.nan]], steps=10).shape
            (1, 4)
        """
        options = SamplingOptions(steps=steps, seed=seed)
        cases, filled = self._each(data, lambda _, whole, __: whole, options.steps, options.seed)
        alignment, means = self._align(data), cases.overlaid(self._inverse(filled))
        pairs = zip(alignment.data.states, means, strict=True)
        pieces = [alignment.states(np.where(np.isnan(piece), mean, piece)) for piece, mean in pairs]
        return pieces if isinstance(data, Trajectories) else pieces[0].reshape(np.shape(data))

    @capability
    def log_likelihood(
        self,
        data: Any,
        *,
        labels: Any = None,
        method: str = "auto",
        steps: int = 2000,
        chains: int = 100,
        seed: int = 0,
    ) -> Likelihood:
        """Score each case: exactly if that is quick, or else by reverse AIS.

        Args:
            data: the cases.
            labels: their classes, for a model that has any.
            method: `auto`, `exact`, `ais`, `reverse-ais` or `pseudo`.
            steps, chains, seed: of the annealing.

        Returns:
            A `Likelihood`. Under reverse AIS, its `.optimistic` is the estimate by AIS.

        Example:
            >>> cases = np.random.default_rng(0).integers(2, size=(100, 1)).repeat(4, axis=1)
            >>> model = bd.create("rbm", hidden=4).fit(cases, "cd", epochs=2)
            >>> model.log_likelihood(cases).method
            'exact'
        """
        options = LikelihoodOptions(method=method, steps=steps, chains=chains, seed=seed)
        self._check_takes_labels(labels)
        aligned = self._align(data, labels=labels).data
        with self._machine() as (backend, machine):
            cases = self._cases(backend, aligned, self._row_labels(aligned))
            if cases.has_gaps or cases.probabilities:
                flaw = (
                    "missing values. Fill or drop them"
                    if cases.has_gaps
                    else "values between 0 and 1. Round them"
                )
                raise InputError(f"A likelihood cannot be found for data with {flaw} first.")
            scores = self._scores(machine, cases, options)
        volume = 0.0 if scores.of_labels else self._log_volume
        # A plain array may well be flattened images, whose borders seldom move.
        is_recording = isinstance(data, Trajectories) or self.schema.states.names
        lost = self._departures(aligned) if is_recording else [0.0]

        def arranged(values: Array) -> Any:
            pieces = zip(cases.aligned(values - volume), lost, strict=True)
            return _given_form(data, [own + term * (not scores.of_labels) for own, term in pieces])

        return scores.likelihood(arranged)

    def _accept(self, data: Any, name: str, labels: Any = None) -> Trajectories:
        if not isinstance(data, Trajectories):
            data = as_cases(data, name)  # whose one trajectory has a label for each row
            labels = None if labels is None else [as_labels(labels, len(data.states[0]), "rows")]
        elif labels is not None:
            labels = as_labels(labels, len(data), "trajectories")
        data = super()._accept(data, name, labels)
        return data if self.options.window > 1 else data.replace(dt=None, times=None)

    def _encoding(self, data: Trajectories) -> Encoding:
        visible = getattr(self.options, "visible", self._units)
        return Encoding(visible, actions=False, independent=True)

    def _learn(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        if training.rule.needs in BINARY_ONLY and not self.schema.is_binary:
            raise InputError(
                f"The rule {training.rule.name!r} needs {training.rule.needs}, and this "
                f"{self.name} has Gaussian ones. Use 'cd' or 'pcd', or binary data."
            )
        data = self._cases(backend, sets.data, self._row_labels(sets.data, "training"))
        validation, monitor = (
            None if own is None else self._cases(backend, own, self._row_labels(own, name))
            for name, own in (("validation", sets.validation), ("monitor", sets.monitor))
        )
        read = [data, validation] if getattr(training.options, "patience", 0) else [data]
        training.identify(lambda: {"data": fingerprint(a for c in read if c for a in c.on_host())})
        start = dict(training.start) if hasattr(training.options, "epochs") else {}
        centred = getattr(self.options, "centring", False)
        phases = Phases(training, data, validation, monitor, centred, self._measure, start)
        self._build(phases.store())  # refuses sizes that do not fit, before any phase runs
        try:
            self._fit(phases)
        finally:
            training.arrays = {}
            if phases.arrays:
                self._build(store := phases.store())
                training.arrays = store.download()

    @property
    def _size(self) -> int:
        """The values in a case."""
        return self.options.window * self.schema.size

    @property
    def _log_volume(self) -> float:
        """What a log-density loses on its way to the user's units."""
        return self.options.window * float(np.log(self.schema.states.scaler.scale).sum())

    def _visible_units(self, store: ParameterStore, channels: int | None = None) -> Units:
        kind = Binary if self.schema.is_binary else Gaussian
        return kind(store, "visible", self._size, channels)

    def _row_labels(self, data: Trajectories, needed: str = "") -> Array | None:
        """For a classifier, a one-hot row for each row. `needed` names data that must have any."""
        return None

    def _cases(self, backend: Backend, data: Trajectories, labels: Array | None = None) -> Cases:
        grey = self.schema.is_binary and not is_binary(data.states)
        return Cases(backend, self.schema.scaled_states(data), self.options.window, labels, grey)

    def _departures(self, data: Trajectories) -> list[Any]:
        """In a recording, a sensor that was constant in training marks its rows when it moves."""
        scaler, pixels = self.schema.states.scaler, self.schema.is_image
        return [departures(scaler, piece, pixels) for piece in data.states]

    def _inverse(self, cases: Array) -> Array:
        """(cases, window, columns), in the user's units."""
        rows = cases[:, : self._size].reshape(len(cases), self.options.window, -1)
        return self.schema.states.scaler.inverse(rows)

    @contextmanager
    def _machine(self) -> Iterator[tuple[Backend, Any]]:
        with self._computing() as backend:
            yield backend, self._build(ParameterStore(backend, self._arrays))

    def _each(
        self,
        data: Any,
        function: Callable[[Any, Array, Draws], Array],
        sweeps: int = FILLING_SWEEPS,
        seed: int = 0,
    ) -> tuple[Cases, Array]:
        """A function of all cases, after their gaps are filled, on the host."""
        aligned = self._align(data).data
        with self._machine() as (backend, machine):
            cases, draws = self._cases(backend, aligned), Draws.seeded(backend, seed)
            parts = []
            for chunk in cases.chunks():
                whole = self._fill(machine, chunk, draws, sweeps) if cases.has_gaps else chunk
                parts.append(backend.download(function(machine, whole, draws)))
        return cases, np.concatenate(parts)

    def _sample(self, options: SamplingOptions, labels: Array | None = None) -> Array:
        known = np.full((options.count, self._size), np.nan)
        known = known if labels is None else np.c_[known, labels]
        with self._machine() as (backend, machine):
            draws = Draws.seeded(backend, options.seed)
            parts = [
                backend.download(self._draw(machine, backend.upload(chunk), draws, options.steps))
                for chunk in np.split(known, range(CHUNK, len(known), CHUNK))
            ]
        return self._inverse(np.concatenate(parts)).reshape(-1, *self.case_shape)

    def _restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        self._build(store := ParameterStore(open_backend("cpu", 1), self._arrays))
        check_shapes(self._arrays, {n: p.shape for n, p in store.parameters.items()})


def _given_form(data: Any, pieces: list[Array]) -> Any:
    return pieces if isinstance(data, Trajectories) else pieces[0]
