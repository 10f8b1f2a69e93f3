"""Layers of units.

A layer has an energy of its own, and meets its neighbours through `to_below` and `to_above` of its
state. `inputs` is what those send, without the layer's bias. Arrays are (cases, columns), and
energies are columns.

At an inverse temperature β, the energy is β times the model's plus 1 − β times that of a base:
independent units with the means of the training data.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np

from boltzdyn.energy import arrays
from boltzdyn.energy.arrays import Beta, Weight, packed, row_sums, weighted
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import ParameterStore
from boltzdyn_kernels import elementwise, statistics, units
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

LOG_TWO_PI = math.log(2 * math.pi)
NARROW = 0.3  # a first variance below the data's, so that hidden units have something to explain


class Units(ABC):
    """`size` units. Every `channels`-th shares its parameters, as in a convolution.

    Attributes:
        centre: their mean on the training data; it is measured, not trained.
        shift: a further bias for each case, by which a model is conditioned on the past.
        local_base: the logits of such a model's base, for each case.
        shift_gradient: the gradient by that shift.
        radices: for each part of a state, how many values it can take; None if it is continuous.
    """

    radices: list[int] | None = None
    is_binary = False  # whether states are zeros and ones

    def __init__(
        self,
        store: ParameterStore,
        name: str,
        size: int,
        channels: int | None = None,
        bias: float | None = 0.0,
    ) -> None:
        self.backend, self.size, self.channels = store.backend, size, channels or size
        self.is_fresh = bias is not None and not store.has(f"{name}_bias")
        shape = 1, self.channels
        self.biases = store.declare(
            f"{name}_bias", Parameter(shape, start=bias or 0.0, trained=bias is not None)
        )
        self.centre = store.declare(f"{name}_centre", Parameter((1, size), trained=False))
        self.shift: Array | None = None
        self.shift_gradient: Array | None = None
        self.local_base: Array | None = None

    def shifted(self, shift: Array | None) -> Self:
        """The same units with the same parameters, for one batch of cases."""
        other = object.__new__(type(self))  # copy() would be a tenth of a small model's step
        vars(other).update(vars(self), shift=shift)
        return other

    @property
    def binary_part(self) -> "Units":
        """The units that hold the bias: themselves, or their spikes."""
        return self

    @property
    def width(self) -> int:
        """The columns of a state, and of `inputs`."""
        return self.size

    @property
    def bias(self) -> Array:
        own = self._tiled(self.biases)
        return own if self.shift is None else own + self.shift

    @abstractmethod
    def mean(self, inputs: Array, beta: Beta = None) -> Array: ...

    @abstractmethod
    def draw(self, inputs: Array, draws: Draws, beta: Beta = None) -> Array: ...

    def energy(self, state: Array, beta: Beta = None) -> Array:
        raise TypeError(f"{type(self).__name__} units have no energy to give.")

    def log_normaliser(self, inputs: Array, beta: Beta = None) -> Array:
        """The log of exp(−energy + the coupling to `inputs`), summed over all states."""
        raise TypeError(f"{type(self).__name__} units cannot be summed out.")

    def to_below(self, state: Array) -> Array:
        return state

    def to_above(self, state: Array) -> Array:
        return state

    def gather(self, below: Array | None, above: Array | None) -> Array:
        """The inputs, from those of one or both neighbours."""
        first, *rest = (part for part in (below, above) if part is not None)
        return first + rest[0] if rest else first

    def from_digits(self, digits: Array) -> Array:
        """On the host, the states that have these digits in `radices`."""
        return digits

    def fit_bias(self) -> None:
        """Give lone units the mean `centre`."""
        self.biases.values[...] = self._shared(self.centre.values) * (self.channels / self.size)

    def observe(self, state: Array, share: float) -> None:
        """Move `centre` by a share of the way to the mean of some states."""
        backend, centre = self.backend, self.centre.values
        elementwise.scale(backend, centre, 1 - share)
        mean = packed(state), state.shape[1] - self.size, backend.real(share / len(state)), True
        backend.run(statistics.sum_columns, statistics.strips(self.size), centre, *mean)

    def add_gradient(self, state: Array, inputs: Callable[[], Array], weight: Weight) -> None:
        """Add weight · −∂E for its own parameters, at a state. Few need the `inputs`."""
        self.add_bias_gradient(state, weight)

    def add_mean_gradient(self, mean: Array, inputs: Array, weight: Weight) -> None:
        """The same, averaged over the states that have this mean for these inputs."""
        self.add_gradient(mean, lambda: inputs, weight)

    def add_bias_gradient(self, gradient: Array, weight: Weight = 1.0) -> None:
        self._add_sums(self.biases, gradient, weight)
        if self.shift is not None:
            gradient = weighted(gradient, weight)
            self.shift_gradient = (
                gradient if self.shift_gradient is None else self.shift_gradient + gradient
            )

    def constrain(self) -> None:  # noqa: B027
        """Bring its parameters back within their limits."""

    def _add_sums(self, weights: Weights, gradient: Array, weight: Weight) -> None:
        if isinstance(weight, float):
            weights.add_sums(self._shared(gradient), weight=weight)
        else:
            weights.add_sums(self._shared(weight * gradient))

    def _tiled(self, weights: Weights) -> Array:
        repeats = self.size // self.channels
        return weights.values if repeats == 1 else np.tile(weights.values, (1, repeats))

    def _shared(self, values: Array) -> Array:
        """Sums over the units that share a parameter."""
        if self.size == self.channels:
            return packed(values)
        return values.reshape(len(values), -1, self.channels).sum(axis=1)


class Binary(Units):
    """E = −bias · state, for states of 0 and 1."""

    is_binary = True

    @property
    def radices(self) -> list[int]:  # type: ignore[override]
        return [2] * self.size

    def logits(self, inputs: Array | float, beta: Beta = None) -> Array:
        total = inputs + self.bias
        return total if beta is None else beta * total + (1 - beta) * self._base_logits()

    def mean(self, inputs: Array, beta: Beta = None) -> Array:
        if beta is None and self.shift is None:
            return arrays.biased_sigmoid(self.backend, inputs, self.bias)
        return arrays.sigmoid(self.backend, self.logits(inputs, beta))

    def draw(self, inputs: Array, draws: Draws, beta: Beta = None) -> Array:
        return draws.binary(self.mean(inputs, beta))

    def energy(self, state: Array, beta: Beta = None) -> Array:
        return -row_sums(state * self.logits(0.0, beta))

    def log_normaliser(self, inputs: Array, beta: Beta = None) -> Array:
        return row_sums(arrays.softplus(self.backend, self.logits(inputs, beta)))

    def fit_bias(self) -> None:
        super().fit_bias()
        self.biases.values[...] = arrays.logit(self.biases.values)

    def _base_logits(self) -> Array:
        return arrays.logit(self.centre.values) if self.local_base is None else self.local_base


class Blocks(Binary):
    """Binary units in blocks of `choices`, with at most one on in each: probabilistic max-pooling.

    Columns run through the first unit of every block, then the second, and so on. The layer above
    sees only whether a block is on.
    """

    may_be_off = True

    def __init__(
        self,
        store: ParameterStore,
        name: str,
        blocks: int,
        choices: int,
        channels: int,
        bias: float = 0.0,
    ) -> None:
        super().__init__(store, name, choices * blocks, channels, bias)
        self.blocks, self.choices = blocks, choices

    @property
    def radices(self) -> list[int]:  # type: ignore[override]
        return [self.choices + self.may_be_off] * self.blocks

    def mean(self, inputs: Array, beta: Beta = None) -> Array:
        _, shares, total = self._shares(inputs, beta)
        return (shares / total).reshape(len(inputs), -1)

    def draw(self, inputs: Array, draws: Draws, beta: Beta = None) -> Array:
        _, shares, total = self._shares(inputs, beta)
        left = draws.uniform(len(inputs), self.blocks) * total[:, 0]
        for choice in range(self.choices):
            before, left = left, left - shares[:, choice]
            last_resort = not self.may_be_off and choice == self.choices - 1  # rounding aside
            shares[:, choice] = (before >= 0) & ((left < 0) | last_resort)
        return shares.reshape(len(inputs), -1)

    def log_normaliser(self, inputs: Array, beta: Beta = None) -> Array:
        top, _, total = self._shares(inputs, beta)
        return row_sums((top + np.log(total))[:, 0])

    def to_above(self, state: Array) -> Array:
        return state.reshape(len(state), self.choices, -1).sum(axis=1)

    def gather(self, below: Array | None, above: Array | None) -> Array:
        return super().gather(below, None if above is None else np.tile(above, (1, self.choices)))

    def from_digits(self, digits: Array) -> Array:
        return (digits[:, None] == np.arange(self.choices)[:, None]).reshape(len(digits), -1)

    def _shares(self, inputs: Array, beta: Beta) -> tuple[Array, Array, Array]:
        """The largest logit of each block, exp of the logits less it, and the blocks' totals."""
        logits = self.logits(inputs, beta).reshape(len(inputs), self.choices, -1)
        top = logits.max(axis=1, keepdims=True)
        top = np.maximum(top, 0) if self.may_be_off else top
        shares = np.exp(logits - top)
        total = shares.sum(axis=1, keepdims=True)
        return top, shares, total + np.exp(-top) if self.may_be_off else total

    def _base_logits(self) -> Array:
        on = self.centre.values.clip(1e-3, None)
        off = (1 - self.to_above(self.centre.values)).clip(1e-3, None)
        return np.log(on / np.tile(off, (1, self.choices)) if self.may_be_off else on)


