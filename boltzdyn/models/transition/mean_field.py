"""Prediction by mean field, and the exact gradient of its first step."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from boltzdyn.models.transition.categorical import Categorical
from boltzdyn.models.transition.coupling import Coupling, Point
from boltzdyn.models.transition.energy import ConditionalRbm
from boltzdyn.models.transition.predictor import Predictor, Target
from boltzdyn.models.transition.windows import Batch
from boltzdyn_kernels import elementwise
from boltzdyn_kernels import errors as error_kernels
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

PROBES = 4  # fixed directions in which the hidden units' noise is passed to the visible units


class MeanField(Predictor):
    """Zero the target, infer the hidden units, take the target's mean, and perhaps repeat."""

    def __init__(
        self, weights: Mapping[str, Weights], cases: int, categorical: Categorical | None = None
    ) -> None:
        super().__init__(weights, cases, categorical)
        self.machine = ConditionalRbm(weights, cases)
        self.machine.action.categorical = categorical
        self.layers: dict[Target, Coupling] = {
            "state": self.machine.state,
            "action": self.machine.action,
        }

    def clamp(self, batch: Batch) -> Self:
        self.machine.clamp(batch)
        return super().clamp(batch)

    def forward(self, target: Target) -> Array:
        return self.read_out(target, self.hidden_from(target, from_data=False))

    def hidden_from(self, target: Target, from_data: bool) -> Array:
        layer = self.layers[target]
        return self._hidden(target, layer.data if from_data else layer.blank())

    def coupled(self, hidden: Array) -> Array:
        """The values with which the hidden units enter the three-way terms."""
        return hidden

    def read_out(self, target: Target, hidden: Array) -> Array:
        return self.layers[target].mean(self.coupled(hidden)).buffer

    def backward(self, errors: Mapping[Target, Array], past_gradient: Array | None = None) -> None:
        """A layer's mean is b − ∂E/∂v, and the hidden input is −∂E/∂h, and E is linear in each.

        So every term of the gradient is a statistic −∂E/∂θ, with errors in the place of states.
        """
        machine, backend = self.machine, self.backend
        for target, error in errors.items():
            layer, hidden = self.layers[target], machine.buffer(target)
            point = layer.moved.changed()
            if layer.clamped:
                elementwise.fill(backend, point.buffer)
            elementwise.copy(backend, point.buffer, error, first=layer.clamped)
            layer.add_bias_statistic(point, 1.0)
            layer.add_statistic(point, self.coupled(hidden))

            gradient = machine.buffer("hidden gradient")
            backend.run(error_kernels.through_logistic, self.cases, gradient, point.input, hidden)
            machine.add_hidden_statistic(gradient)
            machine.other(layer).add_statistic(machine.other(layer).data, gradient)
            if layer.clamped:
                layer.add_statistic(layer.blank(), gradient)
        machine.finish_gradient()
        if past_gradient is not None:
            backend.multiply(
                machine.context_gradient, machine.context_weights.values.T, past_gradient
            )

    def infer(self, target: Target, steps: int = 1, reconstruct: bool = False) -> Array:
        """Of `steps` iterates, each case keeps the one with the lowest free energy."""
        layer, download = self.layers[target], self.backend.download
        hidden = self.hidden_from(target, reconstruct)
        if steps > 1:
            clamped = self.machine.other(layer).data
            best, lowest = download(hidden), np.full(self.cases, np.inf)
            for step in range(1, steps + 1):
                point = layer.mean(hidden)
                energy = download(self.machine.free_energy(point, clamped))
                np.copyto(best, download(hidden), where=(energy < lowest)[:, None])
                lowest = np.fmin(lowest, energy)
                if step < steps:
                    hidden = self._hidden(target, point)
            self.backend.write(hidden, best)
        return self._download(target, hidden)

    def state(self) -> Array:
        """The projected history: the gates of both factors, and the hidden units' dynamic bias."""
        return self.backend.download(self.machine.context)

    def features(self, target: Target) -> Array:
        """The feedback; for the state also the projected history, where novelty shows most."""
        hidden, download = self.coupled(self.machine.buffer(target)), self.backend.download
        feedback = download(self.layers[target].feedback(hidden))
        if target == "action":
            return feedback
        return np.hstack([download(self.machine.context), feedback])

    def hidden_variance(self, target: Target) -> Array:
        """Σ p(1 − p) · (∂mean/∂h)², estimated along random signs (Hutchinson 1989)."""
        probabilities = self.backend.download(self.machine.buffer(target))
        stds, shaken = np.sqrt(probabilities * (1 - probabilities)), self.machine.buffer("shaken")
        mean = self._download(target, self.machine.buffer(target))
        random = np.random.Generator(np.random.Philox(0))
        variance = np.zeros_like(mean)
        for signs in random.choice([-1, 1], (PROBES, probabilities.shape[1])):
            self.backend.write(shaken, probabilities + signs * stds)
            variance += (self._download(target, shaken) - mean) ** 2 / PROBES
        return variance

    def _hidden(self, target: Target, point: Point) -> Array:
        return self.machine.hidden(point, self.machine.other(point.coupling).data, target)

    def _download(self, target: Target, hidden: Array) -> Array:
        return self.backend.download(
            self.read_out(target, hidden)[:, self.layers[target].clamped :]
        )
