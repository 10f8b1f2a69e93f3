"""The input that best explains an observation, under a system in continuous time."""

from collections.abc import Callable

import numpy as np

from boltzdyn.models.diffusion.filters import FilteredMoments
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn_kernels.portable import Array

Drift = Callable[[Array, Array], Array]


def persistence(actions: list[Array]) -> Array:
    """Each standardised action's correlation with the one before."""
    before, after = (np.concatenate([a[part] for a in actions]) for part in np.s_[:-1, 1:])
    both = ~np.isnan(before + after)
    products = np.sum(before * after, axis=0, where=both)
    squares = np.sum((before**2 + after**2) / 2, axis=0, where=both)
    return np.clip(products / np.maximum(squares, 1e-12), -0.9999, 0.9999)


def infer_inputs(
    drift: Drift,
    timeline: Steps,
    moments: FilteredMoments,
    rows: Array,
    mean: Array,
    variance: Array,
) -> tuple[Array, Array]:
    """The posterior mean and variance of the inputs between consecutive `rows`.

    `mean` and `variance` are their Gaussian prior, (rows − 1, inputs). The path from the filtered
    state to the next observation is taken to be linear in the input.
    """
    seen, steps = timeline.observations[rows[1:]], np.diff(rows)

    def reached(inputs: Array) -> Array:
        states = moments.filtered[rows[:-1]]
        for step in range(steps.max()):
            on = np.flatnonzero(steps > step)
            states[on] += timeline.lengths[rows[on + 1], None] * drift(states[on], inputs[on])
        return states[:, : seen.shape[1]]

    expected, unit = reached(mean), np.eye(mean.shape[1])
    gains = np.stack([reached(mean + push) - expected for push in unit], axis=1)
    weighted = gains * (~np.isnan(seen) / moments.variance[rows[1:]])[:, None]
    covariance = np.linalg.inv(weighted @ gains.mT + unit / variance[:, None])
    shift = np.matvec(covariance @ weighted, np.nan_to_num(seen - expected))
    return mean + shift, np.diagonal(covariance, axis1=1, axis2=2)
