"""Steps between whole states, which an M-step is fitted to."""

from dataclasses import dataclass

import numpy as np

from boltzdyn_kernels.portable import Array

LEAST_VARIANCE = 1e-10  # of standardised data; float32 resolves no finer noise
PRIOR_STARTS = 4  # the weight of all states against the first ones, in trajectories


@dataclass(frozen=True)
class Increments:
    """States are (moves, units), `lengths` (moves,) and `inputs` (moves, inputs)."""

    before: Array
    after: Array
    lengths: Array
    inputs: Array


def solve(gram: Array, right: Array) -> Array:
    """Normal equations, with just enough of a ridge for columns that repeat or vanish."""
    return np.linalg.solve(gram + np.diag(1e-11 * gram.diagonal() + 1e-14), right)


def residuals(targets: Array, design: Array) -> Array:
    return targets - design @ solve(design.T @ design, design.T @ targets)


def initial_state(
    states: Array, firsts: Array, uncertainty: Array | float = 0.0
) -> dict[str, Array]:
    """A Gaussian for first states. With few of them it leans on all states: a run may begin there.

    `uncertainty` is the covariance that the states have about the values given.
    """
    share = len(firsts) / (len(firsts) + PRIOR_STARTS)
    weights = np.repeat(
        [(1 - share) / len(states), share / len(firsts)], [len(states), len(firsts)]
    )
    both = np.vstack([states, firsts])
    apart = both - weights @ both
    covariance = (weights * apart.T) @ apart + uncertainty + LEAST_VARIANCE * np.eye(both.shape[1])
    return {"initial_mean": weights @ both, "initial_covariance": covariance}


def observation_noise(squares: Array) -> Array:
    """From the expected squared errors, (..., visible), which are NaN where nothing was seen."""
    squares = squares.reshape(-1, squares.shape[-1])
    mean = np.nansum(squares, axis=0) / np.maximum((~np.isnan(squares)).sum(axis=0), 1)
    return np.sqrt(np.maximum(mean, LEAST_VARIANCE))
