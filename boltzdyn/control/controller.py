"""Model-predictive control with any model of motion."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boltzdyn.control import goals
from boltzdyn.control.actions import Box, allowed
from boltzdyn.control.costs import Cost, LostReward, Rollouts, UserCost
from boltzdyn.control.novelty import Novelty
from boltzdyn.control.planner import Planner, Uncertainty
from boltzdyn.control.response import StepResponse
from boltzdyn.control.terminal import cost_to_go
from boltzdyn.core.bands import FAMILIAR
from boltzdyn.core.model import Model
from boltzdyn.core.plannable import PlannableModel, Plant
from boltzdyn.core.signals import Signals
from boltzdyn.core.slow_features import steps_of
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import ExtrapolationWarning, InputError
from boltzdyn.options import SeedOptions, checked, within
from boltzdyn_kernels.portable import Array

LONGEST_HORIZON, MOST_PLANS = 2000, 10_000


@dataclass(frozen=True, kw_only=True)
class ControlOptions(SeedOptions):
    plans: int = within(64, 16, MOST_PLANS)
    caution: float = within(0.0, 0)


def checked_horizon(horizon: int | None) -> int | None:
    limits = {"least": 1, "most": LONGEST_HORIZON}
    return None if horizon is None else checked("horizon", int, limits, horizon)


class Controller:
    """Chooses each action by trying many plans in a model, and carrying out the best one's first.

    Without `cost` or `target`, it maximises the reward that the model learned from its data.

    Args:
        model: a model of motion that was fitted with actions. Later fits do not change the
            controller.
        low, high: the bounds of the actions, as a number or one for each. By default the range of
            the training data.
        cost: a function of the `states` (n, horizon, d) and `actions` (n, horizon, m) of n plans,
            in the data's units and columns, to their costs (n, horizon). `states[:, k]` follows
            `actions[:, k]`. An infinite or NaN cost forbids a step.
        target: a state to reach and hold, in which NaN leaves a column free; a mapping from some
            of the states' names to values; or a frame.
        choices: the only actions that are allowed, in place of the bounds.
        horizon: the steps of a plan. By default at least 25, and one and a half times the steps
            that the model's states take to respond to the extreme actions.
        plans: how many are tried for each decision.
        caution: how strongly to avoid plans whose outcome is uncertain. At 1, a forecast variance
            that is e times as large weighs as much as the costs of random plans differ.
        seed: the search's seed. After `reset`, the same observations give the same actions.

    Example:
        >>> import boltzdyn as bd, numpy as np
        >>> heat = np.random.default_rng(0).uniform(0, 1, 200)
        >>> warmth = np.convolve(heat, [0, *0.8 ** np.arange(50)])[:200]
        >>> model = bd.create("arx", history=1).fit(bd.Trajectories(warmth, heat))
        >>> controller, state = bd.Controller(model, low=0, high=1, target=3.0), 0.0
        >>> for _ in range(60):
        ...     state = 0.8 * state + controller.act(state)[0]
        >>> print(f"{state:.1f}")
        3.0
    """

    def __init__(
        self,
        model: Model | Plant,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        *,
        cost: Callable[[Array, Array], ArrayLike] | None = None,
        target: Any = None,
        choices: ArrayLike | None = None,
        horizon: int | None = None,
        plans: int = 64,
        caution: float = 0.0,
        seed: int = 0,
    ) -> None:
        self._options = ControlOptions(plans=plans, caution=caution, seed=seed)
        self._horizon = checked_horizon(horizon)
        if cost is not None and target is not None:
            raise InputError("Give either cost or target. A cost can hold a target's distance.")
        if cost is not None and not callable(cost):
            raise InputError(f"cost must be a function of states and actions, not {cost!r}.")
        if not isinstance(model, PlannableModel | Plant):
            what = getattr(model, "name", type(model).__name__)
            raise InputError(f"A Controller needs a model of motion, such as crbm, not {what}.")
        self._actions = allowed(model.schema, low, high, choices)
        if not isinstance(model, Plant):
            model = model.plant(states=cost is not None, uncertain=self._options.caution > 0)
        self._plant, self._schema = model, model.schema
        self._cost: Cost | None = cost and UserCost(cost, self._schema.states.scaler)
        self._uncertainty = self._own_uncertainty() if self._options.caution else None
        self._caution = self._options.caution
        self._target: Array | None = None
        if target is not None:
            self.target = target
        elif cost is None:
            self._cost = self._default_cost()
        self.reset()

    @property
    def target(self) -> Array | None:
        """The present target. Setting another keeps what is known of the disturbances."""
        return None if self._target is None else self._target.reshape(self._schema.shape).copy()

    @target.setter
    def target(self, given: Any) -> None:
        if self._cost and self._target is None:
            raise InputError("This controller was made without a target. Make one with target=.")
        self._target, self._cost = goals.checked_target(self._schema, given), None
        self._warn_if_far("target", self._target)

    @property
    def horizon(self) -> int | None:
        """The steps of a plan. Unless it was given, it is known after the first `act`."""
        return self._planner.horizon if self._planner else self._horizon

    def reset(self, history: Trajectories | None = None) -> None:
        """Begin an episode, forgetting the plan and the disturbances.

        Args:
            history: one trajectory of the rows before the next observation, each with the action
                that was taken. Without it, the system is taken to have been at rest.

        Example:
            >>> heat = np.random.default_rng(0).uniform(0, 1, 100)
            >>> data = bd.Trajectories(np.convolve(heat, [0, 1, 0.5])[:100], heat)
            >>> controller = bd.Controller(bd.create("arx").fit(data), low=0, high=1, target=0.9)
            >>> controller.reset(data)
        """
        if history is not None:
            if not isinstance(history, Trajectories) or len(history) != 1:
                raise InputError("history must be boltzdyn.Trajectories with one trajectory.")
            history = self._schema.align(history, "history").data
        self._history = history
        self._planner: Planner | None = None
        self._has_decided = False
        if self._target is not None:
            self._cost = None

    def act(self, observation: ArrayLike) -> Any:
        """Choose the action for the present step. The controller assumes that it is carried out.

        Args:
            observation: the state or frame, as in the training data. A pandas row or a mapping is
                matched by name. After the first step, NaN is replaced by its forecast.

        Returns:
            An array with a value for each action, within the bounds. For a discrete action, its
            number; and with `choices`, one of those.

        Example:
            >>> heat = np.random.default_rng(0).uniform(0, 1, 100)
            >>> data = bd.Trajectories(np.convolve(heat, [0, 1, 0.5])[:100], heat)
            >>> controller = bd.Controller(bd.create("arx").fit(data), low=0, high=1, target=0.9)
            >>> controller.act(0.2).shape
            (1,)
        """
        state = goals.as_state(self._schema, "observation", observation)
        self._schema.check_values([state[None]], "observation")
        with self._plant.computing():
            if self._planner is None:
                self._planner = self._start(state)
            elif self._has_decided:  # or else the cost failed, and this step is tried again
                self._planner.observe(self._schema.states.scaler.forward(state))
            self._cost, self._has_decided = self._cost or self._distance(self._planner), False
            row = self._planner.decide(self._cost, self._uncertainty, self._caution)
        self._has_decided = True
        return self._actions.value(row)

    def _default_cost(self) -> Cost:
        if self._plant.reward is None:
            raise InputError(
                "This model has learned no reward. Give cost= or target=, or fit it to "
                "Trajectories with rewards that vary."
            )
        return LostReward(self._plant)

    def _own_uncertainty(self) -> Uncertainty:
        variance, examples = self._plant.variance, self._plant.simulator.examples
        if variance is None:
            assert examples is not None
            novelty = Novelty(list(examples))
            return lambda planner, rollouts: novelty(rollouts.features)

        def of_forecasts(planner: Planner, rollouts: Rollouts) -> Array:
            return variance(planner.belief, planner.latest, planner.inputs(rollouts.actions))

        return of_forecasts

    def _start(self, state: Array) -> Planner:
        schema, plant, past, options = self._schema, self._plant, self._history, self._options
        rest = self._actions.columns(self._actions.rest[None])
        states = np.concatenate([*(past.states if past else []), state[None]])
        actions = np.concatenate([*((past and past.actions) or [rest[:0]]), rest * np.nan])
        for index in np.flatnonzero(np.isnan(states).all(axis=0) & schema.states.scaler.varies):
            raise InputError(
                f"The first observation lacks the state {schema.states.label(int(index))}, so no "
                "plan can start. Only later ones may hold NaN."
            )
        self._warn_if_far("observation", state)
        firsts = states[np.isnan(states).argmin(axis=0), range(len(state))]
        count = max(plant.lead + (not plant.delay) - len(states), 0)
        states = np.concatenate([np.tile(firsts, (count, 1)), states])
        actions = np.concatenate([rest.repeat(count, axis=0), actions])
        data = Trajectories(states, actions, labels=past.labels if past else None)
        signals = Signals(schema, data, plant.delay)
        return Planner(plant, self._actions, signals, self._horizon, options.plans, options.seed)

    def _distance(self, planner: Planner) -> Cost:
        assert self._target is not None
        simulator, scaler = self._plant.simulator, self._schema.states.scaler
        goal = simulator.encode(scaler.forward(self._target[None]))[0]
        if self._schema.is_image:
            if (pieces := simulator.examples) is None:
                pieces = np.concatenate([planner.imagine(start)[0] for start in (None, goal)])
            return goals.frame_distance(goal, *steps_of(list(pieces), 10_000))
        response = StepResponse(planner.response.sizes[:, : planner.horizon])
        is_real = isinstance(self._actions, Box)
        distance = goals.state_distance(goal, simulator.std, response if is_real else None)
        counts, std = ~np.isnan(goal), simulator.std
        runs, inputs = planner.imagine(goal := np.where(counts, goal, scaler.forward(scaler.mean)))
        root = cost_to_go((runs - goal) / std, inputs / planner.scaler.std, counts)
        return distance if root is None else replace(distance, final=root / std[:, None])

    def _warn_if_far(self, name: str, state: Array) -> None:
        known = self._schema.states
        low, high = known.scaler.low, known.scaler.high
        if self._schema.is_image:
            low, high = (np.full(len(low), end) for end in (low.min(), high.max()))
        margin = FAMILIAR * (high - low) + 1e-6 * np.abs(low)
        for index in np.flatnonzero((state < low - margin) | (state > high + margin))[:1]:
            warnings.warn(
                f"In the {name}, the state {known.label(int(index))} lies far outside its training "
                f"range, {low[index]:.4g} to {high[index]:.4g}. Is it in the same units?",
                ExtrapolationWarning,
                stacklevel=4,
            )
