"""Between the user's units and a model's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from boltzdyn.errors import InputError

BLOCK_VALUES = 2**16  # so many stay in the cache while their moments are found


def _blocks(piece: np.ndarray) -> list[np.ndarray]:
    rows = max(BLOCK_VALUES // max(piece.shape[1], 1), 64)
    return np.split(piece, range(rows, len(piece), rows))


@dataclass(frozen=True)
class Moments:
    """Each column's mean, variance and range, ignoring missing values."""

    mean: np.ndarray
    variance: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, pieces: Iterable[np.ndarray], name: str) -> Self:
        """Merge the pieces' moments one at a time (Chan, Golub and LeVeque 1979)."""
        count: Any = 0
        mean: Any = 0.0
        squares: Any = 0.0
        low: Any = np.nan
        high: Any = np.nan
        for piece in (block for whole in pieces for block in _blocks(whole)):
            missing = np.isnan(piece)
            added = len(piece) - missing.sum(axis=0)
            values = np.where(missing, 0, piece).astype(float)
            own_mean = values.sum(axis=0) / np.maximum(added, 1)
            values -= own_mean
            values[missing] = 0
            shift, share = own_mean - mean, added / np.maximum(count + added, 1)
            squares = squares + np.einsum("ij,ij->j", values, values) + shift**2 * count * share
            mean, count = mean + shift * share, count + added
            low, high = np.fmin(low, np.fmin.reduce(piece)), np.fmax(high, np.fmax.reduce(piece))
        if not np.all(count):
            raise InputError(f"Column {np.argmin(count)} of the {name} has no value at all.")
        return cls(mean, squares / count, low.astype(float), high.astype(float))


@dataclass(frozen=True)
class Scaler:
    """Maps x to (x − centre) / scale. By default it drops the columns that never changed."""

    centre: np.ndarray
    scale: np.ndarray
    mean: np.ndarray  # from here on, the training data's moments in the user's units
    variance: np.ndarray
    low: np.ndarray
    high: np.ndarray
    keeps_constants: bool = False

    ARRAYS = "centre", "scale", "mean", "variance", "low", "high"  # by their names in a file

    @classmethod
    def fit(
        cls,
        pieces: Iterable[np.ndarray],
        name: str,
        standardise: bool,
        shared: bool,
        gain: float = 1,
    ) -> Self:
        """With `shared`, all columns get one scale, as an image's pixels should."""
        moments = Moments.of(pieces, name)
        varies = moments.low < moments.high
        centre, variance = np.zeros(len(varies)), np.ones(len(varies))
        if standardise:
            centre = moments.mean
            variance[varies] = moments.variance.mean() if shared else moments.variance[varies]
        return cls(centre, np.sqrt(variance) / gain, **vars(moments))

    @property
    def width(self) -> int:
        """The user's columns."""
        return len(self.centre)

    @cached_property
    def varies(self) -> np.ndarray:
        return np.asarray(self.low < self.high)

    @cached_property
    def kept(self) -> np.ndarray:
        """The columns that the model sees."""
        return np.flatnonzero(self.varies | self.keeps_constants)

    @property
    def std(self) -> np.ndarray:
        """Of the training data, in the model's units."""
        return np.asarray((np.sqrt(self.variance) / self.scale)[self.kept])

    @property
    def total_variance(self) -> float:
        """The squared error of the mean, in the model's units."""
        return float(np.sum(self.variance / self.scale**2))

    @cached_property
    def _is_identity(self) -> bool:
        return len(self.kept) == self.width and not self.centre.any() and all(self.scale == 1)

    def forward(self, values: np.ndarray) -> np.ndarray:
        kept = self.kept
        if self._is_identity:
            return values  # a large binary data set is not copied
        return np.asarray((values.take(kept, axis=-1) - self.centre[kept]) / self.scale[kept])

    def inverse(self, values: np.ndarray) -> np.ndarray:
        """Constant columns get their constant, in the rows that have any value."""
        kept = self.kept
        out = np.where(_is_blank(values), np.nan, self.low)
        out[..., kept] = values * self.scale[kept] + self.centre[kept]
        if self.keeps_constants:
            out = np.where(self.varies | np.isnan(out), out, self.low)
        return out

    def inverse_std(self, stds: np.ndarray) -> np.ndarray:
        out = np.where(_is_blank(stds), np.nan, np.zeros(self.width))
        out[..., self.kept] = stds * self.scale[self.kept]
        return out

    def extended(self, pieces: Iterable[np.ndarray]) -> Self:
        """The same map, with ranges that also hold some more data."""
        low, high = self.low.copy(), self.high.copy()
        for piece in pieces:
            low[self.kept] = np.fmin(low, np.fmin.reduce(piece))[self.kept]
            high[self.kept] = np.fmax(high, np.fmax.reduce(piece))[self.kept]
        return replace(self, low=low, high=high)


def _is_blank(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.isnan(values).all(axis=-1, keepdims=True))


class Scaled(Sequence[np.ndarray]):
    """Pieces that are scaled when read, so that no second copy of a data set is ever held."""

    def __init__(self, pieces: Sequence[np.ndarray], scaler: Scaler) -> None:
        self.pieces, self.scaler = pieces, scaler

    def __len__(self) -> int:
        return len(self.pieces)

    def __getitem__(self, index: Any) -> Any:
        return self.scaler.forward(self.pieces[index])
