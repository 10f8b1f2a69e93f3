"""The next state: its error, and whether its variance follows its error."""

import numpy as np

from boltzdyn.evaluation import metrics
from boltzdyn.evaluation.episodes import Episodes
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun
from boltzdyn.evaluation.transitions.passes import Measurements, over_episodes

SHOWN_FRAMES, MOST_TRUE_FRAMES = 20, 100


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    for split in trained.scored:
        if (found := trained.shared(predictions, split)).values:
            scores.add_errors(split, "state_sse", found.values["sse"])
            errors, variances = found.joined("sse"), found.joined("variance")
            known = np.isfinite(errors + variances)
            correlation = metrics.rank_correlation(variances[known], errors[known])
            scores.add(split, "spread_spearman", correlation, horizon=1)
            scores.add_examples(found.examples)


def predictions(trained: TrainedRun, split: str) -> Measurements:
    return over_episodes(trained, split, _measure)


def _measure(trained: TrainedRun, episodes: Episodes) -> Measurements:
    """An adapted variance would tell of the last errors, and not of what the model knows."""
    forecast = trained.model.predict(episodes.data, adaptive=False)
    truth, means, stds = map(episodes.states, (episodes.data.states, forecast.mean, forecast.std))
    return Measurements(
        {"sse": [*map(metrics.sse, means, truth)], "variance": [metrics.sse(s, 0) for s in stds]},
        episodes.pictures(
            true_frames=truth[episodes.shown][:MOST_TRUE_FRAMES],
            predicted_frames=means[episodes.shown][:SHOWN_FRAMES],
        ),
    )
