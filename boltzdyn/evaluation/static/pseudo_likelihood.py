"""The pseudo-likelihood of binary cases."""

from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.static.cases import have_likelihood
from boltzdyn.evaluation.trained_run import TrainedRun

CASES = 100


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    if trained.model.schema.is_binary and have_likelihood(trained):
        for name, split in trained.splits.items():
            found = trained.model.log_likelihood(split.cases[:CASES], method="pseudo")
            scores.add(name, "pseudo_likelihood", found.mean, stderr=found.stderr)
