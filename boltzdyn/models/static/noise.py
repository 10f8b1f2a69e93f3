"""How much white noise there is on some cases, judged by the covariance of the training data.

All is on the host and standardised. A case's values belong to `groups` that share their noise.
"""

import numpy as np

from boltzdyn_kernels.portable import Array

SCORING_STEPS = 12
SHORTEST_WINDOW, QUIETEST_SHARE = 4, 0.25
NOTICEABLE = 0.2  # a smaller excess, as a share of the floor, may be chance
LEAST_EXCESS = 0.05  # as a share of the noise; the correction is a difference divided by it


def noise_and_excess(
    cases: Array, covariance: Array, groups: Array, window: int, given: Array | None
) -> tuple[Array, Array]:
    """For each value, the variance of its noise, and the part that the training data lacked.

    Cases that are noisier than the training data have that excess as their noise. Others are
    taken to share their noise with it, as when a model denoises what it learned from.
    """
    members = np.eye(groups.max() + 1)[groups]
    excess = members @ _excess(cases, covariance, members)
    floor = np.tile(_floor(covariance, window), window)
    noise = np.where(excess > NOTICEABLE * floor, excess, excess + floor)
    noise = noise if given is None else given
    return noise, excess.clip(np.maximum(noise - floor, LEAST_EXCESS * noise), noise)


def _excess(cases: Array, covariance: Array, members: Array) -> Array:
    """The likeliest variance to add to each group, by Fisher scoring."""
    known = ~np.isnan(cases)
    if known.all(axis=1).sum() > cases.shape[1]:
        cases, known = cases[known.all(axis=1)], known[known.all(axis=1)]
    whole, pairs = np.nan_to_num(cases), known.T.astype(float) @ known
    surplus = np.where(pairs, whole.T @ whole / pairs.clip(1) - covariance, 0)
    excess = np.ones(members.shape[1])
    for _ in range(SCORING_STEPS):
        precision = np.linalg.inv(covariance + np.diag(members @ excess))
        pulls = members.T @ np.sum(precision @ surplus * precision, axis=1)
        excess = np.linalg.solve(members.T @ precision**2 @ members, pulls).clip(0)
    return excess


def _floor(covariance: Array, window: int) -> Array:
    """The level at which each column's spectrum ends. A short window cannot show it."""
    columns = len(covariance) // window
    if window < SHORTEST_WINDOW:
        return np.zeros(columns)
    own = covariance.reshape(window, columns, window, columns).diagonal(axis1=1, axis2=3)
    return np.linalg.eigvalsh(own.T)[:, : int(QUIETEST_SHARE * window)].mean(axis=1)
