"""The cases of a static model: rows of an array, or windows of time series."""

from collections.abc import Iterator, Sequence

import numpy as np

from boltzdyn.errors import InputError
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseFrames, gather

CHUNK = 500


class Cases:
    """Cases on the device, each numbered by its last row. No window crosses between pieces.

    Attributes:
        probabilities: how many columns, from the first, are drawn as binary states before use.
        whitening: on the host. It is applied to each batch, unless there are gaps to fill first.
        labels: a row for each row of the data, appended to the case that ends there.
    """

    def __init__(
        self,
        backend: Backend,
        pieces: Sequence[Array],
        window: int = 1,
        labels: Array | None = None,
        grey: bool = False,
        whitening: Array | None = None,
    ) -> None:
        self.backend, self.lengths = backend, [len(piece) for piece in pieces]
        self.positions = np.flatnonzero(
            np.concatenate([np.arange(n) >= window - 1 for n in self.lengths])
        )
        if not len(self.positions):
            raise InputError(f"No series has the {window} rows of one window. Shorten the window.")
        self.rows = DenseFrames(backend, pieces).values
        self.labels = None if labels is None else backend.upload(labels)
        self.has_gaps = any(np.isnan(piece).any() for piece in pieces)
        self.probabilities = window * self.rows.shape[1] if grey else 0
        self.window, self.whitening = window, whitening
        self._whitening = None if whitening is None else backend.upload(whitening)

    def training_positions(self, steps_ahead: int) -> Array:
        return self.positions

    def batch(self, positions: Array) -> Array:
        cases = self.backend.empty(len(positions), self.window * self.rows.shape[1])
        self.backend.run(gather, len(cases), cases, self.rows, positions, 1 - self.window)
        cases = cases if self.has_gaps else self.whitened(cases)
        if self.labels is None:
            return cases
        return np.concatenate([cases, self.labels.take(positions, axis=0)], axis=1)

    def whitened(self, cases: Array) -> Array:
        return cases if self._whitening is None else self.backend.product(cases, self._whitening)

    def chunks(self) -> Iterator[Array]:
        positions = self.backend.upload(self.positions, np.int64)
        for start in range(0, len(positions), CHUNK):
            yield self.batch(positions[start : start + CHUNK])

    def on_host(self) -> Iterator[Array]:
        """All that tells this data from other data."""
        yield self.positions
        yield from (self.backend.download(a) for a in (self.rows, self.labels) if a is not None)

    def subsample(self, count: int) -> Array:
        """So many cases from all over the data, repeated if there are fewer."""
        # At random, as a stride could meet one class alone, or one phase of a cycle.
        order = np.random.Generator(np.random.Philox(0)).permutation(self.positions)
        chosen = np.resize(order, count)
        return self.batch(self.backend.upload(chosen, np.int64))

    def spread(self, most: int) -> Array:
        """Up to so many cases from all over the data, in their order."""
        order = np.random.Generator(np.random.Philox(0)).permutation(self.positions)
        return self.batch(self.backend.upload(np.sort(order[:most]), np.int64))

    def aligned(self, values: Array) -> list[Array]:
        """From a value for each case to one for each row, NaN where no case ends."""
        out = np.full((sum(self.lengths), *values.shape[1:]), np.nan)
        out[self.positions] = values
        return np.split(out, np.cumsum(self.lengths)[:-1])

    def overlaid(self, windows: Array, weights: Array) -> list[Array]:
        """From (cases, window, columns) to rows, each a weighted mean over its windows."""
        totals, masses = np.zeros((2, sum(self.lengths), windows.shape[2]))
        for back in range(windows.shape[1]):
            totals[self.positions - back] += (weights[:, -1 - back]) * windows[:, -1 - back]
            masses[self.positions - back] += weights[:, -1 - back]
        return np.split(totals / np.where(masses, masses, np.nan), np.cumsum(self.lengths)[:-1])

    def downloaded(self) -> Array:
        """All cases, on the host."""
        return np.concatenate([self.backend.download(chunk) for chunk in self.chunks()])
