"""A deep belief network: an RBM on top of layers that only generate downwards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from boltzdyn.energy.arrays import Beta, logit, packed, row_sums
from boltzdyn.energy.partition import BOUND_SAMPLES, entropy
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.units import Blocks
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

CERTAIN = 60.0  # an input that no other outweighs
UNPOOLING_SWEEPS = 10


@dataclass
class BeliefNetwork:
    """The visible units of each RBM are the hidden units, or their pools, of the one before.

    Attributes:
        recognisers: after fine-tuning, the RBMs that take the lower ones' places on the way up.
    """

    machines: Sequence[Stack]
    recognisers: Sequence[Stack] = ()

    @property
    def upward(self) -> list[Stack]:
        return [*self.recognisers, *self.machines[len(self.recognisers) :]]

    def features(self, data: Array) -> Array:
        for machine in self.upward:
            data = machine.features(data)
        return data

    def generate(self, states: Array, draws: Draws) -> Array:
        """Downwards from the top RBM's visible units."""
        lower, cases = self.machines[:-1], len(states)
        for machine in reversed(lower):
            if isinstance(machine.layers[1], Blocks):  # where in a pool is for its RBM to say
                feedback, states = CERTAIN * (2 * states - 1), machine.start(cases, draws)
                for _ in range(UNPOOLING_SWEEPS):
                    states = _down(machine, _up(machine, states, draws, feedback), draws)
            else:
                states = _down(machine, states, draws)
        return states

    def start(self, cases: int, draws: Draws) -> Array:
        """A chain's state is the visible units, and then the hidden ones of the upper RBMs."""
        first, *upper = self.machines
        hidden = first.backend.zeros(cases, sum(machine.resting_width for machine in upper))
        return np.concatenate([first.start(cases, draws), hidden], axis=1)

    def curvature(self) -> Array:
        return self.machines[0].curvature()

    def sweep_with_means(self, states: Array, draws: Draws, beta: Beta) -> tuple[Array, Array]:
        """Gibbs sampling in which each layer also hears from the one above (Lee and others 2009).

        That feedback is the upper RBM's logits less those of the units' means, which the lower RBM
        has already counted. It is approximate, and is left out while a chain anneals.
        """
        first, *upper = self.machines
        cuts = np.cumsum([first.width, *(machine.resting_width for machine in upper)])[:-1]
        (below, *above), hidden = map(packed, np.split(states, cuts.tolist(), axis=1)), []
        for index, machine in enumerate(self.upward):
            feedback = None
            if index < len(upper) and beta is None:
                units = upper[index].layers[0]
                inputs = upper[index].inputs(0, {1: above[index]})
                feedback = inputs + units.bias - logit(units.centre.values)
            hidden.append(_up(machine, below, draws, feedback, beta))
            below = machine.layers[1].to_above(hidden[-1])
        visible, inputs = first.layers[0], first.inputs(0, {1: hidden[0]})
        states = np.concatenate([visible.draw(inputs, draws, beta), *hidden[1:]], axis=1)
        return states, visible.mean(inputs, beta)

    def ascents(self, data: Array, draws: Draws) -> Iterator[tuple[Array, Array]]:
        """Draws of the top RBM's visible units, each with log p(all below | them) + H(q)."""
        for _ in range(BOUND_SAMPLES):
            states, total = data, self.machines[0].backend.zeros(len(data), 1)
            for machine, upward in zip(self.machines[:-1], self.upward, strict=False):
                visible, probabilities = machine.layers[0], upward.features(states)
                hidden = draws.binary(probabilities)
                inputs = machine.inputs(0, {1: hidden})
                total += row_sums(visible.to_above(states) * inputs) - visible.energy(states)
                total += entropy(probabilities) - visible.log_normaliser(inputs)
                states = hidden
            yield states, total

    def log_weight(self, data: Array, draws: Draws) -> Array:
        """The variational bound on log p(data), but for the top RBM's log Z."""
        top = self.machines[-1]
        terms = [below - top.free_energy(states) for states, below in self.ascents(data, draws)]
        return sum(terms[1:], terms[0]) / len(terms)


def _up(
    machine: Stack, visible: Array, draws: Draws, feedback: Array | None, beta: Beta = None
) -> Array:
    hidden = machine.layers[1]
    return hidden.draw(hidden.gather(machine.inputs(1, {0: visible}), feedback), draws, beta)


def _down(machine: Stack, hidden: Array, draws: Draws) -> Array:
    return machine.layers[0].draw(machine.inputs(0, {1: hidden}), draws)
