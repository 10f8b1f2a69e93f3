"""A hidden Markov chain with Gaussian emissions, and its forward–backward recursions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from boltzdyn.core.dynamics import Belief, Dynamics, History, Prediction, follow
from boltzdyn.models.diffusion.filters import Evidence, FilteredMoments
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn_kernels.portable import Array


@dataclass(frozen=True, kw_only=True)
class MarkovChain:
    """No probability is zero, so no observation can rule out all states.

    Attributes:
        initial, transitions: of the first state, and from each state to each.
        means, variances: of each state's independent columns, (states, columns).
    """

    initial: Array
    transitions: Array
    means: Array
    variances: Array

    def emissions(self, seen: Array) -> tuple[Array, Array]:
        """Each row's density under each state, over its largest; and the log of that largest."""
        known, values = ~np.isnan(seen), np.nan_to_num(seen).astype(float)
        constants = self.means**2 / self.variances + np.log(2 * np.pi * self.variances)
        logs = values @ (self.means / self.variances).T
        logs -= (values**2 @ (1 / self.variances).T + known @ constants.T) / 2
        top = logs.max(axis=1)
        return np.exp(logs - top[:, None]), top

    def prediction(self, shares: Array) -> Prediction:
        """The moments of a mixture of the states."""
        mean = shares @ self.means
        between = np.maximum(shares @ self.means**2 - mean**2, 0)
        return Prediction(mean, shares @ self.variances + between)


class ForwardFilter:
    """All trajectories take each step together, so rows are sorted by their age in them."""

    def __init__(self, chain: MarkovChain, timeline: Steps) -> None:
        self.chain, lengths = chain, np.diff(timeline.bounds)[:, 0]
        ages = np.concatenate([np.arange(length) for length in lengths])
        order = np.lexsort((-lengths.repeat(lengths), ages))
        self._back, self._edges = order.argsort(), np.r_[0, np.bincount(ages).cumsum()].tolist()
        self._emissions, top = chain.emissions(timeline.observations[order])
        self._before, self._after = np.empty((2, *self._emissions.shape))
        shares = np.tile(chain.initial, (len(lengths), 1))
        for start, stop in pairwise(self._edges):
            self._before[start:stop] = shares = shares[: stop - start]
            joint = shares * self._emissions[start:stop]
            self._after[start:stop] = joint = joint / joint.sum(axis=1, keepdims=True)
            shares = joint @ chain.transitions
        self._totals = np.sum(self._before * self._emissions, axis=1)
        self._evidence = (np.log(self._totals) + top)[self._back]

    def moments(self) -> FilteredMoments:
        forecast = self.chain.prediction(self._before[self._back])
        return FilteredMoments(forecast.mean, forecast.variance, self._state(self._after))

    def evidence(self) -> Evidence:
        return Evidence(self._evidence)

    def smoothed(self) -> Array:
        return self._state(self._backward[0])

    def smooth(self) -> tuple[Array, Array]:
        """Given all data: each row's probabilities of the states, and the expected transitions."""
        return self._backward[0][self._back], self._backward[1]

    @cached_property
    def _backward(self) -> tuple[Array, Array]:
        transitions, later = self.chain.transitions, np.ones_like(self._after)
        gains, counts = self._emissions / self._totals[:, None], 0 * transitions
        edges = self._edges
        for age in range(len(edges) - 2, 0, -1):
            now = slice(edges[age], edges[age + 1])
            then = slice(edges[age - 1], edges[age - 1] + now.stop - now.start)
            pull = gains[now] * later[now]
            later[then] = pull @ transitions.T
            counts += self._after[then].T @ pull
        return self._after * later, counts * transitions

    def _state(self, shares: Array) -> Array:
        """As for a drift, the visible means come first."""
        return np.hstack([shares @ self.chain.means, shares])[self._back]


class MarkovDynamics(Dynamics):
    """A belief is the probability of each state. `chain_for` reads the shares of the classes."""

    def __init__(self, chain_for: Callable[[Array], MarkovChain]) -> None:
        self.chain_for = chain_for

    def start(self, history: History) -> Belief:
        first = self.chain_for(history.labels[0]).initial[None]
        belief = history.clock | {"shares": first, "labels": history.labels}
        belief = self.observe(belief, history.states[:, 0])
        if history.states.shape[1] == 1:
            return belief
        later = (part[:, 1:] for part in (history.inputs, history.intervals, history.states))
        return follow(self, belief, *later)[0]

    def step(self, belief: Belief, inputs: Array, elapsed: Array) -> tuple[Belief, Prediction]:
        chain = self.chain_for(belief["labels"][0])
        shares = belief["shares"] @ chain.transitions
        return belief | {"shares": shares}, chain.prediction(shares)

    def observe(self, belief: Belief, states: Array) -> Belief:
        joint = belief["shares"] * self.chain_for(belief["labels"][0]).emissions(states)[0]
        return belief | {"shares": joint / joint.sum(axis=1, keepdims=True)}
