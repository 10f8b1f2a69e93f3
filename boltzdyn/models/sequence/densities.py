"""The log-probability of each state under its own step's RBM, whose Z differs from case to case."""

import math

import numpy as np

from boltzdyn.energy import partition
from boltzdyn.energy.arrays import logit, row_sums
from boltzdyn.energy.machine import all_digits, count_states
from boltzdyn.models.sequence.network import StepRbm
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

QUICK_STATES, BEARABLE_STATES = 2**8, 2**16


def fewest_states(step_layers: list[list[int] | None]) -> tuple[float, int]:
    """How many states the layer that is easiest to enumerate has, and which it is."""
    return min((count_states(r) if r else math.inf, i) for i, r in enumerate(step_layers))


def log_weight(step: StepRbm, states: Array) -> Array:
    """A column, as are the results below."""
    volume = row_sums(np.log(step.coordinates.scale))
    return -step.machine.free_energy(step.residuals(states)) - volume


def exact(step: StepRbm) -> Array:
    """log Z."""
    layers, backend = step.machine.layers, step.network.backend
    _, listed = fewest_states([layer.radices for layer in layers])
    total = backend.zeros(step.cases, 1) - np.inf
    for digits in all_digits(layers[listed].radices or []):
        for setting in backend.upload(digits):
            state = backend.zeros(step.cases, len(setting)) + setting
            others = layers[1 - listed].log_normaliser(
                step.machine.inputs(1 - listed, {listed: state})
            )
            total = np.logaddexp(total, others - layers[listed].energy(state))
    return total


def annealed(step: StepRbm, states: Array, draws: Draws, steps: int) -> tuple[Array, Array]:
    """On the host, log Z by one chain of reverse AIS from each state, and by one of AIS.

    Each case's base has the means of its own mean field, which has not seen the state.
    """
    machine, backend = step.machine, step.network.backend
    for index, mean in machine.mean_field(step.residuals(step.mean_field(3))).items():
        layer = machine.layers[index].binary_part
        if layer.is_binary:
            layer.local_base = logit(mean[:, -layer.size :], 0.01)
    bases = [u.log_normaliser(backend.zeros(step.cases, u.width), 0.0) for u in machine.layers]
    base, betas = backend.download(sum(bases[1:], bases[0]))[:, 0], partition.schedule(steps)
    forward = partition.log_weights(machine, machine.start(step.cases, draws), draws, betas)
    reverse = partition.log_weights(machine, step.residuals(states), draws, betas[::-1])
    return base - reverse, base + forward
