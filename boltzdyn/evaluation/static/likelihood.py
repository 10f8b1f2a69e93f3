"""The log-likelihood of cases, and how an annealed estimate of it settles."""

import warnings

import numpy as np

from boltzdyn.core.likelihood import Likelihood
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import TrainingWarning
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.static.cases import have_likelihood
from boltzdyn.evaluation.trained_run import TrainedRun

SHORTER = 100, 10  # annealing is also run with so many times fewer steps


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    if not have_likelihood(trained):
        return
    steps = trained.settings["annealing_steps"]
    found = _estimate(trained, steps)
    _add(trained, scores, found, "log_likelihood")
    if found.optimistic:
        _add(trained, scores, found, "annealed_likelihood", steps)
        for fewer in {max(steps // factor, 1) for factor in SHORTER} - {steps}:
            _add(trained, scores, _estimate(trained, fewer), "annealed_likelihood", fewer)


def _estimate(trained: TrainedRun, steps: int) -> Likelihood:
    """The splits share one estimate of log Z, whose reverse chains start from them all."""
    pieces = [piece for split in trained.splits.values() for piece in split.data.states]
    with warnings.catch_warnings(action="ignore", category=TrainingWarning):  # both are kept
        return trained.model.log_likelihood(
            Trajectories(pieces),
            method="exact" if trained.settings["exact"] else "auto",
            steps=steps,
            chains=trained.settings["annealing_chains"],
        )


def _add(
    trained: TrainedRun, scores: Scores, found: Likelihood, metric: str, horizon: int | None = None
) -> None:
    owners = np.repeat(trained.scored, [len(split.data) for split in trained.splits.values()])
    for each in filter(None, (found, found.optimistic)):
        for name in trained.scored:
            own = [v for v, owner in zip(each.values, owners, strict=True) if owner == name]
            part = Likelihood.of(own, each.method, each.estimator_stderr)
            scores.add(
                name, metric, part.mean, stderr=part.stderr, method=part.method, horizon=horizon
            )
