"""How much of the system's true state a linear map can read from the learned one.

The baseline is as many principal components of all that the model reads: the window of states, and
the actions that have taken effect. Both maps are ridge regressions, fitted on the training split.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score

from boltzdyn.core.signals import Signals
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun
from boltzdyn_kernels.portable import Array

MOST_ROWS, MOST_VALUES = 10_000, 50_000_000  # of a split, spread evenly over it
PENALTIES = 10.0 ** np.arange(-6, 2)  # for each row, as shares of the features' mean variance


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    if (training := _table(trained, "train")) is None:
        return
    learned, windows, truth = training
    size = min(learned.shape[1], *windows.shape)
    components = PCA(size, svd_solver="randomized", iterated_power=3, random_state=0).fit(windows)
    probes = _probe(learned, truth), _probe(components.transform(windows), truth)
    scores.add("", "state_size", learned.shape[1])
    for split in trained.scored:
        if (table := _table(trained, split)) is not None:
            features = {"learned": table[0], "principal-components": components.transform(table[1])}
            for probe, (method, own) in zip(probes, features.items(), strict=True):
                scores.add(split, "probe_r2", r2_score(table[2], probe.predict(own)), method=method)


def _probe(features: Array, truth: Array) -> RidgeCV:
    penalties = PENALTIES * len(features) * (features.var(axis=0).mean() or 1)
    return RidgeCV(penalties, alpha_per_target=truth.shape[1] > 1).fit(
        features.astype(float), truth
    )


def _table(trained: TrainedRun, split: str) -> tuple[Array, Array, Array] | None:
    """For some scored rows: the learned state, the window, and the true state."""
    parts = list(trained.episodes(split))
    rows = sum(len(piece) - own.warmup for own in parts for piece in own.data.states)
    width = max(trained.model.min_warmup, 1) * trained.model.schema.size
    every = max(-(-rows // max(min(MOST_ROWS, MOST_VALUES // width), 1)), 1)

    def pieces() -> Iterator[list[Array]]:
        model = trained.model
        for own in parts:
            signals = Signals(model.schema, own.data, getattr(model.options, "input_delay", 1))
            for index, learned in enumerate(model.transform(own.data) if own.true_states else ()):
                assert own.true_states
                window = signals.windows(index, getattr(model.options, "history", 1) or 1)
                taken = np.s_[own.warmup + index % every :: every]
                yield [
                    a[taken].astype(np.float32) for a in (learned, window, own.true_states[index])
                ]

    if not (columns := [np.concatenate(own) for own in zip(*pieces(), strict=True)]):
        return None
    known = np.all([np.isfinite(own).all(axis=1) for own in columns], axis=0)
    if known.sum() < 2 or not columns[0].shape[1]:
        return None
    return columns[0][known], columns[1][known], columns[2][known]
