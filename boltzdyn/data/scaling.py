"""Between the user's units and a model's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from boltzdyn.errors import InputError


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
        for piece in pieces:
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
    """Maps x to (x − centre) / scale, and drops the columns that never changed in training."""

    centre: np.ndarray
    scale: np.ndarray
    mean: np.ndarray  # from here on, the training data's moments in the user's units
    variance: np.ndarray
    low: np.ndarray
    high: np.ndarray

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
        if not varies.any():
            raise InputError(f"The {name} never change, so there is nothing to learn from them.")
        centre, variance = np.zeros(len(varies)), np.ones(len(varies))
        if standardise:
            centre = moments.mean
            variance[varies] = moments.variance.mean() if shared else moments.variance[varies]
        return cls(centre, np.sqrt(variance) / gain, **vars(moments))

    @property
    def kept(self) -> np.ndarray:
        """The columns that the model sees."""
        return np.flatnonzero(self.low < self.high)

    @property
    def total_variance(self) -> float:
        """The squared error of the mean, in the model's units."""
        return float(np.sum(self.variance / self.scale**2))

    def forward(self, values: np.ndarray) -> np.ndarray:
        kept = self.kept
        return np.asarray((values.take(kept, axis=-1) - self.centre[kept]) / self.scale[kept])

    def inverse(self, values: np.ndarray) -> np.ndarray:
        kept = self.kept
        out = np.tile(self.low, (*values.shape[:-1], 1))
        out[..., kept] = values * self.scale[kept] + self.centre[kept]
        return out

    def inverse_std(self, spreads: np.ndarray) -> np.ndarray:
        out = np.zeros((*spreads.shape[:-1], len(self.centre)))
        out[..., self.kept] = spreads * self.scale[self.kept]
        return out


class Scaled(Sequence[np.ndarray]):
    """Pieces that are scaled when read, so that no second copy of a data set is ever held."""

    def __init__(self, pieces: Sequence[np.ndarray], scaler: Scaler) -> None:
        self.pieces, self.scaler = pieces, scaler

    def __len__(self) -> int:
        return len(self.pieces)

    def __getitem__(self, index: Any) -> Any:
        return self.scaler.forward(self.pieces[index])
