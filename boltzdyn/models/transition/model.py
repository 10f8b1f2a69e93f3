"""What all transition models share: windows of data in, and a state or an action out."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from boltzdyn.core.dynamics import Prediction
from boltzdyn.core.ensemble import Sampling
from boltzdyn.core.model import TrainingSets, capability
from boltzdyn.core.motion import MotionModel
from boltzdyn.core.simulators import Simulator
from boltzdyn.data.gaps import held
from boltzdyn.data.scaling import Scaled, Scaler
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError, unknown
from boltzdyn.models.transition.baseline_runs import BaselineSimulator
from boltzdyn.models.transition.categorical import LEAST_PROBABILITY, Categorical
from boltzdyn.models.transition.dynamics import TransitionDynamics, learned_states
from boltzdyn.models.transition.fitting import Fitting
from boltzdyn.models.transition.leverage import Leverage
from boltzdyn.models.transition.options import PredictionErrorOptions
from boltzdyn.models.transition.predictor import TARGETS, Predictor, Target, TransitionNetwork
from boltzdyn.models.transition.windows import Transitions
from boltzdyn.options import HistoryOptions
from boltzdyn.registry import CLOSED_FORM
from boltzdyn.storage import Groups, check_shapes
from boltzdyn.training.phases import Training
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

Shapes = Mapping[str, tuple[int, ...]]
# The energy has a layer for the action, so a system without one gets a column that is always 0.
NO_ACTION = Scaler(*np.array([[0.0], [1.0], [0.0], [1.0], [-1.0], [1.0]]))


class TransitionModel(MotionModel):
    """Predicts the next state, and infers the action between two states."""

    options: HistoryOptions
    _leverages: Mapping[Target, Leverage]
    _quick_simulator: type[BaselineSimulator] | None = None
    _most_transitions = 0  # in any fit that led to the present weights

    @abstractmethod
    def _predictor(self, weights: Mapping[str, Weights], cases: int) -> Predictor:
        """The model's computation for batches of one size."""

    @abstractmethod
    def _shapes(self, states: int, actions: int) -> Shapes:
        """Of its parameters."""

    @abstractmethod
    def _fit(self, fitting: Fitting) -> None:
        """Find the parameters, and leave them in `fitting.training.arrays`."""

    @property
    def min_warmup(self) -> int:
        return self.options.history + max(self.options.input_delay - 1, 0)

    @capability
    def reconstruct(self, data: Trajectories, target: Target = "state") -> list[Array]:
        """Run mean field from the true value of each state or action.

        Args:
            data: the trajectories.
            target: `state` or `action`.

        Returns:
            An array for each trajectory, aligned with its rows.

        Example:
            >>> data = bd.Trajectories(*np.random.default_rng(0).normal(size=(2, 1, 60, 2)))
            >>> model = bd.create("frbm", hidden=4).fit(data, epochs=1)
            >>> model.reconstruct(data, "action")[0].shape
            (60, 2)
        """
        if target not in TARGETS:
            raise unknown("target", target, TARGETS)
        if target == "action" and not self.schema.action_size:
            raise InputError(f"This {self.name} was trained without actions, so it has none.")
        alignment = self._forecastable(data)
        with self._computing() as backend:
            transitions = self._transitions(backend, alignment.data)
            means = np.full((transitions.ends[-1], len(transitions.scalers[target].kept)), np.nan)
            for rows, _, mean in self._inferences(transitions, target, reconstruct=True):
                means[rows] = mean
        pieces = np.split(transitions.scalers[target].inverse(means), transitions.ends[:-1])
        return (
            alignment.trajectories(pieces)
            if target == "state"
            else [*map(alignment.actions, pieces)]
        )

    def _learn(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        self._leverages, data = {}, self._transitions(backend, sets.data)
        validation, monitor = (
            self._transitions(backend, own) if own else None
            for own in (sets.validation, sets.monitor)
        )
        targets = TARGETS if self.schema.action_size else TARGETS[:1]
        options, earlier = training.options, self._most_transitions if training.start else 0
        self._most_transitions = max(earlier, len(data.positions()))
        if isinstance(options, PredictionErrorOptions):
            options = options.suited_to(self._most_transitions, self.schema.is_image)
        self._fit(Fitting(training, options, data, validation, monitor, targets))
        network = TransitionNetwork(backend, training.arrays, self._predictor)
        self._leverages = {own: Leverage.fit(network, own, self._steps, data) for own in targets}

    def _dynamics(self, backend: Backend, sampling: Sampling) -> TransitionDynamics:
        parts = self._network(backend), self._leverages["state"], self.options.history, self._steps
        return TransitionDynamics(sampling, *parts, self.schema.is_image)

    def _state_simulator(self, backend: Backend) -> tuple[Simulator, Callable[..., Array]]:
        simulator, variance = super()._state_simulator(backend)
        if self._quick_simulator:
            bounds = self._sampling(0, 0).bounds
            simulator = self._quick_simulator(backend, self._arrays, bounds, simulator.std)
        return simulator, variance

    def _one_step(self, backend: Backend, data: Trajectories, seed: int = 0) -> list[Prediction]:
        if self.schema.actions and data.actions:
            centre = self.schema.actions.scaler.centre
            data = data.replace(actions=[_held(piece, centre) for piece in data.actions])
        return self._predictions(self._transitions(backend, data), "state")

    def _inferred_actions(self, backend: Backend, data: Trajectories) -> list[Prediction]:
        """Earlier actions that are missing are inferred too, pass by pass."""
        assert self.schema.actions
        assert data.actions
        scaler, given, history = self.schema.actions.scaler, data.actions, self.options.history
        actions = [_held(piece, scaler.centre) for piece in given]
        needed = (own[: len(own) - 1 - self.options.input_delay, scaler.kept] for own in given)
        for _ in range(
            2 * history if history > 1 and any(np.isnan(a).any() for a in needed) else 1
        ):
            transitions = self._transitions(backend, data.replace(actions=actions))
            found = self._predictions(transitions, "action")
            means = (scaler.inverse(own.mean) for own in found)
            actions = [
                np.where(np.isnan(own) & ~np.isnan(mean), mean, before)
                for own, mean, before in zip(given, means, actions, strict=True)
            ]
        if self.schema.discrete and self._is_learned:
            shares = (scaler.inverse(own.mean)[:, scaler.kept] for own in found)
            logits = (np.log(own.clip(LEAST_PROBABILITY)) for own in shares)
            return [replace(own, logits=x) for own, x in zip(found, logits, strict=True)]
        return found

    def _learned_states(self, backend: Backend, data: Trajectories) -> list[Array]:
        if not self._is_learned:
            return super()._learned_states(backend, data)
        signals, network = self._signals(data), self._network(backend)
        return [
            learned_states(network, states, signals.inputs(index), self.options.history)
            for index, states in enumerate(signals.states)
        ]

    def _categorical(
        self, weights: Mapping[str, Weights], temperature: float = 1.0
    ) -> Categorical | None:
        """The unit for a discrete action, on the device of some weights."""
        if self.schema.choices is None or not self.schema.actions:
            return None
        backend = weights["action_bias"].backend
        return Categorical.of(backend, self.schema.actions.scaler, temperature)

    @property
    def _is_learned(self) -> bool:
        """Whether it has hidden units, unlike the baselines in closed form."""
        return CLOSED_FORM not in self.entry.offers

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        metadata, groups = super()._stored()
        for target, own in self._leverages.items():
            groups[f"{target}_features"] = {"centre": own.centre, "whitener": own.whitener}
        return metadata | {"transitions": self._most_transitions}, groups

    def _restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        super()._restore(metadata, groups)
        self._most_transitions = int(metadata.get("transitions", 0))
        check_shapes(self._arrays, self._shapes(self.schema.size, self.schema.action_size or 1))
        targets = (target for target in TARGETS if target in self.calibrations)
        self._leverages = {own: Leverage(**groups[f"{own}_features"]) for own in targets}

    @property
    def _is_small(self) -> bool:
        return self._has_few_weights

    @property
    def _steps(self) -> int:
        """Mean field takes as many steps as the chains did in training; more do worse."""
        return int(self.training.get("k", 1))

    def _network(self, backend: Backend) -> TransitionNetwork[Predictor]:
        return TransitionNetwork(backend, self._arrays, self._predictor)

    def _transitions(self, backend: Backend, data: Trajectories) -> Transitions:
        schema, options = self.schema, self.options
        actions = Scaled([np.zeros((len(piece), 1)) for piece in data.states], NO_ACTION)
        if schema.actions and schema.action_size and data.actions:
            actions = Scaled(data.actions, schema.actions.scaler)
        states = schema.scaled_states(data)
        return Transitions(backend, states, actions, options.history, options.input_delay)

    def _inferences(
        self, transitions: Transitions, target: Target, reconstruct: bool = False
    ) -> Iterator[tuple[Array, Predictor, Array]]:
        """In chunks: the target's rows, the predictor, and the means that it has just inferred."""
        network = self._network(transitions.backend)
        positions = transitions.positions(*(int(reconstruct or own != target) for own in TARGETS))
        rows = positions - (transitions.input_delay if target == "action" else 0)
        for batch in transitions.chunks(positions):
            predictor, (own, rows) = network.clamp(batch), np.split(rows, [batch.size])
            yield own, predictor, predictor.infer(target, self._steps, reconstruct)

    def _predictions(self, transitions: Transitions, target: Target) -> list[Prediction]:
        total, width = transitions.ends[-1], len(transitions.scalers[target].kept)
        mean, variance, leverage = (
            np.full((total, n), np.nan, transitions.backend.dtype) for n in (width, width, 1)
        )
        for rows, predictor, means in self._inferences(transitions, target):
            own = self._leverages[target].prediction(predictor, target, means)
            mean[rows], variance[rows], leverage[rows] = own.mean, own.variance, own.leverage
        parts = (np.split(array, transitions.ends[:-1]) for array in (mean, variance, leverage))
        return [Prediction(*own) for own in zip(*parts, strict=True)]


def _held(actions: Array, centre: Array) -> Array:
    return np.where(np.isnan(actions), held(actions - centre) + centre, actions)
