"""A sequence model: at each step, an RBM whose biases and weights are set by the past."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from boltzdyn.energy.links import Link
from boltzdyn.energy.spike_slab import SpikeSlab
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import Store
from boltzdyn.energy.temporal.drivers import Driver
from boltzdyn.energy.temporal.frame import Frame
from boltzdyn.energy.temporal.gates import Gated, Graph, Masked, Slopes
from boltzdyn.energy.units import Gaussian
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

if TYPE_CHECKING:
    from boltzdyn.energy.temporal.cells import Cell

VISIBLE, HIDDEN = 0, 1


@dataclass
class Network:
    """`machine` is the RBM without its shifts. `bounds` hold whatever is fed back."""

    machine: Stack
    frame: Frame
    drivers: Sequence[Driver]
    bounds: tuple[Array, Array]
    cell: "Cell | None" = None
    masked: Sequence[Masked] = field(default_factory=list)
    graph: Graph | None = None
    label_bias: Weights | None = None  # of a model whose label is a visible layer

    def __post_init__(self) -> None:
        self.store: Store = self.machine.store
        self.backend, self.weights = self.store.backend, self.store.weights

    def step(self, context: Array, memory: Array | None, labels: Array) -> "Step":
        return Step(self, context, memory, labels)

    def first_memory(self, cases: int) -> Array | None:
        return self.backend.zeros(cases, self.cell.width) if self.cell else None

    def settle(self, cases: float) -> None:
        """Finish a gradient that is a sum over so many cases."""
        for link in self.masked:
            link.settle()
        if self.graph:
            self.graph.add_gradient(-self.graph.cost * cases)

    def refresh(self) -> None:
        """Follow a change of the parameters."""
        for link in self.masked:
            link.refresh()

    def constrain(self) -> None:
        self.refresh()
        self.machine.constrain()


class Step:
    """The RBM of each of some cases. Its methods gather slopes, which `finish` passes back.

    `machine` sees real states as residuals: what is left of them after `offset`, over the scale.
    """

    def __init__(
        self, network: Network, context: Array, memory: Array | None, labels: Array
    ) -> None:
        self.network, self.cases, self.frame = network, len(context), network.frame
        sources = {"context": self.frame.whiten(context), "label": labels}
        if network.cell and memory is not None:
            sources["memory"] = memory[:, : network.cell.size]
        shifts, self._backs = Slopes(), []
        for driver in network.drivers:
            shift, back = driver.forward(sources)
            shifts.add(str(driver.layer), shift)
            self._backs.append((driver.layer, back))
        plain = network.machine
        layers = [layer.shifted(shifts.get(str(index))) for index, layer in enumerate(plain.layers)]
        self.offset: Array | float = 0.0
        if self.frame.real:
            layers[VISIBLE] = plain.layers[VISIBLE]
            self.offset = self.frame.forecast(context) + self.frame.scale * shifts.get("0", 0.0)
        links = [link.given(sources) if isinstance(link, Gated) else link for link in plain.links]
        self.machine, self.visible = Stack(plain.store, layers, links), layers[VISIBLE]
        self._offset_slope: Array | None = None

    def residuals(self, states: Array) -> Array:
        return (states - self.offset) / self.frame.scale if self.frame.real else states

    def states(self, residuals: Array) -> Array:
        return self.offset + self.frame.scale * residuals if self.frame.real else residuals

    def add_data_gradient(self, states: Array, weight: float | Array) -> None:
        """Add weight · −∂F at some states, whose residuals move with the offset."""
        residuals = self.residuals(states)
        self.machine.add_gradient(residuals, weight)
        if self.frame.real:
            means = self.visible.mean(
                self.machine.inputs(VISIBLE, self.machine.mean_field(residuals))
            )
            self._owe(weight * self.visible.to_above(residuals - means) / self.frame.scale)

    def predict(self) -> tuple[Array, Callable[[Array], None]]:
        """One pass down from the hidden units' biases. `back` takes a slope by the mean's logit."""
        _, *above = self.machine.layers
        # A slab's mean is zero until it sees the state.
        hidden = above[0] if above and not isinstance(above[0], SpikeSlab) else None
        link: Link | None = self.machine.links[0] if hidden else None
        zeros = self.network.backend.zeros
        chances = hidden.mean(zeros(self.cases, hidden.width)) if hidden else zeros(0)
        inputs = link.down(chances) if link else zeros(self.cases, self.visible.width)

        def back(slope: Array) -> None:
            if self.frame.real:
                self._owe(slope)
                slope = slope * self.frame.scale
            self.visible.add_bias_gradient(slope)
            if hidden and link:
                link.add_gradient(slope, chances)
                hidden.add_bias_gradient(link.up(slope) * chances * (1 - chances))

        return self.states(self.visible.mean(inputs)), back

    def mean_field(self, steps: int) -> Array:
        """`predict`, and then so many passes up and down."""
        residuals = self.residuals(self.predict()[0])
        for _ in range(steps):
            residuals = self.visible.mean(
                self.machine.inputs(VISIBLE, self.machine.mean_field(residuals))
            )
        return self.states(residuals)

    def recognise(self, states: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The chances of the hidden units, or spikes. `back` gives the slope by the states."""
        hidden, link = self.machine.layers[HIDDEN], self.machine.links[0]
        signal = self.visible.to_above(self.residuals(states))
        inputs = link.up(signal)
        binary = hidden.spikes if isinstance(hidden, SpikeSlab) else hidden
        chances = binary.mean(inputs**2 / 2 if binary is not hidden else inputs)

        def back(slope: Array) -> Array:
            slope = slope * chances * (1 - chances)
            binary.add_bias_gradient(slope)
            slope = slope * inputs if binary is not hidden else slope
            link.add_gradient(signal, slope)
            slope = link.down(slope)
            if isinstance(self.visible, Gaussian):
                self.visible.log_variances.add_sums(-slope * signal)
                slope = self.visible.to_above(slope) / self.frame.scale
                self._owe(-slope)
            return slope

        return chances, back

    def finish(self, *wanted: str) -> Slopes:
        """Pass the slopes on to the drivers' weights, and to the `wanted` sources."""
        slopes = Slopes(*wanted)
        by_layer = [layer.binary_part.shift_slope for layer in self.machine.layers]
        if self.frame.real and self._offset_slope is not None:
            by_layer[VISIBLE] = self._offset_slope * self.frame.scale
        for layer, back in self._backs:
            if (slope := by_layer[layer]) is not None:
                back(slope, slopes)
        for link in self.machine.links:
            if isinstance(link, Gated):
                link.release(slopes)
        if "context" in wanted:
            total = self.frame.context_slope(slopes.get("context"), self._offset_slope)
            slopes["context"] = np.add(total, self.network.backend.zeros(self.cases, 1))
        return slopes

    def _owe(self, slope: Array) -> None:
        self._offset_slope = slope if self._offset_slope is None else self._offset_slope + slope
