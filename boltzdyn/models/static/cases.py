"""The cases of a static model: rows of an array, or windows of time series."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from boltzdyn.data.scaling import Moments
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseFrames

CHUNK = 500
BOUNDED_REACH = 0.9  # the data's range, for units that stay between −1 and 1


@dataclass(frozen=True)
class Series:
    """A user's data as (rows, columns) pieces. `shape` is that of a row as it was given."""

    pieces: list[Array]
    shape: tuple[int, ...]
    is_list: bool
    names: tuple[str, ...] = ()  # of a data frame's columns

    @classmethod
    def of(cls, data: Any, model: str) -> Self:
        if isinstance(data, Trajectories):
            data.require_even_times(model)
            return cls(data.states, data.frame_shape or data.states[0].shape[1:], True)
        names = tuple(map(str, getattr(data, "columns", ())))
        try:
            is_frame = names and hasattr(data, "isna")  # whose gaps need not be NaN
            array = data.to_numpy(float, na_value=np.nan) if is_frame else np.asanyarray(data)
        except (TypeError, ValueError) as error:
            raise InputError(f"data is not one array of numbers: {error}") from error
        if not 1 <= array.ndim <= 4 or array.size == 0:
            raise InputError(
                f"data has the shape {array.shape}. Give (cases, columns), or images as "
                "(cases, rows, columns) with or without channels."
            )
        try:
            pieces = Trajectories([array.reshape(len(array), -1)]).states
        except InputError as error:
            raise InputError(str(error).replace("states[0]", "data")) from None
        return cls(pieces, array.shape[1:] or (1,), False, names)

    def is_binary(self) -> bool:
        return all(((p == 0) | (p == 1) | np.isnan(p)).all() for p in self.pieces)

    def given_form(self, pieces: list[Array]) -> Any:
        return pieces if self.is_list else pieces[0]


@dataclass(frozen=True)
class Layout:
    """How a model sees data: `window` rows to a case, as (x − centre) / scale.

    `units` is "binary", "gaussian" or "bounded".
    """

    shape: tuple[int, ...]
    window: int
    units: str
    centre: Array
    scale: Array
    varies: Array  # 0 for a real column that never changed, and else 1

    @classmethod
    def fit(cls, series: Series, window: int, units: str, channels: int | None = None) -> Self:
        """With `channels`, every so-manyth column shares its scale."""
        width = series.pieces[0].shape[1]
        moments = Moments.of((p.reshape(-1, channels or width) for p in series.pieces), "data")
        centre, scale = moments.mean, np.sqrt(moments.variance)
        if units == "binary":
            centre, scale = np.zeros_like(centre), np.ones_like(scale)
        elif units == "bounded":
            centre = (moments.high + moments.low) / 2
            scale = (moments.high - centre) / BOUNDED_REACH
        scale = np.where(moments.low < moments.high, scale, 1)
        varies = 1.0 * ((moments.low < moments.high) | (units == "binary"))
        return cls(
            series.shape, window, units, *(np.resize(a, width) for a in (centre, scale, varies))
        )

    @property
    def size(self) -> int:
        """The values in a case."""
        return self.window * len(self.centre)

    @property
    def case_shape(self) -> tuple[int, ...]:
        return self.shape if self.window == 1 else (self.window, *self.shape)

    @property
    def log_volume(self) -> float:
        """What a log-density loses on its way to the user's units."""
        return self.window * float(np.log(self.scale).sum())

    def forward(self, series: Series, model: str) -> list[Array]:
        if (found := math.prod(series.shape)) != len(self.centre):
            raise InputError(f"The data has {found} columns, and the model {len(self.centre)}.")
        if min(len(series.shape), len(self.shape)) > 1 and series.shape[:2] != self.shape[:2]:
            raise InputError(f"The data's images are {series.shape}, and the model's {self.shape}.")
        if self.units != "binary":
            return [(piece - self.centre) / self.scale for piece in series.pieces]
        for piece in series.pieces:
            if (outside := (piece < 0) | (piece > 1)).any():
                row, column = np.argwhere(outside)[0]
                raise InputError(
                    f"This {model} has binary visible units, but row {row}, column {column} is "
                    f"{piece[row, column]:g}. Scale the data to lie from 0 to 1, or choose "
                    "Gaussian units: gbrbm, or visible='gaussian' where a model has that option."
                )
        return series.pieces

    def inverse(self, cases: Array) -> Array:
        """(cases, window, columns), in the user's units."""
        rows = cases[:, : self.size].reshape(len(cases), self.window, -1)
        return np.asarray(rows * self.scale * self.varies + self.centre)


class Cases:
    """Cases on the device, each numbered by its last row. No window crosses between pieces.

    Attributes:
        probabilities: how many columns, from the first, are drawn as binary states before use.
        labels: a row for each row of the data, appended to the case that ends there.
    """

    def __init__(
        self,
        backend: Backend,
        pieces: Sequence[Array],
        window: int = 1,
        labels: Array | None = None,
        grey: bool = False,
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
        self._lags = backend.upload(np.arange(1 - window, 1), np.int64)

    def training_positions(self, steps_ahead: int) -> Array:
        return self.positions

    def batch(self, positions: Array) -> Array:
        cases = self.rows.take(positions[:, None] + self._lags, axis=0).reshape(len(positions), -1)
        if self.labels is None:
            return cases
        return np.concatenate([cases, self.labels.take(positions, axis=0)], axis=1)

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

    def aligned(self, values: Array) -> list[Array]:
        """From a value for each case to one for each row, NaN where no case ends."""
        out = np.full((sum(self.lengths), *values.shape[1:]), np.nan)
        out[self.positions] = values
        return np.split(out, np.cumsum(self.lengths)[:-1])

    def overlaid(self, windows: Array) -> list[Array]:
        """From (cases, window, columns) to rows, each the mean of the windows that hold it."""
        totals = np.zeros((sum(self.lengths), windows.shape[2]))
        counts = np.zeros((len(totals), 1))
        for back in range(windows.shape[1]):
            totals[self.positions - back] += windows[:, -1 - back]
            counts[self.positions - back] += 1
        return np.split(totals / np.where(counts, counts, np.nan), np.cumsum(self.lengths)[:-1])
