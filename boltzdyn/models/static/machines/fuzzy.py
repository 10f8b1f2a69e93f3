"""Two RBMs that bound one with fuzzy parameters (Chen and others 2015)."""

import numpy as np

from boltzdyn.energy.arrays import Beta, Weight
from boltzdyn.energy.machine import Machine
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

ORDERED = "weights", "visible_bias", "hidden_bias"


class Fuzzy(Machine):
    """F = ½ (F_left + F_right), where no left parameter exceeds its right one."""

    def __init__(self, store: ParameterStore, left: Stack, right: Stack, width: float) -> None:
        super().__init__(store)
        self.sides, self.first_width = (left, right), width
        self.visible, self.width, self.is_binary = left.visible, left.width, left.is_binary
        self._bounds = [(self.weights[f"left_{n}"], self.weights[f"right_{n}"]) for n in ORDERED]

    def free_energy(self, states: Array, beta: Beta = None) -> Array:
        left, right = self.sides
        return (left.free_energy(states, beta) + right.free_energy(states, beta)) / 2

    def sweep(
        self, states: Array, draws: Draws, beta: Beta = None, free: Array | None = None
    ) -> Array:
        """The left RBM's Gibbs step, accepted or not as Metropolis and Hastings say."""
        left, right = self.sides
        proposed = left.sweep(states, draws, beta, free)
        old, new = (
            right.free_energy(s, beta) - left.free_energy(s, beta) for s in (states, proposed)
        )
        return np.where(np.log(draws.uniform(len(states), 1)) < (old - new) / 2, proposed, states)

    def gradient(self, states: Array) -> Array:
        left, right = self.sides
        return (left.gradient(states) + right.gradient(states)) / 2

    def curvature(self) -> Array:
        left, right = self.sides
        return (left.curvature() + right.curvature()) / 2

    def add_gradient(self, states: Array, weight: Weight) -> None:
        for side in self.sides:
            side.add_gradient(states, weight / 2)

    def features(self, data: Array) -> Array:
        """The ends of each hidden unit's interval: all the lower ones, and then the upper."""
        ends = [side.features(data) for side in self.sides]
        return np.concatenate([np.minimum(*ends), np.maximum(*ends)], axis=1)

    def start(self, cases: int, draws: Draws) -> Array:
        return self.sides[0].start(cases, draws)

    def base_log_partition(self) -> float:
        """The sides' bases differ only in their hidden units, which are free of the visible."""
        return sum(side.base_log_partition() for side in self.sides) / 2

    def prepare(self, data: Array) -> None:
        self.sides[0].prepare(data)
        for low, high in self._bounds:
            high.values[...] = low.values + self.first_width / 2
            low.values[...] -= self.first_width / 2
        self.observe(data, 1.0)

    def observe(self, data: Array, share: float) -> None:
        for side in self.sides:
            side.observe(data, share)

    def constrain(self) -> None:
        for side in self.sides:
            side.constrain()
        for low, high in self._bounds:
            middle = (low.values + high.values) / 2
            np.minimum(low.values, middle, out=low.values)
            np.maximum(high.values, middle, out=high.values)
