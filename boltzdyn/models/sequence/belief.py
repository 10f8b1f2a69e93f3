"""A perceptron's layers pretrained as a deep belief network (Kuremoto and others 2014)."""

from dataclasses import dataclass

import numpy as np

from boltzdyn.energy.links import Dense
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Gaussian
from boltzdyn.models.sequence.drivers import Perceptron
from boltzdyn.options import TrainingOptions
from boltzdyn.training.gradient import GradientPhase
from boltzdyn.training.phases import Training
from boltzdyn.training.rule import Rule, TrainingState
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

RATE, WEIGHT_COST = 0.01, 0.01


@dataclass
class _Rows:
    backend: Backend
    values: Array

    def training_positions(self, steps_ahead: int) -> Array:
        return np.arange(len(self.values))

    def batch(self, positions: Array) -> Array:
        return self.values[positions]


class _OneStepCd(Rule):
    def add_gradient(self, model: Stack, batch: Array, state: TrainingState) -> None:
        draws = Draws(model.backend, state.clock)
        data = draws.binary(batch) if model.is_binary else batch
        model.add_gradient(data, 1.0)
        model.add_gradient(model.sweep(data, draws), -1.0)

    def step(self, model: Stack, batch: Array, state: TrainingState) -> None:
        super().step(model, batch, state)
        model.constrain()


def pretrain(
    perceptron: Perceptron, contexts: Array, are_bits: bool, training: Training, epochs: int
) -> None:
    """Each RBM learns from the one below, and its layer then gives 2p − 1 for its probabilities."""
    backend, rows = perceptron.last.backend, contexts
    options = TrainingOptions(
        epochs=epochs,
        optimiser="adam",
        learning_rate=RATE,
        schedule="cosine",
        weight_cost=WEIGHT_COST,
        seed=training.options.seed,
    )
    for number, (link, bias) in enumerate(perceptron.hidden, start=1):
        store, (inputs, units) = (
            ParameterStore(backend, {}, training.random(number)),
            link.matrix.shape,
        )
        visible = (Binary if are_bits or number > 1 else Gaussian)(store, "visible", inputs)
        hidden, own = (
            Binary(store, "hidden", units),
            Dense(store, "weights", (inputs, units), False),
        )
        rbm = Stack(store, [visible, hidden], [own])
        rbm.prepare(rows)
        phase = GradientPhase(rbm, store.parameters, _OneStepCd(options, rbm), _Rows(backend, rows))
        training.run(phase, f"layer{number}", preliminary=True)
        weights = own.matrix * visible.precision.T if isinstance(visible, Gaussian) else own.matrix
        if number > 1:  # whose inputs are 2p − 1 as well
            weights = weights / 2
        link.matrix[...] = weights / 2
        bias.values[...] = (hidden.bias + (number > 1) * weights.sum(axis=0)) / 2
        rows = rbm.features(rows)
