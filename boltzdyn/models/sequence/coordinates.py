"""The fixed coordinates in which a sequence model learns.

Lagged values are nearly collinear, and a smooth plant's next state differs little from a linear
forecast. So contexts are whitened, and real states are modelled as that forecast's scaled errors.
Neither changes what a model with autoregressive weights can express, only how fast it is learned.
"""

import warnings

import numpy as np

from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import ParameterStore
from boltzdyn.errors import TrainingWarning
from boltzdyn.models.sequence.segments import Timeline
from boltzdyn_kernels.portable import Array

MOST_WHITENED, MOST_REGRESSED = 256, 2048  # columns of a context
WHITENING_FLOOR, SMALLEST_SCALE = 1e-3, 1e-5
RIDGES = 10.0 ** np.arange(-11, 1)  # relative to the contexts' mean variance
CAUTION = 0.5  # a further ridge, in shares of a column's variance that are left unexplained
CASES_AT_ONCE = 4096
PREFIX = "frame_"


class Coordinates:
    """A state is context · `linear` + `intercept` + `scale` · residual."""

    def __init__(
        self, store: ParameterStore, context: int, size: int, real: bool, autoregressive: bool
    ) -> None:
        def fixed(name: str, rows: int, columns: int, start: Array | float = 0.0) -> Array:
            return store.declare(
                PREFIX + name, Parameter((rows, columns), start=start, trained=False)
            ).values

        self.backend, self.real = store.backend, real
        self.whitening = self.linear = None
        if real and 0 < context <= MOST_WHITENED:
            self.whitening = fixed("whitening", context, context, np.eye(context))
        if real and autoregressive and 0 < context <= MOST_REGRESSED:
            self.linear = fixed("linear", context, size)
        self.intercept, self.scale = fixed("intercept", 1, size), fixed("scale", 1, size, 1.0)

    def whiten(self, context: Array) -> Array:
        return context if self.whitening is None else self.backend.product(context, self.whitening)

    def forecast(self, context: Array) -> Array:
        if self.linear is None:
            return self.intercept
        return self.backend.product(context, self.linear) + self.intercept

    def context_gradient(self, whitened: Array | None, forecast: Array | None) -> Array | float:
        """From the gradients by the results of the two methods above."""
        total: Array | float = 0.0
        if whitened is not None:
            total = (
                whitened
                if self.whitening is None
                else self.backend.product(whitened, self.whitening.T)
            )
        if forecast is not None and self.linear is not None:
            total = total + self.backend.product(forecast, self.linear.T)
        return total

    def fit(self, timeline: Timeline, shared_scale: bool, is_whole: bool) -> None:
        """By least squares, with the ridge that generalised cross-validation prefers.

        Unless this forecast `is_whole`, it gets a further ridge. Exact lagged states can be almost
        dependent, and huge weights on what tells them apart would magnify each error fed back.
        """
        if self.whitening is None and self.linear is None:
            return
        count, means, covariance = _moments(timeline)
        width, write = timeline.context_size, self.backend.write
        variances, axes = np.linalg.eigh(covariance[:width, :width])
        variances = variances.clip(0)
        if self.whitening is not None:
            write(self.whitening, axes / np.sqrt(variances + WHITENING_FLOOR) @ axes.T)
        if self.linear is None:
            return
        cross, totals = axes.T @ covariance[:width, width:], covariance.diagonal()[width:]

        def fitted(ridges: Array) -> tuple[float, Array, Array]:
            """For a ridge, or one for each column: the criterion, the weights and the errors."""
            inverse = 1 / (variances[:, None] + ridges * variances.mean() + 1e-300)
            explained = (inverse * (2 - variances[:, None] * inverse) * cross**2).sum(axis=0)
            freedom = np.maximum(1 - (1 + variances @ inverse) / count, 1e-3)
            errors = (totals - explained).clip(0) / freedom
            return np.sum(errors / freedom), inverse * cross, errors

        ridge = min(RIDGES, key=lambda own: fitted(own)[0])
        if not is_whole:
            ridge = ridge + CAUTION * fitted(ridge)[2] / (totals + 1e-300)
        _, weights, errors = fitted(ridge)
        linear = axes @ weights
        write(self.linear, linear)
        write(self.intercept, [means[width:] - means[:width] @ linear])
        errors = np.full_like(errors, errors.mean()) if shared_scale else errors
        write(self.scale, [np.sqrt(errors).clip(SMALLEST_SCALE)])


def _moments(timeline: Timeline) -> tuple[int, Array, Array]:
    """Of contexts and states side by side, over the steps without a gap if those suffice."""
    cuts, width = timeline.cuts(1, 1, 0), timeline.context_size + timeline.states.shape[1]
    measured = cuts[timeline.measured(cuts[:, 2])]
    cuts = measured if len(measured) > 2 * timeline.context_size + 2 else cuts
    count, sums, products = 0, np.zeros(width), np.zeros((width, width))
    for group in np.split(cuts, range(CASES_AT_ONCE, len(cuts), CASES_AT_ONCE)):
        segments = timeline.some(group, len(group))
        both = np.concatenate([segments.contexts(segments.states), segments.states], axis=2)[0]
        rows = timeline.backend.download(both).astype(float)
        rows = rows[~np.isnan(rows).any(axis=1)]
        count, sums, products = count + len(rows), sums + rows.sum(axis=0), products + rows.T @ rows
    if count < 2:
        message = "No row has all the states, so there is no linear forecast to start from."
        warnings.warn(message, TrainingWarning, stacklevel=5)
        return 2, sums * 0, np.eye(width)
    return count, sums / count, products / count - np.outer(sums, sums) / count**2
