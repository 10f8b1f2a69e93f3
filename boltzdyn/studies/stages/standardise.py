"""Standardise one shard. It keeps the statistics, to turn states back into pictures."""

import numpy as np

from boltzdyn import storage
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    _, shard = storage.read_arrays(task.inputs["frames"][0], "shard")
    _, statistics = storage.read_arrays(task.inputs["statistics"][0], "statistics")
    frames = shard.pop("frames")
    states = (frames.reshape(*frames.shape[:2], -1) - statistics["mean"]) / statistics["deviation"]
    arrays = {"states": states.astype(np.float32), **shard, **statistics}
    storage.write_arrays(task.folder / "data.npz", "shard", {"shape": frames.shape[2:]}, arrays)
