"""A random search for the cheapest plan, which goes on from one decision to the next.

Each round varies the best plan so far at many amplitudes and time scales at once, and only the
order of the costs counts. So it has no temperature or noise level to suit to a task.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from boltzdyn.control.actions import Actions
from boltzdyn_kernels.portable import Array

STOCK = 16  # rounds' worth of variations, which are drawn once
RIVAL_SHARE, RIVAL_ROUNDS = 0.4, 4  # of a round's plans; and after which the rival starts anew
# For each number of changes that helped, best first: their weights in each guess.
MIXTURES = [
    np.array([2 * (rank < 1), (rank < 2), (rank < 4) / 2, rank**0 / len(rank) ** 0.5], np.float32)
    for rank in map(np.arange, range(1, 9))
]
PULSE_SIZES = np.geomspace(0.01, 0.8, 8)
LOCAL = 0.5  # the share of variations that change only a stretch of the plan


@dataclass
class Lineage:
    """A plan, (horizon, width), and some guesses at a better one from its last round."""

    plan: Array
    guesses: Array

    @classmethod
    def of(cls, plan: Array) -> Self:
        return cls(plan, plan[None][:0])

    def vary(self, variations: Array) -> None:
        """Turn them into plans to try, of which the first is its own."""
        variations += self.plan
        variations[0], variations[1 : 1 + len(self.guesses)] = self.plan, self.guesses

    def select(self, plans: Array, costs: Array) -> int:
        """Small changes that each help mostly help together, so their sums are the next guesses."""
        order = costs.argsort(kind="stable").tolist()
        count = min(order.index(0) or 1, len(MIXTURES))  # those that beat its own plan
        changes = (plans.take(order[:count], axis=0) - self.plan).reshape(count, -1)
        self.guesses = self.plan + MIXTURES[count - 1].dot(changes).reshape(-1, *self.plan.shape)
        self.plan = plans[order[0]]
        return int(order[0])


class Search:
    """Beside the best plan it grows a rival from scratch, which may lie in a better valley."""

    def __init__(
        self, actions: Actions, horizon: int, count: int, random: np.random.Generator
    ) -> None:
        self.actions, self.count, self.random = actions, count, random
        self._rest = np.tile(actions.rest, (horizon, 1))
        self._stock = _variations(random, STOCK * count, horizon, actions)
        self._best, self._rival, self._rounds = Lineage.of(self._rest), Lineage.of(self._rest), 0
        self._later = np.minimum(np.arange(1, horizon + 1), horizon - 1)

    @property
    def plan(self) -> Array:
        """The best so far, (horizon, width)."""
        return self._best.plan

    def improve(self, costs_of: Callable[[Array], Array], pole: float | None) -> int:
        """One round, whose first plan is the best so far. Returns the new best one's number.

        Almost any change of a plan upsets a system with an unstable `pole`. So half the changes
        are then filtered by a zero that cancels it.
        """
        cut, stock = round(self.count * (1 - RIVAL_SHARE)), len(self._stock)
        rows = self.random.integers(stock, size=self.count)
        if self._rounds % RIVAL_ROUNDS == 0:
            self._rival, rows[cut:] = Lineage.of(self._rest), rows[cut:] // 6  # the largest
        else:
            rows[cut:] //= 2
        plans, self._rounds = self._stock.take(rows, axis=0), self._rounds + 1
        if pole:
            plans[::2, 1:] -= pole * plans[::2, :-1]
        self._best.vary(plans[:cut])
        self._rival.vary(plans[cut:])
        plans[cut - 1] = plans[cut - 1, 0]  # to hold an action is often best, and never drawn
        plans = self.actions.nearest(plans)
        costs = costs_of(plans)
        best = self._best.select(plans[:cut], costs[:cut])
        rival = cut + self._rival.select(plans[cut:], costs[cut:])
        if costs[rival] < costs[best]:
            self._best, self._rival, best = self._rival, self._best, rival
        return best

    def mend(self, costs_of: Callable[[Array], Array]) -> None:
        """A small round that tries only pulses at the front, the first of which is zero.

        In an unstable system, each observation's noise upsets the far end of the plan. A general
        round would mostly put that right by a late action, and so never get round to it.
        """
        rows, width = self.plan.shape
        sizes = PULSE_SIZES * (PULSE_SIZES[1] / PULSE_SIZES[0]) ** self.random.random()
        directions = self.random.standard_normal((len(sizes), width))
        pulses = directions * (sizes / np.linalg.norm(directions, axis=1))[:, None]
        pulses = np.concatenate([0 * pulses[:1], pulses, -pulses])[:, None]
        changes = (pulses * 0.5 ** np.arange(rows).clip(max=20)[:, None]).astype(np.float32)
        plans, best = self.actions.nearest(self.plan + changes), self._best
        mended = plans[costs_of(plans).argmin()]
        best.plan, best.guesses = mended, best.guesses + (mended - best.plan)

    def shift(self) -> None:
        """On by a step. The last action is held."""
        for own in (self._best, self._rival):
            own.plan, own.guesses = own.plan[self._later], own.guesses[:, self._later]


def correlated_noise(random: np.random.Generator, times: Array, rows: int, width: int) -> Array:
    """(cases, rows, width) of unit variance, with a correlation time in rows for each case."""
    noise, memory = random.standard_normal((rows, len(times), width)), np.exp(-1 / times)[:, None]
    for row in range(1, rows):
        noise[row] = memory * noise[row - 1] + np.sqrt(1 - memory**2) * noise[row]
    return noise.swapaxes(0, 1)


def _variations(random: np.random.Generator, count: int, rows: int, actions: Actions) -> Array:
    """Changes of a plan, the largest first."""

    def log_uniform(low: float, high: float) -> Array:
        return np.exp(random.uniform(np.log(low), np.log(high), count))

    noise = correlated_noise(random, log_uniform(rows / 15, 4 * rows), rows, len(actions.rest))
    # Stretches lie more often at the front, where the plan is about to be carried out.
    centres, lengths = rows * random.random(count) ** 3, log_uniform(0.7, rows / 2 + 1)
    stretches = np.exp(-(((np.arange(rows) - centres[:, None]) / lengths[:, None]) ** 2))
    stretches[(random.random(count) > LOCAL)] = 1
    stretches[stretches < 1e-6] = 0  # denormal numbers are slow
    sizes = np.geomspace(*actions.amplitudes[::-1], count)[:, None] * stretches
    return np.ascontiguousarray(sizes[..., None] * noise, np.float32)
