"""How well a linear classifier tells the labels from a model's features, also under noise."""

import numpy as np

from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

CASES, RIDGE = 2000, 0.1  # half of them fit the classifier; the ridge is relative to the variance
NOISE, FLIPPED = 0.5, 0.1  # as a share of the values' deviation; of the bits


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    model = trained.model
    for name, split in trained.splits.items():
        if model.options.window > 1 or split.labels is None or len(split.cases) < 4:
            continue
        random = np.random.Generator(np.random.Philox(0))
        known, held = np.array_split(random.permutation(len(split.cases))[:CASES], 2)
        features, clean = model.transform(split.cases[known]), split.cases[held]
        classes, numbers = np.unique(split.labels[known], return_inverse=True)
        centre, targets = features.mean(axis=0), np.eye(len(classes))[numbers]
        gram = (features - centre) @ (features - centre).T
        gram += (RIDGE * gram.trace() / min(features.shape) + 1e-12) * np.eye(len(gram))
        weights = (features - centre).T @ np.linalg.solve(gram, targets - targets.mean(axis=0))
        if model.schema.is_binary:
            noisy = np.abs(clean - (random.random(clean.shape) < FLIPPED))
        else:
            noisy = clean + NOISE * clean.std() * random.normal(size=clean.shape)
        for metric, cases in (("probe_error_percent", clean), ("noisy_probe_error_percent", noisy)):
            votes = (model.transform(cases) - centre) @ weights + targets.mean(axis=0)
            wrong = classes[votes.argmax(axis=1)] != split.labels[held]
            scores.add_mean(name, metric, 100.0 * wrong, horizon=None)
