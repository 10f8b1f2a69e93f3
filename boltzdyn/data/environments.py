"""Episodes of any Gymnasium environment under random actions."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from boltzdyn.data.images import downscale
from boltzdyn.data.split import SPLITS, Split
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array


def episodes(
    files: object,
    environment: str,
    observe: str,
    size: int,
    steps: int,
    seed: int,
    counts: Mapping[str, int],
) -> list[Split]:
    """States are flat observations, or grey frames with those as their true states."""
    pixels, splits = observe == "pixels", []
    with _make(environment, pixels, steps) as world:
        # Gymnasium has no one name for the time step. Its classic tasks use these two.
        dt = getattr(world.unwrapped, "dt", None) or getattr(world.unwrapped, "tau", None)
        facts: dict[str, Any] = {"dt": dt, "time_unit": "s"} if isinstance(dt, float) else {}
        for index, name in enumerate(SPLITS):
            seeds = np.random.SeedSequence([seed, index]).generate_state(2 * counts[name])
            each = (_episode(world, size * pixels, *own) for own in seeds.reshape(-1, 2).tolist())
            observations, frames, actions = map(list, zip(*each, strict=True))
            if pixels:
                data = Trajectories(frames, actions, frame_shape=(size, size), **facts)
                splits.append(Split(data, true_states=observations))
            else:
                splits.append(Split(Trajectories(observations, actions, **facts)))
    return splits


def _make(environment: str, pixels: bool, steps: int) -> Any:
    """An environment whose own limit on an episode's length is replaced."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    import gymnasium
    from gymnasium import spaces

    try:
        world = gymnasium.make(environment, max_episode_steps=steps)
        if pixels:
            if "rgb_array" not in world.metadata.get("render_modes", ()):
                raise InputError(f"{environment} draws no frames. Use `observe: vector`.")
            world.close()
            world = gymnasium.make(environment, max_episode_steps=steps, render_mode="rgb_array")
    except (gymnasium.error.Error, ImportError, TypeError) as error:
        raise InputError(f"Gymnasium cannot make {environment!r}: {error}") from error
    if not isinstance(moves := world.action_space, spaces.Box | spaces.Discrete):
        raise InputError(f"{environment} has the actions {moves}; only Box and Discrete will do.")
    return world


def _episode(world: Any, size: int, start_seed: int, action_seed: int) -> list[Array]:
    """Its observations, its frames if they have a size, and its actions; a Discrete one-hot."""
    from gymnasium.spaces import flatten

    world.action_space.seed(action_seed)
    observation, ended = world.reset(seed=start_seed)[0], False
    observations, frames, actions = [], [], []
    while True:
        observations.append(flatten(world.observation_space, observation))
        frames += [_frame(world, size)] if size else []
        if ended:
            break
        observation, _, terminated, truncated, _ = world.step(move := world.action_space.sample())
        actions.append(flatten(world.action_space, move))
        ended = terminated or truncated
    parts = observations, frames, [*actions, actions[-1] * np.nan]
    return [np.array(part, np.float32) for part in parts]


def _frame(world: Any, size: int) -> Array:
    import gymnasium

    try:
        drawn = np.asarray(world.render())
    except (gymnasium.error.Error, ImportError, NotImplementedError) as error:
        raise InputError(f"{world.spec.id} cannot draw its frames: {error!r}.") from error
    if drawn.ndim < 2:
        raise InputError(f"{world.spec.id} draws no frames. Use `observe: vector`.")
    coloured = np.broadcast_to(np.atleast_3d(drawn)[..., :3], (*drawn.shape[:2], 3))
    return np.asarray(downscale(np.ascontiguousarray(coloured, np.uint8), size).ravel() / 255)
