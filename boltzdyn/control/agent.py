"""An agent that gathers its own data: it acts, refits its model, and acts again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from boltzdyn.control.controller import Controller, ControlOptions, checked_horizon
from boltzdyn.control.costs import Cost
from boltzdyn.control.novelty import Novelty
from boltzdyn.core.model import Model
from boltzdyn.core.plannable import PlannableModel, Plant
from boltzdyn.data.environments import CollectOptions, Episode, Recorder, episode_seeds
from boltzdyn.data.noise import CorrelatedNoise
from boltzdyn.data.schema import moved_constants
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.options import Options, checked, one_of, within

STREAM = 3  # of episodes' seeds, after those of a study's splits


@dataclass(frozen=True, kw_only=True)
class AgentOptions(Options):
    seek: str = one_of("reward", "novelty")
    curiosity: float = within(0.0, 0)
    random_steps: int = within(200, 0)
    refit_every: int = within(200, 1)


class Agent:
    """Learns a model of a Gymnasium environment by acting in it.

    It begins with random actions that are correlated in time. From then on it plans in its model,
    which it refits to all its data at intervals, going on from the weights that it has.

    Args:
        model: a model of motion, trained or not. The agent fits it in place, to its own
            episodes alone.
        environment: an id or an `Env`, as for `collect`.
        seek: `reward`, or `novelty`: the states that its data says least about, whatever they earn.
            While all rewards have been the same, it seeks novelty anyway.
        curiosity: how strongly it also seeks novelty while it seeks reward. It is the opposite of a
            `Controller`'s caution, on the same scale.
        random_steps: the steps before the first fit. A model that knows the reward needs none.
            Actions stay random until a fit has seen each of them change.
        refit_every: the steps between fits.
        steps, observe, size, seed: as for `collect`.
        horizon, plans: as for `Controller`.

    Attributes:
        returns: for each finished episode, the steps taken by its end and its sum of rewards.

    Example:
        >>> import boltzdyn as bd
        >>> agent = bd.Agent(bd.create("arx"), "MountainCarContinuous-v0", seek="novelty")
        >>> agent.learn(220).data
        <2 trajectories: 222 steps, 2 states, 1 actions>
    """

    def __init__(
        self,
        model: Model,
        environment: Any,
        *,
        seek: str = "reward",
        curiosity: float = 0.0,
        random_steps: int = 200,
        refit_every: int = 200,
        steps: int = 200,
        observe: str = "vector",
        size: int = 35,
        horizon: int | None = None,
        plans: int = 64,
        seed: int = 0,
    ) -> None:
        if not isinstance(model, PlannableModel) or not model.entry.actions:
            what = getattr(model, "name", type(model).__name__)
            raise InputError(f"An Agent needs a model of motion that takes actions, not {what}.")
        self.model, self.returns = model, list[tuple[int, float]]()
        self._options = AgentOptions(
            seek=seek, curiosity=curiosity, random_steps=random_steps, refit_every=refit_every
        )
        given = CollectOptions(steps=steps, observe=observe, size=size, seed=seed)
        self._recorder, self._seed = Recorder(environment, given), given.seed
        plans = ControlOptions(plans=plans).plans
        self._planning: dict[str, Any] = {"horizon": checked_horizon(horizon), "plans": plans}
        self._noise = CorrelatedNoise(self._recorder.space, seed=given.seed)
        self._episodes: list[Episode] = []
        self._policy: Controller | CorrelatedNoise | None = None
        self._steps = self._fitted_at = 0

    @property
    def data(self) -> Trajectories:
        """All its episodes, of which the last may be unfinished."""
        if not self._episodes:
            raise BoltzdynError("This agent has taken no step yet. Call learn first.")
        return self._recorder.trajectories(self._episodes)

    def learn(
        self,
        steps: int,
        rule: str | None = None,
        *,
        until: Callable[[Episode], bool] | None = None,
        **options: Any,
    ) -> Self:
        """Take so many more steps. At the end, the model is fitted to all of them.

        Args:
            steps: how many steps to take. An unfinished episode is continued by the next call.
            rule: the learning rule of each `fit`.
            until: a function of the episode so far, with its `states`, `actions`, `rewards` and
                whether it is `terminated`. Once it is true, the agent stops early.
            **options: the options of each `fit`, such as `epochs`.

        Returns:
            The agent.

        Example:
            >>> agent = bd.Agent(bd.create("arx", history=1), "Pendulum-v1", steps=20).learn(20)
            >>> len(agent.returns)
            1
        """
        stop = self._steps + checked("steps", int, {"least": 1, "most": np.inf}, steps)
        settings = self._options
        while self._steps < stop:
            due = self._fitted_at + settings.refit_every
            if self._steps >= (due if self.model.calibrations else max(settings.random_steps, 1)):
                self._fit(rule, options)
            episode = self._step()
            if until and until(episode):
                break
        if self.model.calibrations or self._steps >= settings.random_steps:
            self._fit(rule, options)
        return self

    @property
    def _next_seed(self) -> int:
        return (self._seed + self._steps) % 2**64

    def _step(self) -> Episode:
        if not self._episodes or (episode := self._episodes[-1]).is_over:
            start, _ = episode_seeds(self._seed, STREAM, len(self._episodes) + 1)[-1]
            episode, self._policy = self._recorder.start(start), None
        self._policy = self._policy or self._new_policy(episode)
        self._recorder.step(episode, self._policy.act(episode.states[-1]))
        self._episodes += [episode] * (len(episode.actions) == 1)
        self._steps += 1
        if episode.is_over:
            self.returns.append((self._steps, sum(episode.rewards)))
        return episode

    def _fit(self, rule: str | None, options: dict[str, Any]) -> None:
        data, model = self.data, self.model
        is_warm = bool(model.calibrations)
        if is_warm:  # a column that was constant so far has no weights to go on from
            known = model.schema.states, model.schema.actions
            pairs = [*zip(known, (data.states, data.actions), strict=True)][model.schema.is_image :]
            is_warm = not any(len(moved_constants(c.scaler, p)) for c, p in pairs if c and p)
        given: dict[str, Any] = {"seed": self._next_seed, "progress": False, **options}
        model.fit(data, rule, warm_start=is_warm, **given)
        self._fitted_at, self._policy = self._steps, None

    def _new_policy(self, episode: Episode) -> Controller | CorrelatedNoise:
        actions = self.model.schema.actions if self.model.calibrations else None
        if not (actions and actions.scaler.varies.all()):  # a plan would never try the others
            return self._noise
        plant, settings = self.model.plant(), self._options
        given: dict[str, Any] = {**self._planning, **self._noise.bounds, "seed": self._next_seed}
        # Where all rewards have been the same so far, only novelty can lead to others.
        weight = settings.curiosity if settings.seek == "reward" and plant.reward else None
        if weight == 0:
            controller = Controller(plant, **given)
        elif self._fitted_at:
            controller = Explorer(plant, self.data, weight, **given)
        else:
            return self._noise
        if rows := len(episode.actions):
            controller.reset(self._recorder.trajectories([episode]).excerpt([(0, 0, rows)]))
        return controller


class Explorer(Controller):
    """It seeks what is novel beside some data: alone, or else with a weight beside the reward."""

    def __init__(
        self, plant: Plant, data: Trajectories, weight: float | None, **given: Any
    ) -> None:
        self._seeks_reward = weight is not None
        super().__init__(plant, **given)
        with plant.computing():
            novelty = Novelty([*map(plant.simulator.encode, plant.schema.scaled_states(data))])
        self._uncertainty = lambda planner, rollouts: novelty(rollouts.features)
        self._caution = -(weight or 1.0)

    def _default_cost(self) -> Cost:
        if self._seeks_reward:
            return super()._default_cost()
        return lambda rollouts: np.zeros(rollouts.features.shape[:2])
