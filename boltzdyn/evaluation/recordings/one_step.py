"""The error of one-step forecasts, and the coverage of their intervals."""

import numpy as np

from boltzdyn.data.trajectories import Trajectories
from boltzdyn.evaluation import free_runs
from boltzdyn.evaluation.recordings.rows import after_warmup, are_bits
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

FEWEST_EXCERPTS = 16


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    warmup = trained.settings["warmup"]
    for name, split in trained.splits.items():
        data = _starts(split.data, warmup, trained.settings["scored_rows"])
        forecast, truth = trained.model.predict(data), after_warmup(data.states, warmup)
        error = free_runs.overall(free_runs.rmse(forecast.mean, truth))
        scores.add(name, "one_step_rmse", error, horizon=1)
        if not are_bits(data.states):
            covered = float(np.nanmean(free_runs.coverage(forecast, truth)))
            scores.add(name, "coverage_90", covered, horizon=1, method="state")


def _starts(data: Trajectories, warmup: int, rows: int | None) -> Trajectories:
    """The starts of some trajectories, with about so many rows after their warm-ups."""
    if not rows or rows >= (total := sum(map(len, data.states))):
        return data
    count = min(len(data), max(FEWEST_EXCERPTS, len(data) * rows // total))
    length = warmup + -(-rows // count)
    return data.excerpt([(index * len(data) // count, 0, length) for index in range(count)])
