"""The pseudo-likelihood of binary cases."""

from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.static.cases import have_likelihood
from boltzdyn.evaluation.trial import Trial

CASES = 100


def evaluate(trial: Trial, scores: Scores) -> None:
    if trial.model.schema.is_binary and have_likelihood(trial):
        for name, split in trial.splits.items():
            found = trial.model.log_likelihood(split.cases[:CASES], method="pseudo")
            scores.add(name, "pseudo_likelihood", found.mean, stderr=found.stderr)
