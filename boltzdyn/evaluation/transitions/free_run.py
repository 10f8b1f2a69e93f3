"""The error and the predicted variance of free runs, step by step."""

from boltzdyn.data.excerpts import MANY_TRAJECTORIES, spread_excerpts
from boltzdyn.evaluation import free_runs, metrics
from boltzdyn.evaluation.episodes import Episodes
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun
from boltzdyn.evaluation.transitions.passes import Measurements, over_episodes

SAMPLES, MOST_RUNS = 8, 100


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    """Each step is scored on the runs that are long enough for it."""
    for split in trained.scored:
        found = over_episodes(trained, split, _measure)
        for metric, runs in found.values.items():
            for step in range(max(map(len, runs))):
                values = [run[step : step + 1] for run in runs]
                scores.add_steps(split, metric, values, horizon=step + 1)
        scores.add_examples(found.examples)


def _measure(trained: TrainedRun, episodes: Episodes) -> Measurements:
    """Runs start where the trajectories do; if there are few of those, also along them."""
    data, warmup = free_runs.with_held_actions(episodes.data), episodes.warmup
    steps = trained.settings["free_run_steps"]
    runs = data.excerpt((index, 0, warmup + steps) for index in range(len(data)))
    example = runs.excerpt([(episodes.shown, 0, warmup + steps)])
    shown = trained.model.simulate(example, warmup, SAMPLES)
    if len(data) < MANY_TRAJECTORIES and not trained.rendered:
        runs = spread_excerpts(data, warmup, steps, MOST_RUNS) or runs
    forecast = trained.model.simulate(runs, warmup, SAMPLES)
    truth, means, stds = map(episodes.states, (runs.states, forecast.mean, forecast.std))
    return Measurements(
        {
            "free_run_sse": [*map(metrics.sse, means, truth)],
            "free_run_variance": [metrics.sse(own, 0) for own in stds],
        },
        episodes.pictures(free_run_frames=shown.mean[0][warmup:]),
    )
