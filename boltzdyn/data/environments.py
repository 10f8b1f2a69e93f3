"""Episodes of any Gymnasium environment under random actions."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from boltzdyn.data.split import SPLITS, Split
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError


def episodes(
    files: object,
    environment: str,
    observe: str,
    size: int,
    steps: int,
    seed: int,
    counts: Mapping[str, int],
) -> list[Split]:
    """States are flat observations, or grey frames. A Discrete action is a column for each choice
    but the first."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    import gymnasium
    from gymnasium import spaces

    no_frames = InputError(f"{environment} draws no frames. Use `observe: vector`.")
    try:
        world = gymnasium.make(environment)
        if observe == "pixels":
            if "rgb_array" not in world.metadata.get("render_modes", ()):
                raise no_frames
            world.close()
            world = gymnasium.make(environment, render_mode="rgb_array")
    except (gymnasium.error.Error, ImportError, TypeError) as error:
        raise InputError(f"Gymnasium cannot make {environment!r}: {error}") from error
    if not isinstance(moves := world.action_space, spaces.Box | spaces.Discrete):
        raise InputError(f"{environment} has the actions {moves}; only Box and Discrete will do.")

    def state(observation: Any) -> Any:
        if observe != "pixels":
            return spaces.flatten(world.observation_space, observation)
        try:
            drawn = np.asarray(world.render())
        except (gymnasium.error.Error, ImportError, NotImplementedError) as error:
            raise InputError(f"{environment} cannot draw its frames: {error!r}.") from error
        if drawn.ndim < 2:
            raise no_frames
        frame = Image.fromarray(drawn).convert("L")
        return np.asarray(frame.resize((size, size), Image.Resampling.BOX)).ravel() / 255

    def episode(number: int) -> tuple[np.ndarray, np.ndarray]:
        moves.seed(number)
        states, actions = [state(world.reset(seed=number)[0])], []
        for _ in range(steps):
            observation, _, terminated, truncated, _ = world.step(action := moves.sample())
            states.append(state(observation))
            actions.append(spaces.flatten(moves, action)[isinstance(moves, spaces.Discrete) :])
            if terminated or truncated:
                break
        return np.array(states, np.float32), np.array([*actions, actions[-1] * np.nan], np.float32)

    splits = []
    with world:
        for index, name in enumerate(SPLITS):
            numbers = np.random.SeedSequence([seed, index]).generate_state(counts[name]).tolist()
            states, actions = zip(*map(episode, numbers), strict=True)
            shape = (size, size) if observe == "pixels" else None
            splits.append(Split(Trajectories(states, actions, frame_shape=shape)))
    return splits
