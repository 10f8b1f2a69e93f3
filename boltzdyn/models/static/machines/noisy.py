"""Units that add noise and then bend it. They can be drawn, but belong to no joint density."""

import math
from collections.abc import Callable

import numpy as np

from boltzdyn.energy import arrays
from boltzdyn.energy.arrays import Beta, Weight, weighted
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Units
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(9)
QUADRATURE = list(zip(_NODES.tolist(), (_MASSES / _MASSES.sum()).tolist(), strict=True))
EDGE = 1 - 1e-6  # keeps the logarithms of G finite
LOG_SLOPES = math.log(0.05), math.log(50)


class NoisyRelu(Units):
    """max(0, x + noise of variance sigmoid(x)) (Nair and Hinton 2010)."""

    def mean(self, inputs: Array, beta: Beta = None) -> Array:
        total, std = self._moments(inputs)
        score = (total / std).clip(-10, 10)
        density = np.exp(-(score**2) / 2) / math.sqrt(2 * math.pi)
        return np.maximum(total * self.backend.normal_cdf(score) + std * density, 0)

    def draw(self, inputs: Array, draws: Draws, beta: Beta = None) -> Array:
        total, std = self._moments(inputs)
        return np.maximum(total + std * draws.normal(*total.shape), 0)

    def _moments(self, inputs: Array) -> tuple[Array, Array]:
        total = inputs + self.bias
        return total, np.sqrt(arrays.sigmoid(self.backend, total))


class NoisySigmoid(Units):
    """The review's Eq. 40 between −1 and 1: s = tanh(a · (x + noise) / 2), with learned slopes a.

    Its slopes follow Eq. 48, with the averages taken of G(s) = ∫₀ˢ φ⁻¹ and not of its limits.
    """

    def __init__(self, store: ParameterStore, name: str, size: int, noise: float) -> None:
        super().__init__(store, name, size)
        self.noise = noise
        self.log_slopes = store.declare(f"{name}_log_slope", Parameter((1, size)))

    def mean(self, inputs: Array, beta: Beta = None) -> Array:
        return self._average(lambda state: state, inputs)

    def draw(self, inputs: Array, draws: Draws, beta: Beta = None) -> Array:
        return self._bend(inputs + self.noise * draws.normal(*inputs.shape))

    def fit_bias(self) -> None:
        self.biases.values[...] = 2 * np.arctanh(self.centre.values.clip(-EDGE, EDGE))

    def add_gradient(self, state: Array, inputs: Callable[[], Array], weight: Weight) -> None:
        self._add(state, integral_of_inverse(state), weight)

    def add_mean_gradient(self, mean: Array, inputs: Array, weight: Weight) -> None:
        self._add(mean, self._average(integral_of_inverse, inputs), weight)

    def constrain(self) -> None:
        self.log_slopes.values[...] = self.log_slopes.values.clip(*LOG_SLOPES)

    def _bend(self, inputs: Array) -> Array:
        return np.tanh(np.exp(self.log_slopes.values) * (inputs + self.bias) / 2)

    def _average(self, function: Callable[[Array], Array], inputs: Array) -> Array:
        terms = [mass * function(self._bend(inputs + self.noise * z)) for z, mass in QUADRATURE]
        return sum(terms[1:], terms[0])

    def _add(self, state: Array, integral: Array, weight: Weight) -> None:
        self.add_bias_gradient(weighted(state, weight))
        self.log_slopes.add_sums(weighted(integral * np.exp(-self.log_slopes.values), weight))


def integral_of_inverse(state: Array) -> Array:
    """G(s), for a slope of 1."""
    inside = state.clip(-EDGE, EDGE)
    return (1 + inside) * np.log1p(inside) + (1 - inside) * np.log1p(-inside)
