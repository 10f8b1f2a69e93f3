"""The pieces of work that are timed, and boltzdyn's way of doing them."""

from dataclasses import dataclass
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

FRAMES, CHANGING_PIXELS = 55, 880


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

    def data(self) -> tuple[Scaled, Scaled]:
        """States and actions, with 50 transitions a trajectory. Constant pixels are dropped."""
        random = np.random.default_rng(0)
        if self.frames is None:
            shape = self.trajectories, FRAMES
            states = random.standard_normal((*shape, CHANGING_PIXELS), np.float32)
            actions = random.uniform(-2, 2, (*shape, 1))
        else:
            with np.load(Path(self.frames)) as stored:
                chosen = np.arange(self.trajectories) % len(stored["actions"])
                states, actions = stored["states"][chosen], stored["actions"][chosen]
        rows = slice(5 - self.history, None)
        pieces, moves = list(states[:, rows]), list(actions[:, rows])
        return (
            Scaled(pieces, Scaler.fit(pieces, "states", False, True)),
            Scaled(moves, Scaler.fit(moves, "actions", False, False, self.gain)),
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
