"""A discrete action as a categorical unit of the energy.

Its values x are the scaled one-hot rows. In Eq. 13, log p(x) − x · action_bias takes the place of
the Gaussian term, where p holds the choices' frequencies in training. Eq. 15 becomes a softmax.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boltzdyn.data.scaling import Scaler
from boltzdyn_kernels import categorical
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.categorical import LOG_PRIOR, OFF, SPAN
from boltzdyn_kernels.portable import Array

LEAST_PROBABILITY = 1e-6  # a scaled mean in float32 resolves none that is smaller


@dataclass(frozen=True)
class Categorical:
    """Its methods work in place, on the last columns of an array on the device."""

    backend: Backend
    unit: Array

    @classmethod
    def of(cls, backend: Backend, scaler: Scaler, temperature: float = 1.0) -> Self:
        span = 1 / scaler.scale[scaler.kept]
        off, prior = -scaler.centre[scaler.kept] * span, scaler.mean[scaler.kept]
        return cls(backend, backend.upload([off, span, span / temperature, np.log(prior)]))

    def mean(self, inputs: Array) -> None:
        self.backend.run(categorical.softmax_mean, len(inputs), inputs, self.unit)

    def draw(self, means: Array, clock: Array, stream: int) -> None:
        self.backend.run(categorical.draw_choice, len(means), means, self.unit, clock, stream)

    def free_energy(self, means: Array, bias: Array) -> Array:
        """The unit's own term, with the entropy of a mean that is not one of its values."""
        probabilities = ((means - self.unit[OFF]) / self.unit[SPAN]).clip(LEAST_PROBABILITY)
        terms = probabilities * (np.log(probabilities) - self.unit[LOG_PRIOR]) - means * bias
        return terms.sum(axis=1)
