"""A sequence model: at each step, an RBM whose biases and weights are set by the past."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from boltzdyn.energy.links import Link
from boltzdyn.energy.spike_slab import SpikeSlab
from boltzdyn.energy.stack import Stack, States
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Gaussian
from boltzdyn.models.sequence.coordinates import Coordinates
from boltzdyn.models.sequence.drivers import Driver
from boltzdyn.models.sequence.gates import GatedLink, Gradients, Graph, Masked
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

VISIBLE, HIDDEN = 0, 1


Back = Callable[[Array], tuple[Array, Array, Array]]  # to states, contexts and the first memory


class MemoryCell(ABC):
    size: int  # the columns of a memory that drivers read
    width: int  # all of them

    @abstractmethod
    def run(
        self,
        network: "TemporalRbm",
        states: Array,
        contexts: Array,
        labels: Array,
        memory: Array,
        draws: Draws,
    ) -> tuple[Array, Back]: ...


@dataclass
class TemporalRbm:
    """`machine` is the RBM without its shifts. `bounds` hold whatever is fed back."""

    machine: Stack
    coordinates: Coordinates
    drivers: Sequence[Driver]
    bounds: tuple[Array, Array]
    cell: MemoryCell | None = None
    masked: Sequence[Masked] = field(default_factory=list)
    graph: Graph | None = None
    label_bias: Weights | None = None  # of a model whose label is a visible layer

    def __post_init__(self) -> None:
        self.store: ParameterStore = self.machine.store
        self.backend, self.weights = self.store.backend, self.store.weights

    def step(self, context: Array, memory: Array | None, labels: Array) -> "StepRbm":
        return StepRbm(self, context, memory, labels)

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


class StepRbm:
    """The RBM of each of some cases. Its methods gather gradients, which `finish` passes back.

    `machine` sees real states as residuals: what is left of them after `offset`, over the scale.
    """

    def __init__(
        self, network: TemporalRbm, context: Array, memory: Array | None, labels: Array
    ) -> None:
        self.network, self.cases, self.coordinates = network, len(context), network.coordinates
        sources = {"context": self.coordinates.whiten(context), "label": labels}
        if network.cell and memory is not None:
            sources["memory"] = memory[:, : network.cell.size]
        shifts, self._backs = Gradients(), []
        for driver in network.drivers:
            shift, back = driver.forward(sources)
            shifts.add(str(driver.layer), shift)
            self._backs.append((driver.layer, back))
        plain = network.machine
        layers = [layer.shifted(shifts.get(str(index))) for index, layer in enumerate(plain.layers)]
        self.offset: Array | float = 0.0
        if self.coordinates.real:
            layers[VISIBLE] = plain.layers[VISIBLE]
            self.offset = self.coordinates.forecast(context) + self.coordinates.scale * shifts.get(
                "0", 0.0
            )
        links = [
            link.given(sources) if isinstance(link, GatedLink) else link for link in plain.links
        ]
        self.machine, self.visible = Stack(plain.store, layers, links), layers[VISIBLE]
        self._offset_gradient: Array | None = None

    def residuals(self, states: Array) -> Array:
        return (states - self.offset) / self.coordinates.scale if self.coordinates.real else states

    def states(self, residuals: Array) -> Array:
        return (
            self.offset + self.coordinates.scale * residuals if self.coordinates.real else residuals
        )

    def add_data_gradient(self, states: Array, weight: float | Array) -> None:
        """Add weight · −∂F at some states, whose residuals move with the offset."""
        residuals = self.residuals(states)
        self.machine.add_gradient(residuals, weight)
        if self.coordinates.real:
            self._add_offset_gradient(residuals, self.machine.mean_field(residuals), weight)

    def prior(self) -> Array:
        """The hidden units' probabilities while the visible layer is at zero."""
        hidden = self.machine.layers[HIDDEN]
        return hidden.mean(self.network.backend.zeros(self.cases, hidden.width))

    def add_prior_gradient(self, states: Array, weight: float) -> None:
        """Add weight · −∂E at some states and that `prior`."""
        residuals = self.residuals(states)
        self.machine.add_silent_gradient(residuals, weight)
        if self.coordinates.real:
            self._add_offset_gradient(residuals, {HIDDEN: self.prior()}, weight)

    def _add_offset_gradient(self, residuals: Array, above: States, weight: float | Array) -> None:
        means = self.visible.mean(self.machine.inputs(VISIBLE, above))
        self._accumulate(weight * self.visible.to_above(residuals - means) / self.coordinates.scale)

    def predict(self) -> tuple[Array, Callable[[Array], None]]:
        """One pass down from the hidden units' biases. `back` takes the gradient by its logit."""
        _, *above = self.machine.layers
        # A slab's mean is zero until it sees the state.
        hidden = above[0] if above and not isinstance(above[0], SpikeSlab) else None
        link: Link | None = self.machine.links[0] if hidden else None
        zeros = self.network.backend.zeros
        probabilities = hidden.mean(zeros(self.cases, hidden.width)) if hidden else zeros(0)
        inputs = link.down(probabilities) if link else zeros(self.cases, self.visible.width)

        def back(gradient: Array) -> None:
            if self.coordinates.real:
                self._accumulate(gradient)
                gradient = gradient * self.coordinates.scale
            self.visible.add_bias_gradient(gradient)
            if hidden and link:
                link.add_gradient(gradient, probabilities)
                hidden.add_bias_gradient(link.up(gradient) * probabilities * (1 - probabilities))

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
        """The hidden units' or spikes' probabilities. `back` gives the gradient by the states."""
        hidden, link = self.machine.layers[HIDDEN], self.machine.links[0]
        signal = self.visible.to_above(self.residuals(states))
        inputs = link.up(signal)
        binary = hidden.spikes if isinstance(hidden, SpikeSlab) else hidden
        probabilities = binary.mean(inputs**2 / 2 if binary is not hidden else inputs)

        def back(gradient: Array) -> Array:
            gradient = gradient * probabilities * (1 - probabilities)
            binary.add_bias_gradient(gradient)
            gradient = gradient * inputs if binary is not hidden else gradient
            link.add_gradient(signal, gradient)
            gradient = link.down(gradient)
            if isinstance(self.visible, Gaussian):
                self.visible.log_variances.add_sums(-gradient * signal)
                gradient = self.visible.to_above(gradient) / self.coordinates.scale
                self._accumulate(-gradient)
            return gradient

        return probabilities, back

    def finish(self, *wanted: str) -> Gradients:
        """Pass the gradients on to the drivers' weights, and to the `wanted` sources."""
        gradients = Gradients(*wanted)
        by_layer = [layer.binary_part.shift_gradient for layer in self.machine.layers]
        if self.coordinates.real and self._offset_gradient is not None:
            by_layer[VISIBLE] = self._offset_gradient * self.coordinates.scale
        for layer, back in self._backs:
            if (gradient := by_layer[layer]) is not None:
                back(gradient, gradients)
        for link in self.machine.links:
            if isinstance(link, GatedLink):
                link.release(gradients)
        if "context" in wanted:
            total = self.coordinates.context_gradient(
                gradients.get("context"), self._offset_gradient
            )
            gradients["context"] = np.add(total, self.network.backend.zeros(self.cases, 1))
        return gradients

    def _accumulate(self, gradient: Array) -> None:
        self._offset_gradient = (
            gradient if self._offset_gradient is None else self._offset_gradient + gradient
        )
