"""The fRBM's training at the paper's sizes, and boltzdyn's way of doing it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from boltzdyn import registry
from boltzdyn.data.scaling import Scaled, Scaler
from boltzdyn.models.transition.energy import transition_parameters
from boltzdyn.models.transition.mean_field import MeanField
from boltzdyn.models.transition.options import ContrastiveOptions, FrbmOptions
from boltzdyn.models.transition.predictor import TransitionNetwork
from boltzdyn.models.transition.windows import Transitions
from boltzdyn.training.gradient import GradientPhase
from boltzdyn.training.rule import INITIAL_WEIGHTS, host_random
from boltzdyn_kernels.backend import Backend

FRAMES, LONGEST_HISTORY, CHANGING_PIXELS = 55, 5, 880


@dataclass(frozen=True)
class Work:
    """Epochs at the paper's sizes. Without a file of `frames`, the frames are dense noise."""

    rule: str = "smccd"
    history: int = 5
    gain: float = 5.0
    frames: str | None = None
    trajectories: int = 300
    batch_size: int = 100

    @property
    def options(self) -> ContrastiveOptions:
        options = registry.rule_options(self.rule, "frbm", {"batch_size": self.batch_size})
        assert isinstance(options, ContrastiveOptions)
        return options

    def pieces(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """States and actions with 50 transitions a trajectory, as a user would hold them."""
        states, actions = self._distinct
        rows, copies = slice(LONGEST_HISTORY - self.history, None), range(1, self._repeats)

        def repeated(whole: np.ndarray) -> list[np.ndarray]:
            blocks = [whole, *(whole.copy() for _ in copies)]
            return [piece[rows] for block in blocks for piece in block][: self.trajectories]

        return repeated(states), repeated(actions)

    def data(self) -> tuple[Scaled, Scaled]:
        """The same without constant pixels, which are the same ones for any `trajectories`."""
        (states, actions), (frames, torques) = self.pieces(), self._distinct
        return (
            Scaled(states, Scaler.fit(frames, "states", False, True)),
            Scaled(actions, Scaler.fit(torques, "actions", False, False, self.gain)),
        )

    def trainer(self, backend: Backend) -> GradientPhase:
        """The product's own phase of training, before its first epoch."""
        data, options = Transitions(backend, *self.data(), self.history, 1), self.options
        sizes = FrbmOptions(history=self.history), options, data.states.width, data.actions.width
        parameters, random = transition_parameters(*sizes), host_random(0, INITIAL_WEIGHTS)
        network = TransitionNetwork(
            backend, {n: p.initial(random) for n, p in parameters.items()}, MeanField
        )
        rule = registry.find_rule(self.rule, "frbm").implementation()(options, network)
        return GradientPhase(network, parameters, rule, data)

    @property
    def frame_bytes(self) -> int:
        """Of all trajectories, with any rows that a short history leaves unread."""
        return int(self.trajectories * self._distinct[0][0].nbytes)

    @property
    def _repeats(self) -> int:
        return -(-self.trajectories // len(self._distinct[0]))

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray]:
        if self.frames is None:
            random, shape = np.random.default_rng(0), (self.trajectories, FRAMES)
            states = random.standard_normal((*shape, CHANGING_PIXELS), np.float32)
            return states, random.uniform(-2, 2, (*shape, 1))
        with np.load(Path(self.frames)) as stored:
            return stored["states"], stored["actions"]
