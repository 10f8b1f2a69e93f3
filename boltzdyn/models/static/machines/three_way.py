"""The joint gated RBM of the fRBM paper: E = −Σ w_ijk x_i y_j h_k − the biases' terms.

A state is x and then y. The hidden units are summed out, and any two layers make the third's units
independent.
"""

from abc import ABC, abstractmethod

import numpy as np

from boltzdyn.energy.arrays import Beta, Weight, log_sum_exp, packed, weighted
from boltzdyn.energy.links import Dense
from boltzdyn.energy.machine import Machine, all_digits, count_states
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

Sizes = tuple[int, int, int]  # of x, y and h


class Interaction(ABC):
    """A term that is linear in each of three layers. A layer's input is its gradient by that."""

    @abstractmethod
    def to_hidden(self, x: Array, y: Array) -> Array: ...

    @abstractmethod
    def to_visible(self, x: Array, y: Array, h: Array) -> tuple[Array, Array]:
        """The inputs of x given y and h, and those of y given x and h."""

    @abstractmethod
    def add_gradient(self, x: Array, y: Array, h: Array) -> None: ...


class FullTensor(Interaction):
    """Eq. 11. The weights have a row for each pair (i, j)."""

    def __init__(self, store: ParameterStore, sizes: Sizes) -> None:
        self.link = Dense(store, "tensor", (sizes[0] * sizes[1], sizes[2]), False)

    def to_hidden(self, x: Array, y: Array) -> Array:
        return self.link.up(_pairs(x, y))

    def to_visible(self, x: Array, y: Array, h: Array) -> tuple[Array, Array]:
        weights = self.link.down(h).reshape(len(h), x.shape[1], y.shape[1])
        return (weights * y[:, None]).sum(axis=2), (weights * x[..., None]).sum(axis=1)

    def add_gradient(self, x: Array, y: Array, h: Array) -> None:
        self.link.add_gradient(_pairs(x, y), h)


class Factors(Interaction):
    """Eq. 12: w_ijk = Σ_f X_if Y_jf H_kf."""

    def __init__(self, store: ParameterStore, sizes: Sizes, factors: int) -> None:
        self.x, self.y, self.h = (
            Dense(store, f"{name}_factors", (size, factors), False, 1.0)
            for name, size in zip(("x", "y", "hidden"), sizes, strict=True)
        )

    def to_hidden(self, x: Array, y: Array) -> Array:
        return self.h.down(self.x.up(x) * self.y.up(y))

    def to_visible(self, x: Array, y: Array, h: Array) -> tuple[Array, Array]:
        gates = self.h.up(h)
        return self.x.down(self.y.up(y) * gates), self.y.down(self.x.up(x) * gates)

    def add_gradient(self, x: Array, y: Array, h: Array) -> None:
        of_x, of_y, of_h = self.x.up(x), self.y.up(y), self.h.up(h)
        self.x.add_gradient(x, of_y * of_h)
        self.y.add_gradient(y, of_x * of_h)
        self.h.add_gradient(h, of_x * of_y)


class ThreeWay(Machine):
    """`factors` is 0 for the full tensor."""

    is_binary = True

    def __init__(self, store: ParameterStore, sizes: Sizes, factors: int) -> None:
        super().__init__(store)
        self.cut, self.visible = sizes[0], sizes[0] + sizes[1]
        self.width, self.units = self.visible, Binary(store, "visible", self.visible)
        self.hidden = Binary(store, "hidden", sizes[2])
        self.interaction = Factors(store, sizes, factors) if factors else FullTensor(store, sizes)
        self._is_x = self.backend.upload(np.arange(self.width) < self.cut, bool)

    def free_energy(self, states: Array, beta: Beta = None) -> Array:
        summed = self.hidden.log_normaliser(self._hidden_inputs(states), beta)
        return self.units.energy(states, beta) - summed

    def sweep(
        self, states: Array, draws: Draws, beta: Beta = None, free: Array | None = None
    ) -> Array:
        """aCD's step: h, one visible layer, h again, and the other. Each case draws its order.

        x and y cannot move at once, as each is drawn given the other.
        """
        is_first = (draws.binary(self.backend.zeros(len(states), 1) + 0.5) > 0) == self._is_x
        for moves in (is_first, ~is_first):
            hidden = self.hidden.draw(self._hidden_inputs(states), draws, beta)
            inputs = np.concatenate(self.interaction.to_visible(*self._split(states), hidden), 1)
            drawn = self.units.draw(inputs, draws, beta)
            states = np.where(moves if free is None else moves & free, drawn, states)
        return states

    def add_gradient(self, states: Array, weight: Weight) -> None:
        hidden = weighted(self.features(states), weight)
        self.units.add_bias_gradient(weighted(states, weight))
        self.hidden.add_bias_gradient(hidden)
        self.interaction.add_gradient(*self._split(states), hidden)

    def features(self, data: Array) -> Array:
        return self.hidden.mean(self._hidden_inputs(data))

    def start(self, cases: int, draws: Draws) -> Array:
        return self.units.draw(self.backend.zeros(cases, self.width), draws, 0.0)

    def base_log_partition(self) -> float:
        layers, zeros = (self.units, self.hidden), self.backend.zeros
        return sum(float(own.log_normaliser(zeros(1, own.size), 0.0)[0, 0]) for own in layers)

    def exact_cost(self) -> float:
        weights = sum(own.values.size for own in self.weights.values())
        return count_states(self.units.radices) * weights

    def log_partition(self) -> float:
        parts = (self.free_energy(self.backend.upload(s)) for s in all_digits(self.units.radices))
        return float(np.logaddexp.reduce([float(log_sum_exp(-own, 0)[0, 0]) for own in parts]))

    def prepare(self, data: Array) -> None:
        super().prepare(data)
        if self.units.is_fresh:
            self.units.fit_bias()

    def observe(self, data: Array, share: float) -> None:
        self.units.observe(data, share)
        self.hidden.observe(self.features(data), share)

    def _split(self, states: Array) -> tuple[Array, Array]:
        return packed(states[:, : self.cut]), packed(states[:, self.cut :])

    def _hidden_inputs(self, states: Array) -> Array:
        return self.interaction.to_hidden(*self._split(states))


def _pairs(x: Array, y: Array) -> Array:
    return (x[..., None] * y[:, None]).reshape(len(x), -1)
