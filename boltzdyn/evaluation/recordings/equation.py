"""What a learned differential equation does to the first column, beside the training data."""

import numpy as np

from boltzdyn.data import binned
from boltzdyn.data.split import Split
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

PATHS, ROWS = 64, 2000


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    """A long path and the statistics of many; for a single unit also its drift."""
    data = Split.read(*trained.files["train"]).data
    if data.actions:  # a user's files may hold some that the study does not name
        return
    recorded, dt = [piece[:, 0] for piece in data.states], data.dt or 1.0
    edges = binned.bin_edges(np.concatenate(recorded))
    paths = trained.model.sample(PATHS, 2 * ROWS)[:, ROWS:]
    lines = {
        "edges": edges,
        "portrait": binned.density_and_accelerations(paths[..., 0], dt, edges),
        "recorded_portrait": binned.density_and_accelerations(recorded, dt, edges),
        "path": paths[0, :, 0],
        "recorded": recorded[0][:ROWS],
    }
    if paths.shape[2] == 1:
        lines["drift"] = trained.model.drift((edges[1:] + edges[:-1]) / 2)[:, 0]
    scores.add_examples({name: line.astype(np.float32) for name, line in lines.items()})
