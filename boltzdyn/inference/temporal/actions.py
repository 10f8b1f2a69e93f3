"""Inferring the action that led to a state, by raising that state's likelihood.

Gauss–Newton steps on the forecast's errors find the most probable action, under a Gaussian prior
with the moments of the training actions. The curvature there gives its variance.
"""

from dataclasses import replace

import numpy as np

from boltzdyn.data.timeline import Stretch
from boltzdyn.inference.temporal import walk
from boltzdyn.inference.temporal.forecasts import Forecaster
from boltzdyn_kernels.portable import Array

STEPS, NUDGE, LONGEST_STEP = 6, 0.05, 1.5  # the last two in the prior's standard deviations


def infer(
    forecaster: Forecaster, stretch: Stretch, prior: tuple[Array, Array]
) -> tuple[Array, Array]:
    """The mean and variance of each step's newest action, given the state and all before it."""
    network, (steps, cases, size) = forecaster.network, stretch.guessed.shape
    frames = forecaster.paths(stretch, 1, quiet_first=True)[:, :, 0]
    moments = network.backend.zeros(2, steps * cases, size)
    if not (stretch.guessed.any(axis=2) & stretch.inside)[:-1].any():
        known = walk.teach(network, stretch, frames, stretch.inside, forecaster.draws)
        known.states = stretch.states.reshape(steps * cases, -1)[known.rows]
        for chunk in known.chunks(network):
            moments[0, chunk.rows], moments[1, chunk.rows] = _solve(forecaster, chunk, prior)
        return moments[0].reshape(steps, cases, size), moments[1].reshape(steps, cases, size)

    # Later steps read the missing actions, so each is inferred in its turn.
    means, variances = moments.reshape(2, steps, cases, size)
    stretch = replace(stretch, moves=stretch.moves.copy())
    walker, moves = walk.Walker(network, stretch, forecaster.draws), stretch.moves
    for time in range(steps):
        if time:
            moves[time, :, :-size] = moves[time - 1, :, size:]
        now = walk.Known(
            walker.context(time), walker.memory, stretch.labels, stretch.states[time], frames
        )
        means[time], variances[time] = _solve(forecaster, now, prior)
        moves[time, :, -size:] = np.where(
            stretch.guessed[time], means[time], moves[time, :, -size:]
        )
        walker.settle(time, walker.context(time), frames[time])
    return means, variances


def _solve(
    forecaster: Forecaster, known: walk.Known, prior: tuple[Array, Array]
) -> tuple[Array, Array]:
    network, (centre, spread) = forecaster.network, prior
    size, seen, contexts = centre.shape[1], ~np.isnan(known.states), known.contexts.copy()
    identity = network.backend.upload(np.eye(size))

    def forecast(scores: Array) -> Array:
        contexts[:, -size:] = centre + spread * scores
        return forecaster.mean(network.step(contexts, known.memories, known.labels))

    scores = network.backend.zeros(len(contexts), size)
    for _ in range(STEPS):
        mean = forecast(scores)
        trust = seen / np.sqrt(forecaster.variance(mean) + 1e-12)
        slopes = np.stack(
            [(forecast(scores + NUDGE * unit) - mean) * trust for unit in identity], axis=1
        )
        slopes /= NUDGE
        covariance = np.linalg.inv(slopes @ slopes.transpose(0, 2, 1) + identity)
        pull = slopes @ (np.nan_to_num(known.states - mean) * trust)[..., None] - scores[..., None]
        scores += (covariance @ pull)[..., 0].clip(-LONGEST_STEP, LONGEST_STEP)
    return centre + spread * scores, spread**2 * covariance.diagonal(axis1=1, axis2=2)
