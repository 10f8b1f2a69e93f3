"""What all sequence models share: an RBM for each step, unrolled along the data."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from boltzdyn.core.dynamics import Prediction
from boltzdyn.core.ensemble import Sampling
from boltzdyn.core.likelihood import Likelihood
from boltzdyn.core.model import TrainingSets, capability
from boltzdyn.core.motion import MotionModel
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.energy.store import ParameterStore
from boltzdyn.errors import InputError
from boltzdyn.models.sequence import actions, filling, phases
from boltzdyn.models.sequence.builder import Builder
from boltzdyn.models.sequence.dynamics import SequenceDynamics
from boltzdyn.models.sequence.exported import ExportedStep
from boltzdyn.models.sequence.forecasts import GAP_COPIES, Forecaster
from boltzdyn.models.sequence.network import TemporalRbm
from boltzdyn.models.sequence.scoring import choose_method, score_steps
from boltzdyn.models.sequence.segments import Lags, Segments, Timeline
from boltzdyn.options import SeedOptions, StepLikelihoodOptions
from boltzdyn.storage import Groups, check_shapes
from boltzdyn.training.phases import Training, fingerprint
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

CALIBRATION_VALUES = 200_000
MOST_INDEPENDENT = 8  # columns
Pass = Callable[[Forecaster, Segments], tuple[Array, ...]]  # each is (steps, trajectories, …)


class SequenceModel(MotionModel):
    """At each step, the state is the visible layer of an RBM that the past has set."""

    @abstractmethod
    def _build(self, builder: Builder) -> TemporalRbm:
        """The model's energy on the device."""

    @property
    def min_warmup(self) -> int:
        return self._lags.lead

    @capability
    def sample(
        self, data: Trajectories, warmup: int | None = None, samples: int = 1, seed: int = 0
    ) -> list[Array]:
        """Run freely, and keep each run with its noise.

        Args:
            data, warmup: as for `simulate`.
            samples: how many runs.
            seed: the seed of their noise.

        Returns:
            A (samples, T, d) array for each trajectory.

        Example:
            >>> data = bd.Trajectories([np.random.default_rng(0).normal(size=60)])
            >>> bd.create("arx").fit(data).sample(data, warmup=10, samples=3)[0].shape
            (3, 60, 1)
        """
        alignment, warmups, options = self._plan(data, warmup, samples, seed)
        signals, scaler = self._signals(alignment.data), self.schema.states.scaler
        starts = {index: rows for rows, members in warmups.items() for index in members}
        blank = [piece.copy() for piece in alignment.data.states]
        for index, rows in starts.items():
            blank[index][rows:] = np.nan
        with self._computing() as backend:
            (paths,) = self._along(
                backend,
                alignment.data.replace(states=blank),
                lambda forecaster, segments: (forecaster.paths(segments, options.samples),),
                options.samples,
                options.seed,
            )
        for index, path in enumerate(paths):
            rows = starts.get(index, len(path))
            path[:rows] = path[rows:][signals.unknown(index)[rows:].cumsum() > 0] = np.nan
        return [own.swapaxes(0, 1) for own in alignment.trajectories([*map(scaler.inverse, paths)])]

    @capability
    def fill(self, data: Trajectories, *, seed: int = 0) -> list[Array]:
        """Replace each missing state by its mean, given the past and the rows just after it.

        Args:
            data: the trajectories.
            seed: the seed of any random draws.

        Returns:
            The states of each trajectory.

        Example:
            >>> data = bd.Trajectories([np.random.default_rng(0).normal(size=60)])
            >>> gappy = bd.Trajectories([[0.1, 0.3, 0.2, np.nan, 0.4]])
            >>> filled = bd.create("arx").fit(data).fill(gappy)
        """
        alignment, scaler = self._forecastable(data), self.schema.states.scaler

        def smooth(forecaster: Forecaster, segments: Segments) -> tuple[Array]:
            return (filling.Smoother(forecaster, segments, self._lags.states + 1).smooth(),)

        with self._computing() as backend:
            settings = filling.COPIES, SeedOptions(seed=seed).seed
            (filled,) = self._along(backend, alignment.data, smooth, *settings)
        means = scaler.forward(scaler.mean)
        return self._filled(alignment, [_first_rows_held(own, means) for own in filled])

    def _learn(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        timelines = {}
        for name, data in vars(sets).items():
            if data is not None:
                self._require_steps(data, name)
                timelines[name] = self._timeline(backend, data)
        is_trained = hasattr(training.options, "epochs")
        start = training.start if is_trained else {}
        network = self._network(ParameterStore(backend, start, training.random()), linear=False)
        if not start:
            self._prepare(network, timelines["data"])
        if not is_trained:
            training.arrays = network.store.download()
            return
        read = (a for d in (sets.data, sets.validation) if d for a in d.states + (d.actions or []))
        training.identify(lambda: {"data": fingerprint(read), "labels": sets.data.labels})
        if not start:
            self._pretrain(network, timelines["data"], training)
        monitor = timelines.get("monitor")
        measure = partial(self._monitor, network, monitor) if monitor else dict
        phases.run(training, network, timelines["data"], timelines.get("validation"), measure)

    def _dynamics(self, backend: Backend, sampling: Sampling) -> SequenceDynamics:
        forecaster = self._forecaster(backend, sampling.seed)
        return SequenceDynamics(sampling, forecaster, self._lags, self.schema.is_image)

    def _exported_step(self) -> ExportedStep | None:
        store = ParameterStore(open_backend("cpu", 1, np.float64), self._arrays)
        network = self._network(store, self._is_linear)
        return ExportedStep.of(network, self._lags, self.schema.action_size, self._sampled)

    def _one_step(self, backend: Backend, data: Trajectories, seed: int = 0) -> list[Prediction]:
        moments = self._along(backend, data, Forecaster.along_gaps, GAP_COPIES, seed)
        return [Prediction(m, v, None, s) for m, v, s in zip(*moments, strict=True)]

    def _inferred_actions(self, backend: Backend, data: Trajectories) -> list[Prediction]:
        assert self.schema.actions
        scaler, choices = self.schema.actions.scaler, self.schema.choices
        if choices is None:
            prior = backend.upload([scaler.forward(scaler.mean)]), backend.upload([scaler.std])
            temperature = self._calibration().temperature
            solve = partial(actions.gauss_newton, prior=prior, temperature=temperature)
        else:
            log_prior = backend.upload([np.log(scaler.mean[scaler.kept])])
            solve = partial(
                actions.try_choices, choices=backend.upload(choices), log_prior=log_prior
            )
        moments = self._along(backend, data, partial(actions.infer, solve=solve))
        for pieces in moments:
            for piece, states in zip(pieces, data.states, strict=True):
                piece[np.isnan(states).all(axis=1)] = np.nan
                piece[:] = np.roll(piece, -self._lags.delay, axis=0)  # what wraps round is NaN
        if choices is None:
            return [Prediction(*own) for own in zip(*moments, strict=True)]
        return [
            Prediction(m, scaler.std**2 + 0 * m, logits=x) for m, x in zip(*moments, strict=True)
        ]

    def _learned_states(self, backend: Backend, data: Trajectories) -> list[Array]:
        if len(self._forecaster(backend, 0).network.machine.layers) == 1:
            return super()._learned_states(backend, data)
        return self._along(backend, data, lambda own, rows: (own.hidden_states(rows),))[0]

    def _log_density(
        self, backend: Backend, data: Trajectories, options: StepLikelihoodOptions
    ) -> Likelihood | None:
        if (names := choose_method(self._forecaster(backend, 0), options.method)) == ["forecast"]:
            return None
        score = partial(
            score_steps, exact=len(names) == 1, steps=options.steps, every=options.every
        )
        found, result = self._along(backend, data, score, seed=options.seed), None
        if all(np.isnan(piece).all() for piece in found[0]):
            raise InputError(
                "No state to be scored is whole. Use method='forecast', which scores what is there."
            )
        for name, values in reversed([*zip(names, found, strict=True)]):
            result = Likelihood.of(values, name, optimistic=result)
        return result

    def _restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        super()._restore(metadata, groups)
        self._network(store := ParameterStore(open_backend("cpu", 1), self._arrays), linear=False)
        check_shapes(self._arrays, {name: p.shape for name, p in store.parameters.items()})

    @property
    def _burn_in(self) -> int:
        return 20 if any(name.startswith("memory") for name in self._arrays) else 0

    @property
    def _calibration_rows(self) -> int:
        return int(np.clip(CALIBRATION_VALUES // self.schema.size, 200, 5000))

    @property
    def _is_small(self) -> bool:
        return self._has_few_weights

    @property
    def _temperatures(self) -> Sequence[float]:
        """Many columns, such as pixels, share their errors, and would be trusted far too much."""
        schema = self.schema
        if schema.discrete or not (schema.is_image or schema.size > MOST_INDEPENDENT):
            return super()._temperatures
        return [4.0**power for power in range(3 + schema.size.bit_length() // 2)]

    @property
    def _sampled(self) -> bool:
        return self.training["rule"] == "cd"

    @property
    def _lags(self) -> Lags:
        options = self.options
        inputs = getattr(options, "input_history", max(options.history, 1))
        return Lags(options.history, inputs if self.schema.action_size else 0, options.input_delay)

    def _network(self, store: ParameterStore, linear: bool) -> TemporalRbm:
        lags, schema = self._lags, self.schema
        context = lags.states * schema.size + lags.actions * schema.action_size
        return self._build(Builder(store, schema, self._bounds(linear), context, self._sampled))

    def _prepare(self, network: TemporalRbm, timeline: Timeline) -> None:
        network.coordinates.fit(timeline, self.schema.is_image, self._is_linear)
        for layer in network.machine.layers:
            layer.centre.values[...] = 0.5
        if self.schema.is_binary:
            visible = network.machine.layers[0]
            network.backend.write(visible.centre.values, [self.schema.states.scaler.mean])
            visible.fit_bias()
        network.constrain()

    def _pretrain(self, network: TemporalRbm, timeline: Timeline, training: Training) -> None:
        """Any phases of its own that come before the rule's."""

    def _monitor(self, network: TemporalRbm, data: Timeline) -> dict[str, float]:
        forecaster, scaler = self._forecaster(data.backend, 0, network), self.schema.states.scaler
        segments = data.some(data.cuts(0, 0, 0), 10)
        errors = data.backend.download(segments.states - forecaster.along_gaps(segments, 1)[0])
        squares = np.nanmean(errors**2, axis=(0, 1))
        return {"state_sse": float(squares @ scaler.scale[scaler.kept] ** 2)}

    def _timeline(self, backend: Backend, data: Trajectories) -> Timeline:
        schema = self.schema
        scaled = schema.scaled_states(data), schema.scaled_actions(data)
        return Timeline(backend, *scaled, schema.label_shares(data), self._lags)

    def _forecaster(
        self, backend: Backend, seed: int, network: TemporalRbm | None = None
    ) -> Forecaster:
        network = network or self._network(ParameterStore(backend, self._arrays), self._is_linear)
        noise = network.coordinates.scale * backend.upload(self._calibration().weights[1:2] ** 0.5)
        std, draws = backend.upload([self.schema.states.scaler.std]), Draws.seeded(backend, seed)
        return Forecaster(network, self._sampled, noise, draws, std)

    def _along(
        self, backend: Backend, data: Trajectories, call: Pass, copies: int = 1, seed: int = 0
    ) -> list[list[Array]]:
        """For each of a pass's results, an array for each trajectory, NaN in the leading rows."""
        results: list[list[Array]] = []
        forecaster, timeline = self._forecaster(backend, seed), self._timeline(backend, data)
        for owners, segments in timeline.wholes(copies):
            found = [backend.download(part) for part in call(forecaster, segments)]
            results = results or [
                [np.full((rows, *part.shape[2:]), np.nan) for rows in timeline.lengths]
                for part in found
            ]
            for pieces, part in zip(results, found, strict=True):
                for column, owner in enumerate(owners):
                    own = pieces[owner][self.min_warmup :]
                    own[:] = part[: len(own), column]
        if not results:
            self._require_steps(data, "data")
        return results


def _first_rows_held(values: Array, means: Array) -> Array:
    """No forecast reaches the leading rows, so they take the first that there is."""
    first = values[np.isnan(values).any(axis=1).argmin()]
    return np.where(np.isnan(values), np.where(np.isnan(first), means, first), values)
