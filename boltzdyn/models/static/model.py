"""What all static models share: cases in, and samples, features and likelihoods out."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from boltzdyn import registry
from boltzdyn.core.likelihood import Likelihood
from boltzdyn.core.model import Groups, Model, check_shapes, fingerprint, report
from boltzdyn.energy import chains
from boltzdyn.energy.machine import Machine
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Gaussian, Units
from boltzdyn.errors import InputError
from boltzdyn.models.static import scoring
from boltzdyn.models.static.cases import CHUNK, Cases, Layout, Series
from boltzdyn.models.static.entries import BINARY_ONLY
from boltzdyn.models.static.options import LikelihoodOptions, SamplingOptions
from boltzdyn.models.static.phases import Phases
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

FILLING_SWEEPS = 200
SCALING = "centre", "scale", "varies"


class StaticModel(Model):
    """A distribution over cases: the rows of an array, or windows of `Trajectories`' states.

    Results come in the form of the data: an array with a row for each row, or a list with one for
    each trajectory. A window's result stands at its last row, and earlier rows are NaN.
    """

    _units = "auto"  # the visible ones, unless the option `visible` chooses
    _no_likelihood = ""  # the reason, where there is none
    _layout: Layout

    @abstractmethod
    def _build(self, store: ParameterStore) -> Any:
        """The model's energy on the device: a `Machine`, unless the methods below are replaced."""

    def _learn(self, phases: Phases) -> None:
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
            numbers[name] -= self._layout.log_volume
        return numbers

    @property
    def parameters(self) -> dict[str, Array]:
        return {n: a for n, a in self._result.arrays.items() if not n.endswith("_centre")}

    def fit(
        self,
        data: Any,
        rule: str | None = None,
        *,
        labels: Any = None,
        validation: Any = None,
        validation_labels: Any = None,
        checkpoint: str | PathLike[str] | None = None,
        checkpoint_seconds: float = 30.0,
        progress: bool | str = True,
        **options: Any,
    ) -> Self:
        """Learn from scratch. Missing values are drawn afresh from the model at each step.

        Args:
            rule: the learning rule, whose `options` are listed in docs/static.md.
            labels: for a model that classifies, one for each row or trajectory.
            validation: held-out data, scored in `curves`, and used to stop if `patience` is set.
            checkpoint: a file in which to save the run as it goes, and from which to resume.
        """
        with (
            self._learning(data, rule, options, checkpoint_seconds) as settings,
            self._computing() as backend,
        ):
            series, entry = (
                Series.of(data, self.name),
                registry.find_rule(self._training["rule"], self.name),
            )
            self._layout = self._fit_layout(series)
            self._fit_classes(data, labels)
            self._columns |= {"states": series.names} if series.names else {}
            if entry.needs in BINARY_ONLY and self._layout.units != "binary":
                raise InputError(
                    f"The rule {self._training['rule']!r} needs {entry.needs}, and this "
                    f"{self.name} has Gaussian ones. Use 'cd' or 'pcd', or binary data."
                )
            patience = getattr(settings, "patience", 0)
            if patience and validation is None:
                raise InputError("patience needs validation data, on which to stop.")
            cases = self._cases(backend, data, labels)
            held_out = (
                None if validation is None else self._cases(backend, validation, validation_labels)
            )
            known = self._settings
            if checkpoint is not None:
                read = [cases, held_out] if patience else [cases]
                known["data"] = fingerprint(a for own in read if own for a in own.on_host())
            phases = Phases(
                cases,
                held_out,
                entry,
                settings,
                getattr(self._options, "centring", False),
                self._measure,
                known,
                None if checkpoint is None else Path(checkpoint).expanduser(),
                checkpoint_seconds,
                partial(report, progress),
                self._result,
            )
            self._build(phases.store())  # refuses sizes that do not fit, before any phase runs
            try:
                self._learn(phases)
            finally:
                if phases.arrays:
                    self._build(store := phases.store())
                    self._result.arrays = store.download()
        return self

    def sample(self, count: int = 1, *, steps: int = 1000, seed: int = 0) -> Array:
        """The last states of `count` independent chains of `steps` sweeps, shaped like cases."""
        return self._sample(SamplingOptions(count=count, steps=steps, seed=seed))

    def transform(self, data: Any) -> Any:
        """The features of each case: the means of the top hidden units."""
        cases, features = self._each(data, self._features)
        return Series.of(data, self.name).given_form(cases.aligned(features))

    def fill(self, data: Any, *, steps: int = FILLING_SWEEPS, seed: int = 0) -> Any:
        """A copy with each NaN's mean given the rest; for a binary unit, its probability."""
        options = SamplingOptions(steps=steps, seed=seed)
        cases, filled = self._each(data, lambda _, whole, __: whole, options.steps, options.seed)
        series, means = Series.of(data, self.name), cases.overlaid(self._layout.inverse(filled))
        pieces = [np.where(np.isnan(p), m, p) for p, m in zip(series.pieces, means, strict=True)]
        return pieces if series.is_list else pieces[0].reshape(np.shape(data))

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
        """Exactly if that is quick, or else by reverse AIS, with AIS as `.optimistic`.

        Args:
            method: `auto`, `exact`, `ais`, `reverse-ais` or `pseudo`.
            steps, chains: of the annealing.
        """
        if self._no_likelihood:
            raise self._refusal("log_likelihood", self._no_likelihood)
        options = LikelihoodOptions(method=method, steps=steps, chains=chains, seed=seed)
        series = Series.of(data, self.name)
        with self._machine() as (backend, machine):
            cases = self._cases(backend, data, labels, needs_labels=False)
            if cases.has_gaps or cases.probabilities:
                flaw = (
                    "missing values. Fill or drop them"
                    if cases.has_gaps
                    else "values between 0 and 1. Round them"
                )
                raise InputError(f"A likelihood cannot be found for data with {flaw} first.")
            scores = self._scores(machine, cases, options)
        volume = 0.0 if scores.of_labels else self._layout.log_volume
        return scores.likelihood(lambda values: series.given_form(cases.aligned(values - volume)))

    def _visible_units(self, store: ParameterStore, channels: int | None = None) -> Units:
        kind = Binary if self._layout.units == "binary" else Gaussian
        return kind(store, "visible", self._layout.size, channels)

    def _fit_layout(self, series: Series, channels: int | None = None) -> Layout:
        units = getattr(self._options, "visible", self._units)
        if units == "auto":
            units = "binary" if series.is_binary() else "gaussian"
        return Layout.fit(series, self._options.window, units, channels)

    def _fit_classes(self, data: Any, labels: Any) -> None:
        """Only a classifier has any."""

    def _label_columns(self, data: Any, labels: Any, needed: bool) -> Array | None:
        """A row for each row of the data."""
        if labels is not None:
            raise InputError(
                f"{self.name} takes no labels. These do: "
                f"{', '.join(registry.models_that_can('classify'))}."
            )
        return None

    def _cases(
        self, backend: Backend, data: Any, labels: Any = None, needs_labels: bool = True
    ) -> Cases:
        series, layout = Series.of(data, self.name), self._layout
        known = self._columns.get("states")
        if series.names and known and series.names != tuple(known) and {*series.names} == {*known}:
            raise InputError(f"Put the columns in the order of training: {', '.join(known)}.")
        pieces, grey = (
            layout.forward(series, self.name),
            layout.units == "binary" and not series.is_binary(),
        )
        return Cases(
            backend, pieces, layout.window, self._label_columns(data, labels, needs_labels), grey
        )

    @contextmanager
    def _machine(self) -> Iterator[tuple[Backend, Any]]:
        self._require_fit()
        with self._computing() as backend:
            yield backend, self._build(ParameterStore(backend, self._result.arrays))

    def _each(
        self,
        data: Any,
        function: Callable[[Any, Array, Draws], Array],
        sweeps: int = FILLING_SWEEPS,
        seed: int = 0,
    ) -> tuple[Cases, Array]:
        """A function of all cases, after their gaps are filled, on the host."""
        with self._machine() as (backend, machine):
            cases, draws = (
                self._cases(backend, data, needs_labels=False),
                Draws.seeded(backend, seed),
            )
            parts = []
            for chunk in cases.chunks():
                whole = self._fill(machine, chunk, draws, sweeps) if cases.has_gaps else chunk
                parts.append(backend.download(function(machine, whole, draws)))
        return cases, np.concatenate(parts)

    def _sample(self, options: SamplingOptions, labels: Array | None = None) -> Array:
        self._require_fit()
        known = np.full((options.count, self._layout.size), np.nan)
        known = known if labels is None else np.c_[known, labels]
        with self._machine() as (backend, machine):
            draws = Draws.seeded(backend, options.seed)
            parts = [
                backend.download(self._draw(machine, backend.upload(chunk), draws, options.steps))
                for chunk in np.split(known, range(CHUNK, len(known), CHUNK))
            ]
        return self._layout.inverse(np.concatenate(parts)).reshape(-1, *self._layout.case_shape)

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        layout = self._layout
        scaling = {name: getattr(layout, name) for name in SCALING}
        return {"shape": layout.shape, "units": layout.units}, {"scaling": scaling}

    def _recall(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        shape, scaling = tuple(map(int, metadata["shape"])), groups["scaling"]
        check_shapes(scaling, dict.fromkeys(SCALING, (int(np.prod(shape)),)))
        self._layout = Layout(shape, self._options.window, metadata["units"], **scaling)
        self._build(store := ParameterStore(open_backend("cpu", 1), self._result.arrays))
        check_shapes(self._result.arrays, {n: p.shape for n, p in store.parameters.items()})
