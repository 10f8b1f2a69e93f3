"""The mean frame, and one standard deviation for all pixels, from the training frames alone."""

import numpy as np

from boltzdyn import storage
from boltzdyn.data.scaling import Moments
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    shards = (storage.read_arrays(path, "shard")[1]["frames"] for path in task.inputs["train"])
    pieces = (frames.reshape(len(frames), -1).astype(float) for shard in shards for frames in shard)
    moments = Moments.of(pieces, "frames")
    arrays = {"mean": moments.mean, "deviation": np.sqrt(moments.variance.mean())}
    storage.write_arrays(task.folder / "statistics.npz", "statistics", {}, arrays)
