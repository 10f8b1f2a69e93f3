"""Rules that need no sampling: they compare a case with those one bit away (Eq. 18 and 19).

Both are weighted by the data and minimised. With d = F(flipped) − F(case), each bit adds a loss.
"""

from abc import abstractmethod

import numpy as np

from boltzdyn.energy import arrays
from boltzdyn.energy.machine import Machine
from boltzdyn.models.static.options import MatchingOptions, ScoreMatchingOptions
from boltzdyn.models.static.rules.rule import MachineRule
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array


class Matching(MachineRule):
    """Each step takes `flips` bits of each case at random, which leaves the gradient unbiased."""

    options: MatchingOptions

    @abstractmethod
    def gain(self, gaps: Array) -> Array:
        """−∂loss/∂d."""

    def contrast(self, model: Machine, data: Array, draws: Draws, step: int) -> None:
        (cases, size), flips = data.shape, min(self.options.flips, data.shape[1])
        bits = draws.uniform(cases, size).argsort(axis=1)[:, :flips].reshape(-1, 1)
        chosen = bits == self.backend.upload(np.arange(size), np.int64)
        flipped = np.abs(data.repeat(flips, axis=0) - chosen)
        gaps = model.free_energy(flipped).reshape(cases, flips) - model.free_energy(data)
        gains = self.gain(gaps) * (size / flips)
        model.add_gradient(data, arrays.row_sums(gains))
        model.add_gradient(flipped, -gains.reshape(-1, 1))


class Ratio(Matching):
    """Ratio matching (Hyvärinen 2007): the loss is sigmoid(−d)²."""

    def gain(self, gaps: Array) -> Array:
        wrong = arrays.sigmoid(self.backend, -gaps)
        return 2 * wrong**2 * (1 - wrong)


class Score(Matching):
    """Generalised score matching (Lyu 2009): the loss is exp(−2d) − 2 exp(d).

    That has no floor where the data lacks a case's neighbours, so the second term is flat beyond
    d = `clip`, and both are straight before −`clip`.
    """

    options: ScoreMatchingOptions

    def gain(self, gaps: Array) -> Array:
        clip = self.options.clip
        kept = np.maximum(gaps, -clip)
        return 2 * np.exp(-2 * kept) + 2 * np.exp(np.minimum(kept, clip)) * (gaps < clip)
