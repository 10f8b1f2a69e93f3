"""Spike-and-slab units (the review's Eq. 30, with the sign of its slab term mended)."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np

from boltzdyn.energy.arrays import Beta, Weight, heated
from boltzdyn.energy.gaussian_mixture import log_mixture, mixture_cost
from boltzdyn.energy.links import Dense, Link
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Gaussian, Units
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

NUDGE = 0.1


class SpikeSlab(Units):
    """Each binary spike h switches on `slabs` standard normal slabs s.

    The slabs' precision α is 1, as any other can be moved into the weights. A state is the products
    s · h, which the layer below sees, and then the spikes, which the layer above sees.
    """

    def __init__(self, spikes: Binary, slabs: int) -> None:
        self.spikes, self.slabs, self.backend = spikes, slabs, spikes.backend
        self.size, self.centre, self.is_fresh = spikes.size, spikes.centre, False
        self._cut = slabs * spikes.size

    @property
    def width(self) -> int:
        return self._cut + self.size

    def shifted(self, shift: Array | None) -> Self:
        return type(self)(self.spikes.shifted(shift), self.slabs)

    @property
    def binary_part(self) -> Units:
        return self.spikes

    def mean(self, inputs: Array, beta: Beta = None) -> Array:
        spikes = self.spikes.mean(self._spike_inputs(inputs, beta), beta)
        return self._state(heated(inputs[:, : self._cut], beta), spikes)

    def draw(self, inputs: Array, draws: Draws, beta: Beta = None) -> Array:
        spikes = self.spikes.draw(self._spike_inputs(inputs, beta), draws, beta)
        slabs = heated(inputs[:, : self._cut], beta) + draws.normal(len(inputs), self._cut)
        return self._state(slabs, spikes)

    def log_normaliser(self, inputs: Array, beta: Beta = None) -> Array:
        return self.spikes.log_normaliser(self._spike_inputs(inputs, beta), beta)

    def to_below(self, state: Array) -> Array:
        return state[:, : self._cut]

    def to_above(self, state: Array) -> Array:
        return self.spikes.to_above(state[:, self._cut :])

    def gather(self, below: Array | None, above: Array | None) -> Array:
        cases = len(next(part for part in (below, above) if part is not None))
        inputs = self.backend.zeros(cases, self.width)
        if below is not None:
            inputs[:, : self._cut] = below
        if above is not None:
            inputs[:, self._cut :] = self.spikes.gather(None, above)
        return inputs

    def add_gradient(self, state: Array, inputs: Callable[[], Array], weight: Weight) -> None:
        self.spikes.add_gradient(state[:, self._cut :], inputs, weight)

    def _spike_inputs(self, inputs: Array, beta: Beta) -> Array:
        """With the slabs integrated out."""
        squares = (inputs[:, : self._cut] ** 2).reshape(len(inputs), self.slabs, -1).sum(axis=1)
        return inputs[:, self._cut :] + heated(squares, beta) / 2

    def _state(self, slabs: Array, spikes: Array) -> Array:
        return np.concatenate([slabs * np.tile(spikes, (1, self.slabs)), spikes], axis=1)


class SpikeSlabStack(Stack):
    """Gaussian units of mean zero under spikes and slabs.

    The density is proper exactly if Λ − WWᵀ is positive definite, which `bounded` sees to.
    """

    def __init__(
        self, store: ParameterStore, visible: Gaussian, hidden: SpikeSlab, link: Link
    ) -> None:
        super().__init__(store, [visible, hidden], [link], bounded=True)
        self.gaussian, self.hidden = visible, hidden

    def exact_cost(self) -> float:
        dense = isinstance(self.links[0], Dense)
        return mixture_cost(self.hidden.size, self.visible) if dense else math.inf

    def log_partition(self) -> float:
        link, hidden = self.links[0], self.hidden
        assert isinstance(link, Dense)
        parts = self.gaussian.precision, link.matrix, hidden.spikes.bias
        precision, weights, bias = (self.backend.download(part).astype(float) for part in parts)
        gains, silence = -np.tile(np.eye(hidden.size), (hidden.slabs, 1)), np.zeros(self.visible)
        pulls = np.zeros((self.visible, hidden.size))
        return log_mixture(precision[0], precision.T * weights, gains, silence, pulls, bias[0])


class Contractive(SpikeSlabStack):
    """Also lowers `contraction` · ‖∂ features / ∂v‖², with the variances held as they are.

    The norm is estimated from the features' change along one random direction for each case.
    """

    contraction = 0.0

    def add_own_gradient(self, data: Array, draws: Draws) -> None:
        self.add_penalty_gradient(data, data + NUDGE * draws.normal(*data.shape))

    def add_penalty_gradient(self, data: Array, nudged: Array) -> None:
        """Add the gradient of −contraction · ‖features(nudged) − features(data)‖² / NUDGE²."""
        spikes, link = self.hidden.spikes, self.links[0]
        signals = [self.gaussian.to_above(states) for states in (data, nudged)]
        responses = [link.up(signal) for signal in signals]
        probabilities = [spikes.mean(response**2 / 2) for response in responses]
        pools = [spikes.to_above(own) for own in probabilities]
        pull = (2 * self.contraction / NUDGE**2) * (pools[1] - pools[0])
        for side, sign in enumerate((1, -1)):
            gradient = probabilities[side] * spikes.gather(None, sign * pull * (1 - pools[side]))
            spikes.add_bias_gradient(gradient)
            link.add_gradient(signals[side], gradient * responses[side])
