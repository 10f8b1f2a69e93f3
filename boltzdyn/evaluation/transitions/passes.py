"""A pass over a split, some trajectories at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from boltzdyn.evaluation.episodes import Episodes
from boltzdyn.evaluation.trained_run import TrainedRun
from boltzdyn_kernels.portable import Array


@dataclass
class Measurements:
    """Each of the `values` has a (steps, …) array for each trajectory, NaN where unknown."""

    values: dict[str, Sequence[Array]] = field(default_factory=dict)
    examples: dict[str, Array] = field(default_factory=dict)

    def joined(self, name: str) -> Array:
        return np.concatenate(self.values[name])


def over_episodes(
    trained: TrainedRun, split: str, measure: Callable[[TrainedRun, Episodes], Measurements]
) -> Measurements:
    """The examples are the middle part's: on the pendulum it starts near the top."""
    parts = [measure(trained, episodes) for episodes in trained.episodes(split)]
    if not parts:
        return Measurements()
    values = {name: [a for p in parts for a in p.values[name]] for name in parts[0].values}
    return Measurements({**values}, parts[len(parts) // 2].examples)
