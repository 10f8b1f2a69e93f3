"""The Diffusion Network's hidden paths and likelihood, by a particle filter."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from boltzdyn.energy.drift import ObservedNetwork
from boltzdyn.energy.integrator import unit_table
from boltzdyn.models.diffusion.filters import Evidence, FilteredMoments
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn_kernels import sde, sde_filter
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.philox import new_clock
from boltzdyn_kernels.portable import Array

LAG, LONGEST_LAG = 128, 4096  # the later steps that a smoothed state has seen, besides a gap
SMOOTHED_COPIES, PROBED_STATES = 32, 50
LARGEST_LAUNCH = 2**25  # values of work space
SMOOTHED_VALUES = 2**21  # in the copies that are held at once for a mean
COLLAPSED = 2.0  # an effective sample size below this is one particle's word


@dataclass(frozen=True)
class ParticleFilter:
    """`seed` and `epoch` choose the draws."""

    backend: Backend
    network: ObservedNetwork
    timeline: Steps
    particles: int
    seed: int = 0
    epoch: int = 0

    @property
    def is_exact(self) -> bool:
        """Whether every state is seen, so that all particles would be the same."""
        seen, network = self.timeline.observations, self.network
        latent = len(network.leak) > seen.shape[1] or network.observation_noise.any()
        return not (latent or np.isnan(seen).any())

    def moments(self) -> FilteredMoments:
        ((_, moments, _),) = self._runs(summarise=True)
        network, visible = self.network, self.timeline.observations.shape[1]
        own = self.timeline.lengths[:, None] * network.noise[:visible] ** 2
        variance = moments[sde_filter.FORECAST_VARIANCE, :, :visible] + own
        return FilteredMoments(
            moments[sde_filter.FORECAST, :, :visible],
            variance + network.observation_noise**2,
            moments[sde_filter.FILTERED],
        )

    def evidence(self) -> Evidence:
        return self._evidence(next(self._runs())[0])

    def smoothed(self) -> Array:
        """The mean states given the data on both sides, (steps, units)."""
        fewer = replace(self, particles=max(self.particles // 8, 2))
        copies = 1 if self.is_exact else SMOOTHED_COPIES
        total = np.zeros((len(self.timeline.lengths), len(self.network.leak)))
        at_once = max(SMOOTHED_VALUES // (2 * total.size), 1)
        for _, _, pairs in fewer._runs(copies, self._lag(), at_once=at_once):
            total += self._pairs(pairs)[1].sum(axis=0)
        return total / copies

    def smooth(self, copies: int) -> tuple[Array, Array, Evidence]:
        """Draws of the states before and after each step, (copies, steps, units), given the data.

        Each copy is a filter of its own, as one filter's particles soon share their ancestors.
        """
        ((scores, _, pairs),) = self._runs(1 if self.is_exact else copies, self._lag())
        return *self._pairs(pairs), self._evidence(scores)

    def _lag(self) -> int:
        goals, _ = self.timeline.goals()
        lag = min(LAG + int((goals - np.arange(len(goals))).max()), LONGEST_LAG)
        return min(lag, int(np.diff(self.timeline.bounds).max()))

    def _pairs(self, pairs: Array) -> tuple[Array, Array]:
        before, after = pairs[:, sde_filter.BEFORE], pairs[:, sde_filter.AFTER]
        firsts = np.flatnonzero(self.timeline.lengths == 0)
        moving = firsts[np.diff(self.timeline.bounds)[:, 0] > 1]
        after[:, firsts] = [self.network.initial(y)[0] for y in self.timeline.observations[firsts]]
        after[:, moving] = before[:, moving + 1]
        return before, after

    def _memory(self) -> float:
        """How long a kick lasts. A bridge over more would pin down kicks that no longer count."""
        seen, mean = self.timeline.observations[self.timeline.observed], self.network.initial_mean
        seen = seen[:: len(seen) // PROBED_STATES + 1]
        states = np.tile(mean, (len(seen) + 1, 1))
        np.copyto(states[1:, : seen.shape[1]], seen, where=~np.isnan(seen))
        return 1 / max(float(self.network.stiffness(states).mean()), 1e-9)

    def _evidence(self, scores: Array) -> Evidence:
        values = scores[:, sde_filter.EVIDENCE].mean(axis=0)
        sizes = scores[:, sde_filter.SAMPLE_SIZE, self.timeline.scored]
        if self.is_exact or not sizes.size:
            return Evidence(values)
        noise = np.sqrt(np.sum(np.abs(1 / sizes - 1 / self.particles))) / sizes.size
        return Evidence(values, "particle filter", noise, float(np.mean(sizes < COLLAPSED)))

    def _runs(
        self, copies: int = 1, lag: int = 0, summarise: bool = False, at_once: int | None = None
    ) -> Iterator[list[Array]]:
        """Scores, moments and pairs, for so many copies `at_once`, which changes no draw."""
        backend, network, timeline = self.backend, self.network, self.timeline
        (steps, visible), units = timeline.observations.shape, len(network.leak)
        particles, ring = 1 if self.is_exact else self.particles, 2 * lag + 2
        table, seen = unit_table(network), np.full((steps, units), np.nan)
        table[sde.OBSERVATION_NOISE, :visible] = network.observation_noise
        seen[:, :visible] = timeline.observations
        # A guided particle has read the observation ahead, which a forecast must not.
        goals, waits = timeline.goals(-1 if summarise else self._memory())
        given = table, network.weights, network.drive(timeline.inputs), timeline.lengths, seen
        shared = *map(backend.upload, given), backend.upload(goals, np.int64), backend.upload(waits)
        clock = backend.upload(new_clock(self.seed, self.epoch), np.uint32)
        random = np.random.Generator(np.random.Philox(key=self.seed, counter=[0, self.epoch, 0, 0]))

        initial = {first: network.initial(seen[first, :visible]) for first, _ in timeline.bounds}
        room = max(LARGEST_LAUNCH // ((ring + sde_filter.LAYERS) * (units + 1) * particles), 1)
        for done in range(0, copies, at_once or copies):
            count = min(at_once or copies, copies - done)
            results = (
                backend.zeros(count, 2, steps),
                backend.zeros(3, steps if summarise else 1, units),
                backend.zeros(count, 2, steps if lag else 1, units),
            )
            runs = [(*bounds, copy) for copy in range(count) for bounds in timeline.bounds]
            jobs = np.column_stack([runs, done * len(timeline.bounds) + np.arange(len(runs))])
            for group in np.split(jobs, range(room, len(jobs), room)):
                history = backend.zeros(len(group), ring, units, particles)
                clouds = [
                    mean[:, None] + root @ random.standard_normal((units, particles))
                    for mean, root in (initial[first] for first in group[:, 0])
                ]
                history[:, 0] = backend.upload(clouds)
                backend.run(
                    sde_filter.follow,
                    len(group),
                    backend.upload(group, np.int64),
                    history,
                    backend.zeros(len(group), ring, particles, dtype=np.uint32),
                    backend.zeros(len(group), sde_filter.LAYERS, max(units, 4), particles),
                    *shared,
                    *results,
                    summarise,
                    lag,
                    clock,
                )
            yield [backend.download(result).astype(float) for result in results]
