"""One-step forecasts and drawn paths, in a model's own units."""

from dataclasses import dataclass, replace

import numpy as np

from boltzdyn.core.dynamics import Prediction
from boltzdyn.core.ensemble import scatter
from boltzdyn.energy import chains
from boltzdyn.models.sequence import unroll
from boltzdyn.models.sequence.network import StepRbm, TemporalRbm
from boltzdyn.models.sequence.segments import Segments
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

CHAINS = 8  # for the moments of one step's RBM
GAP_COPIES = 16
MEAN_FIELD_STEPS = 5
START_STREAM = 2**30


@dataclass
class Forecaster:
    """A model that was trained as a density is `sampled`.

    One trained on its prediction errors is only good for its mean, around which a real state then
    has Gaussian noise of the standard deviations `noise`. Those of the training data, `std`,
    say how little is known of a state that has never been seen.
    """

    network: TemporalRbm
    sampled: bool
    noise: Array
    draws: Draws
    std: Array

    @property
    def has_quiet_path(self) -> bool:
        """Whether its best guess is a path without noise, and not the mean of drawn ones."""
        return not self.sampled and self.network.coordinates.real

    def mean(self, step: StepRbm) -> Array:
        """Without sampling."""
        return step.mean_field(MEAN_FIELD_STEPS) if self.sampled else step.predict()[0]

    def variance(self, mean: Array) -> Array:
        """Of the noise around a mean."""
        return self.noise**2 + 0 * mean if self.network.coordinates.real else mean * (1 - mean)

    def copied(self, segments: Segments, copies: int) -> Segments:
        """With an unknown start drawn in all copies but the first, the same way at every call."""
        wide, backend = segments.repeated(copies), self.network.backend
        if wide.unknown is None or not self.network.coordinates.real:
            return wide
        levels = Draws(backend, self.draws.clock, START_STREAM).normal(*wide.past.shape[1:])
        levels[::copies] = 0
        return replace(wide, past=wide.past + wide.unknown * self.std * levels)

    def paths(self, segments: Segments, copies: int, quiet_first: bool = False) -> Array:
        """(steps, trajectories, copies, columns), with gaps drawn; in the first copy, as means."""
        cases = len(segments.labels)
        impute = self.imputation(cases, copies, quiet_first)
        frames = unroll.complete(self.network, self.copied(segments, copies), self.draws, impute)
        return frames.reshape(len(frames), cases, copies, -1)

    def imputation(self, cases: int, copies: int, quiet_first: bool = False) -> unroll.Imputation:
        is_quiet = np.tile(np.arange(copies) < quiet_first, cases)[:, None]
        quiet = self.network.backend.upload(is_quiet, bool)

        def impute(step: StepRbm, states: Array) -> Array:
            if self.sampled:
                return unroll.draw(step, states, self.draws)
            mean = step.predict()[0]
            if self.network.coordinates.real:
                return np.where(quiet, mean, mean + self.noise * self.draws.normal(*mean.shape))
            return np.where(quiet, mean, self.draws.binary(mean))

        return impute

    def along_gaps(self, segments: Segments, copies: int = 0) -> tuple[Array, Array, Array]:
        """Each state's mean, own variance and scatter, given those before it."""
        copies = copies or (GAP_COPIES if segments.is_uncertain else 1)
        paths = self.paths(segments, copies, self.has_quiet_path)
        found = self.summary(*self.each_step(segments, paths))
        return (
            found.mean,
            found.variance,
            0 * found.mean if found.scatter is None else found.scatter,
        )

    def summary(self, means: Array, variances: Array) -> Prediction:
        """Of the copies along the axis before the last."""
        if self.has_quiet_path:
            return Prediction(means[..., 0, :], variances[..., 0, :], scatter=scatter(means))
        return Prediction(means.mean(axis=-2), variances.mean(axis=-2) + means.var(axis=-2))

    def hidden_states(self, segments: Segments) -> Array:
        """At each step, the hidden units' probabilities given its state, and then any memory."""
        network, frames = self.network, self.paths(segments, 1, quiet_first=True)[:, :, 0]
        known = unroll.teacher_force(network, segments, frames, segments.inside, self.draws)
        hidden = [own.step(network).recognise(own.states)[0] for own in known.chunks(network)]
        found = network.backend.zeros(segments.inside.size, hidden[0].shape[1])
        found[known.rows] = np.concatenate(hidden)
        found = found.reshape(*segments.inside.shape, -1)
        if network.cell and (first := network.first_memory(len(segments.labels))) is not None:
            read = frames, segments.contexts(frames), segments.labels, first, self.draws
            return np.concatenate([found, network.cell.run(network, *read)[0]], axis=2)
        return found

    def each_step(self, segments: Segments, paths: Array) -> tuple[Array, Array]:
        """The one-step means and own variances along some paths, in their shape."""
        steps, _, copies, size = paths.shape
        wide, moments = (
            self.copied(segments, copies),
            self.network.backend.zeros(2, paths.size // size, size),
        )
        known = unroll.teacher_force(
            self.network, wide, paths.reshape(steps, -1, size), wide.inside, self.draws
        )
        for chunk in known.chunks(self.network, CHAINS if self.sampled else 1):
            moments[0, chunk.rows], moments[1, chunk.rows], _ = self.moments(chunk)
        return moments[0].reshape(paths.shape), moments[1].reshape(paths.shape)

    def moments(self, known: unroll.ForcedSteps, count: int = CHAINS) -> tuple[Array, Array, Array]:
        """Each step's mean and own variance; and the last states of `count` chains, or the mean."""
        coordinates = self.network.coordinates
        if not self.sampled:
            mean = self.mean(known.step(self.network))
            return (
                mean,
                coordinates.scale**2 + 0 * mean if coordinates.real else mean * (1 - mean),
                mean,
            )
        step, (cases, size) = known.repeated(count).step(self.network), known.states.shape
        unknown, kept = (
            self.network.backend.zeros(cases * count, size) + np.nan,
            unroll.SWEEPS // 2,
        )
        sums, squares = self.network.backend.zeros(2, cases * count, size)
        for sweep, drawn in enumerate(
            chains.redraw_missing(step.machine, unknown, self.draws, unroll.SWEEPS)
        ):
            if sweep >= unroll.SWEEPS - kept:
                sums += drawn / kept
                squares += drawn**2 / kept
        first, second, mean = (
            a.reshape(cases, count, size).mean(axis=1) for a in (sums, squares, step.states(sums))
        )
        return mean, np.maximum(second - first**2, 0) * coordinates.scale**2, step.states(drawn)
