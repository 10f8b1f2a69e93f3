"""The rendered pendulum's standardised shards, as a model sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from boltzdyn import storage
from boltzdyn.data.trajectories import Trajectories


@dataclass
class Shards:
    """Trajectories without the lead-in that a model does not need.

    Their first `warmup` rows are history only, so every t_N meets the same transitions.
    """

    states: list[np.ndarray]
    actions: list[np.ndarray]
    angles: list[np.ndarray]
    speeds: list[np.ndarray]
    warmup: int
    shape: tuple[int, ...]
    mean: np.ndarray
    deviation: float

    @classmethod
    def read(cls, paths: Sequence[Path], lead_in: int, options: dict[str, Any]) -> Self:
        warmup = options["history"] + max(options["input_delay"] - 1, 0)
        columns: dict[str, list[np.ndarray]] = {
            n: [] for n in ("states", "actions", "angles", "speeds")
        }
        for path in paths:
            metadata, arrays = storage.read_arrays(path, "shard")
            for name, pieces in columns.items():
                pieces.extend(arrays[name][:, lead_in + 1 - warmup :])
        shape, deviation = tuple(metadata["shape"]), float(arrays["deviation"])
        return cls(**columns, warmup=warmup, shape=shape, mean=arrays["mean"], deviation=deviation)

    def trajectories(self, leave_out: Sequence[float] | None = None) -> Trajectories:
        """With `leave_out`, cut into the stretches whose angles are all outside that range."""
        states, actions = self.states, self.actions
        if leave_out:
            states, actions = [], []
            for own_states, own_actions, inside in zip(
                self.states, self.actions, self.inside(leave_out), strict=True
            ):
                edges = np.flatnonzero(np.diff(~inside, prepend=False, append=False))
                states += [own_states[start:stop] for start, stop in edges.reshape(-1, 2)]
                actions += [own_actions[start:stop] for start, stop in edges.reshape(-1, 2)]
        return Trajectories(states, actions, frame_shape=self.shape)

    def inside(self, angles: Sequence[float]) -> np.ndarray:
        """(trajectories, rows): whether each frame lies in a range of angles."""
        return (np.array(self.angles) >= angles[0]) & (np.array(self.angles) <= angles[1])

    @property
    def true_states(self) -> list[np.ndarray]:
        """As Gymnasium observes them: the angle's cosine and sine, and the angular velocity."""
        pairs = zip(self.angles, self.speeds, strict=True)
        return [np.stack([np.cos(angle), np.sin(angle), speed], axis=1) for angle, speed in pairs]

    def grey(self, states: np.ndarray) -> np.ndarray:
        """States as levels from 0 to 255."""
        return np.asarray(states * self.deviation + self.mean)
