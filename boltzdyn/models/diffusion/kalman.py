"""A linear system's hidden paths and likelihood, exactly."""

import numpy as np

from boltzdyn.energy.drift import LinearSystem
from boltzdyn.models.diffusion.filters import Evidence, FilteredMoments
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.cpu.kalman import PREDICTED, UPDATED, recur
from boltzdyn_kernels.portable import Array

BLOCK_VALUES = 2**18


class KalmanFilter:
    """Of the system's Euler chain. The back end is the CPU's, in float64."""

    def __init__(self, backend: Backend, system: LinearSystem, timeline: Steps) -> None:
        self.backend, self.system, self.timeline = backend, system, timeline
        lengths, firsts = timeline.lengths[:, None], timeline.lengths == 0
        transitions = np.eye(len(system.bias)) + lengths[..., None] * system.weights.T
        offsets = lengths * (system.bias + timeline.inputs @ system.input_weights)
        noises = lengths[..., None] * system.noise_covariance
        transitions[firsts], offsets[firsts] = 0, system.initial_mean
        noises[firsts] = system.initial_covariance
        self._transitions = transitions
        self._means, self._covariances, self._evidence = self._recur(
            transitions, offsets, noises, timeline.observations
        )

    def moments(self) -> FilteredMoments:
        blur = self.system.observation_noise**2
        variances = np.diagonal(self._covariances[PREDICTED], axis1=1, axis2=2)[:, : len(blur)]
        forecast = self._means[PREDICTED, :, : len(blur)]
        return FilteredMoments(forecast, variances + blur, self._means[UPDATED])

    def evidence(self) -> Evidence:
        return Evidence(self._evidence)

    def smoothed(self) -> Array:
        """The means of `smooth`, backwards in blocks, as their matrices would take much room."""
        (coming, means), (predicted, covariances) = self._means, self._covariances
        result, length = means.copy(), max(BLOCK_VALUES // means.shape[1] ** 2, 1)
        for stop in range(len(means) - 1, 0, -length):
            own = np.arange(max(stop - length, 0), stop)[::-1]
            reach = self._transitions[own + 1] @ covariances[own]
            gains = np.linalg.solve(predicted[own + 1], reach).mT
            offsets = means[own] - np.matvec(gains, coming[own + 1])
            offsets[0] += gains[0] @ result[stop]
            gains[0] = 0
            result[own] = self._recur(gains, offsets, 0 * gains, np.empty((len(own), 0)))[0][
                UPDATED
            ]
        return result

    def smooth(self) -> tuple[Array, Array, Array]:
        """Given all data: each state's mean and covariance, and that of x[k] with x[k + 1].

        Backwards the states are a linear Gaussian chain again (Rauch, Tung and Striebel).
        """
        (coming, means), (predicted, covariances) = self._means, self._covariances
        coming, predicted, transitions = (
            np.roll(a, -1, axis=0) for a in (coming, predicted, self._transitions)
        )
        reach = transitions @ covariances
        gains = np.linalg.solve(predicted, reach).mT
        offsets, noises = means - np.matvec(gains, coming), covariances - gains @ reach
        unseen = np.empty((len(means), 0))
        means, covariances, _ = self._recur(gains[::-1], offsets[::-1], noises[::-1], unseen)
        means, covariances = means[UPDATED, ::-1], covariances[UPDATED, ::-1]
        return means, covariances, gains[:-1] @ covariances[1:]

    def _recur(self, *chain: Array) -> tuple[Array, Array, Array]:
        steps, units = chain[1].shape
        results = np.zeros((2, steps, units)), np.zeros((2, steps, units, units)), np.zeros(steps)
        given = map(self.backend.upload, (*chain, self.system.observation_noise**2))
        self.backend.run(recur, 1, *given, *results, np.zeros(units))
        return results
