"""Convolutional RBMs with probabilistic max-pooling (Lee and others 2009): Eq. 21–23, mended."""

import math
from dataclasses import replace

from boltzdyn.data.schema import Encoding
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.energy.links import Convolution, Grid
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Blocks, Units
from boltzdyn.errors import InputError
from boltzdyn.models.static.belief import GreedyStack
from boltzdyn.models.static.model import StaticModel

RESTING_BIAS = -3.0  # a map has many units to each pixel, so few should be on


class Convolutional(StaticModel):
    """Cases are images; or, along one axis, windows of a series or plain rows."""

    _turns_axes = False

    def _grid(self, shape: tuple[int, ...]) -> Grid:
        window, given = self.options.window, self.options.frame_shape
        if given and (len(given) > 3 or math.prod(given) != window * math.prod(shape)):
            raise InputError(
                f"frame_shape {given} must be rows, columns and channels, or fewer, and hold the "
                f"{window * math.prod(shape)} values of a case."
            )
        grid = *(given or (shape if window == 1 else (window, 1, math.prod(shape)))), 1, 1
        return grid[0], grid[1], grid[2]

    def _encoding(self, data: Trajectories) -> Encoding:
        shape = data.frame_shape or data.states[0].shape[1:]
        channels = math.gcd(self._grid(shape)[2], math.prod(shape))
        return replace(super()._encoding(data), channels=channels)

    def _pooled(
        self, store: ParameterStore, grid: Grid, filters: int, layer: int = 0
    ) -> tuple[Convolution, Blocks]:
        """Filters over a grid, and the units that they drive."""
        size = (*self.options.filter_size[layer:], 0)[0]
        link = Convolution(store, "filters", grid, filters, size, self.options.pool)
        blocks = math.prod(link.pooled_grid)
        return link, Blocks(store, "hidden", blocks, link.choices, filters, RESTING_BIAS)

    def _rbm(
        self, store: ParameterStore, filters: int, layer: int = 0, below: Stack | None = None
    ) -> Stack:
        if below and isinstance(lower := below.links[0], Convolution):
            grid = lower.pooled_grid
            visible: Units = Binary(store, "visible", math.prod(grid), grid[2])
        else:
            grid = self._grid(self.schema.shape)
            visible = self._visible_units(store, grid[2])
        link, hidden = self._pooled(store, grid, filters, layer)
        return Stack(store, [visible, hidden], [link])


class ConvRbm(Convolutional):
    def _build(self, store: ParameterStore) -> Stack:
        return self._rbm(store, self.options.hidden)


class ConvDbn(Convolutional, GreedyStack):
    _no_likelihood = "its pools give a downward step that cannot be normalised"

    def _layer(self, store: ParameterStore, index: int, below: Stack | None) -> Stack:
        return self._rbm(store, self.options.hidden[index], index, below)
