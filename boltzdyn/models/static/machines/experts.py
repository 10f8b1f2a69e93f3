"""Hidden units that gate the precision of filtered visible units (the review's Eq. 26–29).

    F(v) = F of a Gaussian RBM + the gates' energy in y = ½ (vᵀR)²

Given the gates, v has a full covariance, so chains move by Hamiltonian Monte Carlo on F.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from boltzdyn.energy import arrays
from boltzdyn.energy.arrays import Beta, Weight, heated, row_sums, weighted
from boltzdyn.energy.gaussian_mixture import log_mixture, mixture_cost
from boltzdyn.energy.links import Dense, matrix
from boltzdyn.energy.machine import Machine
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import LOG_TWO_PI, Binary, Gaussian
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

LEAPS = 8
STEPS = math.log(0.1), math.log(1.2)  # each move draws its own, so none needs tuning
LONGEST_FILTER = 100.0
JITTER = 1e-4


def hamiltonian_move(
    states: Array,
    energy: Callable[[Array], Array],
    force: Callable[[Array], Array],
    velocity: Callable[[Array], Array],
    draws: Draws,
) -> Array:
    """With a root A of the inverse mass, `force` is ∂E · Aᵀ, and `velocity` is p · A."""
    choices = draws.uniform(len(states), 2)
    step = np.exp(STEPS[0] + (STEPS[1] - STEPS[0]) * choices[:, :1])
    moved, momentum = states, draws.normal(*states.shape)
    before = energy(states) + row_sums(momentum**2) / 2
    for leap in range(LEAPS + 1):
        momentum -= (step if 0 < leap < LEAPS else step / 2) * force(moved)
        if leap < LEAPS:
            moved = moved + step * velocity(momentum)
    after = energy(moved) + row_sums(momentum**2) / 2
    return np.where(np.log(choices[:, 1:]) < before - after, moved, states)


class Gates(ABC):
    """Functions of the halved squares y, (cases, factors)."""

    @abstractmethod
    def energy(self, squares: Array) -> Array: ...

    @abstractmethod
    def means(self, squares: Array) -> Array: ...

    @abstractmethod
    def precisions(self, squares: Array) -> Array:
        """The energy's gradient by y."""

    @abstractmethod
    def add_gradient(self, squares: Array, weight: Weight) -> None: ...

    def constrain(self) -> None:  # noqa: B027
        """Bring the parameters back within their limits."""


class BinaryGates(Gates):
    """E = −ξᵀc − yᵀPc with P ≤ 0: each unit that is on adds precision along its filters."""

    def __init__(self, store: ParameterStore, factors: int, gates: int) -> None:
        self.units = Binary(store, "gate", gates, bias=2.0)
        near = np.arange(max(factors, gates))
        start = np.zeros((factors, gates))
        start[near % factors, near % gates] = -1
        parameter = Parameter((factors, gates), start=start / -start.sum(axis=0), rate_scale=0.02)
        self.pooling, self.backend = store.declare("gate_pooling", parameter), store.backend

    def energy(self, squares: Array) -> Array:
        return -self.units.log_normaliser(self.backend.product(squares, self.pooling.values))

    def means(self, squares: Array) -> Array:
        return self.units.mean(self.backend.product(squares, self.pooling.values))

    def precisions(self, squares: Array) -> Array:
        return -self.backend.product(self.means(squares), self.pooling.values.T)

    def add_gradient(self, squares: Array, weight: Weight) -> None:
        means = weighted(self.means(squares), weight)
        self.units.add_bias_gradient(means)
        self.pooling.add_product(squares.T, means)

    def constrain(self) -> None:
        """Columns of P sum to −1, as their length could be moved into R."""
        kept = np.minimum(self.pooling.values, 0)
        self.pooling.values[...] = kept / np.maximum(-kept.sum(axis=0), 1e-6)


class GammaGates(Gates):
    """E = Σ c (1 + y) + (1 − γ) log c, which leaves Σ γ log(1 + y). γ stays above `least`."""

    def __init__(self, store: ParameterStore, factors: int, least: float) -> None:
        self.least = least
        self.log_excess = store.declare("gate_log_shape", Parameter((1, factors)))

    @property
    def shape(self) -> Array:
        return self.least + np.exp(self.log_excess.values)

    def energy(self, squares: Array) -> Array:
        return row_sums(self.shape * np.log1p(squares))

    def means(self, squares: Array) -> Array:
        return self.shape / (1 + squares)

    def precisions(self, squares: Array) -> Array:
        return self.means(squares)

    def add_gradient(self, squares: Array, weight: Weight) -> None:
        self.log_excess.add_sums(weighted((self.least - self.shape) * np.log1p(squares), weight))


