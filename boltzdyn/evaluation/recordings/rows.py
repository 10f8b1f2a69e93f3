"""Which rows of a recording are scored, and what they hold."""

from collections.abc import Sequence

import numpy as np

from boltzdyn.data.trajectories import Trajectories


def after_warmup(pieces: Sequence[np.ndarray], warmup: int) -> list[np.ndarray]:
    """The others become NaN, so that all models are scored on the same rows."""
    return [np.where(np.arange(len(p)) >= warmup, p.T, np.nan).T for p in pieces]


def longest(data: Trajectories) -> int:
    """The index of the longest trajectory."""
    return max(range(len(data)), key=lambda index: len(data.states[index]))


def are_bits(pieces: Sequence[np.ndarray]) -> bool:
    return all(np.isin(piece, (0, 1)).all() for piece in pieces)
