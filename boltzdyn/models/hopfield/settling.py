"""Letting Hopfield networks fall into a memory. Outputs lie between −1 and 1."""

import warnings

import numpy as np

from boltzdyn.energy.drift import SigmoidNetwork, outputs
from boltzdyn.energy.integrator import integrate
from boltzdyn.errors import TrainingWarning
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

SPELL, SPELLS = 5.0, 200  # time constants between looks at a continuous network, and the most looks
AT_REST = 1e-4  # the largest change of an output over a spell
SUREST = 0.999  # a cue of ±1 would take an infinite state


def sweep(
    states: Array, free: Array, weights: Array, bias: Array, order: Array, tie: float
) -> None:
    """Eq. 1 for each free unit in turn. An input within `tie` of 0 leaves a unit as it is."""
    for unit in order.tolist():
        field = states @ weights[unit] + bias[unit]
        turns = free[:, unit] & (abs(field) > tie)
        states[:, unit] = np.where(turns, np.sign(field), states[:, unit])


def settle_binary(
    backend: Backend, weights: Array, bias: Array, cues: Array, free: Array, seed: int
) -> Array:
    """Sweep until nothing changes, which must come as every change lowers the energy."""
    states, weights, bias = map(backend.upload, (cues, weights, bias))
    movable, random = backend.upload(free, bool), np.random.default_rng(seed)
    tie = 0.5 / len(bias)  # Hebbian inputs are multiples of 1 / n, but for rounding
    while True:
        before = states.copy()
        sweep(states, movable, weights, bias, random.permutation(len(bias)), tie)
        if (states == before).all():
            if states.all():
                return backend.download(states)
            states += states == 0  # unknown units that nothing decides


def relaxing(weights: Array, bias: Array, slope: float) -> tuple[SigmoidNetwork, float]:
    """Eq. 3 with R = C = 1, and a step so short that Euler's lowers the energy too."""
    ones = np.ones(len(bias))
    network = SigmoidNetwork(
        leak=ones,
        bias=bias,
        weights=weights,
        input_weights=np.zeros((0, len(bias))),
        slope=slope * ones,
        threshold=0 * ones,
        noise=0 * ones,
    )
    return network, 0.5 / (1 - slope / 2 * min(np.linalg.eigvalsh(weights)[0], 0))


def settle_continuous(
    backend: Backend, weights: Array, bias: Array, slope: float, cues: Array
) -> Array:
    network, step = relaxing(weights, bias, slope)
    found, moving = np.clip(cues, -SUREST, SUREST), np.arange(len(cues))
    states = 2 / slope * np.arctanh(found)
    for _ in range(SPELLS):
        states = integrate(backend, network, states, np.array([SPELL]), step)[:, 1]
        before, found[moving] = found[moving], outputs(states, network.slope, network.threshold)
        restless = np.abs(found[moving] - before).max(axis=1) > AT_REST
        states, moving = states[restless], moving[restless]
        if not len(moving):
            return found
    warnings.warn(
        f"{len(moving)} cases were still moving after {SPELL * SPELLS:g} time constants.",
        TrainingWarning,
        stacklevel=4,
    )
    return found
