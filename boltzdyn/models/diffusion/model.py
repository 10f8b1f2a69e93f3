"""The calls that models with a hidden state in continuous time share."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from boltzdyn import registry
from boltzdyn.core.forecast import LEVELS, Forecast
from boltzdyn.core.likelihood import Likelihood
from boltzdyn.core.model import Result, fingerprint, report
from boltzdyn.data.gaps import delayed, held
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import check_size
from boltzdyn.errors import InputError, TrainingWarning
from boltzdyn.models.diffusion.em import EmRun, stacked
from boltzdyn.models.diffusion.inverse import infer_inputs, persistence
from boltzdyn.models.diffusion.options import PathOptions
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn.models.diffusion.systems import SystemsModel
from boltzdyn.models.diffusion.units import Units, columns
from boltzdyn.options import SimulationOptions
from boltzdyn.training.checkpoints import Checkpoints
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

MOST_COLLAPSED = 0.05  # the share of observations, beyond which a warning is due
MOST_VALUES = 2**29  # in the paths of one call


class StateSpaceModel(SystemsModel):
    """Visible and hidden units that drift under the actions, and are shaken by noise.

    Trained on trajectories with labels, it holds one system for each of its `classes`, along the
    first axis of the `parameters`.
    """

    @abstractmethod
    def _paths(
        self, backend: Backend, system: Any, starts: Array, inputs: Array, options: PathOptions
    ) -> Array:
        """(paths, rows, units), in the model's units."""

    def fit(
        self,
        data: Trajectories,
        rule: str | None = None,
        *,
        validation: Trajectories | None = None,
        checkpoint: str | PathLike[str] | None = None,
        checkpoint_seconds: float = 30.0,
        progress: bool | str = True,
        **options: Any,
    ) -> Self:
        """Learn from scratch, and keep the epoch with the highest likelihood.

        Args:
            rule: the learning rule, whose `options` are listed in docs/diffusion.md.
            validation: held-out data, on which that likelihood is then measured.
            checkpoint: a file in which to save the run as it goes, and from which to resume.
            progress: whether to report on standard error; or a label to do so under.
        """
        with self._learning(data, rule, options, checkpoint_seconds) as settings:
            self._units = Units.fit(data)
            size = len(self._units.states.kept) + self._options.hidden
            check_size("weights", Parameter((size, size)))
            if not all(isinstance(label, str | int | float) for label in data.labels or ()):
                raise InputError("Every label must be a number or a text.")
            self.classes = data.labels and list(dict.fromkeys(data.labels))
            self._class_sizes = [len(members) for members in self._members(data).values()]
            actions = [self._units.scaled_actions(data, index) for index in range(len(data))]
            self._persistence = persistence(actions)
            training = list(self._learnable(data, "data").values())
            held_out = {} if validation is None else self._learnable(validation, "validation")
            checkpoints = None
            if checkpoint is not None:
                known = {"classes": self.classes, "data": _name([*training, *held_out.values()])}
                checkpoints = Checkpoints(Path(checkpoint).expanduser(), self._settings | known)
            form = registry.find_rule(self._training["rule"], self.name).implementation()
            with self._computing() as backend:
                run = EmRun(form(backend, settings, self._options), training, held_out)
                try:
                    run.run(checkpoints, checkpoint_seconds, partial(report, progress))
                finally:
                    if run.kept:
                        arrays = stacked(run.kept) if self.classes else dict(vars(run.kept[0]))
                        self._result = Result(arrays, run.progress.curves, run.progress.seconds)
        _warn_of_collapse(self.curves[run.progress.best_epoch - 1]["collapsed"])
        return self

    def predict(self, data: Trajectories) -> Forecast:
        """Each state from the observations before it and the actions."""
        return self._forecast(data)

    def simulate(
        self, data: Trajectories, warmup: int | None = None, samples: int = 32, seed: int = 0
    ) -> Forecast:
        """Run freely under the actions of `data`, reading no state after the first `warmup`."""
        warmup = 1 if warmup is None else warmup
        settings = SimulationOptions(warmup=warmup, samples=samples, seed=seed)
        self._check(data)
        if settings.warmup < 1:
            raise InputError("warmup must be at least 1, as a run starts from a state.")
        if all(len(piece) <= settings.warmup for piece in data.states):
            raise InputError(f"No trajectory has more rows than the warmup of {warmup}.")
        blank = copy(data)
        blank.states = [piece.copy() for piece in data.states]
        for piece in blank.states:
            piece[settings.warmup :] = np.nan
        forecast = self._forecast(blank, settings.samples, settings.seed)
        for piece in (*forecast.mean, *forecast.std):
            piece[: settings.warmup] = np.nan
        return forecast

    def infer_actions(self, data: Trajectories) -> Forecast:
        """Each action from the states up to its effect, and the earlier actions that are known."""
        self._require_fit()
        scaler, delay = self._units.actions, self._options.input_delay
        if scaler is None:
            raise self._refusal("infer_actions", "it was trained without actions")
        if isinstance(data, Trajectories) and data.actions is None:
            data = copy(data)
            data.actions = [np.full((len(s), len(scaler.centre)), np.nan) for s in data.states]
        means, spreads = {}, {}
        for system, members, timeline, beliefs in self._ask(data, lambda own: own.beliefs()):
            scored = timeline.scored
            for index, rows in zip(members, timeline.rows, strict=True):
                actions = self._units.scaled_actions(data, index)
                mean, spread = np.full((2, len(rows), len(scaler.centre)), np.nan)
                effects = np.arange(max(delay, 1), len(rows))
                if len(effects):
                    earlier = np.insert(actions, 0, np.nan, axis=0)[effects - delay]
                    carried = self._persistence * ~np.isnan(earlier)
                    prior = carried * np.nan_to_num(earlier), 1 - carried**2
                    ends = rows[effects[0] - 1 :]
                    centre, variance = infer_inputs(system.drift, timeline, beliefs, ends, *prior)
                    defined = scored[ends[1:]]
                    causes = effects[defined] - delay
                    mean[causes] = scaler.inverse(centre[defined])
                    spread[causes] = scaler.inverse_std(np.sqrt(variance[defined]))
                means[index], spreads[index] = mean, spread
        return Forecast(_in_order(means), _in_order(spreads), ndtri(LEVELS))

    def log_likelihood(self, data: Trajectories) -> Likelihood:
        """The density of each row given the rows before it. A trajectory's first is not scored."""
        values: dict[int, Array] = {}
        found = []
        for _, members, timeline, evidence in self._ask(data, lambda own: own.evidence()):
            found.append(evidence)
            scores = evidence.values - self._units.log_scales(timeline)
            scores[~timeline.scored] = np.nan
            values.update(zip(members, timeline.by_row(scores), strict=True))
        if all(np.isnan(scores).all() for scores in values.values()):
            raise InputError("data has nothing to score: no trajectory has two observed rows.")
        _warn_of_collapse(max(evidence.collapsed for evidence in found))
        noisiest = max(found, key=lambda evidence: (evidence.noise, evidence.method != "exact"))
        return Likelihood.of(_in_order(values), noisiest.method, noisiest.noise)

    def fill(self, data: Trajectories) -> list[Array]:
        """The states, with each missing value's mean given the observations on both sides."""
        filled = {}
        for _, members, timeline, smoothed in self._ask(data, lambda own: own.smoothed()):
            scaler, visible = self._units.states, timeline.observations.shape[1]
            for index, means in zip(members, timeline.by_row(smoothed), strict=True):
                given = data.states[index]
                filled[index] = np.where(np.isnan(given), scaler.inverse(means[:, :visible]), given)
        return _in_order(filled)

    def transform(self, data: Trajectories) -> list[Array]:
        """The hidden units' means, (T, hidden), each given the rows up to its own."""
        paths: dict[int, Array] = {}
        for _, members, timeline, beliefs in self._ask(data, lambda own: own.beliefs()):
            hidden = beliefs.filtered[:, timeline.observations.shape[1] :]
            paths.update(zip(members, timeline.by_row(hidden), strict=True))
        return _in_order(paths)

    def classify(self, data: Trajectories) -> Array:
        """Each trajectory's most probable label."""
        self._check(data)
        if not self.classes:
            raise self._refusal("classify", "it was trained without labels")
        timeline = self._timeline(data, range(len(data)))
        with self._computing() as backend:
            found = [self._filter(backend, own, timeline).evidence() for own in self._systems]
        scores = np.where(timeline.scored, [evidence.values for evidence in found], 0)
        totals = np.add.reduceat(scores, timeline.bounds[:, 0], axis=1)
        alike = len({type(label) for label in self.classes}) == 1
        labels = np.array(self.classes, None if alike else object)
        return labels[np.argmax(totals.T + np.log(self._class_sizes), axis=1)]

    def sample(
        self,
        count: int = 1,
        rows: int = 100,
        *,
        start: ArrayLike | None = None,
        actions: ArrayLike | None = None,
        dt: float | None = None,
        scheme: str = "euler",
        label: Any = None,
        seed: int = 0,
    ) -> Array:
        """Paths, (count, rows, states + hidden), without observation noise.

        Args:
            start: the states of the first row. What is NaN, or not given, is drawn.
            actions: (rows, actions); by default their mean in training.
            dt: the time between rows; by default the usual one in training.
        """
        system, units = self._system_of(label), self._units
        spacing = units.spacing or 1.0
        dt = spacing if dt is None else dt
        settings = PathOptions(count=count, rows=rows, dt=dt, scheme=scheme, seed=seed)
        if (values := settings.count * settings.rows * len(system.bias)) > MOST_VALUES:
            raise InputError(
                f"These paths hold {values:,} values, and the limit is {MOST_VALUES:,}. Lower "
                "count or rows."
            )
        exact = replace(system, observation_noise=0 * system.observation_noise)
        mean, root = exact.initial(units.start_from(start))
        draws = np.random.default_rng(settings.seed).standard_normal((settings.count, len(mean)))
        inputs = held(
            delayed(units.inputs_from(actions, settings.rows), self._options.input_delay)
        )[1:]
        with self._computing() as backend:
            settings = replace(settings, dt=settings.dt / spacing)
            paths = self._paths(backend, system, mean + draws @ root.T, inputs, settings)
        visible, hidden = np.split(paths, [len(units.states.kept)], axis=-1)
        return np.concatenate([units.states.inverse(visible), hidden], axis=-1)

    def drift(
        self, states: ArrayLike, actions: ArrayLike | None = None, *, label: Any = None
    ) -> Array:
        """dx/dt without noise at some points, both (N, states + hidden) as in `sample`."""
        system, scaler = self._system_of(label), self._units.states
        width, what = len(scaler.centre), "states, with the hidden units after them,"
        points = columns(
            what if self._options.hidden else "states", states, width + self._options.hidden
        )
        scaled = np.hstack([scaler.forward(points[:, :width]), points[:, width:]])
        rates = system.drift(scaled, self._units.inputs_from(actions, len(points)))
        visible, hidden = np.split(rates / (self._units.spacing or 1.0), [len(scaler.kept)], axis=1)
        return np.hstack([scaler.inverse_std(visible), hidden])

    def _forecast(self, data: Trajectories, samples: int = 0, seed: int = 0) -> Forecast:
        means: dict[int, Array] = {}
        spreads: dict[int, Array] = {}
        answers = self._ask(data, lambda own: own.beliefs(), samples, seed)
        scaler = self._units.states
        for _, members, timeline, beliefs in answers:
            mean = scaler.inverse(beliefs.forecast)
            spread = scaler.inverse_std(np.sqrt(beliefs.variance))
            mean[~timeline.informed] = spread[~timeline.informed] = np.nan
            means.update(zip(members, timeline.by_row(mean), strict=True))
            spreads.update(zip(members, timeline.by_row(spread), strict=True))
        return Forecast(_in_order(means), _in_order(spreads), ndtri(LEVELS))


def _in_order(pieces: Mapping[int, Array]) -> list[Array]:
    return [pieces[index] for index in sorted(pieces)]


def _name(timelines: Sequence[Steps]) -> str:
    """Rounded, as another processor may resume the run."""
    parts = (part for own in timelines for part in (own.lengths, own.inputs, own.observations))
    return fingerprint(part.astype(np.float32) for part in parts)


def _warn_of_collapse(share: float) -> None:
    if share > MOST_COLLAPSED:
        warnings.warn(
            f"The effective sample size collapsed at {share:.0%} of the observations, so hidden "
            "paths are unreliable and the likelihood is too low. Raise particles, set "
            "observation_noise, or use fewer hidden units.",
            TrainingWarning,
            stacklevel=3,
        )
