"""Random actions that are correlated in time, which take most systems further than white noise."""

from typing import Any

import numpy as np

from boltzdyn.errors import InputError
from boltzdyn.options import SeedOptions, checked
from boltzdyn_kernels.portable import Array


class CorrelatedNoise:
    """A policy for `collect`: an Ornstein–Uhlenbeck process, or a choice that is held for a while.

    Args:
        space: a Gymnasium `Box` or `Discrete`. In a `Box`, the process has its mean in the middle
            and its standard deviation at the bounds, where it is clipped.
        steps: the correlation time.
        seed: the seed of the draws.

    Example:
        >>> import boltzdyn as bd, gymnasium
        >>> world = gymnasium.make("Pendulum-v1")
        >>> bd.collect(world, episodes=1, policy=bd.CorrelatedNoise(world.action_space))
        <1 trajectories: 201 steps, 3 states, 1 actions>
    """

    def __init__(self, space: Any, steps: float = 10.0, seed: int = 0) -> None:
        from gymnasium import spaces

        if not isinstance(space, spaces.Box | spaces.Discrete):
            raise InputError(f"space must be a Gymnasium Box or Discrete, not {space!r}.")
        limits = {"least": 0, "most": np.inf, "positive": True}
        self._space, self._memory = space, np.exp(-1 / checked("steps", float, limits, steps))
        self._random = np.random.default_rng(SeedOptions(seed=seed).seed)
        self._last: Any = None
        self.bounds: dict[str, Array] = {}
        if isinstance(space, spaces.Box):
            if not space.is_bounded():
                raise InputError(f"The actions {space} are unbounded. Give the space its bounds.")
            self.bounds = {"low": space.low.ravel(), "high": space.high.ravel()}

    def reset(self) -> None:
        """Begin an episode, whose first action is independent of the last one.

        Example:
            >>> from gymnasium.spaces import Box
            >>> noise = bd.CorrelatedNoise(Box(-1, 1, (2,)))
            >>> noise.reset()
        """
        self._last = None

    def act(self, observation: object = None) -> Any:
        """The next action, whatever the observation.

        Args:
            observation: ignored.

        Returns:
            An action that the environment takes.

        Example:
            >>> from gymnasium.spaces import Box
            >>> noise = bd.CorrelatedNoise(Box(-1, 1, (2,)))
            >>> noise.act(None).shape
            (2,)
        """
        space, random, memory = self._space, self._random, self._memory * (self._last is not None)
        if not self.bounds:
            if random.random() >= memory:
                self._last = int(space.start + random.integers(space.n))
            return self._last
        fresh = np.sqrt(1 - memory**2) * random.standard_normal(space.shape)
        self._last = memory * self._last + fresh if memory else fresh
        share = (1 + np.clip(self._last, -1, 1)) / 2
        found = (1 - share) * space.low + share * space.high
        return found.astype(space.dtype).clip(space.low, space.high)
