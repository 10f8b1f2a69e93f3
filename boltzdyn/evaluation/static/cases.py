"""The cases on which a static model is scored."""

import numpy as np

from boltzdyn.data.split import Split
from boltzdyn.evaluation.trained_run import TrainedRun


def have_likelihood(trained: TrainedRun) -> bool:
    """Whether all are whole, and for binary units all 0 or 1."""
    binary, rows = trained.model.schema.is_binary, (s.cases for s in trained.splits.values())
    return all((np.isin(own, (0, 1)) if binary else np.isfinite(own)).all() for own in rows)


def evenly_spaced(split: Split, window: int, count: int) -> np.ndarray:
    """(cases, window, columns), from all over the split's first trajectory."""
    rows = split.data.states[0]
    starts = np.linspace(0, len(rows) - window, count).astype(int)
    return np.asarray(rows[starts[:, None] + np.arange(window)])
