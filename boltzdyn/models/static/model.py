"""What all static models share: cases in, and samples, features and likelihoods out."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from boltzdyn.core.likelihood import Likelihood, departures
from boltzdyn.core.model import Model, TrainingSets, capability
from boltzdyn.data.arrays import as_cases, numbers
from boltzdyn.data.labels import as_labels
from boltzdyn.data.schema import Encoding, is_binary
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.energy import chains
from boltzdyn.energy.machine import Machine
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Gaussian, Units
from boltzdyn.errors import InputError, UnsupportedCallError
from boltzdyn.models.static import gaussian, scoring
from boltzdyn.models.static.cases import CHUNK, Cases
from boltzdyn.models.static.entries import BINARY_ONLY
from boltzdyn.models.static.modes import JUMP_EVERY, Jumps, Modes
from boltzdyn.models.static.noise import noise_and_excess
from boltzdyn.models.static.options import LikelihoodOptions, SamplingOptions
from boltzdyn.models.static.phases import Phases
from boltzdyn.models.static.posterior import CHAINS, Posterior
from boltzdyn.models.static.whitening import (
    GAP_COST,
    MOST_VALUES,
    MOST_VALUES_WITH_GAPS,
    fit_whitening,
)
from boltzdyn.options import SeedOptions
from boltzdyn.storage import Groups, check_shapes
from boltzdyn.training.checkpoints import stored_settings
from boltzdyn.training.phases import Training, fingerprint
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

FILLING_SWEEPS, BRIEF_SWEEPS, DENOISING_SWEEPS = 1024, 32, 24
WHITENING = "visible_whitening"
WHITENING_VALUES, COVARIANCE_SAMPLES = 2**22, 4000  # that a covariance is estimated from
FIRST_PHASES = "", ".layer1", ".pretraining", ".pretraining1"  # as their checkpoints are named
EPOCHS, UPDATES = (50, 500), 1500  # where the number of epochs is left to the model


class StaticModel(Model):
    """A distribution over cases: the rows of an array, or windows of `Trajectories`' states.

    Results come in the form of the data: an array with a row for each row, or a list with one for
    each trajectory. A window's result stands at its last row, and earlier rows are NaN.
    """

    _units = "auto"  # the visible ones, unless the option `visible` chooses
    _no_likelihood = ""  # the reason, where there is none
    _turns_axes = True  # whether whitening may; filters that are local or sparse need them kept
    _modes: Modes | None = None  # of its chain's states on the training data

    @abstractmethod
    def _build(self, store: ParameterStore) -> Any:
        """The model's energy on the device: a `Machine`, unless the methods below are replaced."""

    def _fit(self, phases: Phases) -> None:
        phases.train(self._build(phases.store()))

    def _features(self, machine: Any, cases: Array, draws: Draws) -> Array:
        return machine.features(cases)

    def _draw(self, machine: Any, cases: Array, draws: Draws, sweeps: int) -> Array:
        """States with draws for what is NaN. Chains start as they did in training."""
        if not self._modes:
            return chains.draw(machine, cases, draws, sweeps)
        jumps, in_modes = Jumps(machine, self._modes), self.training["rule"] == "jump-pcd"
        states = (jumps if in_modes else machine).start(len(cases), draws)
        for sweep in range(1, sweeps + 1):
            beta = 2 * sweep / sweeps if 2 * sweep < sweeps and not in_modes else None
            if sweep % JUMP_EVERY == 0:
                states = jumps.move(states, draws, beta)
            states = machine.sweep(states, draws, beta)
        return states[:, : machine.visible]

    def _posterior(self, machine: Any, draws: Draws, noise: Array | float) -> Posterior:
        whitening = self._whitening
        if whitening is None and not self.schema.is_binary:
            needs_matrix = np.any(noise) or not hasattr(machine, "sweep_with_means")
            whitening = np.eye(self._size) if needs_matrix else None
        has_energy = isinstance(machine, Machine) and not self._no_likelihood
        can_move = has_energy and self._modes and not np.any(noise)
        jumps = Jumps(machine, self._modes) if can_move and self._modes else None
        return Posterior(machine, whitening, draws, has_energy, jumps, noise)

    def _means(
        self, machine: Any, cases: Array, draws: Draws, sweeps: int, noise: Array | float = 0.0
    ) -> Array:
        """Of standardised cases on the host, given what is not NaN and has that noise."""
        # Overlapping windows average their own Monte Carlo errors.
        count = -(-CHAINS // self.options.window) if np.any(noise) else CHAINS
        return self._posterior(machine, draws, noise).means(cases, sweeps, count)

    def _scores(self, machine: Any, cases: Cases, options: LikelihoodOptions) -> scoring.LogWeights:
        return scoring.score(machine, cases, options, self._modes)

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
            seed: the seed of the chains.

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
            steps: the most sweeps of a chain. Chains stop sooner once they agree, and none runs
                if the states of the missing bits or of the hidden units can be listed.
            seed: the seed of the chains.

        Returns:
            A filled copy. A binary unit gets its probability.

        Example:
            >>> cases = np.random.default_rng(0).integers(2, size=(100, 1)).repeat(4, axis=1)
            >>> model = bd.create("rbm", hidden=4).fit(cases, "cd", epochs=2)
            >>> model.fill([[1, 1, np.nan, np.nan]], steps=10).shape
            (1, 4)
        """
        options, alignment = SamplingOptions(steps=steps, seed=seed), self._align(data)
        with self._machine() as (backend, machine):
            cases, draws = self._raw_cases(backend, alignment.data), Draws.seeded(backend, seed)
            given = cases.downloaded()
            means = self._means(machine, given, draws, options.steps)
        pairs = zip(alignment.data.states, self._overlaid(cases, given, means), strict=True)
        pieces = [np.where(np.isnan(piece), mean, piece) for piece, mean in pairs]
        return _given_shape(data, [*map(alignment.states, pieces)])

    @capability
    def denoise(self, data: Any, *, noise: Any = None, seed: int = 0) -> Any:
        """A copy without white measurement noise, and with its gaps filled.

        Each row is its mean given the windows that hold it. The model may have learned from clean
        data, or with a `window` from data that is as noisy.

        Args:
            data: as for `fit`.
            noise: its standard deviation in the data's units, for all columns or for each. By
                default it is estimated from `data`.
            seed: the seed of the chains.

        Returns:
            An array shaped like `data`, or for `Trajectories` a list with one for each.

        Example:
            >>> clean = np.sin(np.arange(600) / 5)[:, None]
            >>> noisy = clean + np.random.default_rng(0).normal(0, 0.2, clean.shape)
            >>> model = bd.create("gaussian", window=16).fit(noisy)
            >>> bool(np.std(model.denoise(noisy) - clean) < 0.1)
            True
        """
        seed, alignment = SeedOptions(seed=seed).seed, self._align(data)
        window, width = self.options.window, self.schema.size
        if self.schema.is_binary:
            raise self.refusal("denoise", "its visible units are binary")
        if self._size > MOST_VALUES:
            raise InputError(
                f"denoise takes cases of up to {MOST_VALUES} values, not {self._size}."
            )
        if min(map(len, alignment.data.states)) < window:
            raise InputError(f"Every trajectory needs the {window} rows of a window.")
        if noise is not None:
            stds = alignment.model_states(_checked_noise(noise, width))
            noise = np.tile(stds / self.schema.states.scaler.scale, window) ** 2
        groups = np.tile(np.arange(width) * (not self.schema.is_image), window)
        covariance = self._covariance()
        with self._machine() as (backend, machine):
            cases, draws = self._raw_cases(backend, alignment.data), Draws.seeded(backend, seed)
            given = cases.downloaded().astype(float)
            noise, excess = noise_and_excess(given, covariance, groups, window, noise)
            means = self._means(machine, given, draws, DENOISING_SWEEPS, excess)
        # Tweedie's formula carries the correction on to the noise that the model has learned.
        gains = noise / np.where(excess > 0, excess, 1)
        means = np.where(np.isnan(given), means, given + gains * (means - given))
        pieces = self._overlaid(cases, given, means, noise)
        return _given_shape(data, [*map(alignment.states, pieces)])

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
            method: `auto`, `exact`, `ais`, `reverse-ais`, `pseudo`, or `unnormalised`, which
                leaves out log Z and is enough to rank cases.
            steps: the steps of the annealing.
            chains: the number of its chains.
            seed: the seed of those chains.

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
        start = dict(training.start) if hasattr(training.options, "epochs") else {}
        start = start or self._fit_whitening(backend, sets.data, training)
        self._arrays, self._modes = start, None
        data = self._cases(backend, sets.data, self._row_labels(sets.data, "training"))
        if getattr(training.options, "epochs", None) == 0:
            batches = -(-len(data.positions) // training.options.batch_size)
            epochs = int(np.clip(-(-UPDATES // batches), *EPOCHS))
            training.options = replace(training.options, epochs=epochs)
        validation, monitor = (
            None if own is None else self._cases(backend, own, self._row_labels(own, name))
            for name, own in (("validation", sets.validation), ("monitor", sets.monitor))
        )
        read = [data, validation] if getattr(training.options, "patience", 0) else [data]
        training.identify(lambda: {"data": fingerprint(a for c in read if c for a in c.on_host())})
        centred = getattr(self.options, "centring", False)
        phases = Phases(training, data, validation, monitor, centred, self._measure, start)
        self._build(phases.store())  # refuses sizes that do not fit, before any phase runs
        try:
            self._fit(phases)
            self._modes = phases.modes
        finally:
            training.arrays = {}
            if phases.arrays.keys() - {WHITENING}:
                self._declare(store := phases.store())
                training.arrays = store.download()

    def _fit_whitening(
        self, backend: Backend, data: Trajectories, training: Training
    ) -> dict[str, Array]:
        if self.schema.is_binary or not getattr(self.options, "whiten", False):
            return {}
        if _began_unwhitened(training):
            del training.settings["whiten"]
            return {}
        cases = self._raw_cases(backend, data)
        if self._size > (MOST_VALUES_WITH_GAPS if cases.has_gaps else MOST_VALUES):
            return {}
        most = WHITENING_VALUES // self._size // (GAP_COST if cases.has_gaps else 1)
        some = backend.download(cases.spread(most)).astype(float)
        return {WHITENING: fit_whitening(some, self._turns_axes).astype(np.float32)}

    def _declare(self, store: ParameterStore) -> None:
        """All that its file holds."""
        self._build(store)
        if store.has(WHITENING):
            store.declare(WHITENING, Parameter((self._size, self._size), trained=False))

    @property
    def _whitening(self) -> Array | None:
        return self._arrays[WHITENING].astype(float) if WHITENING in self._arrays else None

    def _precision(self) -> Array | None:
        """Of the standardised training cases, if it is known."""
        whitening = self._whitening
        return None if whitening is None else whitening @ whitening.T

    def _covariance(self) -> Array:
        if (precision := self._precision()) is not None:
            return np.linalg.inv(precision)
        samples = self.sample(COVARIANCE_SAMPLES, steps=100).reshape(-1, self.schema.size)
        return gaussian.covariance(
            self.schema.states.scaler.forward(samples).reshape(-1, self._size)
        )

    def _overlaid(
        self, cases: Cases, given: Array, means: Array, noise: Array | float = 0.0
    ) -> list[Array]:
        """Rows in the user's units. A window counts less where it knows less, as at its ends."""
        windows, weights = self._inverse(means), np.ones(means.shape)
        if self.options.window > 1 and (precision := self._precision()) is not None:
            weights /= (gaussian.posterior(given, precision, noise)[1] + 1e-12) ** 2
        return cases.overlaid(windows, weights.reshape(windows.shape))

    @property
    def _size(self) -> int:
        """The values in a case."""
        return self.options.window * self.schema.size

    @property
    def _log_volume(self) -> float:
        """What a log-density loses on its way to the user's units."""
        volume = self.options.window * float(np.log(self.schema.states.scaler.scale).sum())
        whitening = self._whitening
        return volume if whitening is None else volume - float(np.linalg.slogdet(whitening)[1])

    def _visible_units(self, store: ParameterStore, channels: int | None = None) -> Units:
        kind = Binary if self.schema.is_binary else Gaussian
        return kind(store, "visible", self._size, channels)

    def _row_labels(self, data: Trajectories, needed: str = "") -> Array | None:
        """For a classifier, a one-hot row for each row. `needed` names data that must have any."""
        return None

    def _cases(self, backend: Backend, data: Trajectories, labels: Array | None = None) -> Cases:
        grey = self.schema.is_binary and not is_binary(data.states)
        rows = self.schema.scaled_states(data)
        return Cases(backend, rows, self.options.window, labels, grey, self._whitening)

    def _raw_cases(self, backend: Backend, data: Trajectories) -> Cases:
        """Standardised, and not whitened."""
        return Cases(backend, self.schema.scaled_states(data), self.options.window)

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
        self, data: Any, function: Callable[[Any, Array, Draws], Array]
    ) -> tuple[Cases, Array]:
        """A function of all cases, after their gaps are filled, on the host."""
        aligned = self._align(data).data
        with self._machine() as (backend, machine):
            cases, draws = self._cases(backend, aligned), Draws.seeded(backend, 0)
            parts = []
            for chunk in cases.chunks():
                whole = chunk
                if cases.has_gaps:
                    means = self._means(machine, backend.download(chunk), draws, BRIEF_SWEEPS)
                    whole = cases.whitened(backend.upload(means))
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
        states, whitening = np.concatenate(parts), self._whitening
        states = states if whitening is None else np.linalg.solve(whitening.T, states.T).T
        return self._inverse(states).reshape(-1, *self.case_shape)

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        return {}, {"modes": vars(self._modes)} if self._modes else {}

    def _restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        if "whiten" in self.options.names() and "whiten" not in metadata["options"]:
            self.options = replace(self.options, whiten=False)
        self._declare(store := ParameterStore(open_backend("cpu", 1), self._arrays))
        check_shapes(self._arrays, {n: p.shape for n, p in store.parameters.items()})
        if own := groups.get("modes"):
            self._modes = Modes(own["shares"], own["means"], own["variances"])


def _began_unwhitened(training: Training) -> bool:
    """Whether it resumes a run from a release without that option."""
    if not (path := training.checkpoint):
        return False
    firsts = (path.with_stem(path.stem + phase) for phase in FIRST_PHASES)
    return any(own and "whiten" not in own for own in map(stored_settings, firsts))


def _given_form(data: Any, pieces: list[Array]) -> Any:
    return pieces if isinstance(data, Trajectories) else pieces[0]


def _given_shape(data: Any, pieces: list[Array]) -> Any:
    return pieces if isinstance(data, Trajectories) else pieces[0].reshape(np.shape(data))


def _checked_noise(noise: Any, width: int) -> Array:
    stds = numbers("noise", noise).ravel()
    if len(stds) not in (1, width) or not np.all((stds >= 0) & (stds < np.inf)):
        raise InputError(
            f"noise must be a standard deviation of 0 or more, or one for each of {width} columns."
        )
    return np.resize(stds, width)
