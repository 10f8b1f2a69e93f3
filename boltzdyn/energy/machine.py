"""What learning and inference ask of an undirected model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from boltzdyn.energy.arrays import Beta, Weight
from boltzdyn.energy.store import ParameterStore
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

STATES_AT_ONCE = 2**11


class Machine(ABC):
    """A distribution exp(−F(x)) / Z over the states x of a Markov chain.

    A state has `width` columns. The first `visible` are observed; any others are binary hidden
    units that cannot be summed out, as in a DBM. Energies are columns, with a row for each case.
    """

    visible: int
    width: int
    is_binary: bool  # whether all of a state is
    is_replayable = False  # whether its sweeps and gradients make only calls of the back end

    def __init__(self, store: ParameterStore) -> None:
        self.store, self.backend, self.weights = store, store.backend, store.weights

    @abstractmethod
    def free_energy(self, states: Array, beta: Beta = None) -> Array: ...

    @abstractmethod
    def sweep(
        self, states: Array, draws: Draws, beta: Beta = None, free: Array | None = None
    ) -> Array:
        """New states, by a step that keeps the distribution. Only what `free` marks may move."""

    @abstractmethod
    def add_gradient(self, states: Array, weight: Weight) -> None:
        """Add Σ weight · −∂F to the parameters' gradients."""

    @abstractmethod
    def features(self, data: Array) -> Array:
        """The hidden units' means."""

    @abstractmethod
    def start(self, cases: int, draws: Draws) -> Array:
        """Exact draws at β = 0."""

    @abstractmethod
    def base_log_partition(self) -> float:
        """log Z at β = 0."""

    @abstractmethod
    def observe(self, data: Array, share: float) -> None:
        """Move the units' centres by a share of the way to their means on some data."""

    def sweeps(self, states: Array, draws: Draws, count: int) -> Array:
        """The states after so many sweeps."""
        for _ in range(count):
            states = self.sweep(states, draws)
        return states

    def prepare(self, data: Array) -> None:
        """Suit untrained parameters to some data."""
        self.observe(data, 1.0)

    def exact_cost(self) -> float:
        """Roughly how many operations `log_partition` takes."""
        return math.inf

    def log_partition(self) -> float:
        raise TypeError(f"{type(self).__name__} has no exact partition function.")

    def posterior(self, data: Array) -> Array:
        """States whose hidden columns hold their probabilities under mean field."""
        return data

    def complete(self, data: Array, draws: Draws) -> Array:
        """States whose hidden columns are drawn from `posterior`."""
        if self.width == self.visible:
            return data
        states = draws.binary(self.posterior(data))
        states[:, : self.visible] = data
        return states

    def stand_ins(self) -> Array | None:
        """A row of values for gaps, if the machine does not learn to draw them."""
        return None

    def add_data_gradient(self, data: Array, weight: float, draws: Draws) -> None:
        """The positive phase."""
        self.add_gradient(data, weight)

    @property
    def resting_width(self) -> int:
        """The columns in which a chain waits between two updates."""
        return self.width

    def add_gradient_and_rest(self, states: Array, weight: Weight, draws: Draws) -> Array:
        """Also begin a sweep, as far as the gradient has done its work. `wake` finishes it."""
        self.add_gradient(states, weight)
        return states

    def wake(self, resting: Array, draws: Draws) -> Array:
        return self.sweep(resting, draws)

    def add_own_gradient(self, data: Array, draws: Draws) -> None:  # noqa: B027
        """Finish a rule's gradient with what else the model's objective holds."""

    def constrain(self) -> None:  # noqa: B027
        """Bring the parameters back within their limits."""

    def anneal(self, states: Array, draws: Draws, old: float, new: float) -> tuple[Array, Array]:
        """A step of AIS: the gain in log weight, and the next states."""
        gain = self.free_energy(states, old) - self.free_energy(states, new)
        return gain, self.sweep(states, draws, new)

    def flip_gaps(self, states: Array) -> Array:
        """For each binary column, how much F rises when it alone is flipped."""
        gaps, energy = self.backend.empty(*states.shape), self.free_energy(states)
        for column in range(states.shape[1]):
            flipped = states.copy()
            flipped[:, column] = 1 - states[:, column]
            gaps[:, column : column + 1] = self.free_energy(flipped) - energy
        return gaps

    def hidden_probabilities(self, data: Array) -> Array | None:
        """The probabilities of its binary hidden units, if it has any."""
        return self.features(data)


def count_states(radices: Sequence[int]) -> float:
    return 2.0 ** min(sum(map(math.log2, radices)), 1000)


def all_digits(radices: Sequence[int], at_once: int = STATES_AT_ONCE) -> Iterator[Array]:
    """On the host, every combination of digits: (some combinations, digits) at a time."""
    fast = 0
    while fast < len(radices) and math.prod(radices[: fast + 1]) <= max(at_once, radices[0]):
        fast += 1
    digits = np.zeros((math.prod(radices[:fast]), len(radices)), np.int32)
    digits[:, :fast] = list(np.ndindex(*radices[:fast]))
    for slow in np.ndindex(*radices[fast:]):
        digits[:, fast:] = slow
        yield digits.copy()
