"""A small CRBM or linear model with its coordinates folded into its weights.

Its step is then so little arithmetic that a kernel takes a whole free run in one launch.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boltzdyn.energy.links import Dense
from boltzdyn.energy.units import Binary, Gaussian
from boltzdyn.models.sequence.drivers import LinearDriver
from boltzdyn.models.sequence.network import HIDDEN, VISIBLE, TemporalRbm
from boltzdyn_kernels import free_runs
from boltzdyn_kernels.chains import MOST_WEIGHTS
from boltzdyn_kernels.portable import Array


@dataclass
class FreeRuns:
    """Arrays are (steps, runs, columns). `frames` begins with the window that they started from."""

    means: Array
    frames: Array
    contexts: Array
    hidden: Array


class FoldedNetwork:
    """It holds the network's weights as they are now."""

    def __init__(self, network: TemporalRbm, drivers: dict[int, Dense]) -> None:
        self.network, self.backend, self._drivers = network, network.backend, drivers
        coordinates, (visible, *above) = network.coordinates, network.machine.layers
        assert coordinates.whitening is not None
        whitening, scale, product = coordinates.whitening, coordinates.scale, self.backend.product
        linear = self.backend.zeros(visible.size, len(whitening) + 1)
        if coordinates.linear is not None:
            linear[:, :-1] = coordinates.linear.T
        linear[:, -1:] = (coordinates.intercept + scale * visible.bias).T
        if above:
            linear[:, :-1] += (product(whitening, drivers[VISIBLE].matrix) * scale).T
            gates = np.concatenate([product(whitening, drivers[HIDDEN].matrix), above[0].bias])
            readout = scale.T * network.weights["weights"].values
        else:  # one unit that says nothing
            gates, readout = (
                self.backend.zeros(len(whitening) + 1, 1),
                self.backend.zeros(visible.size, 1),
            )
        self.weights = free_runs.WindowWeights(linear, gates, readout)

    @classmethod
    def of(cls, network: TemporalRbm) -> Self | None:
        """None for any other kind of model, and for one so large that products are faster."""
        machine, whitening = network.machine, network.coordinates.whitening
        drivers = {
            driver.layer: driver.link
            for driver in network.drivers
            if isinstance(driver, LinearDriver)
            and type(driver.link) is Dense
            and driver.source == "context"
        }
        parts = [type(part) for part in (*machine.layers, *machine.links, *drivers.values())]
        if network.cell or whitening is None or len(drivers) < len(network.drivers):
            return None
        is_small = len(whitening) * sum(layer.size for layer in machine.layers) <= MOST_WEIGHTS
        is_plain = parts in ([Gaussian], [Gaussian, Binary, Dense, Dense, Dense])
        return cls(network, drivers) if is_small and is_plain else None

    def run(self, frames: Array, inputs: Array, noise: Array | None = None) -> FreeRuns:
        """Fill the NaN in `frames`. Runs with `noise` keep nothing for a gradient."""
        backend, steps, (_, runs, size) = self.backend, len(inputs), frames.shape
        kept, (context, hidden) = steps if noise is None else 1, self.weights.gates.shape
        work = backend.empty(kept, runs, context - 1), backend.empty(kept, runs, hidden)
        found = FreeRuns(backend.empty(steps, runs, size), frames, *work)
        given = inputs, backend.zeros(1, 1, size) if noise is None else noise, *self.network.bounds
        backend.run(free_runs.run_freely, runs, found.means, frames, *work, *given, *self.weights)
        return found

    def add_gradient(self, runs: FreeRuns, by_means: Array, is_fed: Array) -> None:
        """From the gradient by each mean alone, which is overwritten."""
        network, backend, (steps, cases, _) = self.network, self.backend, by_means.shape
        by_logits, history = backend.empty(*runs.hidden.shape), len(runs.frames) - steps
        arguments = by_means, by_logits, is_fed, runs.hidden, history, *self.weights
        backend.run(free_runs.run_back, cases, *arguments)
        flat = (
            a.reshape(steps * cases, -1) for a in (by_means, by_logits, runs.contexts, runs.hidden)
        )
        by_means, by_logits, contexts, hidden = flat
        gradients = {VISIBLE: by_means * network.coordinates.scale, HIDDEN: by_logits}
        whitened = network.coordinates.whiten(contexts)
        for index, layer in enumerate(network.machine.layers):
            layer.add_bias_gradient(gradients[index])
        for index, link in self._drivers.items():
            link.add_gradient(whitened, gradients[index])
        for coupling in network.machine.links:
            coupling.add_gradient(gradients[VISIBLE], hidden)
