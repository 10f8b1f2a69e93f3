"""Score an associative memory by its recall of binary patterns from corrupted cues."""

import numpy as np

from boltzdyn.core.loading import load
from boltzdyn.data.split import Split
from boltzdyn.evaluation.scores import Scores
from boltzdyn.studies.stages.task import Task

FLIPPED = 0.1  # of a cue's bits


def run(task: Task) -> None:
    model, scores = (
        load(task.inputs["model"][0], device=task.device, threads=task.threads),
        Scores(),
    )
    scores.add("", "parameters", sum(array.size for array in model.parameters.values()))
    for split in filter(task.inputs.__contains__, ("validation", "test")):
        (patterns,) = Split.read(*task.inputs[split]).data.states
        flips = np.random.Generator(np.random.Philox(0)).random(patterns.shape) < FLIPPED
        right = (model.recall(np.abs(patterns - flips)) > 0.5) == (patterns > 0.5)
        scores.add(split, "load", len(patterns) / patterns.shape[1])
        scores.add_mean(split, "overlap", 2 * right.mean(axis=1) - 1, horizon=None)
    task.used_device, task.threads = model.computed_on
    scores.write(task.folder, model.curves)
