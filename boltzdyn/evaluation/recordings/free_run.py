"""The error and the coverage of free runs, and one of them with its band."""

import numpy as np

from boltzdyn.core.calibration import mean_known
from boltzdyn.core.forecast import Forecast
from boltzdyn.core.model import Model
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.evaluation import free_runs
from boltzdyn.evaluation.axes import heading
from boltzdyn.evaluation.recordings.rows import after_warmup, longest
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

SAMPLES, MOST_RUNS, SHOWN_ROWS = 16, 100, 1000
THINNED_ROWS, SMOOTH = 200, 0.3  # the second is a typical change, in standard deviations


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
        truth = after_warmup(runs.states, warmup + max(horizon - 1, 0))
        for metric, value in _metrics(forecast, truth).items():
            scores.add(name, metric, value, horizon=horizon or None)
        if not horizon:
            scores.add_examples(_thinned(trained.model, runs, forecast, warmup))
        shown = split.data
    if shown is not None:
        scores.add_examples(_example(trained.model, shown, warmup, horizon))


def _metrics(forecast: Forecast, truth: list[np.ndarray]) -> dict[str, float | None]:
    """A column that stands still has no relative error, and any band would cover it."""
    errors, values = free_runs.rmse(forecast.mean, truth), np.concatenate(truth)
    moves = np.fmax.reduce(values) > np.fmin.reduce(values)
    std = np.sqrt(mean_known((values - mean_known(values)) ** 2))
    found: dict[str, float | None] = {"free_run_rmse": free_runs.overall(errors)}
    if moves.any():
        found["free_run_nrmse"] = np.mean(errors[moves] / std[moves])
        found["free_run_coverage"] = np.mean(free_runs.coverage(forecast, truth)[moves])
    return found


def _thinned(model: Model, data: Trajectories, run: Forecast, warmup: int) -> dict[str, np.ndarray]:
    """As much of a whole run as a few rows can show: the slower a signal, the more of it."""
    index = longest(data)
    column = int(np.nanstd(data.states[index], axis=0).argmax())
    truth = data.states[index][warmup:, column]
    if np.isnan(truth).all():
        return {}
    stride, most = 1, -(-len(truth) // THINNED_ROWS)
    while stride < most:
        changes = np.diff(truth[:: stride + 1])
        if not mean_known(changes[:, None] ** 2)[0] < SMOOTH**2 * np.nanvar(truth):
            break
        stride += 1
    lines = data.states, run.mean, run.quantile(0.05), run.quantile(0.95)
    steps = np.arange(warmup, warmup + len(truth), stride)[:THINNED_ROWS]
    rows = np.array([line[index][steps, column] for line in lines])
    # Digits that no eye can see would double the size of a study's examples.
    quantum = 2.0 ** (np.frexp(np.nanstd(truth))[1] - 7)
    rows = (np.round(rows / quantum) * quantum).astype(np.float32)
    name = heading(model.schema.states, column)
    return {
        "thinned_run": rows,
        "thinned_steps": np.array([warmup, stride]),
        "thinned_name": np.array(name),
    }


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
