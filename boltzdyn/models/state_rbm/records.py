"""Training data in the model's units, and the segments of it that are run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from boltzdyn.core.signals import Signals
from boltzdyn.data.gaps import delayed, held
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

Span = tuple[int, int, int]  # a trajectory's number, its first row, and the row after its last
GOLDEN = (5**0.5 - 1) / 2
LONG_GAP = 20  # rows without an output, after which a run starts afresh
ROWS_A_BREAK = 50  # missing actions that are more frequent do not end a run


def lagged(inputs: Array, lags: Sequence[int], fill: float = 0.0) -> Array:
    """(…, rows, actions), with each action so many rows later."""
    if not any(lags):
        return inputs
    out, rows = np.full(inputs.shape, fill), inputs.shape[-2]
    for column, lag in enumerate(lags):
        out[..., lag:, column] = inputs[..., : max(rows - lag, 0), column]
    return out


@dataclass(frozen=True)
class Records:
    """For each trajectory, (rows, columns) arrays. An output is NaN if it or its input is unknown.

    Attributes:
        unknown: whether a row's input is a guess.
    """

    inputs: list[Array]
    outputs: list[Array]
    unknown: list[Array]

    @classmethod
    def of(cls, signals: Signals, lags: Sequence[int]) -> Self:
        given = [lagged(delayed(own, signals.delay), lags, np.nan) for own in signals.actions]
        unknown = [np.asarray(np.isnan(own).any(axis=1)) for own in given]
        pairs = zip(unknown, signals.states, strict=True)
        outputs = [np.where(missing[:, None], np.nan, states) for missing, states in pairs]
        return cls([held(own).astype(float) for own in given], outputs, unknown)

    def without(self, spans: Sequence[Span]) -> Self:
        outputs = [own.copy() for own in self.outputs]
        for owner, first, stop in spans:
            outputs[owner][first:stop] = np.nan
        return type(self)(self.inputs, outputs, self.unknown)

    @property
    def widths(self) -> tuple[int, int]:
        """The numbers of inputs and of outputs."""
        return self.inputs[0].shape[1], self.outputs[0].shape[1]

    def stretches(self, bridged: bool = False) -> list[Span]:
        """What a run covers. It ends at a missing action, and unless `bridged` at long gaps."""
        return self._bridged_stretches if bridged else self._stretches

    @cached_property
    def _stretches(self) -> list[Span]:
        return self._find_stretches(bridged=False)

    @cached_property
    def _bridged_stretches(self) -> list[Span]:
        return self._find_stretches(bridged=True)

    def _find_stretches(self, bridged: bool) -> list[Span]:
        spans = []
        for owner, (outputs, unknown) in enumerate(zip(self.outputs, self.unknown, strict=True)):
            if not len(known := np.flatnonzero(~np.isnan(outputs).all(axis=1))):
                continue
            guessed = np.diff(unknown.cumsum()[known]) > 0
            ends = guessed & (guessed.sum() * ROWS_A_BREAK <= len(outputs))
            if len(steps := np.diff(known)) and not bridged:
                ends |= steps > max(LONG_GAP, 2 * np.median(steps))  # a slow sensor has no gaps
            for rows in np.split(known, np.flatnonzero(ends) + 1):
                spans += [(owner, int(rows[0]), int(rows[-1]) + 1)] if len(rows) > 1 else []
        if not spans:
            raise InputError(
                "The data has no two rows with known states and actions to learn from."
            )
        return spans

    def segments(self, horizon: int, most_rows: int, bridged: bool = False) -> "Segments":
        """Of up to `horizon` rows each, or any length for 0; if need be, a spread of them."""
        spans = self.stretches(bridged)
        longest = horizon or most_rows
        if sum(stop - first for _, first, stop in spans) > most_rows:
            longest = min(longest, most_rows // 4)  # so that they come from all over
        cut = []
        for owner, first, stop in spans:
            edges = np.linspace(first, stop, -((first - stop) // longest) + 1).astype(int).tolist()
            cut += [(owner, *pair) for pair in pairwise(edges)]
        rows = sum(stop - first for _, first, stop in cut)
        count = min(max(round(len(cut) * most_rows / rows), 1), len(cut))
        # Even spacing would meet a periodic excitation at the same phase each time.
        edges = np.arange(count + 1) * len(cut) // count
        places = edges[:-1] + np.diff(edges) * ((0.5 + GOLDEN * np.arange(count)) % 1)
        return Segments(self, [cut[int(place)] for place in places])


@dataclass(frozen=True)
class Segments:
    """Some spans of the records, laid end to end. Each is run from a start of its own."""

    records: Records
    spans: list[Span]

    @cached_property
    def lengths(self) -> Array:
        return np.array([stop - first for _, first, stop in self.spans])

    @cached_property
    def bounds(self) -> Array:
        return np.append(0, self.lengths.cumsum())

    @cached_property
    def inputs(self) -> Array:
        return self._joined(self.records.inputs)

    @cached_property
    def targets(self) -> Array:
        return self._joined(self.records.outputs)

    @cached_property
    def known(self) -> Array:
        return ~np.isnan(self.targets)

    def _joined(self, pieces: list[Array]) -> Array:
        return np.concatenate([pieces[o][first:stop] for o, first, stop in self.spans], dtype=float)

    def heads(self, rows: int) -> "Segments":
        return Segments(self.records, [(o, a, min(b, a + rows)) for o, a, b in self.spans])

    def sums(self, values: Array) -> Array:
        """Over each segment's rows."""
        return np.add.reduceat(values, self.bounds[:-1], axis=0)
