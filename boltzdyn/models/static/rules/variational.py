"""Neural variational inference (Kuleshov and Ermon 2017), which needs no Markov chain.

With w = exp(−F) / q, log Z ≤ ½ log E_q[w²]. The proposal q, an even mixture of products of
Bernoullis, lowers that bound, and its weighted samples are the negative phase.
"""

import math

import numpy as np

from boltzdyn.energy.arrays import log_sum_exp, logit, row_sums, softmax
from boltzdyn.energy.machine import Machine
from boltzdyn.models.static.options import VariationalOptions
from boltzdyn.models.static.rules.rule import MachineRule
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

MARGIN = 1e-3  # of q's probabilities from 0 and 1, which bounds the weights


class Variational(MachineRule):
    options: VariationalOptions

    def __init__(self, options: VariationalOptions, model: Machine, centred: bool = False) -> None:
        super().__init__(options, model, centred)
        self.arrays["proposal"] = self.backend.zeros(options.components, model.width)

    def contrast(self, model: Machine, data: Array, draws: Draws, step: int) -> None:
        probabilities, components = self.arrays["proposal"], self.options.components
        if step == 1:  # near the base, which the model still is, but each a little different
            start = model.start(100 * components, draws).reshape(100, components, -1)
            probabilities[...] = start.mean(axis=0).clip(MARGIN, 1 - MARGIN)
        states = draws.binary(np.tile(probabilities, (-(-self.options.samples // components), 1)))
        log_weights, gradient = self.weigh(model, states)
        model.add_data_gradient(data, 1.0, draws)
        model.add_gradient(states, -len(data) * softmax(log_weights, 0))
        # A step in the probabilities along the logits' gradient is a natural gradient step.
        moved = probabilities + self.options.proposal_rate * gradient
        probabilities[...] = moved.clip(MARGIN, 1 - MARGIN)

    def weigh(
        self, model: Machine, states: Array, masses: Array | float = 0.0
    ) -> tuple[Array, Array]:
        """log w, and −∂ log E_q[w²] by q's logits. `masses` are the states' log weights in E_q."""
        probabilities = self.arrays["proposal"]
        joint = self.backend.product(states, logit(probabilities, MARGIN).T)
        joint += row_sums(np.log1p(-probabilities)).T - math.log(len(probabilities))
        log_weights = -model.free_energy(states) - log_sum_exp(joint, 1)
        shares = softmax(joint, 1) * softmax(2 * log_weights + masses, 0)
        return log_weights, self.backend.product(shares.T, states) - row_sums(
            shares.T
        ) * probabilities
