"""Tiny data sets for the checks, and altered copies of them."""

from typing import Any

import numpy as np

from boltzdyn.data.trajectories import Trajectories
from boltzdyn_kernels.portable import Array

LENGTHS = {"data": (18, 16, 18, 18, 14, 18), "validation": (8, 8), "test": (9, 11)}
LABELS, DT = ("slow", "fast"), 0.5
CASE_WIDTH, FRAME_SHAPE = 6, (2, 2)


def recordings(split: str, values: str = "reals", sign: int = 1) -> Trajectories:
    """A driven plant, seen as `reals`, `bits` or `images`. The other `sign` reverses its laws.

    It has three states and four actions: equal widths hide mistakes, and so does a swap of two.
    """
    random, states, actions = np.random.default_rng(list(LENGTHS).index(split)), [], []
    transition = sign * np.array([[0.6, 0.3, 0.0], [-0.3, 0.6, 0.1], [0.0, 0.2, 0.5]])
    gains = sign * np.array([[1.0, 0.0, 0.4], [0.3, -0.8, 0.0], [0.0, 0.4, 0.9], [0.3, 0.3, -0.3]])
    for rows in LENGTHS[split]:
        pushes, path = random.uniform(-1, 1, (rows, 4)), random.normal(0, 0.2, (rows, 3))
        for row in range(1, rows):
            path[row] += path[row - 1] @ transition + pushes[row - 1] @ gains
        seen = {
            "reals": path * [1, 5, 0.2] + [2, -10, 0],
            "bits": 1.0 * (path > 0),
            "images": (0.5 + np.c_[path, -path[:, 0]]).clip(0, 1),
        }
        states.append(seen[values])
        actions.append(pushes * [2, 0.5, 1, 3] + [1, 0, -3, 0])
    return Trajectories(
        states, actions, dt=DT, frame_shape=FRAME_SHAPE if values == "images" else None
    )


def cases(split: str, values: str = "reals", sign: int = 1) -> Trajectories:
    """Noisy copies of a pattern for each label, and actions that have no bearing on them."""
    random, states, actions = np.random.default_rng(list(LENGTHS).index(split)), [], []
    patterns = sign * np.array([[1, 1, 1, -1, 1, -1], [1, 1, -1, 1, -1, -1]])
    for index, rows in enumerate(LENGTHS[split]):
        noisy = patterns[index % 2] + random.normal(0, 0.8, (rows, CASE_WIDTH))
        reals = noisy * np.linspace(1, 2, CASE_WIDTH) + 3
        states.append(1.0 * (noisy > 0) if values == "bits" else reals)
        actions.append(random.normal(size=(rows, 3)))
    return Trajectories(states, actions, dt=DT)


def labelled(data: Trajectories) -> Trajectories:
    return data.replace(labels=[LABELS[index % 2] for index in range(len(data))])


def uneven(data: Trajectories) -> Trajectories:
    steps = (np.resize([DT, DT / 2, DT, 2 * DT], len(piece)) for piece in data.states)
    return data.replace(times=[own.cumsum() for own in steps])


def assigned(data: Trajectories, kind: str, where: Any, values: Any) -> Trajectories:
    """A copy with some of the `states` or `actions` of each trajectory overwritten."""
    pieces = [piece.copy() for piece in getattr(data, kind)]
    for piece in pieces:
        piece[where] = values(piece[where]) if callable(values) else values
    return data.replace(**{kind: pieces})


def with_constant(data: Trajectories, kind: str, value: float) -> Trajectories:
    """With a further column in the second place."""
    return data.replace(**{kind: [np.insert(p, 1, value, axis=1) for p in getattr(data, kind)]})


def named(data: Trajectories, turn: int = 0) -> Trajectories:
    """With names and units, and the states and the actions each turned by so many places."""
    assert data.actions
    names: list[str] = []
    for letter, piece in (("x", data.states[0]), ("u", data.actions[0])):
        names += [f"{letter}{index}" for index in np.roll(range(piece.shape[1]), turn)]
    states, actions = ([turned(p, turn) for p in own] for own in (data.states, data.actions))
    return data.replace(states=states, actions=actions, names=names, units=["mm"] * len(names))


def turned(values: Array, turn: int) -> Array:
    return np.roll(values, turn, axis=-1)
