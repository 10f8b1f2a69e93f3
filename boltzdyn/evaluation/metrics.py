"""Measures of error and of uncertainty."""

import numpy as np
from numpy.typing import ArrayLike

COVERAGES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
CONFIDENCE_BINS = 10


def sse(prediction: np.ndarray, truth: ArrayLike) -> np.ndarray:
    """Squared errors summed over the last axis."""
    error = prediction - truth
    return np.asarray(np.einsum("...i,...i->...", error, error))


def interval_score(
    low: np.ndarray, high: np.ndarray, truth: np.ndarray, coverage: float
) -> np.ndarray:
    """Width, plus a fine for a miss (Gneiting and Raftery 2007), averaged over the last axis."""
    miss = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
    return np.asarray(np.mean(high - low + 2 / (1 - coverage) * miss, axis=-1))


def covered(low: np.ndarray, high: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The share of the last axis that lies in its interval; NaN if any is unknown."""
    return np.asarray(np.mean(((low <= truth) & (truth <= high)) + 0 * (low + truth), axis=-1))


def reliability(confidence: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For equal bins of the confidence: its mean, the share of right answers, and their number."""
    known = np.isfinite(confidence + right)
    bins = np.minimum(confidence[known] * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    sums = [np.bincount(bins, own[known], CONFIDENCE_BINS) for own in (confidence, right, known)]
    counts = np.where(sums[2] > 0, sums[2], np.nan)
    return np.array([sums[0] / counts, sums[1] / counts, counts])


def calibration_error(table: np.ndarray) -> float | None:
    """The mean gap between confidence and accuracy (Naeini, Cooper and Hauskrecht 2015)."""
    confidence, accuracy, counts = table[:, np.isfinite(table[2])]
    return float(np.average(abs(confidence - accuracy), weights=counts)) if len(counts) else None


def rank_correlation(one: np.ndarray, other: np.ndarray) -> float | None:
    """Spearman's, or None if either is constant."""
    if not one.size or np.ptp(one) <= 1e-9 * np.abs(one).max() or np.ptp(other) == 0:
        return None
    return float(np.corrcoef(_ranks(one), _ranks(other))[1, 0])


def auroc(positives: np.ndarray, negatives: np.ndarray) -> float | None:
    """The probability that a positive scores above a negative; None without one of each."""
    if not (positives.size and negatives.size):
        return None
    ranks, count = _ranks(np.append(positives, negatives)), positives.size
    return float((ranks[:count].sum() - count * (count + 1) / 2) / count / negatives.size)


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 1, and ties share their mean. Importing scipy.stats would take much of a small job."""
    _, places, counts = np.unique(values.ravel(), return_inverse=True, return_counts=True)
    return np.where(np.isnan(values.ravel()), np.nan, (counts.cumsum() - (counts - 1) / 2)[places])


def nearest_distances(queries: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each query's Euclidean distance to the nearest known row."""
    squares = (sse(known, 0) - 2 * (queries @ known.T)).min(axis=1) + sse(queries, 0)
    return np.asarray(np.sqrt(np.maximum(squares, 0)))
