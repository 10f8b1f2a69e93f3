"""The error of free runs, and one of them with its band."""

import numpy as np

from boltzdyn.core.model import Model
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.evaluation import free_runs
from boltzdyn.evaluation.axes import heading
from boltzdyn.evaluation.recordings.rows import longest
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

SAMPLES, MOST_RUNS, SHOWN_ROWS = 16, 100, 1000


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    """A `horizon` of 0 runs each trajectory to its end; another is scored at its last step."""
    warmup, horizon, shown = trained.settings["warmup"], trained.settings["horizon"], None
    for name, split in trained.splits.items():
        runs = (
            free_runs.runs(split.data, warmup, horizon, MOST_RUNS)
            if horizon
            else free_runs.with_held_actions(split.data)
        )
        if runs is None or max(map(len, runs.states)) <= warmup:
            continue
        forecast = trained.model.simulate(runs, warmup, SAMPLES)
        rows = slice(warmup + horizon - 1, None) if horizon else slice(None)
        errors = free_runs.rmse([m[rows] for m in forecast.mean], [s[rows] for s in runs.states])
        scores.add(name, "free_run_rmse", free_runs.overall(errors), horizon=horizon or None)
        shown = split.data
    if shown is not None:
        scores.add_examples(_example(trained.model, shown, warmup, horizon))


def _example(model: Model, data: Trajectories, warmup: int, horizon: int) -> dict[str, np.ndarray]:
    """The truth, the mean and the 90 % band of the column that varies most."""
    rows = min(SHOWN_ROWS, warmup + (10 * horizon or SHOWN_ROWS))
    shown = data.excerpt([(longest(data), 0, rows)])
    run = model.simulate(shown, warmup, SAMPLES)
    column = int(np.nanstd(shown.states[0], axis=0).argmax())
    lines = shown.states, run.mean, run.quantile(0.05), run.quantile(0.95)
    found = {"free_run": np.array([line[0][:, column] for line in lines], np.float32)}
    name = heading(model.schema.states, column)
    return found | ({"state_name": np.array(name)} if name else {})
