"""Naming each trajectory's label, also with rows missing, beside logistic regression."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from boltzdyn.data.split import Split
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

MISSING_PERCENT, RESAMPLED_ROWS = (0, 25, 50, 75), 8


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    """A `method` is the share of the rows that are missing, as in `25 % missing`."""
    model, train = trained.model, Split.read(*trained.files["train"]).data
    if len(model.classes) < 2 or not train.labels:  # a user's labels may only name trajectories
        return
    baseline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    baseline.fit(resampled(train), [*map(model.classes.index, train.labels)])
    for name, split in trained.splits.items():
        lengths = enumerate(map(len, split.data.states))
        if not (spans := [(i, 0, rows) for i, rows in lengths if rows > model.min_warmup]):
            continue
        whole = split.data.excerpt(spans)
        truth = np.array([*map(model.classes.index, whole.labels or ())])
        scores.add(name, "training_trajectories", len(train))
        for percent in MISSING_PERCENT:
            data, method = with_gaps(whole, percent).replace(labels=None), f"{percent} % missing"
            found = {
                "accuracy": model.classify(data, probabilities=True).argmax(axis=1),
                "baseline_accuracy": baseline.predict(resampled(data)),
            }
            for metric, named in found.items():
                scores.add_mean(name, metric, 1.0 * (named == truth), horizon=None, method=method)


def with_gaps(data: Trajectories, percent: int) -> Trajectories:
    """The same rows for every model. The last known row stays, so that there is a step to score."""
    random, states = np.random.Generator(np.random.Philox(0)), []
    for piece in data.states:
        known = np.flatnonzero(~np.isnan(piece).all(axis=1))
        count = min(round(len(known) * percent / 100), max(len(known) - 2, 0))
        states.append(piece.astype(float))
        states[-1][random.permutation(known[:-1])[:count]] = np.nan
    return data.replace(states=states)


def resampled(data: Trajectories) -> np.ndarray:
    """A row for each trajectory: its states at equally spaced times, interpolated across gaps."""

    def column(values: np.ndarray) -> np.ndarray:
        known = np.flatnonzero(~np.isnan(values))
        times = np.linspace(0, len(values) - 1, RESAMPLED_ROWS)
        return np.interp(times, known, values[known]) if len(known) else 0 * times

    return np.array([np.concatenate([*map(column, piece.T)]) for piece in data.states])
