"""The mean squared error of `fill` on values that are hidden at random."""

import numpy as np

from boltzdyn.data.trajectories import Trajectories
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.static.cases import evenly_spaced
from boltzdyn.evaluation.trained_run import TrainedRun

CASES, HIDDEN_SHARE, SWEEPS = 200, 0.25, 128  # at most


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    for name, split in trained.splits.items():
        truth = evenly_spaced(split, trained.model.options.window, CASES)
        hidden = np.random.Generator(np.random.Philox(0)).random(truth.shape) < HIDDEN_SHARE
        filled = trained.model.fill(Trajectories(np.where(hidden, np.nan, truth)), steps=SWEEPS)
        scores.add(name, "fill_error", np.nanmean((np.array(filled) - truth)[hidden] ** 2))
