"""Links whose weights depend on each case's context or label, or on a learned graph."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Self

import numpy as np

from boltzdyn.energy.arrays import sigmoid
from boltzdyn.energy.links import Dense, Link, matrix
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import ParameterStore
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

Sources = Mapping[str, Array]  # "context", "memory" and "label", each (cases, columns)


class Gradients(dict[str, Array]):
    """Gradients by the sources. `wanted` spares the work for the others."""

    def __init__(self, *wanted: str) -> None:
        self.wanted = wanted

    def add(self, source: str, gradient: Array) -> None:
        self[source] = self[source] + gradient if source in self else gradient


class GatedLink(Link):
    """`given` binds it to some cases, and `release` passes what they owe back to the sources."""

    _gate_gradient: Array | None = None  # by the gates

    def given(self, sources: Sources) -> Self:
        bound = copy(self)
        bound.bind(sources)
        return bound

    @abstractmethod
    def bind(self, sources: Sources) -> None: ...

    @abstractmethod
    def release(self, gradients: Gradients) -> None: ...

    def _accumulate(self, gradient: Array) -> None:
        self._gate_gradient = (
            gradient if self._gate_gradient is None else self._gate_gradient + gradient
        )


class Tensor(GatedLink):
    """The review's Eq. 35: W(x) = Σ x_i W_i, for the context x."""

    def __init__(
        self, store: ParameterStore, context: int, shape: tuple[int, int], length: float
    ) -> None:
        self.backend, self.shape = store.backend, shape
        self.weights = store.declare("tensor", matrix(context * shape[0], shape[1], length))

    def bind(self, sources: Sources) -> None:
        self._context = sources["context"]

    def up(self, lower: Array) -> Array:
        return self.backend.product(self._pairs(lower), self.weights.values)

    def down(self, upper: Array) -> Array:
        return (self._projections(upper) * self._context[..., None]).sum(axis=1)

    def add_gradient(self, lower: Array, upper: Array) -> None:
        self.weights.add_product(self._pairs(lower).T, upper)
        self._accumulate((self._projections(upper) * lower[:, None]).sum(axis=2))

    def release(self, gradients: Gradients) -> None:
        if self._gate_gradient is not None:
            gradients.add("context", self._gate_gradient)

    def _pairs(self, lower: Array) -> Array:
        return (self._context[..., None] * lower[:, None]).reshape(len(lower), -1)

    def _projections(self, upper: Array) -> Array:
        """(cases, context, lower units)."""
        return self.backend.product(upper, self.weights.values.T).reshape(
            len(upper), -1, self.shape[0]
        )


class Factored(GatedLink):
    """W = A · diag(g) · Bᵀ. The gates g are a product of projections, one for each of `gaters`.

    A gater is a source and the links that it passes through in turn.
    """

    def __init__(self, lower: Dense, upper: Dense, gaters: Mapping[str, Sequence[Dense]]) -> None:
        self.lower, self.upper, self.gaters = lower, upper, gaters

    def bind(self, sources: Sources) -> None:
        self._passes = {source: [sources[source]] for source in self.gaters}
        for source, links in self.gaters.items():
            for link in links:
                self._passes[source].append(link.up(self._passes[source][-1]))
        self._gates = self._product()

    def up(self, lower: Array) -> Array:
        return self.upper.down(self.lower.up(lower) * self._gates)

    def down(self, upper: Array) -> Array:
        return self.lower.down(self.upper.up(upper) * self._gates)

    def add_gradient(self, lower: Array, upper: Array) -> None:
        below, above = self.lower.up(lower), self.upper.up(upper)
        self.lower.add_gradient(lower, above * self._gates)
        self.upper.add_gradient(upper, below * self._gates)
        self._accumulate(below * above)

    def release(self, gradients: Gradients) -> None:
        for source, links in self.gaters.items() if self._gate_gradient is not None else ():
            gradient = self._gate_gradient * self._product(without=source)
            for link, values in zip(links[::-1], self._passes[source][-2::-1], strict=True):
                link.add_gradient(values, gradient)
                gradient = link.down(gradient)
            gradients.add(source, gradient)

    def _product(self, without: str = "") -> Array:
        return math.prod(own[-1] for name, own in self._passes.items() if name != without)  # type: ignore[return-value]


class Graph:
    """Logistic gates between groups of units, which a cost keeps few. Each hears itself."""

    def __init__(self, store: ParameterStore, groups: int, cost: float) -> None:
        self.backend, self.groups, self.cost = store.backend, groups, cost
        self.logits = store.declare("graph_logits", Parameter((groups, groups), rate_scale=5.0))
        self._others = self.backend.upload(1 - np.eye(groups))

    @property
    def gates(self) -> Array:
        return 1 - self._others * (1 - sigmoid(self.backend, self.logits.values))

    def members(self, units: int) -> Array:
        """(units, groups): runs of neighbouring units belong together."""
        return self.backend.upload(np.eye(self.groups)[np.arange(units) * self.groups // units])

    def add_gradient(self, gradient: Array | float) -> None:
        gates = self.gates
        self.logits.gradient[...] += gradient * gates * (1 - gates)


class Masked(Dense):
    """Weights times the gate between their groups. `refresh` and `settle` frame each gradient."""

    def __init__(
        self, store: ParameterStore, name: str, shape: tuple[int, int], graph: Graph, length: float
    ) -> None:
        super().__init__(store, name, shape, False, length)
        self.free, self.graph = self.weights, graph
        self.weights = Weights(self.backend, np.zeros(shape))
        self._rows, self._columns = map(graph.members, shape)
        self.refresh()

    def refresh(self) -> None:
        self._mask = self._rows @ self.graph.gates @ self._columns.T
        self.weights.values[...] = self.free.values * self._mask

    def settle(self) -> None:
        gradient = self.weights.take_gradient()
        self.free.gradient[...] += gradient * self._mask
        self.graph.add_gradient(self._rows.T @ (gradient * self.free.values) @ self._columns)

    def limit_gain(self, scale: Array, most: float) -> None:
        self.refresh()
        gain = np.linalg.norm(self.matrix * scale.T, 2)
        self.free.values[...] *= most / np.maximum(gain, most)
        self.refresh()
