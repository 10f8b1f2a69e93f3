"""The directions in which some columns change most slowly (Wiskott and Sejnowski 2002).

Of a frame's many columns, these are the smoothest functions of the system's true state.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from boltzdyn_kernels.portable import Array

RIDGE = 1e-4  # on the changes' covariance, as a share of the columns' mean variance
FAINTEST = 1e-6  # of the slowest feature's ratio of variance to change; below it is only rounding


@dataclass(frozen=True)
class SlowFeatures:
    """They are uncorrelated and of unit variance, and the slowest comes first.

    Attributes:
        changes: each one's mean squared change in a step.
    """

    centre: Array
    weights: Array
    changes: Array

    @classmethod
    def fit(cls, before: Array, after: Array, count: int) -> Self:
        """At most so many, from (cases, columns) values before and after a step, without gaps."""
        centre, size = (before.mean(axis=0) + after.mean(axis=0)) / 2, before.shape[1]
        first, second, change = (
            (part.T @ part).astype(float) / len(part)
            for part in (before - centre, after - centre, after - before)
        )
        covariance = (first + second) / 2 + 1e-12 * np.eye(size)
        change += RIDGE * covariance.diagonal().mean() * np.eye(size)
        slowest = max(size - count, 0), size - 1
        ratios, vectors = linalg.eigh(covariance, change, subset_by_index=slowest)
        kept = np.flatnonzero(ratios > FAINTEST * ratios[-1])[::-1]
        ratios, vectors = ratios[kept], vectors[:, kept]
        vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), range(len(kept))])
        return cls(*(a.astype(np.float32) for a in (centre, vectors / np.sqrt(ratios), 1 / ratios)))

    def __call__(self, values: Array) -> Array:
        return np.asarray((values - self.centre) @ self.weights)


def steps_of(pieces: Sequence[Array], most: int) -> tuple[Array, Array]:
    """The rows before and after about so many steps without a gap, from all over some pieces."""
    stride, pairs = max(sum(map(len, pieces)) // most, 1), []
    for piece in pieces:
        known = np.asarray(~np.isnan(piece).any(axis=1))
        rows = np.flatnonzero(known[:-1] & known[1:])[::stride]
        pairs.append(np.stack([piece[rows], piece[rows + 1]], dtype=np.float32))
    before, after = np.concatenate(pairs, axis=1)
    return before, after
