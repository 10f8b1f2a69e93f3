"""A sequence model's step without noise, as a graph that can be exported."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boltzdyn.core.graph import Graph, Value
from boltzdyn.energy.links import Dense
from boltzdyn.energy.units import Binary, Gaussian
from boltzdyn.models.sequence import forecasts
from boltzdyn.models.sequence.cells import Lstm, Separate
from boltzdyn.models.sequence.drivers import LinearDriver, Perceptron
from boltzdyn.models.sequence.network import HIDDEN, VISIBLE, TemporalRbm
from boltzdyn.models.sequence.segments import Lags


@dataclass(frozen=True)
class ExportedStep:
    """The network lies on the CPU. One that is `sampled` gives its mean field."""

    network: TemporalRbm
    lags: Lags
    actions: int
    sampled: bool

    @classmethod
    def of(cls, network: TemporalRbm, lags: Lags, actions: int, sampled: bool) -> Self | None:
        """None for a model with gates, masks, or a memory in its own hidden units."""
        parts = [type(part) for part in (*network.machine.layers, *network.machine.links)]
        is_plain = parts in ([Gaussian], [Gaussian, Binary, Dense]) and all(
            isinstance(own, Perceptron) or (type(own) is LinearDriver and type(own.link) is Dense)
            for own in network.drivers
        )
        is_plain = is_plain and isinstance(network.cell, Separate | None)
        return cls(network, lags, actions, sampled) if is_plain else None

    def __call__(self, graph: Graph, row: Value, measurement: Value, inputs: Value) -> Value:
        (size,), cell, is_early = measurement.shape, self.network.cell, row < self.lags.lead
        window, moves, expected = (
            graph.carried(np.zeros(shape))
            for shape in ((self.lags.states, size), (self.lags.actions, self.actions), size)
        )
        state = graph.where(graph.apply("IsNaN", measurement), expected, measurement)
        sources = {}
        if isinstance(cell, Separate):
            memory = graph.carried(np.zeros(cell.width))
            read = graph.join([state, moves[-1:].reshape(-1)])
            after = graph.where(is_early, memory, _remembered(graph, cell, read, memory))
            graph.keep(memory, after)
            sources["memory"] = after[: cell.size]
        # The first state fills the window, so that even the first forecasts are of use.
        past = (
            graph.where(row < 1.0, state, _slid(graph, window, state))
            if window.shape[0]
            else window
        )
        recent = _slid(graph, moves, inputs)
        mean = self._mean(graph, graph.join([past.reshape(-1), recent.reshape(-1)]), sources)
        low, high = (bound[0] for bound in self.network.bounds)
        graph.keep(window, past)
        graph.keep(moves, recent)
        graph.keep(expected, graph.where(row + 1.0 < self.lags.lead, state, mean.clip(low, high)))
        return mean

    def _mean(self, graph: Graph, context: Value, sources: dict[str, Value]) -> Value:
        coordinates, (visible, *above) = self.network.coordinates, self.network.machine.layers
        whitening, linear = coordinates.whitening, coordinates.linear
        sources["context"] = context if whitening is None else context @ whitening
        biases = [graph.value(layer.bias[0]) for layer in (visible, *above)]
        residual = biases[VISIBLE]
        shifts = [graph.value(np.zeros(bias.shape)) for bias in biases]
        for driver in self.network.drivers:
            if isinstance(driver, Perceptron):
                values = sources["context"]
                for link, bias in driver.hidden:
                    values = graph.apply("Tanh", values @ link.matrix + bias.values[0])
                shifts[VISIBLE] += values @ driver.last.matrix
            elif isinstance(driver, LinearDriver) and isinstance(driver.link, Dense):
                shifts[driver.layer] += sources[driver.source] @ driver.link.matrix
        if above:
            assert isinstance(visible, Gaussian)
            weights, logits = (
                self.network.weights["weights"].values,
                biases[HIDDEN] + shifts[HIDDEN],
            )
            residual = biases[VISIBLE] + graph.apply("Sigmoid", logits) @ weights.T
            for _ in range(forecasts.MEAN_FIELD_STEPS if self.sampled else 0):
                hidden = graph.apply("Sigmoid", logits + residual * visible.precision[0] @ weights)
                residual = biases[VISIBLE] + hidden @ weights.T
        mean = coordinates.intercept[0] + coordinates.scale[0] * (shifts[VISIBLE] + residual)
        return mean if linear is None else mean + context @ linear


def _slid(graph: Graph, window: Value, newest: Value) -> Value:
    return graph.join([window[1:], newest[None]], axis=0) if window.shape[0] else window


def _remembered(graph: Graph, cell: Separate, read: Value, memory: Value) -> Value:
    size = cell.size
    inputs = read @ cell.reading.matrix + memory[:size] @ cell.loop.matrix + cell.bias.values[0]
    if not isinstance(cell, Lstm):
        return graph.apply("Tanh", inputs)
    gates = graph.apply("Sigmoid", inputs[: 3 * size]).reshape(3, size)
    kept = gates[1] * memory[size:] + gates[0] * graph.apply("Tanh", inputs[3 * size :])
    return graph.join([gates[2] * graph.apply("Tanh", kept), kept])