class Label(Blocks):
    """One block with exactly one unit on."""

    may_be_off = False

    def __init__(self, store: ParameterStore, name: str, classes: int) -> None:
        super().__init__(store, name, 1, classes, classes)

    def fit_bias(self) -> None:
        self.biases.values[...] = self._base_logits()


class Gaussian(Units):
    """E = (state − bias)² / 2σ², and the layer above sees state / σ². The base is N(0, 1)."""

    def __init__(
        self,
        store: ParameterStore,
        name: str,
        size: int,
        channels: int | None = None,
        bias: float | None = 0.0,
        variance: float = NARROW,
        least_variance: float = 1e-4,
    ) -> None:
        super().__init__(store, name, size, channels, bias)
        parameter = Parameter((1, self.channels), start=math.log(variance))
        self.log_variances = store.declare(f"{name}_log_variance", parameter)
        self._floor = math.log(least_variance)

    @property
    def precision(self) -> Array:
        return arrays.precision(self.backend, self._tiled(self.log_variances))

    def mean(self, inputs: Array, beta: Beta = None) -> Array:
        return self._moments(inputs, beta)[0]

    def draw(self, inputs: Array, draws: Draws, beta: Beta = None) -> Array:
        noise = draws.normal(*inputs.shape)
        if beta is None:
            given = packed(inputs), self.bias, self.precision
            self.backend.run(units.gaussian_states, len(noise), noise, *given)
            return noise
        mean, precision = self._moments(inputs, beta)
        return mean + noise / np.sqrt(precision)

    def energy(self, state: Array, beta: Beta = None) -> Array:
        own = row_sums((state - self.bias) ** 2 * self.precision) / 2
        return own if beta is None else beta * own + (1 - beta) * row_sums(state**2) / 2

    def log_normaliser(self, inputs: Array, beta: Beta = None) -> Array:
        mean, precision = self._moments(inputs, beta)
        at_zero = arrays.heated(self.bias**2 * self.precision, beta)
        return row_sums(mean**2 * precision - at_zero - np.log(precision) + LOG_TWO_PI) / 2

    def to_above(self, state: Array) -> Array:
        out = elementwise.copy(self.backend, self.backend.empty(*state.shape), packed(state))
        elementwise.multiply(self.backend, out, self.precision)
        return out

    def add_gradient(self, state: Array, inputs: Callable[[], Array], weight: Weight) -> None:
        by_bias, by_log_variance = gradients = self.backend.empty(2, *state.shape)
        given = packed(state), packed(inputs()), self.bias, self.precision
        self.backend.run(units.gaussian_gradients, len(state), *gradients, *given)
        self.add_bias_gradient(by_bias, weight)
        self._add_sums(self.log_variances, by_log_variance, weight)

    def constrain(self) -> None:
        self.backend.run(
            units.at_least, 1, self.log_variances.values, self.backend.real(self._floor)
        )

    def _moments(self, inputs: Array, beta: Beta) -> tuple[Array, Array]:
        """The mean and precision, given the inputs."""
        if beta is None:
            return inputs + self.bias, self.precision
        own = beta * self.precision
        return (inputs + self.bias) * (own / (own + 1 - beta)), own + 1 - beta
