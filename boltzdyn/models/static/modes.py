"""The modes of some states, and Metropolis-Hastings jumps between them.

Gibbs sampling and HMC do not cross the empty space between well-separated modes, so their chains
never learn which mode weighs more. A jump carries a state to the like place in another cluster.
It keeps the machine's distribution however poor the clusters are: they only decide how often it
is accepted.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from boltzdyn.energy.arrays import Beta, log_sum_exp, packed, row_sums
from boltzdyn.energy.machine import Machine
from boltzdyn.energy.units import Label, Units
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

COUNTS = 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32  # of clusters, tried in turn
FEWEST_MEMBERS, SEEDING_TRIALS, LLOYD_STEPS, PATIENCE = 5, 6, 8, 3
LEAST_VARIANCE = 1e-4
SEPARATION, SMALLEST_SHARE = 5.0, 0.01  # of two groups, in deviations; of a cluster that counts
JUMP_EVERY = 4  # sweeps


@dataclass(frozen=True)
class Modes:
    """A mixture on the host, whose first columns may be Gaussian and whose others are bits.

    Attributes:
        means: (clusters, columns).
        variances: of the Gaussian columns, which all clusters share.
    """

    shares: Array
    means: Array
    variances: Array

    @classmethod
    def of(cls, states: Array, members: Array, real: int) -> Self:
        """From each state's cluster. `real` counts the Gaussian columns."""
        counts, sums = _totals(states, members)
        means = sums / counts
        means[:, real:] = (sums[:, real:] + 0.5) / (counts + 1)  # no bit is ruled out
        variances = np.mean((states[:, :real] - means[members, :real]) ** 2, axis=0)
        return cls(counts[:, 0] / len(states), means, np.maximum(variances, LEAST_VARIANCE))

    def log_densities(self, states: Array) -> Array:
        """Of each state together with each cluster."""
        slopes, offsets = self.linear_form()
        own = states[:, : len(self.variances)] ** 2 / self.variances + np.log(
            2 * np.pi * self.variances
        )
        return states @ slopes + offsets - row_sums(own) / 2

    def linear_form(self) -> tuple[Array, Array]:
        """The slopes and offsets of those, less what all clusters share."""
        real, bits = np.split(self.means, [len(self.variances)], axis=1)
        slopes = np.c_[real / self.variances, np.log(bits) - np.log1p(-bits)]
        offsets = row_sums(np.log1p(-bits)) - row_sums(real**2 / self.variances) / 2
        return slopes.T, offsets.T + np.log(self.shares)

    def information_criterion(self, cases: int) -> float:
        """Schwarz's, of the states that it was made of, with each in its own cluster."""
        bits = self.means[:, len(self.variances) :]
        entropy = -self.shares @ row_sums(bits * np.log(bits) + (1 - bits) * np.log1p(-bits))[:, 0]
        entropy += np.log(self.variances).sum() / 2 - self.shares @ np.log(self.shares)
        sizes = np.log(np.maximum(cases * self.shares, math.e))
        return float(cases * entropy + self.means.shape[1] * sizes.sum() / 2)


def can_jump(machine: Machine) -> bool:
    """A label's units are not independent bits, and noisy units have no energy to judge by."""
    return all(
        not isinstance(layer, Label) and type(layer).log_normaliser is not Units.log_normaliser
        for layer in getattr(machine, "layers", ())
    )


def find_modes(machine: Machine, states: Array) -> Modes:
    """Of a machine's states on the device."""
    real = 0 if machine.is_binary else machine.visible
    host = machine.backend.download(states).astype(float)
    return Modes.of(host, clusters(host, real), real)


def clusters(states: Array, real: int) -> Array:
    """Each state's cluster by k-means, with as many as the information criterion allows."""
    random, centres = np.random.Generator(np.random.Philox(0)), states.mean(axis=0, keepdims=True)
    best, lengths = np.zeros(len(states), int), row_sums(states**2)
    lowest, waited = Modes.of(states, best, real).information_criterion(len(states)), 0

    def distances(others: Array) -> Array:
        return np.maximum(lengths - 2 * states @ others.T + row_sums(others**2).T, 0)

    for count in (count for count in COUNTS if count * FEWEST_MEMBERS <= len(states)):
        nearest = distances(centres).min(axis=1)
        while len(centres) < count and nearest.sum() > 1e-6:  # greedy k-means++
            trials = states[random.choice(len(states), SEEDING_TRIALS, p=nearest / nearest.sum())]
            left = np.minimum(distances(trials), nearest[:, None])
            chosen = left.sum(axis=0).argmin()
            centres, nearest = np.r_[centres, trials[[chosen]]], left[:, chosen]
        for _ in range(LLOYD_STEPS):
            members = np.unique(distances(centres).argmin(axis=1), return_inverse=True)[1]
            counts, sums = _totals(states, members)
            centres = sums / counts
        score = Modes.of(states, members, real).information_criterion(len(states))
        best, lowest, waited = (members, score, 0) if score < lowest else (best, lowest, waited + 1)
        if waited > PATIENCE:
            break
    return best


