"""The error and the predicted variance of free runs, step by step."""

import numpy as np

from boltzdyn.data.excerpts import spread_spans
from boltzdyn.evaluation import free_runs, metrics
from boltzdyn.evaluation.episodes import Episodes
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun
from boltzdyn.evaluation.transitions.passes import Measurements, over_episodes
from boltzdyn_kernels.portable import Array

SAMPLES, MOST_RUNS = 8, 101  # a prime, so that trajectories of one length are met at all rows


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    """Each step is scored on the runs that are long enough for it."""
    for split in trained.scored:
        found = over_episodes(trained, split, _measure)
        for metric, tables in found.values.items():
            for step in range(max(map(len, tables))):
                values = [table[step] for table in tables if step < len(table)]
                scores.add_steps(split, metric, values, horizon=step + 1)
        scores.add_examples(found.examples)


def _measure(trained: TrainedRun, episodes: Episodes) -> Measurements:
    """Runs start all along the trajectories, but for the pendulum's, which start anywhere."""
    data, warmup = free_runs.with_held_actions(episodes.data), episodes.warmup
    steps = trained.settings["free_run_steps"]
    spans = [(index, 0, warmup + steps) for index in range(len(data))]
    shown = trained.model.simulate(data.excerpt([spans[episodes.shown]]), warmup, SAMPLES)
    if not trained.rendered:
        spans = spread_spans(data, warmup, steps, MOST_RUNS) or spans
    runs, owners = data.excerpt(spans), [owner for owner, _, _ in spans]
    forecast = trained.model.simulate(runs, warmup, SAMPLES)
    truth, means, stds = map(episodes.states, (runs.states, forecast.mean, forecast.std))
    return Measurements(
        {
            "free_run_sse": _by_trajectory([*map(metrics.sse, means, truth)], owners),
            "free_run_variance": _by_trajectory([metrics.sse(own, 0) for own in stds], owners),
        },
        episodes.pictures(free_run_frames=shown.mean[0][warmup:]),
    )


def _by_trajectory(runs: list[Array], owners: list[int]) -> list[Array]:
    """A (steps, runs) table for each, as the runs of one trajectory are not independent."""
    table = np.full((max(map(len, runs)), len(runs)), np.nan)
    for column, run in enumerate(runs):
        table[: len(run), column] = run
    return [table[:, np.equal(owners, owner)] for owner in dict.fromkeys(owners)]
