"""Statistics of a series in bins of its value, which show the equation behind it."""

from collections.abc import Sequence

import numpy as np

BINS, MARGIN = 50, 0.1  # the margin is a share of the range
FEWEST = 20  # points in a bin whose mean is given


def bin_edges(values: np.ndarray) -> np.ndarray:
    low, high = np.nanmin(values), np.nanmax(values)
    return np.linspace(low - MARGIN * (high - low), high + MARGIN * (high - low), BINS + 1)


def bin_means(places: np.ndarray, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    known = np.isfinite(places + values)
    counts, sums = (np.histogram(places[known], edges, weights=w)[0] for w in (None, values[known]))
    return np.asarray(sums / np.where(counts >= FEWEST, counts, np.nan))


def density_and_accelerations(
    paths: Sequence[np.ndarray], dt: float, edges: np.ndarray
) -> np.ndarray:
    """The density, and the mean acceleration of the series as it rises and as it falls.

    The last two stand for the drift where hidden units, which no truth shares, carry the velocity.
    """
    before, now, after = (
        np.concatenate([path[rows] for path in paths])
        for rows in (np.s_[:-2], np.s_[1:-1], np.s_[2:])
    )
    density = np.histogram(now, edges)[0] / np.isfinite(now).sum() / np.diff(edges)
    accelerations = (after - 2 * now + before) / dt**2
    ways = (bin_means(now[way], accelerations[way], edges) for way in (now > before, now < before))
    return np.array([density, *ways])
