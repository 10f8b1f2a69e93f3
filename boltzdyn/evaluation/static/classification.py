"""The share of cases that get a wrong label."""

from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    for name, split in trained.splits.items():
        wrong = 100.0 * (trained.model.classify(split.cases) != split.labels)
        scores.add_mean(name, "label_error_percent", wrong, horizon=None)
