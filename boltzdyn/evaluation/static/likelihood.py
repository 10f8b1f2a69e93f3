"""The log-likelihood of cases, and how an annealed estimate of it settles."""

import warnings

import numpy as np

from boltzdyn.core.likelihood import Likelihood
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import TrainingWarning
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.static.cases import have_likelihood
from boltzdyn.evaluation.trial import Trial

SHORTER = 100, 10  # annealing is also run with so many times fewer steps


def evaluate(trial: Trial, scores: Scores) -> None:
    if not have_likelihood(trial):
        return
    steps = trial.settings["annealing_steps"]
    found = _estimate(trial, steps)
    _add(trial, scores, found, "log_likelihood")
    if found.optimistic:
        _add(trial, scores, found, "annealed_likelihood", steps)
        for fewer in {max(steps // factor, 1) for factor in SHORTER} - {steps}:
            _add(trial, scores, _estimate(trial, fewer), "annealed_likelihood", fewer)


def _estimate(trial: Trial, steps: int) -> Likelihood:
    """The splits share one estimate of log Z, whose reverse chains start from them all."""
    pieces = [piece for split in trial.splits.values() for piece in split.data.states]
    with warnings.catch_warnings(action="ignore", category=TrainingWarning):  # both are kept
        return trial.model.log_likelihood(
            Trajectories(pieces),
            method="exact" if trial.settings["exact"] else "auto",
            steps=steps,
            chains=trial.settings["annealing_chains"],
        )


def _add(
    trial: Trial, scores: Scores, found: Likelihood, metric: str, horizon: int | None = None
) -> None:
    owners = np.repeat(trial.scored, [len(split.data) for split in trial.splits.values()])
    for each in filter(None, (found, found.optimistic)):
        for name in trial.scored:
            own = [v for v, owner in zip(each.values, owners, strict=True) if owner == name]
            part = Likelihood.of(own, each.method, each.estimator_stderr)
            scores.add(
                name, metric, part.mean, stderr=part.stderr, method=part.method, horizon=horizon
            )
