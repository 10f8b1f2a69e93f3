"""One split of a data set, and its file in the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from boltzdyn import storage
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError

SPLITS = "train", "validation", "test"
MANY_TRAJECTORIES = 10


@dataclass(frozen=True)
class Split:
    """Independent cases are the rows of one trajectory. `labels` has one for each row.

    A simulated system may keep its `true_states`, which models never see: a (T, n) array for each
    trajectory. `overlap` is set if each trajectory continues that of the split before, and counts
    the rows that it repeats.
    """

    data: Trajectories
    labels: np.ndarray | None = None
    true_states: list[np.ndarray] | None = None
    overlap: int | None = None

    @property
    def cases(self) -> np.ndarray:
        """All rows, shaped as images if they are."""
        rows = np.concatenate(self.data.states)
        return rows.reshape(-1, *self.data.frame_shape) if self.data.frame_shape else rows

    @property
    def static_form(self) -> np.ndarray | Trajectories:
        """As a static model takes it, so that no window crosses between trajectories."""
        return self.cases if len(self.data) == 1 else self.data

    def thinned(self, every: int, limit: int | None) -> "Split":
        """Every so-manyth row, and of those the first `limit`."""
        data = self.data
        lengths = np.array([len(piece[::every]) for piece in data.states])
        kept = (
            np.cumsum(lengths).clip(max=limit or lengths.sum()) - np.cumsum(lengths) + lengths
        ).clip(0)

        def cut(pieces: list[np.ndarray]) -> list[np.ndarray]:
            return [piece[::every][:n] for piece, n in zip(pieces, kept, strict=True) if n]

        shorter = data.replace(
            states=cut(data.states),
            actions=data.actions and cut(data.actions),
            dt=data.dt and data.dt * every,
            times=None if data.dt or not data.times else cut(data.times),
            labels=data.labels and [own for own, n in zip(data.labels, kept, strict=True) if n],
        )
        labels = None if self.labels is None else self.labels[::every][:limit]
        return Split(shorter, labels, self.true_states and cut(self.true_states))

    def few(self, per_class: int) -> "Split":
        """The first so many trajectories of each label."""
        if not self.data.labels:
            raise InputError("per_class needs labelled trajectories, and this data set has none.")
        members = (own[:per_class] for own in _by_label(self.data.labels))
        return Split(_chosen(self.data, members))

    def write(self, path: Path) -> None:
        data = self.data
        arrays = {"states": np.concatenate(data.states), "lengths": [*map(len, data.states)]}
        arrays |= {"actions": np.concatenate(data.actions)} if data.actions else {}
        arrays |= {"rewards": np.concatenate(data.rewards)} if data.rewards else {}
        arrays |= {"terminated": data.terminated} if data.terminated else {}
        arrays |= {"times": np.concatenate(data.times)} if data.times and not data.dt else {}
        arrays |= {} if self.labels is None else {"labels": self.labels}
        arrays |= {"true_states": np.concatenate(self.true_states)} if self.true_states else {}
        facts = "dt", "names", "units", "time_unit", "frame_shape", "labels"
        metadata = {name: getattr(data, name) for name in facts}
        storage.write_arrays(path, "split", metadata, arrays, compress=True)

    @classmethod
    def read(cls, path: Path) -> Self:
        metadata, arrays = storage.read_arrays(path, "split")
        cuts = np.cumsum(arrays["lengths"])[:-1]
        parts: dict[str, Any] = {
            name: np.split(arrays[name], cuts)
            for name in ("states", "actions", "rewards", "times")
            if name in arrays
        }
        parts["terminated"] = arrays.get("terminated")
        true_states = np.split(arrays["true_states"], cuts) if "true_states" in arrays else None
        return cls(Trajectories(**parts, **metadata), arrays.get("labels"), true_states)


def in_turn(data: Trajectories, validation: float = 0.2, test: float = 0.2) -> list[Split]:
    """The three splits in their order: of many trajectories, or else of each one's rows.

    Labelled trajectories are shared out label by label, so that training sees every label. If
    no label has enough of them, the labels are only names, and are dropped.
    """
    edges = 0, 1 - validation - test, 1 - test, 1
    if data.labels and len(data) >= MANY_TRAJECTORIES:
        shares = [
            [own[round(a * len(own)) : round(b * len(own))] for own in _by_label(data.labels)]
            for a, b in pairwise(edges)
        ]
        if all(shares[0]) and all(map(any, shares)):
            return [Split(_chosen(data, members)) for members in shares]
        data = data.replace(labels=None)

    def cut(pieces: Any, start: float, stop: float) -> Any:
        if not pieces:
            return None
        if len(pieces) >= MANY_TRAJECTORIES:
            return pieces[round(start * len(pieces)) : round(stop * len(pieces))]
        return [piece[round(start * len(piece)) : round(stop * len(piece))] for piece in pieces]

    times = None if data.dt else data.times
    return [
        Split(
            data.replace(
                states=cut(data.states, *own),
                actions=cut(data.actions, *own),
                times=cut(times, *own),
            ),
            overlap=0 if own[0] and len(data) < MANY_TRAJECTORIES else None,
        )
        for own in pairwise(edges)
    ]


def _by_label(labels: Sequence[Any]) -> list[list[int]]:
    """The numbers of each label's trajectories."""
    members: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        members.setdefault(repr(label), []).append(index)
    return [*members.values()]


def _chosen(data: Trajectories, members: Iterable[list[int]]) -> Trajectories:
    return data.excerpt((index, 0, len(data.states[index])) for index in sorted(chain(*members)))
