"""What a learned differential equation does to the first column, beside the training data."""

import numpy as np

from boltzdyn.data import binned
from boltzdyn.data.split import Split
from boltzdyn.evaluation import rhythm
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

PATHS, ROWS = 64, 2000


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    """A long path and the statistics of many; for a single unit also its drift."""
    data = Split.read(*trained.files["train"]).data
    if data.actions:  # a user's files may hold some that the study does not name
        return
    label = data.labels[0] if data.labels and trained.model.classes else None
    if label is not None:  # each label has an equation of its own
        owners = (index for index, own in enumerate(data.labels or ()) if own == label)
        data = data.excerpt((index, 0, len(data.states[index])) for index in owners)
    recorded, dt = [piece[:, 0] for piece in data.states], data.dt or 1.0
    edges = binned.bin_edges(np.concatenate(recorded))
    paths = trained.model.sample(PATHS, 2 * ROWS, label=label)[:, ROWS:]
    for name, split in trained.splits.items():
        both = {"generated": paths[..., : data.widths[0]], "recorded": split.data.states}
        for method, own in both.items():
            scores.add(name, "difference_kurtosis", rhythm.difference_kurtosis(own), method=method)
    lines = {
        "edges": edges,
        "portrait": binned.density_and_accelerations(paths[..., 0], dt, edges),
        "recorded_portrait": binned.density_and_accelerations(recorded, dt, edges),
        "path": paths[0, :, 0],
        "recorded": recorded[0][:ROWS],
    }
    if paths.shape[2] == 1:
        lines["drift"] = trained.model.drift((edges[1:] + edges[:-1]) / 2, label=label)[:, 0]
    scores.add_examples({name: line.astype(np.float32) for name, line in lines.items()})
