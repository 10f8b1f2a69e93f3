"""The parts from which sequence models are put together."""

from dataclasses import dataclass
from typing import Any

from boltzdyn.data.schema import Schema
from boltzdyn.energy.links import Dense, Link
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Gaussian, Units
from boltzdyn.models.sequence.coordinates import Coordinates
from boltzdyn.models.sequence.drivers import Driver, LinearDriver
from boltzdyn.models.sequence.network import HIDDEN, VISIBLE, TemporalRbm
from boltzdyn_kernels.portable import Array

SILENT = 1e-3  # the first length of weights that only correct the linear forecast


@dataclass
class Builder:
    """`context` is the columns of a context. `sampled` is whether it learns as a density."""

    store: ParameterStore
    schema: Schema
    bounds: tuple[Array, Array]
    context: int
    sampled: bool

    @property
    def length(self) -> float:
        """Of the RBM's first weights: a density must leave its saddle, a forecast start linear."""
        return 0.5 if self.sampled or self.schema.is_binary else 0.05

    def visible(self) -> Units:
        kind = Binary if self.schema.is_binary else Gaussian
        return kind(self.store, "visible", self.schema.size)

    def dense(self, name: str, rows: int, columns: int, length: float) -> Dense:
        return Dense(self.store, name, (rows, columns), False, length)

    def rbm(self, hidden: int, link: Link | None = None) -> Stack:
        link = link or Dense(
            self.store, "weights", (self.schema.size, hidden), self.schema.is_binary, self.length
        )
        return Stack(self.store, [self.visible(), Binary(self.store, "hidden", hidden)], [link])

    def drivers(self, source: str, columns: int, hidden: int) -> list[Driver]:
        """Eq. 31 and 34: weights from a source to the visible biases, and to any hidden ones."""
        layers = {"visible": (VISIBLE, self.schema.size, SILENT), "hidden": (HIDDEN, hidden, 1.0)}
        return [
            LinearDriver(
                source, layer, self.dense(f"{source}_{name}_weights", columns, size, length)
            )
            for name, (layer, size, length) in layers.items()
            if columns and size
        ]

    def network(
        self, machine: Stack, drivers: list[Driver], autoregressive: bool = True, **more: Any
    ) -> TemporalRbm:
        schema = self.schema
        coordinates = Coordinates(
            self.store, self.context, schema.size, not schema.is_binary, autoregressive
        )
        low, high = (self.store.backend.upload([bound]) for bound in self.bounds)
        return TemporalRbm(machine, coordinates, drivers, (low, high), **more)
