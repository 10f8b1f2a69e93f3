"""Monte Carlo EM for the Diffusion Network (Movellan, Mineiro and Williams 2002)."""

import numpy as np

from boltzdyn.data.timeline import Timeline
from boltzdyn.energy.drift import STABLE, ObservedNetwork
from boltzdyn.inference.beliefs import Evidence
from boltzdyn.inference.particles import ParticleFilter
from boltzdyn.learning.drift_fit import Regression
from boltzdyn.learning.em import EmRule
from boltzdyn.learning.moves import LEAST_VARIANCE, Moves, guess, initial_state, solve
from boltzdyn.learning.rule import INITIAL_WEIGHTS, host_random
from boltzdyn_kernels.portable import Array

ENOUGH_MOVES, MOST_COPIES = 4000, 8  # little data is drawn several times, to calm the M-step
FIRST_SLOPES, FIRST_STEPS = (0.05, 1.0, 4.0), 8
FIRST_BLUR = 0.5  # of a visible unit's noise


class MonteCarloEm(EmRule):
    """The E-step draws hidden paths by their weights, Eq. 45, and the M-step solves Eq. 44."""

    system = ObservedNetwork

    def guesses(self, timeline: Timeline) -> list[ObservedNetwork]:
        """Hidden units that lead the visible ones, as a velocity does, and some that trail them."""
        random, hidden = host_random(self.options.seed, INITIAL_WEIGHTS), self.sizes.hidden
        visible, candidates = timeline.observations.shape[1], [guess(timeline, hidden, 0.5, random)]
        if hidden:
            candidates.append(_with_own_noise(guess(timeline, hidden, 0.0, random), visible))
        return [self._first_network(moves, visible) for moves in candidates]

    def step(
        self, system: ObservedNetwork, timeline: Timeline, epoch: int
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
            squares = (after[..., : len(blur)] - timeline.observations) ** 2
            mean = np.nansum(squares, (0, 1)) / np.maximum((~np.isnan(squares)).sum((0, 1)), 1)
            blur = np.sqrt(np.maximum(mean, LEAST_VARIANCE))
        initial = initial_state(moves.after, after[:, timeline.bounds[:, 0]].mean(axis=0))
        return ObservedNetwork(**vars(network.network), observation_noise=blur, **initial), evidence

    def evidence(self, system: ObservedNetwork, timeline: Timeline) -> Evidence:
        return self._filter(system, timeline, 0).evidence()

    @property
    def _most_leak(self) -> float:
        return STABLE * self.sizes.substeps

    def _filter(self, system: ObservedNetwork, timeline: Timeline, epoch: int) -> ParticleFilter:
        particles, seed = self.sizes.particles, self.options.seed
        return ParticleFilter(self.backend, system, timeline, particles, seed, epoch)

    def _first_network(self, moves: Moves, visible: int) -> ObservedNetwork:
        centre = moves.before.mean(axis=0)
        fits = [
            Regression(moves, np.full(len(centre), slope), centre, self._most_leak)
            for slope in FIRST_SLOPES
        ]
        network = min((fit.improved(FIRST_STEPS) for fit in fits), key=lambda f: f.cost).network
        blur = self.sizes.observation_noise * FIRST_BLUR * network.noise[:visible]
        initial = initial_state(moves.before, moves.before[:1])
        return ObservedNetwork(**vars(network), observation_noise=blur, **initial)


def _with_own_noise(moves: Moves, visible: int) -> Moves:
    """The same moves, with hidden units that share no noise with the visible ones."""
    noise, basis = moves.linear_residuals(), np.eye(moves.before.shape[1])
    seen, unseen = noise[:, :visible], noise[:, visible:]
    basis[:visible, visible:] = -solve(seen.T @ seen, seen.T @ unseen)
    hidden: Array = moves.before @ basis[:, visible:]
    _, axes = np.linalg.eigh(hidden.T @ hidden)
    basis[:, visible:] = basis[:, visible:] @ axes / np.maximum((hidden @ axes).std(axis=0), 1e-6)
    return moves.in_basis(basis)
