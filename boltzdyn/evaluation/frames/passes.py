"""A pass over the shards of a split."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from boltzdyn.data.shards import Shards
from boltzdyn.evaluation.trained_run import TrainedRun


@dataclass
class Measurements:
    """`values` have the shape (trajectories, steps, …)."""

    values: dict[str, np.ndarray]
    examples: dict[str, np.ndarray] = field(default_factory=dict)


def over_shards(
    trained: TrainedRun, split: str, measure: Callable[[TrainedRun, Shards], Measurements]
) -> Measurements:
    """The examples are the middle shard's, which starts near the top and passes every angle."""
    parts = [measure(trained, shard) for shard in trained.shards(split)]
    values = {name: np.concatenate([p.values[name] for p in parts]) for name in parts[0].values}
    return Measurements(values, parts[len(parts) // 2].examples)
