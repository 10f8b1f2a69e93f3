"""Monte Carlo EM for the Diffusion Network (Movellan, Mineiro and Williams 2002)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boltzdyn.energy.drift import STABLE, ObservedNetwork
from boltzdyn.models.diffusion.drift_fit import SLOPES, Regression
from boltzdyn.models.diffusion.em import DriftRule
from boltzdyn.models.diffusion.filters import Evidence
from boltzdyn.models.diffusion.increments import Increments, initial_state, observation_noise
from boltzdyn.models.diffusion.particles import ParticleFilter
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn_kernels.portable import Array

ENOUGH_INCREMENTS, MOST_COPIES = 4000, 8  # little data is drawn several times, to calm the M-step
MORE_PARTICLES, LARGEST_FALL = (1, 2, 4), 0.2  # the second in nats a row
STEEP = 2.0  # a slope at which a hidden unit saturates within its usual range
FIRST_SLOPES, FIRST_STEPS = (0.05, 1.0, 4.0), 8


class MonteCarloEm(DriftRule):
    """The E-step draws hidden paths by their weights, Eq. 45, and the M-step solves Eq. 44."""

    system = ObservedNetwork

    def starts(self, guesses: Sequence[Increments]) -> list[ObservedNetwork]:
        """The first guess also starts with steep hidden units.

        A regression on guessed paths, which are linear in the data, flattens them. EM then finds
        a pulse or a switch late, and only under some seeds.
        """
        if not (hidden := self.sizes.hidden):
            return super().starts(guesses)
        units = np.arange(guesses[0].before.shape[1])
        least = np.where(units < len(units) - hidden, SLOPES[0], STEEP)
        return [*super().starts(guesses), self._fitted(guesses[0], [STEEP], least)]

    def start(self, increments: Increments) -> ObservedNetwork:
        return self._fitted(increments, FIRST_SLOPES, SLOPES[0])

    def step(
        self, system: ObservedNetwork, timeline: Steps, epoch: int, record: float = -np.inf
    ) -> tuple[ObservedNetwork, Evidence]:
        copies = min(-(-ENOUGH_INCREMENTS // len(timeline.lengths)), MOST_COPIES)
        usual = self._filter(system, timeline, epoch)
        for factor in MORE_PARTICLES:
            particles = replace(usual, particles=factor * usual.particles)
            before, after, evidence = particles.smooth(copies)
            if not _lost_track(evidence, timeline, record):
                break
        else:
            return system, evidence  # the next epoch draws anew

        used, copies = timeline.informed, len(before)
        increments = Increments(
            np.concatenate(before[:, used]),
            np.concatenate(after[:, used]),
            np.tile(timeline.lengths[used], copies),
            np.tile(timeline.inputs[used], (copies, 1)),
        )
        network = Regression(increments, system.slope, system.threshold, self._most_leak).improved()
        blur = system.observation_noise
        if blur.any():
            blur = observation_noise((after[..., : len(blur)] - timeline.observations) ** 2)
        initial = initial_state(increments.after, after[:, timeline.bounds[:, 0]].mean(axis=0))
        return ObservedNetwork(**vars(network.network), observation_noise=blur, **initial), evidence

    def evidence(self, system: ObservedNetwork, timeline: Steps) -> Evidence:
        return self._filter(system, timeline, 0).evidence()

    def _fitted(
        self, increments: Increments, slopes: Sequence[float], least_slope: Array | float
    ) -> ObservedNetwork:
        """The best of the regressions that set out from these slopes."""
        centre, limits = increments.before.mean(axis=0), (self._most_leak, least_slope)
        fits = [Regression(increments, np.full(len(centre), a), centre, *limits) for a in slopes]
        network = min((fit.improved(FIRST_STEPS) for fit in fits), key=lambda f: f.cost).network
        return ObservedNetwork(**vars(network), **self._first_view(increments, network.noise))

    @property
    def _most_leak(self) -> float:
        return STABLE * self.sizes.substeps

    def _filter(self, system: ObservedNetwork, timeline: Steps, epoch: int) -> ParticleFilter:
        particles, seed = self.sizes.particles, self.options.seed
        return ParticleFilter(self.backend, system, timeline, particles, seed, epoch)


def _lost_track(evidence: Evidence, timeline: Steps, record: float) -> bool:
    """EM never lowers the likelihood. An M-step on the paths behind such a fall undoes it all."""
    fall = record - evidence.values[timeline.scored].mean()
    return bool(evidence.collapsed and fall > LARGEST_FALL + 3 * evidence.noise)