class Experts(Machine):
    """`means` is Gaussian units, with or without a binary layer above; or None, as in a PoT."""

    is_binary = False

    def __init__(
        self, store: ParameterStore, size: int, factors: int, gates: Gates, means: Stack | None
    ) -> None:
        super().__init__(store)
        self.visible = self.width = size
        self.gates, self.means = gates, means
        parameter = matrix(size, factors, 1.0)
        if means is None:  # the filters must span the space from the start
            parameter = replace(parameter, norms=0.1, start=np.eye(size, factors))
        self._is_fresh = not store.has("filters")
        self.filters = store.declare("filters", parameter)

    def free_energy(self, states: Array, beta: Beta = None) -> Array:
        total = self.gates.energy(self._responses(states) ** 2 / 2)
        total = total + self.means.free_energy(states) if self.means else total
        return total if beta is None else beta * total + (1 - beta) * row_sums(states**2) / 2

    def gradient(self, states: Array, beta: Beta = None) -> Array:
        """∂F/∂v."""
        responses = self._responses(states)
        pulls = responses * self.gates.precisions(responses**2 / 2)
        total = self.backend.product(pulls, self.filters.values.T)
        if self.means:
            total += self.means.gradient(states)
        return total if beta is None else beta * total + (1 - beta) * states

    def sweep(
        self, states: Array, draws: Draws, beta: Beta = None, free: Array | None = None
    ) -> Array:
        product, root = self.backend.product, self._root(beta, free is not None)
        mask = 1.0 if free is None else free
        return hamiltonian_move(
            states,
            lambda own: self.free_energy(own, beta),
            lambda own: product(weighted(self.gradient(own, beta), mask), root.T),
            lambda momentum: weighted(product(momentum, root), mask),
            draws,
        )

    def curvature(self) -> Array:
        """Of F at v = 0, where the gates are stiffest."""
        filters = self.filters.values
        stiffest = self.gates.precisions(self.backend.zeros(1, filters.shape[1]))
        curvature = self.backend.product(filters * stiffest, filters.T)
        return curvature + self.means.curvature() if self.means else curvature

    def add_gradient(self, states: Array, weight: Weight) -> None:
        responses = self._responses(states)
        squares = responses**2 / 2
        self.gates.add_gradient(squares, weight)
        self.filters.add_product(
            states.T, weighted(-responses * self.gates.precisions(squares), weight)
        )
        if self.means:
            self.means.add_gradient(states, weight)

    def features(self, data: Array) -> Array:
        """The mean units, if there are any, and then the gates."""
        parts = [self._mean_probabilities(data), self.gates.means(self._responses(data) ** 2 / 2)]
        return np.concatenate([part for part in parts if part is not None], axis=1)

    def hidden_probabilities(self, data: Array) -> Array | None:
        return self._mean_probabilities(data)  # a gate is meant to be on nearly always

    def start(self, cases: int, draws: Draws) -> Array:
        return draws.normal(cases, self.width)

    def base_log_partition(self) -> float:
        return self.width * LOG_TWO_PI / 2

    def exact_cost(self) -> float:
        if isinstance(self.gates, BinaryGates) and self.means:
            hidden = sum(layer.size for layer in self.means.layers[1:])
            return mixture_cost(self.gates.units.size + hidden, self.width)
        return 1 if self.means is None and self.filters.shape[1] == self.width else math.inf

    def log_partition(self) -> float:
        def host(values: Array) -> Array:
            return self.backend.download(values).astype(float)

        filters = host(self.filters.values)
        if isinstance(self.gates, GammaGates):  # a square R makes the experts independent
            logs = [math.lgamma(g - 0.5) - math.lgamma(g) for g in host(self.gates.shape)[0]]
            return float(sum(logs) + self.base_log_partition() - np.linalg.slogdet(filters)[1])
        assert isinstance(self.gates, BinaryGates) and self.means  # noqa: PT018
        visible, *hidden = self.means.layers
        assert isinstance(visible, Gaussian)
        precision, centre = host(visible.precision)[0], host(visible.bias)[0]
        gains, bias = -host(self.gates.pooling.values), host(self.gates.units.bias)[0]
        pulls = np.zeros((self.width, len(bias)))
        for layer, link in zip(hidden, self.means.links, strict=True):
            assert isinstance(link, Dense)
            gains, bias = np.pad(gains, ((0, 0), (0, layer.size))), np.r_[bias, host(layer.bias)[0]]
            pulls = np.c_[pulls, precision[:, None] * host(link.matrix)]
        total = log_mixture(precision, filters, gains, precision * centre, pulls, bias)
        return float(total - precision @ centre**2 / 2)

    def prepare(self, data: Array) -> None:
        """Whiten the first filters. Small steps would never find a smooth signal's stiff axes."""
        if self._is_fresh:
            variances, axes = np.linalg.eigh(self.backend.product(data.T, data) / len(data))
            floor = max(LONGEST_FILTER**-2, (self.width / len(data)) ** 2)  # few cases tell little
            whitening = axes / np.sqrt(np.maximum(variances, floor)) @ axes.T
            self.filters.values[...] = whitening @ self.filters.values

    def observe(self, data: Array, share: float) -> None:
        """The base is N(0, 1) throughout, and needs no centres."""

    def constrain(self) -> None:
        self.gates.constrain()
        lengths = np.sqrt((self.filters.values**2).sum(axis=0))
        self.filters.values[...] *= LONGEST_FILTER / np.maximum(lengths, LONGEST_FILTER)
        if self.means:
            self.means.constrain()

    def _responses(self, states: Array) -> Array:
        return self.backend.product(states, self.filters.values)

    def _mean_probabilities(self, data: Array) -> Array | None:
        return self.means.hidden_probabilities(data) if self.means else None

    def _root(self, beta: Beta, diagonal: bool) -> Array:
        """A with AᵀA the inverse of the curvature."""
        curvature, identity = self.curvature(), self.backend.upload(np.eye(self.width))
        if beta is not None:  # a ladder's chains share one A, which must suit them all
            highest, lowest = (beta, beta) if isinstance(beta, float) else (1.0, 0.0)
            curvature = heated(curvature, highest) + (1 - lowest) * identity
        scales = identity * curvature.diagonal()
        root = np.linalg.cholesky(2 * scales if diagonal else curvature + JITTER * scales)
        return arrays.packed(np.linalg.inv(root))
