"""One-step forecasts, free runs and filled gaps, in a model's own units."""

from dataclasses import dataclass

import numpy as np

from boltzdyn.energy import chains
from boltzdyn.models.sequence import unroll
from boltzdyn.models.sequence.network import StepRbm, TemporalRbm
from boltzdyn.models.sequence.segments import Segments
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

CHAINS = 8  # for the moments of one step's RBM
GAP_COPIES = 16
MEAN_FIELD_STEPS = 5


@dataclass
class Forecaster:
    """A model that was trained as a density is `sampled`.

    One trained on its prediction errors is only good for its mean, around which a real state then
    has Gaussian noise of the standard deviations `noise`.
    """

    network: TemporalRbm
    sampled: bool
    noise: Array
    draws: Draws

    def mean(self, step: StepRbm) -> Array:
        """Without sampling."""
        return step.mean_field(MEAN_FIELD_STEPS) if self.sampled else step.predict()[0]

    def variance(self, mean: Array) -> Array:
        """Of the noise around a mean."""
        return self.noise**2 + 0 * mean if self.network.coordinates.real else mean * (1 - mean)

    def paths(self, segments: Segments, copies: int, quiet_first: bool = False) -> Array:
        """(steps, trajectories, copies, columns), with gaps drawn; in the first copy, as means."""
        cases = len(segments.labels)
        is_quiet = np.tile(np.arange(copies) < quiet_first, cases)[:, None]
        quiet = self.network.backend.upload(is_quiet, bool)

        def guess(step: StepRbm, states: Array) -> Array:
            if self.sampled:
                return unroll.draw(step, states, self.draws)
            mean = step.predict()[0]
            if self.network.coordinates.real:
                return np.where(quiet, mean, mean + self.noise * self.draws.normal(*mean.shape))
            return np.where(quiet, mean, self.draws.binary(mean))

        frames = unroll.complete(self.network, segments.repeated(copies), self.draws, guess)
        return frames.reshape(len(frames), cases, copies, -1)

    def free_run(self, segments: Segments, samples: int) -> tuple[Array, Array]:
        """The mean and variance of the gaps, each (steps, trajectories, columns)."""
        if self.sampled or not self.network.coordinates.real:
            paths = self.paths(segments, samples)
            return paths.mean(axis=2), paths.var(axis=2)
        paths = self.paths(segments, samples + 1, quiet_first=True)
        return paths[:, :, 0], ((paths[:, :, 1:] - paths[:, :, :1]) ** 2).mean(axis=2)

    def one_step(self, segments: Segments, copies: int = 0) -> tuple[Array, Array]:
        """The mean and variance of each state given those before it; wider after a gap."""
        copies = copies or (GAP_COPIES if segments.has_gaps else 1)
        means, variances = self.each_step(segments, self.paths(segments, copies))
        return means.mean(axis=2), variances.mean(axis=2) + means.var(axis=2)

    def each_step(self, segments: Segments, paths: Array) -> tuple[Array, Array]:
        """The one-step means and variances along some paths, in their shape."""
        steps, _, copies, size = paths.shape
        wide, moments = (
            segments.repeated(copies),
            self.network.backend.zeros(2, paths.size // size, size),
        )
        known = unroll.teacher_force(
            self.network, wide, paths.reshape(steps, -1, size), wide.inside, self.draws
        )
        for chunk in known.chunks(self.network, CHAINS if self.sampled else 1):
            moments[0, chunk.rows], moments[1, chunk.rows] = self._moments(chunk)
        return moments[0].reshape(paths.shape), moments[1].reshape(paths.shape)

    def _moments(self, known: unroll.ForcedSteps) -> tuple[Array, Array]:
        if not self.sampled:
            mean = self.mean(known.step(self.network))
            return mean, self.variance(mean)
        step, (cases, size) = known.repeated(CHAINS).step(self.network), known.states.shape
        unknown, kept = (
            self.network.backend.zeros(cases * CHAINS, size) + np.nan,
            unroll.SWEEPS // 2,
        )
        sums, squares = self.network.backend.zeros(2, cases * CHAINS, size)
        for sweep, drawn in enumerate(
            chains.redraw_missing(step.machine, unknown, self.draws, unroll.SWEEPS)
        ):
            if sweep >= unroll.SWEEPS - kept:
                sums += drawn / kept
                squares += drawn**2 / kept
        first, second, mean = (
            a.reshape(cases, CHAINS, size).mean(axis=1) for a in (sums, squares, step.states(sums))
        )
        return mean, np.maximum(second - first**2, 0) * self.network.coordinates.scale**2


def smoothed(states: Array, paths: Array, means: Array, variances: Array, lags: int) -> Array:
    """On the host, one trajectory's gaps, also given the `reach` known rows after each.

    This is an ensemble Kalman smoother: the paths that foresaw those rows pull the gap their way.
    """
    missing, filled, copies = np.isnan(states), paths.mean(axis=1), paths.shape[1]
    edges = np.flatnonzero(np.diff(missing.any(axis=1), prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        rows = slice(start + 1, stop + lags)
        seen = ~missing[rows]
        std = np.sqrt(variances[rows].mean(axis=1)[seen]) + 1e-12
        foreseen = means[rows].transpose(1, 0, 2)[:, seen]
        surprise = (states[rows][seen] - foreseen.mean(axis=0)) / std
        scatter = (foreseen - foreseen.mean(axis=0)) / std
        pulls = np.linalg.solve(
            scatter @ scatter.T + (copies - 1) * np.eye(copies), scatter @ surprise
        )
        filled[start:stop] += np.einsum(
            "c,tcd->td", pulls, paths[start:stop] - filled[start:stop, None]
        )
    return np.where(missing, filled, states)
