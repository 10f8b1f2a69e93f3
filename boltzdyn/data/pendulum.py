"""Gymnasium's Pendulum-v1, drawn with an arrow for its angular velocity."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any
from unittest import mock

import numpy as np

SPLITS = ("train", "validation", "test")
LARGEST_TORQUE = 2.0
LARGEST_START_SPEED = 1.0  # as in Gymnasium's own reset


@dataclass(frozen=True)
class Step:
    """A frame, and the torque applied after it: NaN after a trajectory's last frame."""

    trajectory: int
    frame: np.ndarray  # (500, 500, 3) bytes
    angle: float  # 0 is upright
    speed: float
    action: float


def swing(
    seed: int, split: str, count: int, trajectories: range, frames: int, arrow: float = 1.0
) -> Iterator[Step]:
    """Some of a split's `count` trajectories, which are the same however a split is divided.

    Trajectory i starts in the i-th of `count` equal arcs of −π..π, so all angles are visited.
    """
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import gymnasium
    import pygame

    environment: Any = gymnasium.make("Pendulum-v1", render_mode="rgb_array").unwrapped
    environment.reset(seed=seed)
    environment.screen = _screen(environment.screen_dim)
    with environment, mock.patch.object(pygame.image, "load", _cached(pygame.image.load)):
        for trajectory in trajectories:
            key = np.random.SeedSequence([seed, SPLITS.index(split), trajectory])
            random = np.random.Generator(np.random.Philox(key))
            angle = -np.pi + 2 * np.pi * (trajectory + random.random()) / count
            speed = random.uniform(-LARGEST_START_SPEED, LARGEST_START_SPEED)
            environment.state = np.array([angle, speed])
            torques = random.uniform(-LARGEST_TORQUE, LARGEST_TORQUE, frames).astype(np.float32)
            torques[-1] = np.nan
            for torque in torques:
                angle, speed = environment.state
                environment.last_u = arrow * speed  # the renderer draws this as the arrow
                wrapped = (angle + np.pi) % (2 * np.pi) - np.pi
                yield Step(trajectory, environment.render(), wrapped, speed, float(torque))
                if not np.isnan(torque):
                    environment.step(np.array([torque]))


@contextmanager
def showing_speed(environment: Any) -> Iterator[None]:
    """Within this, a pendulum is drawn as `swing` draws it. Any other environment is left alone."""
    from gymnasium.envs.classic_control import PendulumEnv

    if not isinstance(environment, PendulumEnv):
        yield
        return
    import pygame

    if environment.screen is None:
        environment.screen = _screen(environment.screen_dim)
    with (
        mock.patch.object(environment, "last_u", environment.state[1]),
        mock.patch.object(pygame.image, "load", _cached(pygame.image.load)),
    ):
        yield


def _screen(side: int) -> Any:
    """The renderer's own screen orders its bytes unlike a frame, and so copies slowly."""
    import pygame

    return pygame.image.frombuffer(bytearray(3 * side**2), (side, side), "RGB")


@cache
def _cached(load: Any) -> Any:
    """The renderer decodes the arrow's file for every frame, a third of its time."""
    return cache(load)
