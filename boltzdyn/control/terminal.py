"""The cost that follows the end of a plan, near a target that is unstable.

A finite plan would otherwise let a pole start to fall just before its end, if that brings a cart
nearer to its place. The linear-quadratic regulator of the model's own runs knows what that costs.
"""

import numpy as np

from boltzdyn_kernels.portable import Array

NEAR = 1.5  # standard deviations from the target, within which the runs are taken to be linear
UNSTABLE = 1.02  # growth in a step
UNEXPLAINED = 0.05  # of the changes' variance; with more, the features are no whole state
RIDGE, RICCATI_STEPS = 1e-6, 100


def cost_to_go(runs: Array, inputs: Array, counts: Array) -> Array | None:
    """A root R of the cost |x · R|², or None if the system is stable, or far from linear.

    Args:
        runs: (runs, rows, features) from the target, less that, in standard deviations.
        inputs: (runs, rows, actions), in standard deviations.
        counts: whether the target gives each feature.
    """
    size, near = runs.shape[2], np.abs(runs).max(axis=2) < NEAR
    used = np.logical_and.accumulate(near, axis=1)[:, 1:]
    given = np.concatenate([runs[:, :-1], inputs[:, 1:]], axis=2)[used].astype(float)
    changes = np.diff(runs, axis=1)[used]
    if len(given) < 5 * given.shape[1]:
        return None
    given, changes = given - given.mean(axis=0), changes - changes.mean(axis=0)
    gram = given.T @ given + RIDGE * len(given) * np.eye(given.shape[1])
    weights = np.linalg.solve(gram, given.T @ changes)
    a, b = np.eye(size) + weights[:size].T, weights[size:].T
    is_linear = np.all((changes - given @ weights).var(axis=0) <= UNEXPLAINED * changes.var(axis=0))
    if not is_linear or np.abs(np.linalg.eigvals(a)).max() < UNSTABLE:
        return None
    cost = running = np.diag(1.0 * counts)
    for _ in range(RICCATI_STEPS):
        gain = np.linalg.solve(np.eye(b.shape[1]) + b.T @ cost @ b, b.T @ cost @ a)
        closed = a - b @ gain
        cost = running + gain.T @ gain + closed.T @ cost @ closed
    values, vectors = np.linalg.eigh(cost)
    return np.asarray(vectors * np.sqrt(values.clip(0)))
