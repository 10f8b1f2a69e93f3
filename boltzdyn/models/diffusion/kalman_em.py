"""EM for a linear Gaussian state-space model (Shumway and Stoffer 1982), with uneven steps."""

import numpy as np

from boltzdyn.energy.drift import LinearSystem
from boltzdyn.models.diffusion.em import DriftRule
from boltzdyn.models.diffusion.filters import Evidence
from boltzdyn.models.diffusion.increments import (
    LEAST_VARIANCE,
    Increments,
    initial_state,
    observation_noise,
    solve,
)
from boltzdyn.models.diffusion.kalman import KalmanFilter
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn_kernels.portable import Array


class KalmanEm(DriftRule):
    system = LinearSystem

    def start(self, increments: Increments) -> LinearSystem:
        dynamics = _maximise(_moments(increments), increments)
        noise = np.sqrt(dynamics["noise_covariance"].diagonal())
        return LinearSystem(**dynamics, **self._first_view(increments, noise))

    def step(
        self, system: LinearSystem, timeline: Steps, epoch: int, record: float = -np.inf
    ) -> tuple[LinearSystem, Evidence]:
        kalman = KalmanFilter(self.backend, system, timeline)
        means, covariances, onward = kalman.smooth()

        ends, units = np.flatnonzero(timeline.informed), len(system.bias)
        lengths = timeline.lengths[ends]
        increments = Increments(means[ends - 1], means[ends], lengths, timeline.inputs[ends])
        before, after, both = covariances[ends - 1], covariances[ends], onward[ends - 1]
        moments, shared = _moments(increments), (both - before).sum(axis=0)
        moments[:units, :units] += np.tensordot(lengths, before, 1)
        moments[:units, -units:] += shared
        moments[-units:, :units] += shared.T
        moments[-units:, -units:] += np.tensordot(1 / lengths, after + before - both - both.mT, 1)

        blur = system.observation_noise
        if blur.any():
            doubts = np.diagonal(covariances, axis1=1, axis2=2)[:, : len(blur)]
            blur = observation_noise((means[:, : len(blur)] - timeline.observations) ** 2 + doubts)
        initial = initial_state(increments.after, means[timeline.bounds[:, 0]], after.mean(axis=0))
        better = LinearSystem(**_maximise(moments, increments), observation_noise=blur, **initial)
        return better, kalman.evidence()

    def evidence(self, system: LinearSystem, timeline: Steps) -> Evidence:
        return KalmanFilter(self.backend, system, timeline).evidence()


def _moments(increments: Increments) -> Array:
    """The sums of products of x, 1, u and Δx / Δt, weighted by Δt."""
    lengths = increments.lengths[:, None]
    rates = (increments.after - increments.before) / lengths
    table = np.hstack([increments.before, np.ones_like(lengths), increments.inputs, rates])
    return table.T @ (lengths * table)


def _maximise(moments: Array, increments: Increments) -> dict[str, Array]:
    count, units = increments.before.shape
    fits = solve(moments[:-units, :-units], moments[:-units, -units:])
    noise = (moments[-units:, -units:] - moments[-units:, :-units] @ fits) / count
    variances, axes = np.linalg.eigh(noise)
    return {
        "weights": fits[:units],
        "bias": fits[units],
        "input_weights": fits[units + 1 :],
        "noise_covariance": axes * np.maximum(variances, LEAST_VARIANCE) @ axes.T,
    }
