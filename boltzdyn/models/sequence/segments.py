"""Trajectories on the device, and the segments of them that sequence models unroll along."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from boltzdyn.data.gaps import delayed, held, leading_gaps
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseFrames

MOST_VALUES = 2**23  # in the contexts of one segment, outside training


@dataclass(frozen=True)
class Segments:
    """Some steps of several trajectories. Arrays are (steps, trajectories, columns).

    Attributes:
        past: the `history` states before the first step, without gaps.
        states: NaN where missing, and past a trajectory's end.
        inputs: each step's window of actions. The last is the newest that can affect that step.
        imputed: where that newest action was missing, and an earlier one stands in for it.
        labels: (trajectories, classes).
        inside: (steps, trajectories): whether a step exists.
        scored: whether it counts, too. The steps before those only warm a memory up.
        unknown: 1 where a column of `past` has had no value yet; None if there is no such place.
    """

    past: Array
    states: Array
    inputs: Array
    imputed: Array
    labels: Array
    inside: Array
    scored: Array
    unknown: Array | None = None

    @property
    def has_gaps(self) -> bool:
        return bool((self.inside & ~self.whole).any())

    @property
    def is_uncertain(self) -> bool:
        """Whether any state that a step reads is a guess."""
        return self.unknown is not None or self.has_gaps

    @property
    def seen(self) -> Array:
        """(steps, trajectories): where some of a state is known."""
        return (~np.isnan(self.states)).sum(axis=2) > 0

    @property
    def whole(self) -> Array:
        """Where all of it is."""
        return np.isnan(self.states).sum(axis=2) == 0

    def repeated(self, times: int) -> "Segments":
        """With each trajectory so many times in a row."""
        parts = ((name, a) for name, a in vars(self).items() if a is not None)
        return Segments(**{n: a.repeat(times, axis=int(n != "labels")) for n, a in parts})

    def during(self, steps: slice) -> "Segments":
        """Some of its steps. `past` stays as it is."""
        timed = "states", "inputs", "imputed", "inside", "scored"
        return replace(self, **{name: getattr(self, name)[steps] for name in timed})

    def hidden_where(self, hidden: Array) -> "Segments":
        """Without the states of some (steps, trajectories)."""
        return replace(self, states=np.where(hidden[..., None], np.nan, self.states))

    def contexts(self, frames: Array) -> Array:
        """For each step, the states before it, oldest first, and its window of actions."""
        whole, steps = np.concatenate([self.past, frames]), len(frames)
        windows = [whole[lag : lag + steps] for lag in range(len(self.past))]
        return np.concatenate([*windows, self.inputs], axis=2)


@dataclass(frozen=True)
class Lags:
    """How far back a model reads. `actions` is 0 for a model without any."""

    states: int
    actions: int
    delay: int

    @property
    def lead(self) -> int:
        """The rows before the first that can be forecast."""
        return max(self.states, self.actions - 1 + self.delay if self.actions else 0)


class Timeline:
    """Scaled trajectories end to end. Rows are numbered through them all."""

    def __init__(
        self,
        backend: Backend,
        states: Sequence[Array],
        actions: Sequence[Array],
        labels: Array,
        lags: Lags,
    ) -> None:
        self.backend, self.lags = backend, lags
        self.lengths = np.array([len(piece) for piece in states])
        self.ends = np.cumsum(self.lengths)
        self.firsts = np.minimum(self.ends - self.lengths + lags.lead, self.ends)
        self.known = np.concatenate([~np.isnan(piece).all(axis=1) for piece in states])
        self.has_gaps = any(np.isnan(piece).any() for piece in states)
        self.states = self._held = DenseFrames(backend, states).values
        if self.has_gaps:
            self._held = DenseFrames(backend, [held(piece) for piece in states]).values
        self._unknown = None
        if self.has_gaps and any(np.isnan(piece[0]).any() for piece in states):
            self._unknown = DenseFrames(backend, [leading_gaps(piece) for piece in states]).values
        late = [delayed(piece, lags.delay) for piece in actions]
        self.actions = DenseFrames(backend, [held(piece) for piece in late]).values
        self._imputed = backend.upload(np.isnan(np.concatenate(late)), bool)
        self._whole = np.concatenate([~np.isnan(piece).any(axis=1) for piece in states])
        self._driven = ~np.isnan(np.concatenate(late)).any(axis=1)
        self.labels = backend.upload(labels)
        self.context_size = (
            lags.states * self.states.shape[1] + lags.actions * self.actions.shape[1]
        )

    def cuts(self, length: int, stride: int, warmup: int) -> Array:
        """On the host, a row for each segment: its trajectory, first step, first scored, and end.

        A `length` of 0 takes whole trajectories. A segment without a known state is left out.
        """
        table = [np.zeros((0, 4), np.int64)]
        for owner, (first, end) in enumerate(zip(self.firsts, self.ends, strict=True)):
            own = length or max(end - first, 1)
            step = stride if length else own
            starts = np.arange(first, max(end - own + step, min(first + 1, end)), step)
            columns = np.full_like(starts, owner), np.maximum(starts - warmup, first), starts
            table.append(np.stack([*columns, np.minimum(starts + own, end)], axis=1))
        cuts, seen = np.concatenate(table), np.r_[0, np.cumsum(self.known)]
        return np.asarray(cuts[seen[cuts[:, 3]] > seen[cuts[:, 2]]])

    def measured(self, rows: Array) -> Array:
        """On the host, whether each of these steps has its state and context without a gap."""
        states = [self._whole[rows - lag] for lag in range(self.lags.states + 1)]
        actions = [self._driven[rows - lag] for lag in range(self.lags.actions)]
        return np.all([*states, *actions], axis=0)

    def segments(self, cuts: Array, steps: int) -> Segments:
        """`cuts` lies on the device, and none of them is longer than `steps`."""
        owners, firsts, scored, ends = cuts.T

        def rows(start: int, stop: int) -> Array:
            return self.backend.upload(np.arange(start, stop)[:, None], np.int64) + firsts

        wanted = rows(0, steps)
        inside, own = wanted < ends, np.minimum(wanted, ends - 1)
        inputs = [self.actions[own - lag] for lag in range(max(self.lags.actions, 1))][::-1]
        return Segments(
            self._held[rows(-self.lags.states, 0)],
            np.where(inside[..., None], self.states[own], np.nan),
            np.concatenate(inputs, axis=2),
            self._imputed[own],
            self.labels[owners],
            inside,
            inside & (wanted >= scored),
            None if self._unknown is None else self._unknown[rows(-self.lags.states, 0)],
        )

    def some(self, cuts: Array, count: int) -> Segments:
        """At most `count` of some cuts that lie on the host, from all over them."""
        chosen = cuts[np.unique(np.arange(count) * len(cuts) // count)]
        steps = int((chosen[:, 3] - chosen[:, 1]).max())
        return self.segments(self.backend.upload(chosen, np.int64), steps)

    def wholes(self, copies: int = 1) -> Iterator[tuple[Array, Segments]]:
        """The trajectories that are long enough, in groups: their numbers, and their segment."""
        owners = np.flatnonzero(self.firsts < self.ends)
        cuts = np.stack([owners, *[self.firsts[owners]] * 2, self.ends[owners]], axis=1)
        cuts = cuts[np.argsort(-self.lengths[owners], kind="stable")]
        while len(cuts):
            values = self.lengths[cuts[0, 0]] * (self.context_size + self.states.shape[1]) * copies
            group, cuts = np.split(cuts, [max(MOST_VALUES // values, 1)])
            yield group[:, 0], self.some(group, len(group))


class SegmentSampler:
    """A timeline as the training loop sees it: its cases are segments.

    Attributes:
        each_epoch: how many of them an epoch takes, at random. By default each is taken once.
    """

    def __init__(self, timeline: Timeline, cuts: Array) -> None:
        self.timeline, self.backend, self.count = timeline, timeline.backend, len(cuts)
        self.steps = int((cuts[:, 3] - cuts[:, 1]).max())
        self.mean_scored = float((cuts[:, 3] - cuts[:, 2]).mean())
        self.each_epoch = len(cuts)
        self._cuts = self.backend.upload(cuts, np.int64)

    def training_positions(self, steps_ahead: int) -> Array:
        return np.resize(np.arange(self.count), max(self.count, self.each_epoch))

    def batch(self, positions: Array) -> Segments:
        return self.timeline.segments(self._cuts[positions], self.steps)
