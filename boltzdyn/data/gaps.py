"""Missing values and delays along a trajectory."""

import numpy as np

from boltzdyn_kernels.portable import Array


def held(piece: Array) -> Array:
    """With the last known value in each gap, and 0 before the first."""
    missing = np.isnan(piece)
    if not missing.any():
        return piece
    sources = np.maximum.accumulate(np.where(missing, 0, np.arange(len(piece))[:, None]), axis=0)
    return np.nan_to_num(np.take_along_axis(piece, sources, axis=0))


def delayed(actions: Array, delay: int) -> Array:
    """Each action in the row of the first state that it affects."""
    before = np.full((min(delay, len(actions)), actions.shape[1]), np.nan, actions.dtype)
    return np.concatenate([before, actions[: len(actions) - len(before)]])


def leading_gaps(piece: Array) -> Array:
    """Where a column has had no value yet."""
    return np.logical_and.accumulate(np.isnan(piece), axis=0)
