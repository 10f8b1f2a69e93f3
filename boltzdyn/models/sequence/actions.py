"""Inferring the action that led to a state, by raising that state's likelihood.

Gauss–Newton steps on the forecast's errors find the most probable action, under a Gaussian prior
with the moments of the training actions. The curvature there gives its variance. A discrete
action's choices are tried one by one.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from boltzdyn.core.likelihood import RAREST
from boltzdyn.models.sequence import unroll
from boltzdyn.models.sequence.forecasts import Forecaster
from boltzdyn.models.sequence.segments import Segments
from boltzdyn_kernels.portable import Array

STEPS, NUDGE, LONGEST_STEP = 6, 0.05, 1.5  # the last two in the prior's standard deviations


Solver = Callable[[Forecaster, unroll.ForcedSteps], tuple[Array, Array]]


def infer(forecaster: Forecaster, segments: Segments, solve: Solver) -> tuple[Array, Array]:
    """A solver's results for each step's newest action, given the state and all before it."""
    network, (steps, cases, size) = forecaster.network, segments.imputed.shape
    frames = forecaster.paths(segments, 1, quiet_first=True)[:, :, 0]
    moments = network.backend.zeros(2, steps * cases, size)
    if not (segments.imputed.any(axis=2) & segments.inside)[:-1].any():
        known = unroll.teacher_force(network, segments, frames, segments.inside, forecaster.draws)
        known.states = segments.states.reshape(steps * cases, -1)[known.rows]
        for chunk in known.chunks(network):
            moments[0, chunk.rows], moments[1, chunk.rows] = solve(forecaster, chunk)
        return moments[0].reshape(steps, cases, size), moments[1].reshape(steps, cases, size)

    # Later steps read the missing actions, so each is inferred in its turn.
    means, variances = moments.reshape(2, steps, cases, size)
    segments = replace(segments, inputs=segments.inputs.copy())
    cursor, inputs = unroll.Cursor(network, segments, forecaster.draws), segments.inputs
    for time in range(steps):
        if time:
            inputs[time, :, :-size] = inputs[time - 1, :, size:]
        now = unroll.ForcedSteps(
            cursor.context(time), cursor.memory, segments.labels, segments.states[time], frames
        )
        means[time], variances[time] = solve(forecaster, now)
        inputs[time, :, -size:] = np.where(
            segments.imputed[time], means[time], inputs[time, :, -size:]
        )
        cursor.settle(time, cursor.context(time), frames[time])
    return means, variances


def try_choices(
    forecaster: Forecaster, known: unroll.ForcedSteps, choices: Array, log_prior: Array
) -> tuple[Array, Array]:
    """The mean of a discrete action, and the logits of its `choices`."""
    network, contexts, likelihoods = forecaster.network, known.contexts.copy(), []
    for choice in choices:
        contexts[:, -len(choice) :] = choice
        mean = forecaster.mean(network.step(contexts, known.memories, known.labels))
        errors = np.nan_to_num(known.states - mean)
        if network.coordinates.real:
            terms = -(errors**2) / (forecaster.variance(mean) + 1e-12) / 2
        else:
            terms = np.log((1 - np.abs(errors)).clip(RAREST))
        likelihoods.append(terms.sum(axis=1))
    logits = np.stack(likelihoods, axis=1) + log_prior
    logits -= logits.max(axis=1, keepdims=True)
    weights = np.exp(logits)
    return weights / weights.sum(axis=1, keepdims=True) @ choices, logits


def gauss_newton(
    forecaster: Forecaster,
    known: unroll.ForcedSteps,
    prior: tuple[Array, Array],
    temperature: float = 1.0,
) -> tuple[Array, Array]:
    """The mean and variance of a real action. The states' variances are times `temperature`."""
    network, (centre, std) = forecaster.network, prior
    size, seen, contexts = centre.shape[1], ~np.isnan(known.states), known.contexts.copy()
    identity = network.backend.upload(np.eye(size))

    def forecast(scores: Array) -> Array:
        contexts[:, -size:] = centre + std * scores
        return forecaster.mean(network.step(contexts, known.memories, known.labels))

    scores = network.backend.zeros(len(contexts), size)
    for _ in range(STEPS):
        mean = forecast(scores)
        trust = seen / np.sqrt(temperature * forecaster.variance(mean) + 1e-12)
        jacobian = np.stack(
            [(forecast(scores + NUDGE * unit) - mean) * trust for unit in identity], axis=1
        )
        jacobian /= NUDGE
        covariance = np.linalg.inv(jacobian @ jacobian.transpose(0, 2, 1) + identity)
        pull = (
            jacobian @ (np.nan_to_num(known.states - mean) * trust)[..., None] - scores[..., None]
        )
        scores += (covariance @ pull)[..., 0].clip(-LONGEST_STEP, LONGEST_STEP)
    return centre + std * scores, std**2 * covariance.diagonal(axis1=1, axis2=2)
