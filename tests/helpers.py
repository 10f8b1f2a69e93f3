"""Small models and data for tests."""

import numpy as np

import boltzdyn as bd
from boltzdyn.data.scaling import Scaled, Scaler
from boltzdyn.models.transition.energy import transition_parameters
from boltzdyn.models.transition.options import FactorTrainingOptions, FrbmOptions
from boltzdyn.models.transition.windows import Batch, Transitions
from boltzdyn_kernels.rows import DenseRows

SMALL = {"hidden": 8, "action_factors": 6, "state_factors": 10}


def random_frbm(seed, states=2, actions=1, history=2, state_factors=3, scale=0.6):
    options = FrbmOptions(history=history, hidden=3, action_factors=2, state_factors=state_factors)
    random = np.random.default_rng(seed)
    parameters = transition_parameters(options, FactorTrainingOptions(), states, actions)
    return {name: scale * random.normal(size=p.shape) for name, p in parameters.items()}


def random_cases(seed, theta, cases):
    random = np.random.default_rng(seed)
    names = "context_weights", "action_weights", "state_weights"
    return [random.normal(size=(cases, len(theta[name]))) for name in names]


def as_batch(backend, *arrays):
    return Batch(len(arrays[0]), *(DenseRows(backend.upload(array)) for array in arrays))


def as_transitions(backend, states, actions, history, input_delay=1):
    """In the data's own units."""
    scaled = (Scaled(part, Scaler.fit(part, "values", False, False)) for part in (states, actions))
    return Transitions(backend, *scaled, history, input_delay)


def take_gradients(network):
    return {name: weights.take_gradient().copy() for name, weights in network.weights.items()}


def plant(seed, trajectories=8, steps=40, noise=0.02):
    """A damped oscillator that is pushed through a saturating actuator."""
    random = np.random.default_rng(seed)
    actions = random.uniform(-2, 2, (trajectories, steps, 1))
    states = np.zeros((trajectories, steps, 2))
    states[:, 0] = random.normal(size=(trajectories, 2))
    for step in range(1, steps):
        states[:, step] = states[:, step - 1] @ [[0.8, -0.3], [0.3, 0.8]]
        states[:, step, 1] += np.tanh(actions[:, step - 1, 0])
        states[:, step] += noise * random.normal(size=(trajectories, 2))
    return bd.Trajectories(states, actions)


def wheel(seed, trajectories=40, steps=40):
    """A point on a circle that the action turns: a product of state and action, as in Eq. 13."""
    random = np.random.default_rng(seed)
    actions = random.uniform(-1, 1, (trajectories, steps, 1))
    angles = random.uniform(-np.pi, np.pi, (trajectories, 1, 1)) + actions.cumsum(axis=1) - actions
    return bd.Trajectories(np.dstack([np.cos(angles + k * np.pi / 12) for k in range(12)]), actions)


def moving_dots(seed, trajectories=6, steps=20, width=70):
    """Sparse frames: a few bright pixels on an uneven background."""
    random = np.random.default_rng(seed)
    frames = np.tile(np.linspace(-1, 1, width), (trajectories, steps, 1))
    frames += random.normal(size=frames.shape) * (random.random(frames.shape) < 0.12)
    return bd.Trajectories(frames, random.normal(size=(trajectories, steps, 1)))


def mean_squared(forecast_means, truths):
    return np.nanmean((np.concatenate(forecast_means) - np.concatenate(truths)) ** 2)


def committee(data, delay=1, lags=()):
    """A state-rbm of three unlike members, such as the search gathers."""
    shared = {"input_delay": delay, "lags": lags}
    sizes = (
        {"order": 2, "hidden": 3},
        {"order": 3, "hidden": 2, "units": "rectified"},
        {"order": 2, "hidden": 0},
    )
    members = [bd.create("state-rbm", **own, **shared).fit(data, epochs=4) for own in sizes]
    trained, scales = [own._trained[0] for own in members], np.full(data.widths[0], 0.1)
    for own in trained:  # so that it settles quickly, wherever its brief training ended
        own.member.weights[: own.member.network.order] /= 2
    pooling = {"shares": np.outer([0.5, 0.3, 0.2], np.ones(data.widths[0])), "scales": scales}
    rails = {"rails": np.outer([-1.0, 1.2], np.ones(data.widths[0]))} if lags else {}
    return members[0].gather(data, trained, pooling | rails)
