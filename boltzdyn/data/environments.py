"""Episodes of any Gymnasium environment, under random actions or a policy."""

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from boltzdyn.data import pendulum
from boltzdyn.data.arrays import numbers
from boltzdyn.data.images import downscale
from boltzdyn.data.noise import CorrelatedNoise
from boltzdyn.data.split import SPLITS, Split
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError, TrainingWarning
from boltzdyn.options import Options, one_of, within
from boltzdyn_kernels.portable import Array


@dataclass(frozen=True, kw_only=True)
class CollectOptions(Options):
    episodes: int = within(50, 1)
    steps: int = within(200, 1)
    observe: str = one_of("vector", "pixels")
    size: int = within(35, 2, 500)
    seed: int = within(0, 0, 2**64 - 1)


def collect(
    environment: Any,
    episodes: int = 50,
    steps: int = 200,
    observe: str = "vector",
    policy: Any = None,
    seed: int = 0,
    *,
    size: int = 35,
) -> Trajectories:
    """Record episodes of a Gymnasium environment, with their rewards.

    Args:
        environment: its id, or a `gymnasium.Env` with `Box` or `Discrete` actions, which is left
            open. For pixels, an `Env` needs `render_mode="rgb_array"`.
        episodes: how many to record.
        steps: an episode's length, in place of the environment's time limit. An episode that the
            environment terminates is shorter, and is marked in `terminated`.
        observe: `vector` records the flattened observations, and `pixels` grey frames with values
            from 0 to 1. In the frames of Pendulum-v1, the arrow shows the angular velocity.
        policy: a `Controller`, which is reset for each episode, or a function from a recorded
            state to an action. By default each action is drawn independently.
        seed: the seed of the starts and the random actions. The starts do not depend on the policy.
        size: the pixels along a side of a frame.

    Returns:
        A trajectory for each episode. Its last row is the final state, with NaN for the action
        and the reward. A discrete action has a column for each choice.

    Example:
        >>> import boltzdyn as bd
        >>> bd.collect("Pendulum-v1", episodes=2, steps=10)
        <2 trajectories: 22 steps, 3 states, 1 actions>
    """
    given = CollectOptions(episodes=episodes, steps=steps, observe=observe, size=size, seed=seed)
    with closing(Recorder(environment, given)) as recorder:
        seeds = episode_seeds(given.seed, 0, given.episodes)
        return recorder.trajectories([recorder.run(policy, *own) for own in seeds])


def episodes(
    files: object,
    environment: str,
    observe: str,
    size: int,
    steps: int,
    seed: int,
    counts: Mapping[str, int],
    correlation: float = 0,
) -> list[Split]:
    """A study's splits. Frames have the flat observations as their true states."""
    given, splits = CollectOptions(steps=steps, observe=observe, size=size), []
    with closing(Recorder(environment, given)) as recorder:
        for stream, name in enumerate(SPLITS):
            found = [
                recorder.run(recorder.noise(correlation, own[1]), *own)
                for own in episode_seeds(seed, stream, counts[name])
            ]
            true = [np.array(own.observations) for own in found] if observe == "pixels" else None
            splits.append(Split(recorder.trajectories(found), true_states=true))
    return splits


def episode_seeds(seed: int, stream: int, count: int) -> list[list[int]]:
    """For each episode, the independent seeds of its start and of its random actions."""
    seeds = np.random.SeedSequence([seed, stream]).generate_state(2 * count)
    return list(seeds.reshape(-1, 2).tolist())


@dataclass
class Episode:
    """So far. It has one state more than actions. `states` are the `observations`, or frames."""

    observations: list[Array] = field(default_factory=list)
    states: list[Array] = field(default_factory=list)
    actions: list[Array] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminated: bool = False
    is_over: bool = False


