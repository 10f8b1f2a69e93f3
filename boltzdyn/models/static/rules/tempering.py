"""Parallel tempering (Desjardins and others 2010), on a ladder that adapts."""

import math

import numpy as np

from boltzdyn.energy.machine import Machine
from boltzdyn.models.static.options import TemperingOptions
from boltzdyn.models.static.rules.chains import ContrastiveDivergence
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

NARROWEST_GAP = 1e-4


class Tempering(ContrastiveDivergence):
    """Rungs run from β = 1 down to 0. Gaps widen where swaps are easy, until all are equally so."""

    options: TemperingOptions

    def __init__(self, options: TemperingOptions, model: Machine, centred: bool = False) -> None:
        super().__init__(options, model, centred)
        self.arrays["chains"] = self.backend.zeros(options.rungs * options.chains, model.width)
        self.arrays["ladder"] = self.backend.upload(np.linspace(1, 0, options.rungs))

    def negatives(self, model: Machine, data: Array, draws: Draws, step: int) -> Array:
        chains, ladder, count = self.arrays["chains"], self.arrays["ladder"], self.options.chains
        if step == 1:
            chains[...] = model.start(len(chains), draws)
        betas = ladder.repeat(count)[:, None]
        for _ in range(self.options.k):
            chains[...] = model.sweep(chains, draws, betas)

        own = model.free_energy(chains, betas)
        crossed = model.free_energy(chains[:-count], betas[count:])
        crossed += model.free_energy(chains[count:], betas[:-count])
        probabilities = np.exp(np.minimum(own[:-count] + own[count:] - crossed, 0)).reshape(
            -1, count
        )
        accepted = (draws.uniform(*probabilities.shape) < probabilities)[step % 2 :: 2, :, None]
        rungs = chains.reshape(len(ladder), count, -1)
        cold, hot = rungs[step % 2 : -1 : 2], rungs[step % 2 + 1 :: 2]  # no rung is in two pairs
        cold[...], hot[...] = np.where(accepted, hot, cold), np.where(accepted, cold, hot)

        gaps = (ladder[:-1] - ladder[1:]) * np.exp(
            probabilities.mean(axis=1) / math.sqrt(step + 10)
        )
        gaps = np.maximum(gaps / gaps.sum(), NARROWEST_GAP)
        ladder[1:-1] = 1 - gaps.cumsum()[:-1] / gaps.sum()
        return chains[:count]
