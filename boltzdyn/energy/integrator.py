"""Simulating many paths of a network."""

import numpy as np

from boltzdyn.energy.drift import STABLE, SigmoidNetwork
from boltzdyn.errors import InputError
from boltzdyn_kernels import sde
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.philox import new_clock
from boltzdyn_kernels.portable import Array

SLACK = 1e-2  # of a step, by which an interval may be too long, as time stamps are rounded
MOST_STEPS_EVER = 10**8
SCHEMES = ("euler", "sra1")  # of strong order 1 and 1.5, and of weak order 1 and 2
TILE = 128  # paths that move together: a CUDA block's threads, and what fits a core's first cache


def steps_within(intervals: Array, longest: float) -> Array:
    """Into how many equal steps each interval must be cut."""
    if (total := np.sum(intervals) / longest) > MOST_STEPS_EVER:
        raise InputError(
            f"A path would take {total:.3g} steps, and the limit is {MOST_STEPS_EVER:.0e}. Check "
            "the unit of dt, or ask for fewer rows."
        )
    return np.maximum(np.ceil(intervals / longest - SLACK), 1).astype(np.int64)


def unit_table(network: SigmoidNetwork) -> Array:
    """What the kernels know of each unit."""
    table = np.zeros((sde.OBSERVATION_NOISE + 1, len(network.leak)))
    table[sde.LEAK], table[sde.NOISE] = network.leak, network.noise
    table[sde.SLOPE], table[sde.THRESHOLD] = network.slope, network.threshold
    return table


def integrate(
    backend: Backend,
    network: SigmoidNetwork,
    starts: Array,
    intervals: Array,
    longest: float,
    *,
    inputs: Array | None = None,
    scheme: str = "euler",
    seed: int = 0,
) -> Array:
    """The starts and the states after each interval, (paths, intervals + 1, units), on the host.

    An interval is cut into equal steps that are stable and no longer than `longest`; the states
    between them are not stored. `inputs` has a row for each interval.
    """
    (paths, units), rows = starts.shape, len(intervals) + 1
    width, tiles = min(paths, TILE), -(-paths // TILE)
    rate = network.leak.max()
    if scheme != "euler":  # which is the chain that was learned, and need only stay bounded
        rate = max(rate, network.stiffness(network.threshold))
    steps = steps_within(intervals, STABLE / max(STABLE / longest, rate))
    drives = np.tile(network.bias, (rows - 1, 1)) if inputs is None else network.drive(inputs)
    kept = backend.zeros(tiles, rows, units, width)
    kept[:, 0] = backend.upload(np.resize(starts, (tiles, width, units)).transpose(0, 2, 1))
    backend.run(
        sde.integrate,
        tiles,
        kept,
        backend.zeros(tiles, sde.LAYERS, max(units, 4), width),
        *map(backend.upload, (unit_table(network), network.weights, drives, intervals / steps)),
        backend.upload(steps, np.int64),
        scheme == "sra1",
        backend.upload(new_clock(seed), np.uint32),
        0,
    )
    return backend.download(kept).transpose(0, 3, 1, 2).reshape(-1, rows, units)[:paths]
