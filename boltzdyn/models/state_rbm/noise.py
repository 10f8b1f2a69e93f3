"""From a trained network to a member of a committee: its noise, and the doubt in its weights."""

from contextlib import suppress

import numpy as np

from boltzdyn.models.state_rbm.learner import Learner, Objective
from boltzdyn.models.state_rbm.levenberg import (
    SMALLEST_ERROR,
    LevenbergMarquardt,
    Prior,
    root_mean_squares,
)
from boltzdyn.models.state_rbm.member import DRAWS, Member
from boltzdyn.models.state_rbm.network import Network
from boltzdyn.models.state_rbm.records import Records, Segments
from boltzdyn.models.state_rbm.subspace import Regression
from boltzdyn_kernels.portable import Array

NOISE_VALUES, NOISE_STEPS = 2000, 6
SLOWEST_DECAY = 0.995
STATE_NOISE = 1e-3  # of the one-step errors' variance, so that the filter never stops listening
SPREAD = 0.25  # of the states' covariance, round each guess of the first state


def finished(learner: Learner, random: np.random.Generator) -> Member:
    network, segments = learner.network, learner.segments
    errors = network.run(segments, learner.starts).errors
    draws, covariance = _draws(learner, random), _covariance(learner.states)
    guesses = np.vstack([learner.states.mean(axis=0), *(learner.guesses if network.hidden else ())])
    spreads = np.stack([covariance] + [SPREAD * covariance] * (len(guesses) - 1))
    if learner.objective.horizon == 1:
        return _member(network, draws, _noise(network.gain, errors, segments), guesses, spreads)

    # What free runs leave is mostly slow, and is followed as an offset on each output.
    sizes, outputs = root_mean_squares(errors, segments), network.outputs
    decay = (np.sum(errors[1:] * errors[:-1], axis=0) / (len(errors) * sizes**2)).clip(
        0, SLOWEST_DECAY
    )
    predictor, errors, some = _predictor(learner, decay)
    wider = np.pad(spreads, ((0, 0), (0, outputs), (0, outputs)))
    wider[:, network.order :, network.order :] = np.diag((decay * sizes) ** 2)
    draws = [_without_offsets(draw.with_offsets(0 * decay), network.order) for draw in draws]
    noise = _noise(predictor.gain, errors, some)
    return _member(predictor, draws, noise, np.pad(guesses, ((0, 0), (0, outputs))), wider)


def autoregression(
    records: Records, order: int, oldest_input: bool, most_rows: int, random: np.random.Generator
) -> tuple[Learner, Member]:
    """ARX by least squares, as a network."""
    segments = records.segments(0, most_rows)
    arx = Regression.of(segments, order, oldest_input)
    network, sizes = arx.realised(arx.weights), np.sqrt(np.mean(arx.errors**2, axis=0))
    draws = []
    for _ in range(DRAWS):
        change = 1e-4 * sizes[:, None] * (random.normal(size=arx.weights.shape) @ arx.root.T)
        draws.append(
            network.from_flat((arx.realised(arx.weights + change).flat - network.flat) * 1e4)
        )
    learner = Learner.of(network, Objective(horizon=1, stable=False), segments)
    noise = _joint(network.gain, _covariance(arx.errors, centred=False), 0.0)
    states = learner.states[arx.rows]  # the earlier ones still show a start that was fitted
    first = states.mean(axis=0)[None], _covariance(states)[None]
    return learner, _member(network, draws, noise, *first)


def _member(
    network: Network, draws: list[Network], noise: Array, guesses: Array, spreads: Array
) -> Member:
    hidden_draws = np.stack([draw.hidden_weights for draw in draws], axis=-1)
    other_draws = np.stack([draw.weights for draw in draws], axis=-1)
    arrays = network.hidden_weights, network.weights, noise, hidden_draws, other_draws
    return Member(*arrays, guesses, spreads, network.rectified)


def _predictor(learner: Learner, decay: Array) -> tuple[Network, Array, Segments]:
    """The network with offsets, and the gain that predicts one step best; and its errors."""
    order, outputs = learner.network.order, learner.network.outputs
    some = learner.on(learner.segments.records, NOISE_VALUES // outputs)
    network = learner.network.with_offsets(decay)
    network.gain[order:] = np.diag(decay)
    scale = network.from_flat(np.zeros(network.flat.shape))
    scale.gain[learner.objective.integrators :] = 1
    prior = Prior(network.flat, scale.flat, np.ones(network.flat.shape))
    starts = np.pad(some.starts, ((0, 0), (0, outputs)))
    optimiser = LevenbergMarquardt(network, starts, some.segments, prior)
    optimiser.converge(NOISE_STEPS, 1.0)
    return optimiser.network, optimiser.run.errors, some.segments


def _without_offsets(draw: Network, order: int) -> Network:
    draw.weights[:, order : draw.order] = 0
    return draw


def _draws(learner: Learner, random: np.random.Generator) -> list[Network]:
    """Errors of the weights, from the Gaussian that the normal equations imply (Laplace's)."""
    at, network = learner.optimiser().equations(), learner.network
    root = np.eye(len(at.free))  # if its runs are chaotic, only the prior speaks
    with suppress(np.linalg.LinAlgError):
        if at.is_sound:
            sizes = np.sqrt(at.gram.diagonal() + at.precision)
            values, axes = np.linalg.eigh(at.reduced(0.0)[0] / np.outer(sizes, sizes))
            root = axes / np.sqrt(values.clip(1e-14)) / sizes[:, None]
    changes = np.zeros((DRAWS, len(network.flat)))
    normal = random.normal(size=(DRAWS, len(root)))
    changes[:, at.free] = np.nan_to_num(normal @ root.T * at.scale)
    if not learner.objective.integrators:
        # A change of the state's basis is no doubt, but would pass for one while a filter starts.
        turns = _changes_of_basis(network)[:, at.free] / at.scale
        scaled = changes[:, at.free] / at.scale
        changes[:, at.free] -= np.linalg.lstsq(turns.T, scaled.T, 1e-9)[0].T @ turns * at.scale
    return [network.from_flat(change) for change in changes]


def _changes_of_basis(network: Network) -> Array:
    """The derivatives of the flat weights by each entry of the state's basis and centre."""
    order, step, rows = network.order, 1e-5, []
    for change in step * np.eye(order * (order + 1)).reshape(-1, order, order + 1):
        ends = (np.eye(order, order + 1) + side * change for side in (1, -1))
        up, down = (network.in_basis(end[:, :-1], end[:, -1]).flat for end in ends)
        rows.append((up - down) / (2 * step))
    return np.array(rows)


def _noise(gain: Array, errors: Array, segments: Segments) -> Array:
    factors = np.sqrt(len(errors) / np.maximum(segments.known.sum(axis=0), 1))
    return _joint(gain, _covariance(errors * factors, centred=False), STATE_NOISE)


def _joint(gain: Array, covariance: Array, share: float) -> Array:
    """Of [x′, y], which the same errors drive."""
    effect, order = np.vstack([gain, np.eye(len(covariance))]), len(gain)
    noise = effect @ covariance @ effect.T
    noise[:order, :order] += share * covariance.diagonal().min() * np.eye(order)
    return np.asarray(noise)


def _covariance(values: Array, centred: bool = True) -> Array:
    values = values - centred * values.mean(axis=0)
    covariance = values.T @ values / len(values)
    return np.asarray(
        covariance + np.diag(1e-6 * covariance.diagonal() + (10 * SMALLEST_ERROR) ** 2)
    )
