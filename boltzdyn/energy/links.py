"""Linear maps between two layers. Each adds the term −lower · W · upper to the energy."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from boltzdyn.energy.arrays import packed
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import ParameterStore
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.units import gather_sums

Grid = tuple[int, int, int]  # rows, columns and channels; a time series has one column

FULL_RATE_INPUTS = 100  # a unit with more inputs takes smaller steps in each weight


def matrix(inputs: int, outputs: int, length: float) -> Parameter:
    """Weights whose columns start with this length."""
    rate_scale = min(1.0, math.sqrt(FULL_RATE_INPUTS / inputs))
    return Parameter((inputs, outputs), length, rate_scale=rate_scale)


class Link(ABC):
    @abstractmethod
    def up(self, lower: Array) -> Array:
        """The upper layer's input."""

    @abstractmethod
    def down(self, upper: Array) -> Array:
        """The lower layer's input."""

    @abstractmethod
    def add_gradient(self, lower: Array, upper: Array) -> None:
        """Add the gradient of lower · W · upper, summed over the cases."""

    def limit_gain(self, scale: Array, most: float) -> None:
        """Shrink W until scale · W, with a scale for each row, has no larger singular value."""
        raise TypeError(f"The gain of a {type(self).__name__} link cannot be limited.")


class Dense(Link):
    """`sparse` says that the layers' states are mostly zeros, or may be. `pace` scales its rate."""

    def __init__(
        self,
        store: ParameterStore,
        name: str,
        shape: tuple[int, int],
        sparse: bool,
        length: float = 0.5,
        pace: float = 1.0,
    ) -> None:
        self.backend, self.sparse, own = store.backend, sparse, matrix(*shape, length)
        self.weights = store.declare(name, replace(own, rate_scale=pace * own.rate_scale))

    @property
    def matrix(self) -> Array:
        return self.weights.values

    def up(self, lower: Array) -> Array:
        return self._product(lower, self.matrix)

    def down(self, upper: Array) -> Array:
        return self._product(upper, self.matrix.T)

    def add_gradient(self, lower: Array, upper: Array) -> None:
        self.weights.add_product(lower.T, upper, self.sparse)

    def limit_gain(self, scale: Array, most: float) -> None:
        scaled = self.matrix * scale.T
        wide = scaled if len(scaled) <= scaled.shape[1] else scaled.T
        squares, axes = np.linalg.eigh(wide @ wide.T)
        cuts = 1 - most / np.sqrt(np.maximum(squares, most**2))
        excess = (axes * cuts) @ (axes.T @ wide)
        self.weights.values[...] -= (excess if wide is scaled else excess.T) / scale.T

    def _product(self, states: Array, matrix: Array) -> Array:
        out = self.backend.empty(len(states), matrix.shape[1])
        multiply = self.backend.multiply_sparse if self.sparse else self.backend.multiply
        multiply(states, matrix, out)
        return out


@dataclass
class AsymmetricLink(Link):
    """A link that counts more in one direction, as in the pretraining of a DBM."""

    link: Link
    upward: float
    downward: float

    def up(self, lower: Array) -> Array:
        return self.upward * self.link.up(lower)

    def down(self, upper: Array) -> Array:
        return self.downward * self.link.down(upper)

    def add_gradient(self, lower: Array, upper: Array) -> None:
        self.link.add_gradient(lower, upper)


class Convolution(Link):
    """Upwards a valid correlation with each filter, and downwards the full convolution.

    The upper layer's columns are in the order of `Blocks`: by place within a pooling block, then
    by block, then by filter. `size` 0 chooses a filter whose map the blocks divide.
    """

    def __init__(
        self, store: ParameterStore, name: str, grid: Grid, filters: int, size: int, pool: int
    ) -> None:
        self.backend, self.grid, self.filters = store.backend, grid, filters
        *lengths, channels = grid
        pools = [pool if length > 1 else 1 for length in lengths]
        self.extent = [_extent(length, size, p) for length, p in zip(lengths, pools, strict=True)]
        blocks = [(n - k + 1) // p for n, k, p in zip(lengths, self.extent, pools, strict=True)]
        self.pooled_grid: Grid = blocks[0], blocks[1], filters
        self.choices = math.prod(pools)

        pixels = np.arange(math.prod(grid)).reshape(grid)
        patches = np.lib.stride_tricks.sliding_window_view(pixels, (*self.extent, channels))
        patches = patches.reshape(blocks[0], pools[0], blocks[1], pools[1], -1)
        patches = patches.transpose(1, 3, 0, 2, 4).reshape(-1, patches.shape[-1])
        self._taps = patches.shape[1]
        # A pixel lies under each tap of the filter at most once.
        uses = np.full((self._taps // channels, pixels.size), -1)
        uses[np.arange(self._taps) // channels, patches] = np.arange(patches.size).reshape(
            patches.shape
        )
        self._unfolding = self.backend.upload(patches.reshape(1, -1), np.int32)
        self._folding = self.backend.upload(uses, np.int32)
        self.weights = store.declare(name, matrix(self._taps, filters, 0.4))

    def up(self, lower: Array) -> Array:
        return self.backend.product(self._patches(lower), self.weights.values).reshape(
            len(lower), -1
        )

    def down(self, upper: Array) -> Array:
        patches = self.backend.product(upper.reshape(-1, self.filters), self.weights.values.T)
        return self._gathered(patches.reshape(len(upper), -1), self._folding)

    def add_gradient(self, lower: Array, upper: Array) -> None:
        self.weights.add_product(self._patches(lower).T, upper.reshape(-1, self.filters))

    def limit_gain(self, scale: Array, most: float) -> None:
        # The map is part of a circular convolution, whose gain is found frequency by frequency.
        channels = self.grid[2]
        taps = self.weights.values.reshape(*self.extent, channels, -1) * scale[:, :channels].T
        powers = np.abs(np.fft.fft2(taps, self.grid[:2], axes=(0, 1))) ** 2
        gain = np.sqrt(powers.sum(axis=(2, 3)).max())
        self.weights.values[...] *= most / np.maximum(gain, most)

    def _patches(self, lower: Array) -> Array:
        return self._gathered(lower, self._unfolding).reshape(-1, self._taps)

    def _gathered(self, values: Array, sources: Array) -> Array:
        out = self.backend.empty(len(values), sources.shape[1])
        self.backend.run(gather_sums, len(out), out, packed(values), sources)
        return out


def _extent(length: int, size: int, pool: int) -> int:
    """A filter's length along an axis."""
    valid = [extent for extent in range(1, length + 1) if (length - extent + 1) % pool == 0]
    if not valid:
        raise InputError(
            f"pool cannot be {pool} over a map of length {length}. Use a smaller pool or fewer "
            "layers, or give longer cases."
        )
    wanted = size or min(7, length / 3 + 1)
    nearest = min(valid, key=lambda extent: abs(extent - wanted))
    if size and length > 1 and nearest != size:
        raise InputError(
            f"filter_size cannot be {size}: a length of {length} must leave a map that divides "
            f"into pools of {pool}. The nearest valid value is {nearest}."
        )
    return nearest