def separated_groups(modes: Modes, states: Array) -> Array:
    """For each cluster, its group. Clusters whose states touch are in the same one."""
    logs = modes.log_densities(states)
    members, count = logs.argmax(axis=1), len(modes.shares)
    sizes, (means, variances) = np.bincount(members, minlength=count), np.zeros((2, count, count))
    for cluster in np.flatnonzero(sizes):
        odds = logs[members == cluster, cluster, None] - logs[members == cluster]
        means[cluster], variances[cluster] = odds.mean(axis=0), odds.var(axis=0)
    gaps = means + means.T
    touch = gaps < np.maximum(SEPARATION**2, SEPARATION * np.sqrt((variances + variances.T) / 2))
    is_large = sizes >= max(FEWEST_MEMBERS, SMALLEST_SHARE * len(states))
    touch &= is_large & is_large[:, None]
    touch[np.arange(count), np.where(is_large, gaps, np.inf).argmin(axis=1)] = True
    return connected_components(touch, directed=False)[1]


def _totals(states: Array, members: Array) -> tuple[Array, Array]:
    indicators = np.eye(members.max() + 1)[members].T
    return row_sums(indicators), indicators @ states


class Jumps:
    """Moves between `modes` that keep a machine's distribution."""

    def __init__(self, machine: Machine, modes: Modes) -> None:
        self.machine, self.backend, self.real = machine, machine.backend, len(modes.variances)
        upload, self.count = self.backend.upload, len(modes.shares)
        self.means, self.stds = upload(modes.means), upload(np.sqrt(modes.variances))
        self.log_shares = upload(np.log(modes.shares)[None])
        self._slopes, self._offsets = map(upload, modes.linear_form())

    def start(self, cases: int, draws: Draws) -> Array:
        """Draws of the mixture itself."""
        means = self.backend.product(self._choose(self.log_shares, cases, draws), self.means)
        states, real = draws.binary(means), self.real
        if real:
            states[:, :real] = means[:, :real] + self.stds * draws.normal(cases, real)
        return states

    def move(
        self,
        states: Array,
        draws: Draws,
        beta: Beta = None,
        allowed: Callable[[Array], Array] = lambda shifts: shifts,
    ) -> Array:
        """`allowed` is a linear map that leaves of a shift what may move, if not all may."""
        if self.count == 1:
            return states
        cases, real, before = len(states), self.real, self.log_memberships(states)
        source, target = (self._choose(logs, cases, draws) for logs in (before, self.log_shares))
        old = self.backend.product(source, self.means)
        shifts = allowed(self.backend.product(target, self.means) - old)
        moved, gain = states + shifts, row_sums((source - target) * self.log_shares)
        if real < states.shape[1]:
            # As few bits flip as turn draws of the one cluster into draws of the other.
            bits, signs = states[:, real:], 2 * states[:, real:] - 1
            was, change = 1 - bits + signs * old[:, real:], signs * shifts[:, real:]
            flips = draws.uniform(*bits.shape) * was < -change
            gain += row_sums(np.log(was / np.where(flips, 1 - was - change, was + change)))
            moved[:, real:] = bits - signs * flips
        gain += row_sums(target * self.log_memberships(moved) - source * before)
        gain += self.machine.free_energy(states, beta) - self.machine.free_energy(moved, beta)
        return np.where(np.log(draws.uniform(cases, 1)) < gain, moved, states)

    def log_memberships(self, states: Array) -> Array:
        logs = self.backend.product(packed(states), self._slopes) + self._offsets
        return logs - log_sum_exp(logs, 1)

    def _choose(self, logs: Array, cases: int, draws: Draws) -> Array:
        """One-hot rows, by the Gumbel trick."""
        noisy = logs - np.log(-np.log(draws.uniform(cases, self.count)))
        tops = noisy == noisy.max(axis=1, keepdims=True)
        return (tops & (tops.cumsum(axis=1) == 1)).astype(noisy.dtype)
