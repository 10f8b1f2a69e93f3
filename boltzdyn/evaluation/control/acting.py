"""The return of planning for the reward that a model has learned."""

from contextlib import closing

from boltzdyn.evaluation.control.trials import Trials
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun


def evaluate(run: TrainedRun, scores: Scores) -> None:
    with closing(Trials(run)) as trials:
        episodes = trials.episodes(trials.controller(run.model))
        trials.score(scores, "reward", episodes)
        trials.keep_frames(scores, "reward", episodes)
        trials.score_equations(scores)
