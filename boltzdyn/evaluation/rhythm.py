"""How a series repeats itself, as a walk does. Noise or drift of the same size does not."""

from collections.abc import Sequence

import numpy as np

FAINTEST = 0.2  # the mean correlation below which nothing repeats


def correlations(series: np.ndarray, lag: int) -> np.ndarray:
    """Each column's with itself, so many rows later. A constant column's is 0."""
    centred = np.nan_to_num(series - np.nanmean(series, axis=0))
    early, late = centred[:-lag], centred[lag:]
    sizes = np.sqrt(np.sum(early**2, axis=0) * np.sum(late**2, axis=0))
    return np.asarray(np.sum(early * late, axis=0) / np.where(sizes, sizes, 1))


def strengths(series: np.ndarray, lag: int) -> np.ndarray:
    """How much more each column repeats after a period than after half of one, as no drift does."""
    return np.asarray(correlations(series, lag) - correlations(series, lag // 2))


def period(series: np.ndarray, longest: int) -> int | None:
    """The lag of the highest peak in the columns' mean correlation, after its first dip."""
    if len(series) < 2 * longest:
        return None
    means = np.array([1, *(correlations(series, lag).mean() for lag in range(1, longest + 1))])
    rises = np.flatnonzero(np.diff(means) > 0)
    if not len(rises):
        return None
    lag = int(rises[0] + means[rises[0] :].argmax())
    return lag if means[lag] >= FAINTEST else None


def difference_kurtosis(paths: Sequence[np.ndarray]) -> float | None:
    """The excess kurtosis of the steps along (rows, columns) paths, as a mean over the columns.

    Beats raise it far above the 0 of Gaussian noise. It is None if nothing moves.
    """
    steps = np.concatenate([np.diff(path, axis=0) for path in paths], dtype=float)
    steps = steps[np.isfinite(steps).all(axis=1)]
    if not len(steps) or not (moves := steps.std(axis=0) > 0).any():
        return None
    scores = (steps - steps.mean(axis=0))[:, moves] / steps.std(axis=0)[moves]
    return float(np.mean(scores**4) - 3)
