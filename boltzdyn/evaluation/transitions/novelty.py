"""Whether the predicted variance tells left-out angles from familiar ones."""

import numpy as np

from boltzdyn.data.shards import Shards
from boltzdyn.evaluation import metrics
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun
from boltzdyn.evaluation.transitions.states import predictions

STRIDE = 3  # every so many transitions are compared
ANGLE_BINS = 24


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    """The baseline is the distance to the nearest training frame."""
    seen = trained.whole("train").trajectories(trained.settings["leave_out"])
    familiar = np.concatenate(seen.states)
    for split in trained.scored:
        parts = [_measure(familiar, trained, shard) for shard in trained.shards(split)]
        found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        variances = np.array(trained.shared(predictions, split).values["variance"])[:, ::STRIDE]
        bins = ((found["angle"] + np.pi) / (2 * np.pi) * ANGLE_BINS).astype(int)
        for method, name, novelty in (
            ("spread", "own_novelty", variances),
            ("nearest-neighbour", "neighbour_novelty", found["distance"]),
        ):
            area = metrics.auroc(novelty[found["is_new"]], novelty[found["is_old"]])
            scores.add(split, "novelty_auroc", area, method=method)
            by_angle = np.full((ANGLE_BINS, 3), np.nan)
            for index in np.unique(bins.clip(max=ANGLE_BINS - 1)):
                by_angle[index] = np.quantile(novelty[bins == index], [0.1, 0.5, 0.9])
            scores.add_examples({name: by_angle})


def _measure(familiar: np.ndarray, trained: TrainedRun, shard: Shards) -> dict[str, np.ndarray]:
    """A transition is new if it starts in the left-out range, old if it never touches it."""
    inside, newest = (
        shard.inside(trained.settings["leave_out"]),
        slice(shard.warmup - 1, -1, STRIDE),
    )
    windows = np.lib.stride_tricks.sliding_window_view(inside, shard.warmup + 1, axis=1)
    frames = np.array(shard.states)[:, newest]
    distances = metrics.nearest_distances(frames.reshape(-1, frames.shape[2]), familiar)
    return {
        "is_new": inside[:, newest],
        "is_old": ~np.asarray(windows.any(axis=2))[:, ::STRIDE],
        "angle": np.array(shard.angles)[:, newest],
        "distance": distances.reshape(frames.shape[:2]),
    }
