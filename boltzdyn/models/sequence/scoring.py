"""Choosing an estimator for the likelihood of each step, and applying it along a segment."""

import numpy as np

from boltzdyn.errors import InputError
from boltzdyn.models.sequence import densities, unroll
from boltzdyn.models.sequence.cells import Tied
from boltzdyn.models.sequence.forecasts import Forecaster
from boltzdyn.models.sequence.segments import Segments
from boltzdyn_kernels.portable import Array


def choose_method(forecaster: Forecaster, method: str) -> list[str]:
    """The names of the estimates that will be made, the one to trust first."""
    network = forecaster.network
    if method == "forecast" or (method == "auto" and not forecaster.sampled):
        return ["forecast"]
    if not forecaster.sampled:
        raise InputError("Only training by 'cd' makes the energy a density. Use method='forecast'.")
    states, _ = densities.fewest_states([layer.radices for layer in network.machine.layers])
    if method == "exact" and states > densities.BEARABLE_STATES:
        raise InputError("No layer of this model can be enumerated. Use method='reverse-ais'.")
    exact = method == "exact" or (method == "auto" and states <= densities.QUICK_STATES)
    # One sampled path of hidden states gives a lower bound, on average.
    suffix = "-bound" if isinstance(network.cell, Tied) and network.cell.sampled else ""
    return [name + suffix for name in (["exact"] if exact else ["reverse-ais", "ais"])]


def score_steps(
    forecaster: Forecaster, segments: Segments, exact: bool, steps: int, every: int
) -> tuple[Array, ...]:
    """Each estimate as (steps, trajectories), NaN where a state is not whole or not its turn."""
    network, draws, backend = forecaster.network, forecaster.draws, forecaster.network.backend
    # Counted from the end, so that models with any history score the same rows.
    turns = segments.inside[::-1].cumsum(axis=0)[::-1] + segments.inside[:1].cumsum(axis=1)
    whole = segments.whole & (turns % every == 0)
    known = unroll.teacher_force(
        network, segments, forecaster.paths(segments, 1)[:, :, 0], whole, draws
    )
    found = backend.zeros(1 if exact else 2, whole.size) + np.nan
    for chunk in known.chunks(network, copies=8):  # small enough to stay in the cache
        step = chunk.step(network)
        weights = densities.log_weight(step, chunk.states)[:, 0]
        if exact:
            found[0, chunk.rows] = weights - densities.exact(step)[:, 0]
        else:
            found[:, chunk.rows] = weights - backend.upload(
                densities.annealed(step, chunk.states, draws, steps)
            )
    return tuple(found.reshape(-1, *whole.shape))
