"""Receding-horizon planning along one episode, in the model's units."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from boltzdyn.control.actions import Actions
from boltzdyn.control.costs import Cost, Distance, Rollouts
from boltzdyn.control.offsets import Offsets
from boltzdyn.control.response import PROBED_ROWS, StepResponse
from boltzdyn.control.search import Search, correlated_noise
from boltzdyn.core.plannable import Plant
from boltzdyn.core.signals import Signals
from boltzdyn.data.gaps import held
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

FIRST_ROUNDS = 16  # of search, without a plan to go on from; a later decision takes one
DISCOUNT = 1.5  # e-foldings over a horizon. Its far end is known least, and hides better plans
PROBE_EVERY, NUDGE = 3, 1e-3  # decisions, and the change of an input that shows its response
USUAL_HORIZONS = 4
SURPRISE = 0.005  # standard deviations from a forecast, beyond which an unstable plan needs mending
SETTLING = 3  # a filter's first rows, whose revisions are no disturbance
IMAGINED_RUNS, IMAGINED_ROWS = 48, 60
Uncertainty = Callable[["Planner", Rollouts], Array]  # a variance, (plans, horizon)


class Planner:
    """It starts after the last row of one trajectory. Then `decide` and `observe` alternate.

    Attributes:
        latest: the features of the last row.
        forecast: of the chosen plan, without the correction for offsets.
    """

    def __init__(
        self,
        plant: Plant,
        actions: Actions,
        signals: Signals,
        horizon: int | None,
        plans: int,
        seed: int,
    ) -> None:
        assert plant.schema.actions
        self.plant, self.actions, self.simulator = plant, actions, plant.simulator
        self.scaler, self.random = plant.schema.actions.scaler, np.random.default_rng(seed)
        history = signals.history([0], signals.lengths[0], seed)
        features = self.simulator.encode(states := held(history.states[0]))
        self._seen = states[-1]
        self._history = replace(history, states=features[None])
        self.belief, self.latest = self.simulator.start(self._history), features[-1]
        self._waiting = held(signals.queue(0))[1:]  # actions that have not taken effect yet
        self.response = StepResponse.measure(
            self.run, actions, self.simulator.std, horizon or PROBED_ROWS, self.random
        )
        self.horizon = horizon or self.response.horizon(plant.schema.is_image)
        self.search = Search(actions, self.horizon, plans, self.random)
        self.offsets = Offsets(self.horizon, self.simulator.std, self.latest, len(self.scaler.kept))
        self._discounts = np.exp(-DISCOUNT * np.arange(self.horizon) / self.horizon)
        self._usual = np.zeros(len(self.latest))
        self._decisions = itertools.count()
        self.forecast: Array | None = None
        self._previous: Array | None = None
        self._unsettled = max(plant.lead, SETTLING)  # decisions whose window may hold made-up rows
        self._is_new, self._surprise = True, 0.0

    def inputs(self, actions: Array) -> Array:
        """What takes effect in each row under some (plans, rows, actions)."""
        if not len(self._waiting):
            return actions
        waiting = np.broadcast_to(self._waiting, (len(actions), *self._waiting.shape))
        return np.concatenate([waiting, actions], axis=1)[:, : actions.shape[1]]

    def run(self, plans: Array, offset: Array | float = 0.0) -> Array:
        inputs = self.inputs(self.scaler.forward(self.actions.columns(plans)))
        return self.simulator.run(self.belief, inputs + offset)

    def imagine(self, start: Array | None = None) -> tuple[Array, Array]:
        """Runs under random actions, and their inputs: from here, or from rest at some features."""
        belief, times = self.belief, np.geomspace(0.5, self.horizon, IMAGINED_RUNS)
        if start is not None:
            resting = np.broadcast_to(start, self._history.states.shape)
            belief = self.simulator.start(replace(self._history, states=resting))
        noise = correlated_noise(self.random, times, IMAGINED_ROWS, len(self.actions.rest))
        inputs = self.inputs(self.scaler.forward(self.actions.columns(self.actions.nearest(noise))))
        return self.simulator.run(belief, inputs), inputs

    def decide(self, cost: Cost, uncertainty: Uncertainty | None, caution: float) -> Array:
        """The first row of the best plan that it finds."""
        search, scale, found = self.search, None, np.empty(0)
        # Rough features make the offsets wander, which only the exactness of a target is worth.
        corrects = self.simulator.trust == 1 or isinstance(cost, Distance)
        earlier = self.forecast if corrects and self._is_new and not self._unsettled else None

        def costs_of(plans: Array) -> Array:
            nonlocal earlier, scale, found
            columns = self.actions.columns(plans)
            actions = self.scaler.forward(columns)
            found = self.simulator.run(self.belief, self.inputs(actions) + self.offsets.inputs)
            if earlier is not None:
                self.offsets.revise(earlier, self.latest, found[0])
                earlier, self._is_new = None, False
            previous = plans[:, 0] if self._previous is None else self._previous
            features = found + self.offsets.correction
            rollouts = Rollouts(
                self.latest, self._usual, previous, plans, columns, actions, features
            )
            totals, forbidden = _totals(cost(rollouts) * self._discounts)
            if uncertainty:
                scale = scale or float(totals.std()) or 1.0
                doubt = np.log(uncertainty(self, rollouts) + 1e-12).mean(axis=1)
                totals = totals + caution * scale * np.nan_to_num(doubt, nan=50, posinf=50)
            return totals + forbidden * 2 * (np.ptp(totals) or 1) if forbidden.any() else totals

        if self.offsets.pole and self._surprise > SURPRISE and not uncertainty:
            search.mend(costs_of)
        for _ in range(FIRST_ROUNDS if self.forecast is None else 1):
            best = search.improve(costs_of, self.offsets.pole)
        self.forecast, self._previous = found[best], search.plan[0]
        if next(self._decisions) % PROBE_EVERY == 0:
            self._probe()
        return np.asarray(self._previous)

    def _probe(self) -> None:
        """Let the offsets see how the chosen plan's run responds to each input."""
        plan, size = self.search.plan[None], len(self.offsets.inputs)
        nudged = self.run(plan, self.offsets.inputs + NUDGE * np.eye(size)[:, None])
        if self.offsets.absorb((nudged - self.forecast) / NUDGE):
            self.forecast = self.run(plan, self.offsets.inputs)[0]

    def observe(self, states: Array) -> None:
        """What followed the decision. A missing value is taken to be as forecast."""
        assert self.forecast is not None
        action = self.scaler.forward(self.actions.columns(self.search.plan[:1]))
        line = np.concatenate([self._waiting, action])
        (features,) = self.simulator.encode(states[None])
        self._seen = np.where(gaps := np.isnan(states), self._seen, states)
        if np.isnan(features).all() and not gaps.all():  # one missing pixel spoils a whole code
            (features,) = self.simulator.encode(self._seen[None])
        expected = self.forecast[0] + self.offsets.correction[0]
        if (missing := np.isnan(features)).any():
            features = np.where(missing, expected, features)
        self._surprise = float(np.abs((features - expected) / self.simulator.std).mean())
        if (trust := self.simulator.trust) < 1 and not self._unsettled:
            features = expected + trust * (features - expected)
        self.belief = self.simulator.advance(self.belief, line[0] + self.offsets.inputs, features)
        self.latest, self._waiting, self._is_new = features, line[1:], True
        self._unsettled = max(self._unsettled - 1, 0)
        self._usual += (features - self._usual) / (USUAL_HORIZONS * self.horizon)
        self.search.shift()


def _totals(costs: Array) -> tuple[Array, Array]:
    """Each plan's sum of finite costs, and how soon and often it has others, which forbid it."""
    totals = costs.sum(axis=1, dtype=float)
    if np.isfinite(totals).all():
        return totals, np.zeros(1)
    if np.isnan(costs).all():
        raise InputError("The cost is NaN at every step of every plan, so no action is best.")
    if (costs == -np.inf).any():
        raise InputError("The cost is −inf at some step. Give a finite value there.")
    wrong = ~np.isfinite(costs)
    return np.where(wrong, 0, costs).sum(axis=1), wrong @ np.arange(costs.shape[1], 0, -1)
