"""Monte Carlo EM for the Diffusion Network (Movellan, Mineiro and Williams 2002)."""

import numpy as np

from boltzdyn.data.steps import Steps
from boltzdyn.energy.drift import STABLE, ObservedNetwork
from boltzdyn.inference.beliefs import Evidence
from boltzdyn.inference.particles import ParticleFilter
from boltzdyn.learning.drift_fit import Regression
from boltzdyn.learning.em import EmRule
from boltzdyn.learning.moves import Moves, initial_state, observation_noise

ENOUGH_MOVES, MOST_COPIES = 4000, 8  # little data is drawn several times, to calm the M-step
FIRST_SLOPES, FIRST_STEPS = (0.05, 1.0, 4.0), 8


class MonteCarloEm(EmRule):
    """The E-step draws hidden paths by their weights, Eq. 45, and the M-step solves Eq. 44."""

    system = ObservedNetwork

    def start(self, moves: Moves) -> ObservedNetwork:
        centre = moves.before.mean(axis=0)
        fits = [
            Regression(moves, np.full(len(centre), slope), centre, self._most_leak)
            for slope in FIRST_SLOPES
        ]
        network = min((fit.improved(FIRST_STEPS) for fit in fits), key=lambda f: f.cost).network
        return ObservedNetwork(**vars(network), **self._first_view(moves, network.noise))

    def step(
        self, system: ObservedNetwork, timeline: Steps, epoch: int
    ) -> tuple[ObservedNetwork, Evidence]:
        copies = min(-(-ENOUGH_MOVES // len(timeline.lengths)), MOST_COPIES)
        before, after, evidence = self._filter(system, timeline, epoch).smooth(copies)

        used, copies = timeline.informed, len(before)
        moves = Moves(
            np.concatenate(before[:, used]),
            np.concatenate(after[:, used]),
            np.tile(timeline.lengths[used], copies),
            np.tile(timeline.inputs[used], (copies, 1)),
        )
        network = Regression(moves, system.slope, system.threshold, self._most_leak).improved()
        blur = system.observation_noise
        if blur.any():
            blur = observation_noise((after[..., : len(blur)] - timeline.observations) ** 2)
        initial = initial_state(moves.after, after[:, timeline.bounds[:, 0]].mean(axis=0))
        return ObservedNetwork(**vars(network.network), observation_noise=blur, **initial), evidence

    def evidence(self, system: ObservedNetwork, timeline: Steps) -> Evidence:
        return self._filter(system, timeline, 0).evidence()

    @property
    def _most_leak(self) -> float:
        return STABLE * self.sizes.substeps

    def _filter(self, system: ObservedNetwork, timeline: Steps, epoch: int) -> ParticleFilter:
        particles, seed = self.sizes.particles, self.options.seed
        return ParticleFilter(self.backend, system, timeline, particles, seed, epoch)
