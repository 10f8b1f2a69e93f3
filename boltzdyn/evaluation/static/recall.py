"""A memory's recall of binary patterns from corrupted cues."""

import numpy as np

from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

FLIPPED = 0.1  # of a cue's bits


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    for name, split in trained.splits.items():
        patterns = np.concatenate(split.data.states)
        flips = np.random.Generator(np.random.Philox(0)).random(patterns.shape) < FLIPPED
        right = (trained.model.recall(np.abs(patterns - flips)) > 0.5) == (patterns > 0.5)
        scores.add(name, "load", len(patterns) / patterns.shape[1])
        scores.add_mean(name, "overlap", 2 * right.mean(axis=1) - 1, horizon=None)
