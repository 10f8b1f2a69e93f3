"""The calls of every model of motion, written once."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from boltzdyn import storage
from boltzdyn.core import alarms, denoising, export, softmax
from boltzdyn.core.adaptation import Adaptation
from boltzdyn.core.alarms import FALSE_ALARM_RATE, Alarms
from boltzdyn.core.bands import Bands, RunState, warn_if_held
from boltzdyn.core.dynamics import Dynamics, Prediction
from boltzdyn.core.forecast import ChoiceForecast, Forecast
from boltzdyn.core.likelihood import Likelihood, departures, independent_terms
from boltzdyn.core.linearisation import Linearisation, Lineariser, obstacle
from boltzdyn.core.model import capability
from boltzdyn.core.plannable import PlannableModel
from boltzdyn.core.position import Position
from boltzdyn.core.signals import Signals
from boltzdyn.core.tracker import MOST_VALUES, Tracker
from boltzdyn.data.schema import Alignment, moved_constants
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import (
    BoltzdynError,
    ExtrapolationWarning,
    InputError,
    TrainingWarning,
    UnsupportedCallError,
)
from boltzdyn.options import SimulationOptions, StepLikelihoodOptions, checked
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

FEW_WEIGHTS, FEW_STATES = 2**18, 32


class MotionModel(PlannableModel):
    """A distribution over each state, given the states before it and any actions."""

    @property
    def _has_few_weights(self) -> bool:
        """And a few real states, so that float64 costs little."""
        weights = sum(array.size for array in self._arrays.values())
        is_real = not (self.schema.is_image or self.schema.is_binary)
        return is_real and weights <= FEW_WEIGHTS and self.schema.size <= FEW_STATES

    def _coasting(self, backend: Backend) -> Dynamics:
        """The dynamics to linearise, which need only be right for the mean of a free run."""
        return self._dynamics(backend, self._sampling(1, 0))

    def _exported_step(self) -> export.Step | None:
        """Its step as a graph, if it has one."""
        return None

    def _log_density(
        self, backend: Backend, data: Trajectories, options: StepLikelihoodOptions
    ) -> Likelihood | None:
        """Of each row, in the model's units, if it has a better one than its forecast's."""
        if options.method not in ("auto", "forecast"):
            raise InputError(f"{self.name} has only the method 'forecast', not {options.method!r}.")
        return None

    def _denoised(self, backend: Backend, data: Trajectories, noise: Array | None) -> list[Array]:
        """In the model's units, as is the deviation of the noise."""
        schema, bands, found = self.schema, self._bands(), []
        scaler, lags = schema.states.scaler, max(self.min_warmup, 1) + self._burn_in // 4

        def forecasts(some: Trajectories, cuts: Array, states: Array) -> tuple[Array, Array]:
            some = some.replace(states=np.split(scaler.inverse(states), cuts))
            whole, signals = Prediction.joined(self._one_step(backend, some)), self._signals(some)
            unknown = np.concatenate([signals.unknown(index) for index in range(len(some))])
            return whole.mean.astype(float), bands.calibrated(whole, unknown)

        for members in denoising.groups([*map(len, data.states)], schema.size, self.min_warmup):
            some = data.excerpt([(index, 0, len(data.states[index])) for index in members])
            seen = np.concatenate([*schema.scaled_states(some)], dtype=float)
            ages = np.concatenate([np.arange(len(piece)) for piece in some.states])
            along = partial(forecasts, some, cuts := np.flatnonzero(ages == 0)[1:])
            if schema.is_binary:
                signal = denoising.unflipped(along, seen, noise)
            else:
                signal = denoising.Denoiser(along, seen, ages, lags, scaler.std).run(noise)
            found += np.split(
                signal.clip(*self._bounds(False)) if schema.is_image else signal, cuts
            )
        return found

    @capability
    def predict(self, data: Trajectories, *, adaptive: bool = True) -> Forecast:
        """Forecast each state from the states before it and the actions.

        Args:
            data: the trajectories, or a data frame.
            adaptive: whether the deviations follow the errors on the rows before. Without that, a
                lasting fault stays outside its band, but so does noise that has grown.

        Returns:
            A `Forecast` whose row t is of `states[t]`.

        Example:
            >>> pump = np.random.default_rng(0).normal(size=100)
            >>> data = bd.Trajectories([np.convolve(pump, [0, 1, 0.5])[:100]], [pump])
            >>> bd.create("arx").fit(data).predict(data).mean[0].shape
            (100, 1)
        """
        adaptive = checked("adaptive", bool, {}, adaptive)
        alignment, bands = self._forecastable(data), self._bands()
        signals, means, variances = self._signals(alignment.data), [], []
        with self._computing(double=self._is_small) as backend:
            predictions = self._one_step(backend, alignment.data)
        for index, prediction in enumerate(predictions):
            bands.warn_if_far(signals.states[index], signals.actions[index])
            variance, factors, _ = _adapted(bands, signals, index, prediction)
            distance = bands.distance(signals.latest(index)[:-1], signals.inputs(index))
            means.append(prediction.mean)
            variances.append(variance * ((factors if adaptive else 1) + distance**2))
        forecast = self._forecast(alignment, means, variances)
        names = data.names and data.names[: data.widths[0]]
        return replace(forecast, adapted=adaptive and bool(bands.calibration.memory), names=names)

    @capability
    def simulate(
        self, data: Trajectories, warmup: int | None = None, samples: int = 32, seed: int = 0
    ) -> Forecast:
        """Run freely under the actions of `data`, up to the first that is missing.

        Args:
            data: the trajectories. States after the warm-up are not read, and may be NaN.
            warmup: the rows whose states are read. By default all known ones of a trajectory that
                ends in rows without states, and otherwise `min_warmup`.
            samples: the noisy runs that give the deviation.
            seed: the seed of those runs.

        Returns:
            A `Forecast` that is NaN during the warm-up.

        Example:
            >>> pump = np.random.default_rng(0).normal(size=100)
            >>> data = bd.Trajectories([np.convolve(pump, [0, 1, 0.5])[:100]], [pump])
            >>> run = bd.create("arx").fit(data).simulate(data, warmup=10)
            >>> int(np.isnan(run.mean[0]).sum())
            10
        """
        alignment, warmups, settings = self._plan(data, warmup, samples, seed)
        bands = self._bands()
        sampling = self._sampling(settings.samples, settings.seed, independent=True)
        means = [np.full((len(piece), self.schema.size), np.nan) for piece in data.states]
        variances = [piece.copy() for piece in means]
        with self._computing(double=self._is_small) as backend:
            for rows, members in warmups.items():
                some = alignment.data.excerpt([(i, 0, len(means[i])) for i in members])
                signals = self._signals(some)
                starts = self._adaptations(backend, some, rows, sampling.seed)
                for case, run in enumerate(self._free_runs(backend, some, rows, sampling)):
                    inputs, unknown = signals.inputs(case)[rows:], signals.unknown(case)[rows:]
                    bands.warn_if_far(signals.states[case][:rows], inputs)
                    if steps := int(np.append(unknown, True).argmax()):
                        planned = inputs[None, :steps], unknown[None, :steps]
                        state = RunState(starts[case].factor, signals.latest(case)[rows])
                        mean, variance, state = bands.free_run(run[None, :steps], *planned, state)
                        warn_if_held(state)
                        means[members[case]][rows : rows + steps] = mean[0]
                        variances[members[case]][rows : rows + steps] = variance[0]
        return self._forecast(alignment, means, variances)

    @capability
    def track(self, history: Trajectories, *, samples: int = 32, seed: int = 0) -> Tracker:
        """Follow a system from the last row of one trajectory on, a sample at a time.

        Args:
            history: one trajectory, with its rows up to now.
            samples: the number of noisy runs that give a free run's standard deviation.
            seed: the seed of those runs.

        Returns:
            A `Tracker`.

        Example:
            >>> pump = np.random.default_rng(0).normal(size=100)
            >>> data = bd.Trajectories([np.convolve(pump, [0, 1, 0.5])[:100]], [pump])
            >>> tracker = bd.create("arx").fit(data).track(data)
        """
        settings, alignment = SimulationOptions(samples=samples, seed=seed), self._usable(history)
        signals, bands, lead = self._signals(alignment.data), self._bands(), self.min_warmup
        if len(history) != 1:
            raise InputError(f"history must be one trajectory, and has {len(history)}.")
        if (rows := signals.lengths[0]) < lead:
            raise InputError(f"history must have at least {lead} rows, and has {rows}.")
        settling = 0 if self.entry.gaps else getattr(self.options, "history", lead)
        if settling and np.isnan(signals.states[0][-settling:]).any():
            raise InputError(f"{self.name} needs the history's last {settling} rows without a gap.")
        self._warn_if_start_unknown(signals.states[0])
        bands.warn_if_far(signals.states[0], signals.actions[0])
        with self._computing(double=self._is_small) as backend:
            dynamics = self._dynamics(backend, self._sampling(settings.samples, settings.seed))
            belief = dynamics.start(signals.history([0], rows, settings.seed))
            (adaptation,), latest = (
                self._adaptations(backend, alignment.data, rows, settings.seed),
                signals.latest(0),
            )
        run = RunState(adaptation.factor, latest[-1])
        position = Position(belief, signals.queue(0), latest[-1], adaptation, run)
        computing, uneven = partial(self._computing, backend), self.entry.uneven_times
        return Tracker(
            dynamics, bands, alignment, position, computing, uneven=uneven, settling=settling
        )

    @capability
    def infer_actions(self, data: Trajectories) -> Forecast:
        """Infer each action from the states up to its effect and any earlier actions.

        Args:
            data: the trajectories, which need not have actions.

        Returns:
            A `Forecast` whose row t is of `actions[t]`; for a discrete action a `ChoiceForecast`.

        Example:
            >>> pump = np.random.default_rng(0).normal(size=100)
            >>> data = bd.Trajectories([np.convolve(pump, [0, 1, 0.5])[:100]], [pump])
            >>> bd.create("arx").fit(data).infer_actions(data).mean[0].shape
            (100, 1)
        """
        if not (self.schema.actions and self.schema.action_size):
            raise self.refusal("infer_actions", "it was trained without actions that change")
        alignment = self._forecastable(data, needs_actions=False)
        scaler, calibration = self.schema.actions.scaler, self._calibration("action")
        with self._computing() as backend:
            found = self._inferred_actions(backend, alignment.data)
        if calibration.softmax is not None:
            shares = (softmax.probabilities(calibration.softmax, self._logits(p)) for p in found)
            spread = np.eye(scaler.width)[scaler.kept]  # a choice that training never saw gets 0
            return ChoiceForecast.of([alignment.actions(own @ spread) for own in shares])
        means = [alignment.actions(scaler.inverse(own.mean)) for own in found]
        stds = (np.sqrt(calibration.variance(own) + 0 * own.mean) for own in found)
        stds_in_order = [alignment.actions(scaler.inverse_std(std)) for std in stds]
        return Forecast(means, stds_in_order, calibration.scores)

    @capability
    def transform(self, data: Trajectories) -> list[Array]:
        """The state that the model has learned.

        Args:
            data: the trajectories.

        Returns:
            A (T, k) array for each trajectory, NaN where there is no state yet. Row t rests on the
            states up to its own, and on the actions that have taken effect by then.

        Example:
            >>> data = bd.Trajectories([np.random.default_rng(0).normal(size=100).cumsum()])
            >>> bd.create("arx", history=3).fit(data).transform(data)[0].shape
            (100, 3)
        """
        data = self._usable(data).data
        with self._computing() as backend:
            return self._learned_states(backend, data)

    @capability
    def denoise(self, data: Trajectories, *, noise: Any = None) -> list[Array]:
        """The states without their measurement noise, which is taken to be white.

        The model may have learned from clean data, or from data with that noise.

        Args:
            data: the noisy trajectories.
            noise: its standard deviation in the states' units, or one for each column. For binary
                states, the probability that a bit was flipped. By default it is estimated.

        Returns:
            A (T, d) array for each trajectory, with any gaps filled. Bits get their probabilities.

        Example:
            >>> import numpy as np
            >>> import boltzdyn as bd
            >>> wave = np.sin(np.arange(500) / 9)
            >>> noisy = bd.Trajectories([wave + np.random.default_rng(0).normal(0, 0.3, 500)])
            >>> (signal,) = bd.create("var", history=12).fit(noisy).denoise(noisy)
            >>> bool(np.std(signal[:, 0] - wave) < 0.2)
            True
        """
        alignment, schema = self._forecastable(data), self.schema
        scaler = schema.states.scaler
        if noise is not None:
            levels = alignment.model_states(denoising.noise_levels(noise, scaler.width))
            if schema.is_binary and levels.max() > 0.5:
                raise InputError(f"For bits, noise is a probability up to 0.5, not {levels.max()}.")
            noise = (levels / scaler.scale)[scaler.kept]
        with self._computing() as backend:
            found = self._denoised(backend, alignment.data, noise)
        return alignment.trajectories([scaler.inverse(own) for own in found])

    @capability
    def log_likelihood(
        self,
        data: Trajectories,
        *,
        method: str = "auto",
        steps: int = 300,
        every: int = 1,
        seed: int = 0,
    ) -> Likelihood:
        """Score each state given the past. A low value marks an anomaly.

        Args:
            data: the trajectories. The score never adapts to them.
            method: `forecast` takes the columns to be independent around `predict`. A model that
                was trained as a density has `exact` or `reverse-ais`, and `auto` prefers those.
            steps: the steps of the annealing.
            every: an RBM scores only one row in so many, still given all before it.
            seed: the seed of the annealing, or of a particle filter.

        Returns:
            A `Likelihood` with a value for each row.

        Example:
            >>> data = bd.Trajectories([np.random.default_rng(0).normal(size=100).cumsum()])
            >>> bd.create("arx").fit(data).log_likelihood(data).values[0].shape
            (100,)
        """
        options = StepLikelihoodOptions(method=method, steps=steps, every=every, seed=seed)
        data, schema, bands = self._forecastable(data).data, self.schema, self._bands()
        signals, scaler = self._signals(data), schema.states.scaler
        with self._computing() as backend:
            found = self._log_density(backend, data, options)
            if found is None:
                values = [
                    independent_terms(
                        signals.states[index] - own.mean,
                        None if schema.is_binary else bands.calibrated(own, signals.unknown(index)),
                    )
                    for index, own in enumerate(self._one_step(backend, data))
                ]
                found = Likelihood.of(values, "forecast")
        log_scales = np.log(scaler.scale[scaler.kept])
        return found.shifted(
            [
                departures(scaler, piece, schema.is_image)
                - ~np.isnan(piece[:, scaler.kept]) @ log_scales
                for piece in data.states
            ]
        )

    def linearise(self, states: Any = None, actions: Any = None) -> Linearisation:
        self._require_calibration()
        if not (reason := obstacle(self.schema)):
            with self._computing(double=self._is_small) as backend:
                delay = getattr(self.options, "input_delay", 1)
                own = Lineariser(self._coasting(backend), self._bands(), self.min_warmup, delay)
                if not (reason := own.obstacle()):
                    return own.about(states, actions)
        raise UnsupportedCallError(f"This {self.name} cannot be linearised: {reason}.")

    def alarms(
        self,
        data: Trajectories,
        false_alarm_rate: float = FALSE_ALARM_RATE,
        *,
        reference: Trajectories | None = None,
    ) -> Alarms:
        limits = {"least": 0, "most": 0.5, "positive": True}
        rate, schema = checked("false_alarm_rate", float, limits, false_alarm_rate), self.schema
        if schema.is_image or schema.is_binary:
            raise UnsupportedCallError(
                "Alarms are for sensors, not images or bits. Use log_likelihood."
            )
        calibration, scaler = self._calibration(), schema.states.scaler
        sums = calibration.sums
        if reference is not None:
            sums = alarms.fit_sums(self._residuals(self._forecastable(reference).data)[1])
        elif sums is None:
            sums = alarms.assumed_sums(calibration.growth.max(axis=0))
        alignment, residuals, levels = self._forecastable(data), [], []
        for states, mean, scores in zip(
            alignment.data.states, *self._residuals(alignment.data), strict=True
        ):
            residual = states - scaler.inverse(mean)
            # A column that was constant in training is in alarm whenever it is not.
            level = np.where(np.abs(residual) > 1e-6 * np.abs(scaler.low), np.inf, 0 * residual)
            level[:, scaler.kept] = alarms.levels(scores, sums, rate)
            residuals.append(alignment.states(residual))
            levels.append(alignment.states(level))
        return Alarms(residuals, levels, rate)

    def to_onnx(self, path: str | PathLike[str], force: bool = False) -> None:
        self._require_calibration()
        schema, file = self.schema, Path(path).expanduser()
        if schema.is_image or schema.is_binary or not (step := self._exported_step()):
            raise UnsupportedCallError(
                f"This {self.name} cannot be exported. These can, if their states are not images "
                f"or bits: {export.MODELS}."
            )
        holds_data = file.is_file() and file.stat().st_size and not storage.is_stream(file)
        if holds_data and not (force or export.is_export(file)):
            raise InputError(
                f"{file} exists, and is not an ONNX file that boltzdyn wrote. Choose another "
                "name, or give force=True."
            )
        delay = getattr(self.options, "input_delay", 1)
        export.write_onnx(file, self.name, schema, step, delay, self.min_warmup)

    def _residuals(self, data: Trajectories) -> tuple[list[Array], list[Array]]:
        """One-step means, and their errors over deviations that no fault can widen."""
        signals, bands, scores = self._signals(data), self._bands(), []
        with self._computing(double=self._is_small) as backend:
            predictions = self._one_step(backend, data)
        for index, own in enumerate(predictions):
            variance = bands.calibrated(own, signals.unknown(index))
            scores.append((signals.states[index] - own.mean) / np.sqrt(variance))
        return [own.mean for own in predictions], scores

    def _require_calibration(self) -> None:
        if self.schema and not self.calibrations:
            raise BoltzdynError("This model's training did not finish, so it cannot forecast.")

    def _usable(self, data: Trajectories, needs_actions: bool = True) -> Alignment:
        """New data, checked for a finished model."""
        self._require_calibration()
        alignment, schema = self._align(data, needs_actions=needs_actions), self.schema
        named = {"state": (None if schema.is_image else schema.states, alignment.data.states)}
        named["action"] = schema.actions, alignment.data.actions or []
        for kind, (columns, pieces) in named.items():
            for index in moved_constants(columns.scaler, pieces)[:1] if columns else ():
                assert columns
                warnings.warn(
                    f"The {kind} {columns.label(index)} was always {columns.scaler.low[index]:g} "
                    "in training, so forecasts take no account of its changes.",
                    ExtrapolationWarning,
                    stacklevel=4,
                )
        return alignment

    def _forecastable(self, data: Trajectories, needs_actions: bool = True) -> Alignment:
        alignment = self._usable(data, needs_actions)
        self._require_steps(data, "data")
        return alignment

    def _require_steps(self, data: Trajectories, name: str) -> None:
        if max(map(len, data.states)) <= self.min_warmup:
            raise InputError(
                f"No trajectory of {name} has the {self.min_warmup + 1} rows of one step. Shorten "
                "the history, or give more rows."
            )

    def _plan(
        self, data: Trajectories, warmup: int | None, samples: int, seed: int
    ) -> tuple[Alignment, dict[int, list[int]], SimulationOptions]:
        """The data, the trajectories that run freely after each warm-up, and the options."""
        alignment, lead = self._usable(data), self.min_warmup
        given = lead if warmup is None else warmup
        settings = SimulationOptions(warmup=given, samples=samples, seed=seed)
        if settings.warmup < lead:
            raise InputError(f"warmup must be at least {lead}, the model's history, not {warmup}.")
        warmups: dict[int, list[int]] = {}
        for index, states in enumerate(self.schema.scaled_states(alignment.data)):
            known = int(np.flatnonzero(~np.isnan(states).all(axis=1)).max(initial=-1)) + 1
            rows = max(known, lead) if warmup is None and known < len(states) else settings.warmup
            if rows < len(states):
                warmups.setdefault(rows, []).append(index)
                self._warn_if_start_unknown(states[:rows])
        if not warmups:
            raise InputError(f"No trajectory has more rows than the warmup of {settings.warmup}.")
        # The runs of an image are summed up as they go, so only their windows take room.
        rows = (
            lead + 1 if self.schema.is_image and not self.entry.gaps else max(map(len, data.states))
        )
        if (values := settings.samples * rows * self.schema.states.scaler.width) > MOST_VALUES:
            raise InputError(
                f"{settings.samples} samples of this run hold {values:,} values, and the limit is "
                f"{MOST_VALUES:,}. Ask for fewer samples."
            )
        return alignment, warmups, settings

    def _warn_if_start_unknown(self, states: Array) -> None:
        missing = np.isnan(states[len(states) - self.min_warmup :])
        if len(missing) and (missing[-1].all() or missing.all(axis=0).any()):
            result = "a guess, with a wider band" if self.entry.gaps else "NaN"
            message = f"A state is missing at the end of a warm-up, so the run from it is {result}."
            warnings.warn(message, TrainingWarning, stacklevel=4)

    def _adaptations(
        self, backend: Backend, data: Trajectories, rows: int, seed: int
    ) -> list[Adaptation]:
        """Each trajectory's running scale of errors after so many rows."""
        bands = self._bands()
        start = bands.calibration.adaptation(self.schema.is_image)
        if rows <= self.min_warmup or not start.memory:
            return [start] * len(data)
        past = data.excerpt([(index, 0, rows) for index in range(len(data))])
        signals, predictions = self._signals(past), self._one_step(backend, past, seed)
        return [_adapted(bands, signals, index, own)[2] for index, own in enumerate(predictions)]

    def _forecast(
        self,
        alignment: Alignment,
        means: Sequence[Array],
        variances: Sequence[Array],
    ) -> Forecast:
        scaler, pairs = self.schema.states.scaler, zip(means, variances, strict=True)
        return Forecast(
            alignment.trajectories([scaler.inverse(mean) for mean in means]),
            [alignment.states(scaler.inverse_std(np.sqrt(v + 0 * m))) for m, v in pairs],
            self._calibration().scores,
        )

    def _filled(self, alignment: Alignment, estimates: Sequence[Array]) -> list[Array]:
        """The user's states, with some estimates in the model's units in their gaps."""
        scaler, pairs = (
            self.schema.states.scaler,
            zip(alignment.data.states, estimates, strict=True),
        )
        return alignment.trajectories(
            [np.where(np.isnan(p), scaler.inverse(x), p) for p, x in pairs]
        )


def _adapted(
    bands: Bands, signals: Signals, index: int, prediction: Prediction
) -> tuple[Array, Array, Adaptation]:
    """A trajectory's calibrated variances, their factors from the errors, and the state after."""
    variance = bands.calibrated(prediction, signals.unknown(index))
    start = bands.calibration.adaptation(bands.schema.is_image)
    return variance, *start.after(signals.states[index] - prediction.mean, variance)
