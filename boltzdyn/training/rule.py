"""What the training loop asks of a learning rule, and gives it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from boltzdyn.options import TrainingOptions
from boltzdyn.training.optimiser import Optimiser
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

INITIAL_WEIGHTS, BATCH_ORDER, LAYER_ORDER = range(3)  # the host's random streams


def host_random(seed: int, stream: int, step: int = 0) -> np.random.Generator:
    """Counter-based draws on the host, so that a resumed run needs no generator's state."""
    return np.random.Generator(np.random.Philox(key=seed, counter=[0, 0, step, stream]))


class TrainingData(Protocol):
    """A data set on the device, whose cases have numbers."""

    backend: Backend

    def training_positions(self, steps_ahead: int) -> Array:
        """The numbers of the cases to learn from, on the host; an error if there is none."""

    def batch(self, positions: Array) -> Any:
        """The cases whose numbers lie on the device."""


@dataclass
class TrainingState:
    data: Any  # the `TrainingData` that the rule was written for
    optimiser: Optimiser
    clock: Array  # the seed and step, on the device
    step: int  # the same step, on the host


class Rule(ABC):
    """Turns a batch into an update.

    A class may declare itself `replayable` if its steps make only calls of the back end, which
    depend on nothing but their `route`. Its subclasses must declare that anew.
    """

    options: TrainingOptions
    steps_ahead = 1  # how many consecutive transitions a case must have
    replayable: ClassVar[bool] = False

    def __init_subclass__(cls, replayable: bool = False) -> None:
        cls.replayable = replayable

    def __init__(self, options: Any, model: Any) -> None:
        self.options = options
        self.arrays: dict[str, Array] = {}  # its own state on the device, kept in checkpoints

    @abstractmethod
    def add_gradient(self, model: Any, batch: Any, state: TrainingState) -> None:
        """Add the direction of improvement, summed over the batch, to the weights' gradients."""

    def route(self, model: Any, state: TrainingState) -> Sequence[Hashable] | None:
        """What the host chooses for the coming step, in each segment between `backend.cut`s.

        None if this step cannot be replayed after all.
        """
        return [None]

    def step(self, model: Any, batch: Any, state: TrainingState) -> None:
        self.add_gradient(model, batch, state)
        state.optimiser.update()