class Recorder:
    """Steps an `Env`, or a new one of an id, and writes down what happens."""

    def __init__(self, environment: Any, options: CollectOptions) -> None:
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        from gymnasium import Env, spaces, wrappers

        if not isinstance(environment, str | Env):
            raise InputError(
                "environment must be an id, such as 'Pendulum-v1', or a gymnasium.Env, not "
                f"{type(environment).__name__}."
            )
        world: Any = environment
        self._is_own = isinstance(environment, str)
        if self._is_own:
            world = _make(world, options.observe == "pixels", options.steps)
        self.world, self.options, self.space = world, options, world.action_space
        self.name = world.spec.id if world.spec else type(world.unwrapped).__name__
        self.is_discrete = isinstance(self.space, spaces.Discrete)
        if not (self.is_discrete or isinstance(self.space, spaces.Box)):
            raise InputError(
                f"{self.name} has the actions {self.space}; only Box and Discrete will do."
            )
        if options.observe == "pixels" and world.render_mode != "rgb_array":
            raise InputError(f"For pixels, make {self.name} with render_mode='rgb_array'.")
        self._time_limit, layer = np.inf, world
        while layer is not world.unwrapped:
            if isinstance(layer, wrappers.TimeLimit):  # its spec is None around a user's own class
                self._time_limit = min(self._time_limit, layer._max_episode_steps)
            layer = layer.env

    def close(self) -> None:
        """An environment that it made itself."""
        if self._is_own:
            self.world.close()

    def noise(self, correlation: float, seed: int) -> CorrelatedNoise | None:
        """The policy of random actions with a correlation time, which may be 0."""
        return CorrelatedNoise(self.space, correlation, seed) if correlation else None

    def run(self, policy: Any, start_seed: int, action_seed: int) -> Episode:
        """A whole episode, under a policy as `collect` takes it."""
        act = getattr(policy, "act", policy)
        if act is not None and not callable(act):
            raise InputError(f"policy must be a Controller or a function, not {policy!r}.")
        if hasattr(owner := getattr(act, "__self__", policy), "reset"):
            owner.reset()
        self.space.seed(action_seed)
        episode = self.start(start_seed)
        while not episode.is_over:
            self.step(episode, act(episode.states[-1].copy()) if act else self.space.sample())
        return episode

    def start(self, seed: int) -> Episode:
        self._note(episode := Episode(), self.world.reset(seed=seed)[0])
        return episode

    def step(self, episode: Episode, action: Any) -> None:
        from gymnasium.spaces import flatten

        action = self._checked(action)
        episode.actions.append(np.array(flatten(self.space, action), np.float32))
        observation, reward, terminated, truncated, _ = self.world.step(action)
        if reward is None or np.size(reward) != 1:
            raise InputError(f"{self.name} gave the reward {reward!r}, which is not one number.")
        episode.rewards.append(float(np.asarray(reward).item()))
        self._note(episode, observation)
        steps, wanted = len(episode.actions), self.options.steps
        is_cut = truncated and not terminated and steps < min(self._time_limit, wanted)
        episode.terminated = bool(terminated)
        episode.is_over = bool(terminated or is_cut or steps == wanted)
        if is_cut:
            message = f"{self.name} truncated an episode before its {wanted} steps were over."
            warnings.warn(message, TrainingWarning, stacklevel=4)

    def trajectories(self, found: Sequence[Episode]) -> Trajectories:
        # Gymnasium has no one name for the time step. Its classic tasks use these two.
        dt = getattr(self.world.unwrapped, "dt", None) or getattr(self.world.unwrapped, "tau", None)
        facts: dict[str, Any] = {"dt": dt, "time_unit": "s"} if isinstance(dt, float) else {}
        if self.options.observe == "pixels":
            facts["frame_shape"] = self.options.size, self.options.size
        if self.is_discrete and self.space.start:  # so that a controller knows their numbers
            choices = (f"action={self.space.start + n}" for n in range(self.space.n))
            facts["names"] = [*[""] * len(found[0].states[0]), *choices]
        return Trajectories(
            [np.array(own.states) for own in found],
            [np.array([*own.actions, own.actions[-1] * np.nan]) for own in found],
            rewards=[np.array([*own.rewards, np.nan]) for own in found],
            terminated=[own.terminated for own in found],
            **facts,
        )

    def _checked(self, action: Any) -> Any:
        """A policy's action as the space holds it. Beyond a `Box`, it is clipped."""
        space, values = self.space, numbers("The policy's action", action)
        if values.size == np.prod(space.shape) and not np.isnan(values).any():
            if not self.is_discrete:
                values = values if space.dtype.kind == "f" else np.rint(values)
                return values.reshape(space.shape).clip(space.low, space.high).astype(space.dtype)
            if (choice := int(values.item())) == values.item() and space.contains(choice):
                return choice
        raise InputError(f"The policy gave {action!r}, and {self.name} takes actions in {space}.")

    def _note(self, episode: Episode, observation: Any) -> None:
        from gymnasium.spaces import flatten

        flat = np.array(flatten(self.world.observation_space, observation), np.float32)
        episode.observations.append(flat)
        episode.states.append(self.frame() if self.options.observe == "pixels" else flat)

    def frame(self) -> Array:
        """Of the environment as it is now, in a row."""
        import gymnasium

        try:
            with pendulum.showing_speed(self.world.unwrapped):
                drawn = np.asarray(self.world.render())
        except (gymnasium.error.Error, ImportError, NotImplementedError) as error:
            raise InputError(f"{self.name} cannot draw its frames: {error!r}.") from error
        if drawn.ndim < 2:
            raise InputError(f"{self.name} draws no frames. Use `observe: vector`.")
        coloured = np.broadcast_to(np.atleast_3d(drawn)[..., :3], (*drawn.shape[:2], 3))
        small = downscale(np.ascontiguousarray(coloured, np.uint8), self.options.size)
        return np.asarray(small.ravel() / 255, np.float32)


def _make(environment: str, pixels: bool, steps: int) -> Any:
    """An environment whose own limit on an episode's length is replaced."""
    import gymnasium

    from boltzdyn.data import heaters

    if heaters.ID not in gymnasium.registry:
        gymnasium.register(heaters.ID, heaters.TwoHeaters)
    try:
        world = gymnasium.make(environment, max_episode_steps=steps)
        if pixels:
            if "rgb_array" not in world.metadata.get("render_modes", ()):
                raise InputError(f"{environment} draws no frames. Use `observe: vector`.")
            world.close()
            world = gymnasium.make(environment, max_episode_steps=steps, render_mode="rgb_array")
    except (gymnasium.error.Error, ImportError, TypeError) as error:
        raise InputError(f"Gymnasium cannot make {environment!r}: {error}") from error
    return world
