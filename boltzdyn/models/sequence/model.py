"""What all sequence models share: fitting, forecasts, likelihoods and files."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from boltzdyn import registry
from boltzdyn.core.forecast import Forecast
from boltzdyn.core.likelihood import Likelihood
from boltzdyn.core.model import Groups, Model, check_shapes, fingerprint, report
from boltzdyn.data.scaling import Scaler
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.energy.store import ParameterStore
from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.models.sequence import actions, training
from boltzdyn.models.sequence.builder import Builder
from boltzdyn.models.sequence.forecasts import GAP_COPIES, Forecaster, smoothed
from boltzdyn.models.sequence.network import TemporalRbm
from boltzdyn.models.sequence.options import StepLikelihoodOptions
from boltzdyn.models.sequence.plan import Plan
from boltzdyn.models.sequence.scoring import choose_method, score_steps
from boltzdyn.models.sequence.segments import Lags, Segments, Timeline
from boltzdyn.models.sequence.spreads import Stretching
from boltzdyn.models.sequence.view import View
from boltzdyn.options import SimulationOptions
from boltzdyn.training.checkpoints import Checkpoints
from boltzdyn.training.loop import Supervision
from boltzdyn.training.rule import INITIAL_WEIGHTS, host_random
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

FILLING_COPIES = 64

Walk = Callable[
    [Forecaster, Segments], tuple[Array, ...]
]  # each result is (steps, trajectories, …)


class SequenceModel(Model):
    """A distribution over each state, given the states before it and any actions."""

    _reads_actions, _reads_labels = True, False
    _view: View
    _noise: Array
    _spreads: dict[str, Stretching]

    @abstractmethod
    def _build(self, parts: Builder) -> TemporalRbm:
        """The model's energy on the device."""

    @property
    def parameters(self) -> dict[str, Array]:
        unused = ("_centre", "frame_whitening")
        return {n: a for n, a in self._result.arrays.items() if not n.endswith(unused)}

    def fit(
        self,
        data: Trajectories,
        rule: str | None = None,
        *,
        labels: Any = None,
        validation: Trajectories | None = None,
        monitor: Trajectories | None = None,
        checkpoint: str | PathLike[str] | None = None,
        checkpoint_seconds: float = 30.0,
        progress: bool | str = True,
        **options: Any,
    ) -> Self:
        """Learn from scratch, and calibrate the spreads.

        Args:
            rule: the learning rule, whose `options` are listed in docs/sequence.md.
            labels: for `fcrbm` and `ffw-crbm`, one for each trajectory, if `data` has none.
            validation: held-out data that picks the best epoch and sets the spreads. Without it
                the spreads are calibrated on `data`, and come out too narrow.
            monitor: data whose one-step error is kept in `curves`. It changes nothing.
            checkpoint: a file in which to save the run as it goes, and from which to resume.
        """
        with (
            self._learning(data, rule, options, checkpoint_seconds) as settings,
            self._computing() as backend,
        ):
            data = self._labelled(self._checked(data, "data"), labels)
            self._view = View.fit(data, self._options, self._reads_actions, self._reads_labels)
            self._spreads = {}
            timeline = self._timeline(backend, data)
            held_out = (
                None if validation is None else self._timeline(backend, validation, "validation")
            )
            random = host_random(getattr(settings, "seed", 0), INITIAL_WEIGHTS)
            network = self._network(ParameterStore(backend, {}, random))
            self._prepare(network, timeline)
            if hasattr(settings, "epochs"):
                supervision = Supervision(
                    report=partial(report, progress), checkpoint_seconds=checkpoint_seconds
                )
                if monitor is not None:
                    supervision.measure = partial(
                        self._monitor, network, self._timeline(backend, monitor, "monitor")
                    )
                if checkpoint is not None:
                    read = (
                        a for d in (data, validation) if d for a in (*d.states, *(d.actions or ()))
                    )
                    known = self._settings | {"data": fingerprint(read), "labels": data.labels}
                    supervision.checkpoints = Checkpoints(Path(checkpoint).expanduser(), known)
                rule_class = registry.find_rule(self._training["rule"], self.name).implementation()
                if getattr(settings, "pretraining_updates", 0):
                    self._result.seconds = training.pretrain(
                        network, rule_class, settings, timeline, supervision
                    )
                training.train(
                    network, rule_class, settings, timeline, held_out, supervision, self._result
                )
            else:
                self._result.arrays = network.store.download()
            self._noise, self._spreads = training.calibrate(
                self._network(ParameterStore(backend, self._result.arrays)),
                self._sampled,
                held_out or timeline,
                self._view.is_image,
                self._prior(backend),
            )
        return self

    def predict(self, data: Trajectories) -> Forecast:
        """Each state from the states before it and the actions. Gaps are bridged by the model."""
        moments = self._walk(data, Forecaster.one_step, GAP_COPIES)
        return self._forecast(moments, self._view.states, "state")

    def simulate(
        self, data: Trajectories, warmup: int | None = None, samples: int = 32, seed: int = 0
    ) -> Forecast:
        """Run freely under the actions of `data`, reading no state after the first `warmup`."""
        plan = self._plan(data, warmup, samples, seed)
        run = partial(Forecaster.free_run, samples=plan.samples)
        moments = plan.trimmed(self._walk(plan.data, run, plan.samples, plan.seed))
        plan.warn_if_held(moments[0])
        return self._forecast(moments, self._view.states, "free_run")

    def sample(
        self, data: Trajectories, warmup: int | None = None, samples: int = 1, seed: int = 0
    ) -> list[Array]:
        """Free runs with their noise: a (samples, T, d) array for each trajectory."""
        plan = self._plan(data, warmup, samples, seed)
        paths = plan.trimmed(
            self._walk(plan.data, lambda f, s: (f.paths(s, plan.samples),), plan.samples, plan.seed)
        )
        return [_restored(self._view.states, own).swapaxes(0, 1) for own in paths[0]]

    def infer_actions(self, data: Trajectories) -> Forecast:
        """Each action from the first state that it affects, and from all before that state."""
        self._require_fit()
        if not (scaler := self._view.actions):
            raise InputError(f"This {self.name} was trained without actions, so it infers none.")
        if self._checked(data, "data").actions is None:
            data = copy(data)
            data.actions = [np.full((len(p), len(scaler.centre)), np.nan) for p in data.states]

        def infer(forecaster: Forecaster, segments: Segments) -> tuple[Array, Array]:
            prior = self._prior(forecaster.network.backend)
            assert prior
            return actions.infer(forecaster, segments, prior)

        delay, moments = self._options.input_delay, self._walk(data, infer)
        for pieces in moments:
            for piece, states in zip(pieces, data.states, strict=True):
                piece[np.isnan(states).all(axis=1)] = np.nan
                piece[:] = np.roll(piece, -delay, axis=0)  # the rows that wrap round are NaN
        return self._forecast(moments, scaler, "action")

    def log_likelihood(
        self,
        data: Trajectories,
        *,
        method: str = "auto",
        steps: int = 300,
        every: int = 1,
        seed: int = 0,
    ) -> Likelihood:
        """Of each state given the past; a low value marks an anomaly.

        Args:
            method: `exact`, or `reverse-ais` with AIS as `.optimistic`, for the step's RBM;
                `forecast` for independent columns around `predict`. `auto` takes `forecast`
                unless the model was trained as a density.
            steps: of the annealing.
            every: an RBM scores only every so-manyth row, still given all before it.
        """
        options = StepLikelihoodOptions(method=method, steps=steps, every=every, seed=seed)
        with self._forecaster(0) as forecaster:
            names = choose_method(forecaster, options.method)
        if names == ["forecast"]:
            return self.predict(data)._log_likelihood(data.states, self._view.binary)
        found = self._walk(
            data,
            partial(score_steps, exact=len(names) == 1, steps=options.steps, every=options.every),
            seed=options.seed,
        )
        volume, result = np.log(self._view.states.scale[self._view.states.kept]).sum(), None
        if all(np.isnan(piece).all() for piece in found[0]):
            raise InputError(
                "No state to be scored is whole. Use method='forecast', which scores what is there."
            )
        for name, values in reversed([*zip(names, found, strict=True)]):
            result = Likelihood.of([piece - volume for piece in values], name, optimistic=result)
        assert result
        return result

    def fill(self, data: Trajectories, *, seed: int = 0) -> list[Array]:
        """The states, with each gap's mean given the past and the rows just after it."""

        def fill(forecaster: Forecaster, segments: Segments) -> tuple[Array]:
            backend, paths = forecaster.network.backend, forecaster.paths(segments, FILLING_COPIES)
            inside = backend.download(segments.inside)
            parts = [
                backend.download(a)
                for a in (segments.states, paths, *forecaster.each_step(segments, paths))
            ]
            for index, steps in enumerate(inside.sum(axis=0)):
                own = [part[:steps, index].astype(float) for part in parts]
                parts[0][:steps, index] = smoothed(
                    own[0], own[1], own[2], own[3], self._lags.states + 1
                )
            return (backend.upload(parts[0]).clip(*forecaster.network.bounds),)

        (filled,), scaler = (
            self._walk(data, fill, FILLING_COPIES, SimulationOptions(seed=seed).seed),
            self._view.states,
        )
        guesses = [_first_rows_held(scaler.inverse(own), scaler.mean) for own in filled]
        return [
            np.where(np.isnan(p), guess, p) for p, guess in zip(data.states, guesses, strict=True)
        ]

    @property
    def _sampled(self) -> bool:
        return self._training["rule"] == "cd"

    @property
    def _lags(self) -> Lags:
        options = self._options
        inputs = getattr(options, "input_history", max(options.history, 1))
        return Lags(options.history, inputs if self._view.actions else 0, options.input_delay)

    def _network(self, store: ParameterStore) -> TemporalRbm:
        lags, view = self._lags, self._view
        context = lags.states * view.size + lags.actions * view.action_size
        return self._build(Builder(store, view, context, self._sampled))

    def _prepare(self, network: TemporalRbm, timeline: Timeline) -> None:
        network.coordinates.fit(timeline, self._view.is_image)
        for layer in network.machine.layers:
            layer.centre.values[...] = 0.5
        if self._view.binary:
            network.backend.write(network.machine.layers[0].centre.values, [self._view.states.mean])
            network.machine.layers[0].fit_bias()
        network.constrain()

    def _adopt_spreads(self, other: Self) -> None:
        mine, theirs = self._view.states, other._view.states
        if (
            np.array_equal(mine.kept, theirs.kept)
            and self._view.action_size == other._view.action_size
        ):
            self._noise = other._noise * (theirs.scale / mine.scale)[mine.kept]
            self._spreads = other._spreads

    def _prior(self, backend: Backend) -> tuple[Array, Array] | None:
        """The training actions' mean and standard deviation, in the model's units."""
        if not (scaler := self._view.actions):
            return None
        std = (np.sqrt(scaler.variance) / scaler.scale)[scaler.kept]
        return backend.upload([scaler.forward(scaler.mean)]), backend.upload([std])

    def _monitor(self, network: TemporalRbm, data: Timeline) -> dict[str, float]:
        forecaster = Forecaster(
            network, self._sampled, network.coordinates.scale, Draws.seeded(data.backend, 0)
        )
        segments, scaler = data.some(data.cuts(0, 0, 0), 10), self._view.states
        errors = data.backend.download(segments.states - forecaster.one_step(segments, 1)[0])
        return {
            "state_sse": float(np.nanmean(errors**2, axis=(0, 1)) @ scaler.scale[scaler.kept] ** 2)
        }

    def _checked(self, data: Trajectories, name: str) -> Trajectories:
        if not isinstance(data, Trajectories):
            raise InputError(f"{name} must be boltzdyn.Trajectories, not {type(data).__name__}.")
        data.require_even_times(self.name)
        return data

    def _labelled(self, data: Trajectories, labels: Any) -> Trajectories:
        if labels is None:
            return data
        if not self._reads_labels:
            raise InputError(f"{self.name} takes no labels. Of its family, fcrbm and ffw-crbm do.")
        data = copy(data)
        data.labels = data._checked_labels(labels)
        return data

    def _timeline(self, backend: Backend, data: Trajectories, name: str = "data") -> Timeline:
        return self._view.timeline(backend, self._checked(data, name), self._lags, name)

    @contextmanager
    def _forecaster(self, seed: int) -> Iterator[Forecaster]:
        self._require_fit()
        if not self._spreads:
            raise BoltzdynError("This model's training did not finish, so it cannot forecast.")
        with self._computing() as backend:
            network = self._network(ParameterStore(backend, self._result.arrays))
            yield Forecaster(
                network, self._sampled, backend.upload([self._noise]), Draws.seeded(backend, seed)
            )

    def _walk(
        self, data: Trajectories, walk: Walk, copies: int = 1, seed: int = 0
    ) -> list[list[Array]]:
        """For each of a walk's results, an array for each trajectory, NaN in the leading rows."""
        results: list[list[Array]] = []
        with self._forecaster(seed) as forecaster:
            timeline, lead = self._timeline(forecaster.network.backend, data), self._lags.lead
            for owners, segments in timeline.wholes(copies):
                found = [timeline.backend.download(part) for part in walk(forecaster, segments)]
                results = results or [
                    [np.full((n, *part.shape[2:]), np.nan) for n in timeline.lengths]
                    for part in found
                ]
                for pieces, part in zip(results, found, strict=True):
                    for column, owner in enumerate(owners):
                        pieces[owner][lead:] = part[: timeline.lengths[owner] - lead, column]
        return results

    def _forecast(self, moments: list[list[Array]], scaler: Scaler, kind: str) -> Forecast:
        std, (means, variances) = self._spreads[kind], moments
        stds = [scaler.inverse_std(np.sqrt(own) * std.factors) for own in variances]
        stds = [
            np.where(np.isnan(own[:, :1]), np.nan, std)
            for own, std in zip(means, stds, strict=True)
        ]
        return Forecast([_restored(scaler, own) for own in means], stds, std.scores)

    def _plan(self, data: Trajectories, warmup: int | None, samples: int, seed: int) -> Plan:
        self._require_fit()
        lead = self._lags.lead
        options = SimulationOptions(
            warmup=lead if warmup is None else warmup, samples=samples, seed=seed
        )
        return Plan(self._checked(data, "data"), options, self._lags, self._view)

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        metadata, groups = self._view.stored()
        groups |= {f"{kind}_spread": vars(std) for kind, std in self._spreads.items()}
        return metadata, groups | ({"noise": {"state": self._noise}} if self._spreads else {})

    def _recall(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        self._view, self._spreads = View.recall(metadata, groups), {}
        self._network(store := ParameterStore(open_backend("cpu", 1), self._result.arrays))
        check_shapes(self._result.arrays, {n: p.shape for n, p in store.parameters.items()})
        if "noise" in groups:
            sizes = {
                "state": self._view.size,
                "free_run": self._view.size,
                "action": self._view.action_size,
            }
            check_shapes(groups["noise"], {"state": (self._view.size,)})
            self._noise = groups["noise"]["state"]
            for kind in filter(sizes.get, sizes):
                shapes = {name: a.shape for name, a in vars(Stretching.none(sizes[kind])).items()}
                check_shapes(groups[f"{kind}_spread"], shapes)
                self._spreads[kind] = Stretching(**groups[f"{kind}_spread"])


def _restored(scaler: Scaler, values: Array) -> Array:
    """In the user's units, with the constant columns undefined where the others are."""
    return np.where(np.isnan(values[..., :1]), np.nan, scaler.inverse(values))


def _first_rows_held(values: Array, means: Array) -> Array:
    """No forecast reaches the leading rows, so they take the first that there is."""
    first = values[np.isnan(values).any(axis=1).argmin()]
    return np.where(np.isnan(values), np.where(np.isnan(first), means, first), values)
