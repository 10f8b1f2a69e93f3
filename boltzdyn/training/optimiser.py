"""SGD, with optional momentum, and Adam. Both apply weight cost and normalisation."""

from collections.abc import Mapping

import numpy as np

from boltzdyn.energy.parameters import Parameter
from boltzdyn.options import TrainingOptions
from boltzdyn_kernels import updates
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

ADAM_MOMENTUM = 0.9
WARM_UP = 0.1  # the share of a cosine schedule in which the rate rises


class Optimiser:
    def __init__(
        self,
        options: TrainingOptions,
        parameters: Mapping[str, Parameter],
        weights: Mapping[str, Weights],
    ) -> None:
        parameters = {name: p for name, p in parameters.items() if p.trained}
        self.options, self.weights = options, weights
        backend = next(iter(weights.values())).backend
        adam = options.optimiser == "adam"
        kept = 2 if adam else int(options.momentum > 0)
        self.moments = {name: backend.zeros(kept, *weights[name].shape) for name in parameters}
        self.settings = backend.zeros(updates.SETTINGS)
        self._treatment = {}
        for name, parameter in parameters.items():
            norms = None
            if parameter.normalised and getattr(options, "normalise", False):
                held = np.arange(parameter.shape[1]) < parameter.normalised
                norms = backend.upload([held * parameter.norms])
            cost = 0.0 if parameter.is_bias else options.weight_cost
            self._treatment[name] = parameter.rate_scale if adam else 1.0, cost, norms

    def schedule(self, epoch: int, batch_sizes: Array) -> Array:
        """The settings of each step of an epoch, counted from 0."""
        options, steps = self.options, len(batch_sizes)
        step = epoch * steps + np.arange(steps)
        table = np.zeros((steps, updates.SETTINGS))
        table[:, updates.RATE] = options.learning_rate
        if options.schedule == "cosine":
            done = (step + 0.5) / (options.epochs * steps)
            falling = (1 + np.cos(np.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2
            table[:, updates.RATE] *= np.where(done < WARM_UP, done / WARM_UP, falling)
        table[:, updates.PER_CASE] = 1 / batch_sizes
        if options.optimiser == "adam":
            table[:, updates.MOMENTUM] = ADAM_MOMENTUM
            table[:, updates.FIRST_CORRECTION] = 1 / (1 - ADAM_MOMENTUM ** (step + 1))
            decay = float(updates.SECOND_DECAY)
            table[:, updates.SECOND_CORRECTION] = 1 / (1 - decay ** (step + 1))
        else:
            risen = np.minimum((step + 1) / max(options.momentum_epochs * steps, 1), 1)
            table[:, updates.MOMENTUM] = options.momentum * risen
        return table

    def update(self) -> None:
        """Step along the gradients that have been added since the last step."""
        for name, treatment in self._treatment.items():
            self.weights[name].update(self.moments[name], self.settings, *treatment)
