"""The general Boltzmann machine: E = −½ sᵀWs − bᵀs, with W symmetric and zero on its diagonal."""

import numpy as np

from boltzdyn.energy.arrays import Beta, Weight, heated, log_sum_exp, row_sums, weighted
from boltzdyn.energy.links import matrix
from boltzdyn.energy.machine import Machine, all_digits, count_states
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.units import sweep_sites

CLAMPED_SWEEPS = 3  # of the hidden units in the positive phase, after a start from mean field
MEAN_FIELD_STEPS = 12


class Lateral(Machine):
    is_binary = True

    def __init__(self, store: ParameterStore, visible: int, hidden: int) -> None:
        super().__init__(store)
        self.visible, self.width = visible, visible + hidden
        self.units = Binary(store, "unit", self.width)
        self.couplings = store.declare("weights", matrix(self.width, self.width, 0.5))
        self._off_diagonal = self.backend.upload(1 - np.eye(self.width))
        self._is_hidden = self.backend.upload(np.arange(self.width) >= visible, bool)

    def free_energy(self, states: Array, beta: Beta = None) -> Array:
        pairs = row_sums(states * self._inputs(states)) / 2
        return self.units.energy(states, beta) - heated(pairs, beta)

    def sweep(
        self, states: Array, draws: Draws, beta: Beta = None, free: Array | None = None
    ) -> Array:
        moved, gains = states.copy(), heated(self.backend.zeros(*states.shape) + 1, beta)
        if free is not None:
            gains = gains * free - ~free
        arguments = self.units.logits(self._inputs(states), beta), self.couplings.values, gains
        self.backend.run(
            sweep_sites, len(moved), moved, *arguments, draws.clock, draws.next_stream()
        )
        return moved

    def add_gradient(self, states: Array, weight: Weight) -> None:
        self.units.add_bias_gradient(weighted(states, weight))
        self.couplings.add_product(states.T, weighted(states, weight / 2))

    def add_data_gradient(self, data: Array, weight: float, draws: Draws) -> None:
        self.add_gradient(self.complete(data, draws), weight)

    def posterior(self, data: Array) -> Array:
        means = self.backend.zeros(len(data), self.width) + 0.5
        means[:, : self.visible] = data
        for _ in range(MEAN_FIELD_STEPS if self.width > self.visible else 0):
            # Half steps, as all units move at once and could swing for ever.
            means += self._is_hidden * (self.units.mean(self._inputs(means)) - means) / 2
        return means

    def complete(self, data: Array, draws: Draws) -> Array:
        states = super().complete(data, draws)
        for _ in range(CLAMPED_SWEEPS if self.width > self.visible else 0):
            states = self.sweep(states, draws, free=self._is_hidden)
        return states

    def features(self, data: Array) -> Array:
        """Without hidden units, each unit's probability given the others."""
        if self.width == self.visible:
            return self.units.mean(self._inputs(data))
        return self.posterior(data)[:, self.visible :]

    def hidden_probabilities(self, data: Array) -> Array | None:
        return self.features(data) if self.width > self.visible else None

    def start(self, cases: int, draws: Draws) -> Array:
        return self.units.draw(self.backend.zeros(cases, self.width), draws, 0.0)

    def base_log_partition(self) -> float:
        return float(self.units.log_normaliser(self.backend.zeros(1, self.width), 0.0)[0, 0])

    def exact_cost(self) -> float:
        return count_states(self.units.radices) * self.width

    def log_partition(self) -> float:
        energies = (
            self.free_energy(self.backend.upload(s)) for s in all_digits(self.units.radices)
        )
        return float(np.logaddexp.reduce([float(log_sum_exp(-e, 0)[0, 0]) for e in energies]))

    def prepare(self, data: Array) -> None:
        self.constrain()
        super().prepare(data)
        if self.units.is_fresh:
            self.units.fit_bias()

    def observe(self, data: Array, share: float) -> None:
        self.units.observe(self.posterior(data), share)

    def constrain(self) -> None:
        values = self.couplings.values
        values[...] = (values + values.T) * self._off_diagonal / 2

    def _inputs(self, states: Array) -> Array:
        return self.backend.product(states, self.couplings.values)
