"""The share of cases that get a wrong label."""

from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trial import Trial


def evaluate(trial: Trial, scores: Scores) -> None:
    for name, split in trial.splits.items():
        wrong = 100.0 * (trial.model.classify(split.cases) != split.labels)
        scores.add_mean(name, "label_error_percent", wrong, horizon=None)
