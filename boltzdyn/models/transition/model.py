"""What all transition models share: scaling, forecasts and storage."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from boltzdyn import registry
from boltzdyn.core.forecast import Forecast
from boltzdyn.core.likelihood import Likelihood
from boltzdyn.core.model import Groups, Model, Shapes, check_shapes, report
from boltzdyn.data.scaling import Scaled, Scaler
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import BoltzdynError, InputError, unknown
from boltzdyn.models.transition.calibration import Spread
from boltzdyn.models.transition.fitting import Fitting
from boltzdyn.models.transition.free_run import FreeRun
from boltzdyn.models.transition.predictor import TARGETS, Predictor, Target, TransitionNetwork
from boltzdyn.models.transition.windows import CHUNK, Transitions
from boltzdyn.options import HistoryOptions, SimulationOptions
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights


class TransitionModel(Model):
    """Predicts the next state, and infers the action between two states."""

    _options: HistoryOptions
    _scalers: dict[Target, Scaler]
    _spreads: dict[Target, Spread]
    _dt: float | None
    _is_image: bool

    @abstractmethod
    def _predictor(self, weights: Mapping[str, Weights], cases: int) -> Predictor:
        """The model's computation for batches of one size."""

    @abstractmethod
    def _shapes(self, states: int, actions: int) -> Shapes:
        """Of its parameters. Kernels check no bounds, so a file must have exactly these."""

    @abstractmethod
    def _learn(self, fitting: Fitting) -> None:
        """Find the parameters, and leave them in `fitting.result`."""

    def fit(
        self,
        data: Trajectories,
        rule: str | None = None,
        *,
        validation: Trajectories | None = None,
        monitor: Trajectories | None = None,
        checkpoint: str | PathLike[str] | None = None,
        checkpoint_seconds: float = 30.0,
        progress: bool | str = True,
        **options: Any,
    ) -> Self:
        """Learn from scratch, and calibrate the spreads.

        Args:
            rule: the learning rule, whose `options` are listed in docs/library.md.
            validation: held-out data for the spreads and for early stopping. Without it the
                spreads are calibrated on `data`, and come out too narrow.
            monitor: data whose errors are kept in `curves`. It changes nothing that is learned.
            checkpoint: a file in which to save the run as it goes, and from which to resume.
            progress: whether to report on standard error every ten seconds; or a label to do
                so under.
        """
        with self._learning(data, rule, options, checkpoint_seconds) as settings:
            self._fit_scalers(data)
            self._spreads = {}
            with self._computing() as backend:
                fitting = Fitting(
                    self._transitions(backend, data),
                    None
                    if validation is None
                    else self._transitions(backend, validation, "validation"),
                    None if monitor is None else self._transitions(backend, monitor, "monitor"),
                    registry.find_rule(self._training["rule"], self.name),
                    settings,
                    self._settings,
                    None if checkpoint is None else Path(checkpoint).expanduser(),
                    checkpoint_seconds,
                    partial(report, progress),
                    self._result,
                )
                self._learn(fitting)
                self._calibrate(backend, fitting.data, fitting.validation or fitting.data)
        return self

    def predict(self, data: Trajectories) -> Forecast:
        """Each state from the states before it and the actions."""
        return self._one_step(data, "state")

    def infer_actions(self, data: Trajectories) -> Forecast:
        """Each action from the states on both sides of it and the earlier actions."""
        return self._one_step(data, "action")

    def log_likelihood(self, data: Trajectories) -> Likelihood:
        """Of each state, as independent Gaussians around `predict`; a low value is an anomaly."""
        return self.predict(data)._log_likelihood(data.states)

    def reconstruct(self, data: Trajectories, target: Target = "state") -> list[Array]:
        """Each state, or action, by mean field that starts from its true value."""
        if target not in TARGETS:
            raise unknown("target", target, TARGETS)
        return self._one_step(data, target, reconstruct=True).mean

    def simulate(
        self, data: Trajectories, warmup: int | None = None, samples: int = 32, seed: int = 0
    ) -> Forecast:
        """Run freely under the actions of `data`, reading no state after the first `warmup`.

        The mean is a run without noise; the spread comes from `samples` runs with noise.
        """
        history, delay = self._options.history, self._options.input_delay
        least = history + max(delay - 1, 0)
        settings = SimulationOptions(
            warmup=least if warmup is None else warmup, samples=samples, seed=seed
        )
        warmup, samples, seed = settings.warmup, settings.samples, settings.seed
        actions = self._checked_actions(data, "data")
        if warmup < least:
            raise InputError(f"warmup must be at least {least}, the model's history, not {warmup}.")
        scaler, first_action = self._scalers["state"], warmup + 1 - history - delay
        means = [np.full(piece.shape, np.nan) for piece in data.states]
        spreads = [piece.copy() for piece in means]
        running = [index for index, piece in enumerate(data.states) if len(piece) > warmup]
        if not running:
            raise InputError(f"No trajectory has more rows than the warmup of {warmup}.")
        with self._computing() as backend:
            run, group = self._free_run(self._network(backend)), max(CHUNK // samples, 1)
            for start in range(0, len(running), group):
                members = running[start : start + group]
                past = np.stack([data.states[i][warmup - history : warmup] for i in members])
                plans = _padded(
                    [actions[i][first_action : len(actions[i]) - delay] for i in members]
                )
                scaled = scaler.forward(past), self._scalers["action"].forward(plans)
                results = run(*scaled, samples, seed + start)
                for index, mean, variance in zip(members, *results, strict=True):
                    defined = np.append(~np.isnan(mean[:, 0]), False)  # up to a missing input
                    steps = min(len(means[index]) - warmup, int(defined.argmin()))
                    rows = slice(warmup, warmup + steps)
                    means[index][rows] = scaler.inverse(mean[:steps])
                    spreads[index][rows] = scaler.inverse_std(np.sqrt(variance[:steps]))
        return Forecast(means, spreads, self._spreads["state"].scores)

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        groups = {f"{target}_scaler": vars(scaler) for target, scaler in self._scalers.items()}
        groups |= {f"{target}_spread": vars(spread) for target, spread in self._spreads.items()}
        return {"dt": self._dt, "is_image": self._is_image}, groups

    def _recall(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        self._dt, self._is_image = metadata["dt"], metadata["is_image"]
        self._scalers = {target: Scaler(**groups[f"{target}_scaler"]) for target in TARGETS}
        calibrated = TARGETS if "state_spread" in groups else ()
        self._spreads = {target: Spread(**groups[f"{target}_spread"]) for target in calibrated}
        widths = {target: len(self._scalers[target].kept) for target in TARGETS}
        check_shapes(self.parameters, self._shapes(*widths.values()))
        for target, scaler in self._scalers.items():
            check_shapes(vars(scaler), dict.fromkeys(vars(scaler), scaler.centre.shape[:1]))
            if calibrated and self._spreads[target].noise.shape != (widths[target],):
                raise ValueError(f"its calibration is not for {widths[target]} {target}s")

    @property
    def _steps(self) -> int:
        """Mean field takes as many steps as the chains did in training; more do worse."""
        return int(self._training.get("k", 1))

    def _network(self, backend: Backend) -> TransitionNetwork[Predictor]:
        return TransitionNetwork(backend, self.parameters, self._predictor)

    def _fit_scalers(self, data: Trajectories) -> None:
        actions, options = _actions_of(data, "data", self.name), self._options
        self._dt, self._is_image = data.dt, data.frame_shape is not None
        self._scalers = {
            "state": Scaler.fit(data.states, "states", options.standardise, self._is_image),
            "action": Scaler.fit(actions, "actions", options.standardise, False, options.gain),
        }

    def _checked_actions(self, data: Trajectories, name: str, fitted: bool = True) -> list[Array]:
        """The actions of data that fits the model."""
        if fitted:
            self._require_fit()
            if not self._spreads:
                raise BoltzdynError("This model's training did not finish, so it cannot forecast.")
        actions = _actions_of(data, name, self.name)
        for target, pieces in zip(TARGETS, (data.states, actions), strict=True):
            if (found := pieces[0].shape[1]) != (known := len(self._scalers[target].centre)):
                raise InputError(f"{name} has {found} {target} columns, and the model {known}.")
        if data.dt and self._dt and not np.isclose(data.dt, self._dt, rtol=1e-3, atol=0):
            raise InputError(f"{name} has the time step {data.dt}, and the model {self._dt}.")
        return actions

    def _transitions(self, backend: Backend, data: Trajectories, name: str = "data") -> Transitions:
        actions = Scaled(self._checked_actions(data, name, fitted=False), self._scalers["action"])
        states = Scaled(data.states, self._scalers["state"])
        return Transitions(
            backend, states, actions, self._options.history, self._options.input_delay
        )

    def _free_run(self, network: TransitionNetwork[Predictor]) -> FreeRun:
        scaler = self._scalers["state"]
        low, high = scaler.forward(scaler.low), scaler.forward(scaler.high)
        margin = 0 if self._is_image else high - low  # pixels have bounds; a plant may go further
        bounds = ((low - margin).astype(np.float32), (high + margin).astype(np.float32))
        return FreeRun(network, self._spreads["state"], self._steps, *bounds, self._is_image)

    def _calibrate(self, backend: Backend, training: Transitions, held_out: Transitions) -> None:
        network = self._network(backend)
        self._spreads = {
            target: Spread.fit(network, target, self._steps, training, held_out)
            for target in TARGETS
        }
        self._free_run(network).calibrate(held_out)

    def _one_step(self, data: Trajectories, target: Target, reconstruct: bool = False) -> Forecast:
        self._checked_actions(data, "data")
        scaler, spread = self._scalers[target], self._spreads[target]
        with self._computing() as backend:
            network, transitions = self._network(backend), self._transitions(backend, data)
            reads = {name: int(reconstruct or name != target) for name in TARGETS}
            positions = transitions.positions(reads["state"], reads["action"])
            means, spreads = np.full((2, transitions.ends[-1], len(scaler.centre)), np.nan)
            rows = positions - (transitions.input_delay if target == "action" else 0)
            for batch in transitions.chunks(positions):
                predictor, (own, rows) = network.clamp(batch), np.split(rows, [batch.size])
                means[own] = scaler.inverse(predictor.infer(target, self._steps, reconstruct))
                if not reconstruct:
                    variance = spread.variance(predictor, target)
                    spreads[own] = scaler.inverse_std(np.sqrt(variance))
        cuts = transitions.ends[:-1]
        return Forecast(np.split(means, cuts), np.split(spreads, cuts), spread.scores)


def _actions_of(data: Trajectories, name: str, model: str) -> list[Array]:
    if not isinstance(data, Trajectories):
        raise InputError(f"{name} must be boltzdyn.Trajectories, not {type(data).__name__}.")
    data.require_even_times(model)
    if data.actions is None:
        raise InputError(f"{name} has no actions, and {model} needs them.")
    return data.actions


def _padded(pieces: list[Array]) -> Array:
    """Pieces stacked, with NaN after the ends of the shorter ones."""
    out = np.full((len(pieces), max(map(len, pieces)), pieces[0].shape[1]), np.nan)
    for row, piece in zip(out, pieces, strict=True):
        row[: len(piece)] = piece
    return out
