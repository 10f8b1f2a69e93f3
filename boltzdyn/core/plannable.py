"""What a model of motion hands to a planner, and the reward that it learns for one."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from boltzdyn.core.calibrated import CalibratedModel
from boltzdyn.core.dynamics import Belief, History
from boltzdyn.core.model import TrainingSets
from boltzdyn.core.rewards import RewardCases, RewardModel
from boltzdyn.core.simulators import KernelSimulator, Simulator, SteppedSimulator, forecast_variance
from boltzdyn.data.schema import Schema
from boltzdyn.errors import BoltzdynError
from boltzdyn.storage import Groups
from boltzdyn.training.phases import Training
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.portable import Array

PLANNING_SAMPLES = 4  # noisy runs for each plan, where its uncertainty is wanted


@dataclass(frozen=True)
class Plant:
    """A system as a planner knows it. Later fits of the model leave it as it is.

    Attributes:
        lead: the rows of history that the simulator needs.
        delay: the rows until an action takes effect.
        reward: of (latest features, (runs, rows, features), (runs, rows, actions)), if known.
        variance: of the runs from (belief, latest features, inputs), unless features are latent.
        computing: the context in which to call all these.
    """

    schema: Schema
    simulator: Simulator
    lead: int
    delay: int
    reward: Callable[[Array, Array, Array], Array] | None
    variance: Callable[[Belief, Array, Array], Array] | None
    computing: Callable[[], AbstractContextManager[object]]


class PlannableModel(CalibratedModel):
    """The part of `MotionModel` that serves a `Controller`."""

    _reward: RewardCases | RewardModel | None = None

    @property
    def _is_small(self) -> bool:
        """Whether it forecasts in float64, in which an optimiser's finite differences work."""
        return False

    def _latent_simulator(self, backend: Backend, needs_examples: bool) -> Simulator | None:
        """One that decodes no states, if it has one; and only one with `examples` if so asked."""
        return None

    def _learn_latent(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        """After all other training, whatever that simulator needs."""

    def plant(self, *, states: bool = False, uncertain: bool = False) -> Plant:
        """What `Controller` plans in, on the model's present device.

        Args:
            states: whether the simulator's features must be the states.
            uncertain: whether the planner will ask how uncertain its runs are.
        """
        if self.schema and not self.calibrations:
            raise BoltzdynError("This model's training did not finish, so it cannot plan.")
        # Threads or a GPU would cost a small model more at each call than its runs take.
        is_small = self._is_small and self.device != "cuda"
        with self._computing(open_backend("cpu", 1) if is_small else None) as backend:
            latent = None if states else self._latent_simulator(backend, uncertain)
            simulator, variance = (latent, None) if latent else self._state_simulator(backend)
            reward = None if states else self._reward_model()
        lead, delay = max(self.min_warmup, 1), getattr(self.options, "input_delay", 1)
        computing: Any = partial(self._computing, backend)
        if is_small and isinstance(simulator, KernelSimulator):
            computing = nullcontext  # it has no threads to limit
        return Plant(self.schema, simulator, lead, delay, reward, variance, computing)

    def _state_simulator(self, backend: Backend) -> tuple[Simulator, Callable[..., Array]]:
        sampling, bands, schema = self._sampling(PLANNING_SAMPLES, 0), self._bands(), self.schema
        dynamics = self._dynamics(backend, sampling)
        std = np.broadcast_to(bands.familiar[0][2], schema.size)
        simulator: Simulator = SteppedSimulator(dynamics, std)
        if model := dynamics.window_model():
            rows, labels = max(self.min_warmup, 1), np.ones((1, max(len(schema.classes), 1)))
            blank = (np.zeros((1, rows, width)) for width in (schema.size, schema.action_size))
            belief = dynamics.start(History(next(blank), next(blank), np.ones((1, rows)), labels))
            lags = belief["states"].shape[2], belief["inputs"].shape[1]
            simulator = KernelSimulator(backend, model.weights, sampling.bounds, std, *lags)
        return simulator, partial(forecast_variance, dynamics, bands)

    def _reward_model(self) -> RewardModel | None:
        if isinstance(self._reward, RewardCases):
            return self._reward.fitted
        return self._reward

    def _train(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        """A warm start on data that teaches no reward keeps the old one, if its features stay."""
        old, self._reward = self._reward, None
        super()._train(backend, sets, training)
        if not self.schema.action_size:
            return
        self._learn_latent(backend, sets, training)
        latent = self._latent_simulator(backend, True)
        if sets.data.rewards:
            self._reward = RewardCases.of(self._signals(sets.data), latent, self.min_warmup)
        if self._reward is None and training.start and not latent:
            self._reward = old

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        metadata, groups = super()._stored()
        if self._reward:
            with open_backend("cpu", 1).active():
                reward = self._reward_model()
            groups |= reward.stored() if reward else {}
        return metadata, groups

    def _restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        super()._restore(metadata, groups)
        if "reward" in groups:
            self._reward = RewardModel.restore(groups, self._feature_count, self.schema.action_size)

    @property
    def _feature_count(self) -> int:
        """Of those from which it learns rewards."""
        return self.schema.size
