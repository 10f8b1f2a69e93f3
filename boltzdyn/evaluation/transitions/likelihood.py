"""The likelihood of the next frame, with its pixels independent around the forecast."""

import numpy as np

from boltzdyn.evaluation.episodes import Episodes
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun
from boltzdyn.evaluation.transitions.passes import Measurements, over_episodes


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    for split in trained.scored:
        means = np.mean(over_episodes(trained, split, _measure).values["terms"], axis=1)
        scores.add_mean(split, "log_likelihood", means, horizon=None, method="forecast")


def _measure(trained: TrainedRun, episodes: Episodes) -> Measurements:
    likelihood = trained.model.log_likelihood(episodes.data, method="forecast")
    return Measurements({"terms": episodes.states(likelihood.values)})
