"""The log-likelihood of each state given its past."""

import numpy as np

from boltzdyn.core.likelihood import Likelihood
from boltzdyn.evaluation.recordings.rows import after_warmup, are_bits
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    model, given = trained.model, trained.settings
    for name, split in trained.splits.items():
        if are_bits(split.data.states) and not model.schema.is_binary:
            continue  # a density, which cannot stand beside probabilities
        total = sum(map(len, split.data.states))
        every = total // (given["scored_rows"] or total) | 1  # odd, so as not to follow a beat
        found = model.log_likelihood(split.data, steps=given["annealing_steps"], every=every)
        for each in filter(None, (found, found.optimistic)):
            values = after_warmup(each.values, given["warmup"])
            part = Likelihood.of(values, each.method, each.estimator_stderr)
            scores.add(name, "log_likelihood", part.mean, stderr=part.stderr, method=part.method)
        scores.add(name, "scored_steps", np.isfinite(np.concatenate(part.values)).sum())
