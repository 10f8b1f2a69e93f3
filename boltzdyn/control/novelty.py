"""How little some data says of a state: its leverage in a Bayesian regression on random features.

Most models keep one variance for all states, which is their noise. This is the other part of their
uncertainty, which more data would remove.
"""

import numpy as np
from scipy import linalg

from boltzdyn.core.slow_features import SlowFeatures, steps_of
from boltzdyn_kernels.portable import Array

WAVES, MOST_ROWS = 48, 20_000
WIDEST, SLOW_FEATURES = 64, 16  # more features than the first are reduced to the second
PRIOR_ROWS = 0.1


class Novelty:
    """Of features, given some (rows, features) pieces of data."""

    def __init__(self, pieces: list[Array]) -> None:
        before, after = steps_of(pieces, MOST_ROWS)
        self.centre, std = after.mean(axis=0), after.std(axis=0)
        whitener = np.diag(1 / np.maximum(std, 1e-3 * std.max() + 1e-12))
        if len(std) > WIDEST:
            whitener = SlowFeatures.fit(before, after, SLOW_FEATURES).weights
        size, random = whitener.shape[1], np.random.Generator(np.random.Philox(0))
        waves = random.standard_normal((size, WAVES)) * np.sqrt(2 / size)
        # The linear features keep it rising beyond the data, where the waves alone level off.
        self.projection = (whitener @ np.hstack([waves, np.eye(size) / size**0.5])).astype("f4")
        self.phases = random.uniform(0, 2 * np.pi, WAVES).astype(np.float32)
        basis = self._basis(after).astype(float)
        root = linalg.cholesky(basis.T @ basis + PRIOR_ROWS * np.eye(basis.shape[1]))
        self.whitener = linalg.solve_triangular(root, np.eye(len(root))).astype(np.float32)

    def __call__(self, features: Array) -> Array:
        """Without the last axis."""
        white = self._basis(features.reshape(-1, features.shape[-1])) @ self.whitener
        return np.asarray(np.einsum("ij,ij->i", white, white).reshape(features.shape[:-1]))

    def _basis(self, features: Array) -> Array:
        basis = (features - self.centre).astype(np.float32) @ self.projection
        basis[:, :WAVES] = np.cos(basis[:, :WAVES] + self.phases) * (2 / WAVES) ** 0.5
        return np.asarray(basis)
