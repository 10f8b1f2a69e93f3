"""The error of one-step forecasts, and the coverage of their intervals."""

import numpy as np

from boltzdyn.evaluation import free_runs
from boltzdyn.evaluation.episodes import starts
from boltzdyn.evaluation.recordings.rows import after_warmup, are_bits
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    warmup = trained.settings["warmup"]
    for name, split in trained.splits.items():
        data = split.data.excerpt(starts(split.data, warmup, trained.settings["scored_rows"]))
        forecast, truth = trained.model.predict(data), after_warmup(data.states, warmup)
        error = free_runs.overall(free_runs.rmse(forecast.mean, truth))
        scores.add(name, "one_step_rmse", error, horizon=1)
        if not are_bits(data.states):
            # Any band covers a column that never moves, as most of an image's do not.
            moves = trained.model.schema.states.scaler.varies
            covered = float(np.nanmean(free_runs.coverage(forecast, truth)[moves]))
            scores.add(name, "coverage_90", covered, horizon=1, method="state")
