"""Monte Carlo EM for the Diffusion Network (Movellan, Mineiro and Williams 2002)."""

import numpy as np

from boltzdyn.energy.drift import STABLE, ObservedNetwork
from boltzdyn.models.diffusion.drift_fit import Regression
from boltzdyn.models.diffusion.em import EmRule
from boltzdyn.models.diffusion.filters import Evidence
from boltzdyn.models.diffusion.increments import Increments, initial_state, observation_noise
from boltzdyn.models.diffusion.particles import ParticleFilter
from boltzdyn.models.diffusion.steps import Steps

ENOUGH_INCREMENTS, MOST_COPIES = 4000, 8  # little data is drawn several times, to calm the M-step
FIRST_SLOPES, FIRST_STEPS = (0.05, 1.0, 4.0), 8


class MonteCarloEm(EmRule):
    """The E-step draws hidden paths by their weights, Eq. 45, and the M-step solves Eq. 44."""

    system = ObservedNetwork

    def start(self, increments: Increments) -> ObservedNetwork:
        centre = increments.before.mean(axis=0)
        fits = [
            Regression(increments, np.full(len(centre), slope), centre, self._most_leak)
            for slope in FIRST_SLOPES
        ]
        network = min((fit.improved(FIRST_STEPS) for fit in fits), key=lambda f: f.cost).network
        return ObservedNetwork(**vars(network), **self._first_view(increments, network.noise))

    def step(
        self, system: ObservedNetwork, timeline: Steps, epoch: int
    ) -> tuple[ObservedNetwork, Evidence]:
        copies = min(-(-ENOUGH_INCREMENTS // len(timeline.lengths)), MOST_COPIES)
        before, after, evidence = self._filter(system, timeline, epoch).smooth(copies)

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

    @property
    def _most_leak(self) -> float:
        return STABLE * self.sizes.substeps

    def _filter(self, system: ObservedNetwork, timeline: Steps, epoch: int) -> ParticleFilter:
        particles, seed = self.sizes.particles, self.options.seed
        return ParticleFilter(self.backend, system, timeline, particles, seed, epoch)
