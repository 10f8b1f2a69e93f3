"""Rules that raise a critic's mean score T of the model's samples, along Cov(T, −∂F)."""

import math
from abc import abstractmethod

import numpy as np

from boltzdyn.energy.arrays import log_sum_exp, squared_distances
from boltzdyn.energy.machine import Machine
from boltzdyn.models.static.options import BeamOptions, CriticOptions, WassersteinOptions
from boltzdyn.models.static.rules.chains import PersistentChains
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

SINKHORN_STEPS = 20


class Critic(PersistentChains):
    """The likelihood keeps the share `likelihood_weight` of the objective."""

    options: CriticOptions

    @abstractmethod
    def scores(self, model: Machine, data: Array, samples: Array) -> Array:
        """A column."""

    def contrast(self, model: Machine, data: Array, draws: Draws, step: int) -> None:
        states, share = self.negatives(model, data, draws, step), self.options.likelihood_weight
        scores = self.scores(model, data, states[:, : model.visible])
        model.add_data_gradient(data, share, draws)
        weights = (1 - share) * (scores - scores.mean()) - share
        model.add_gradient(states, weights * (len(data) / len(states)))


class Wasserstein(Critic):
    """Lowers the smoothed cost of moving the samples onto the data (Montavon and others 2016).

    The cost is the Hamming or squared distance, relative to its mean.
    """

    options: WassersteinOptions

    def scores(self, model: Machine, data: Array, samples: Array) -> Array:
        costs = squared_distances(self.backend, samples, data)
        masses = -math.log(len(samples))
        return -potential(costs / (costs.mean() + 1e-9), masses, self.options.smoothing)


def potential(
    costs: Array, log_masses: Array | float, smoothing: float, steps: int = SINKHORN_STEPS
) -> Array:
    """Sinkhorn's potential of the rows: the cost's gradient by their masses; columns are even."""
    rows, affinities = costs[:, :1] * 0, -costs / smoothing
    for _ in range(steps):
        columns = -log_sum_exp(affinities + rows + log_masses, 0)
        rows = math.log(costs.shape[1]) - log_sum_exp(affinities + columns, 1)
    return smoothing * rows


class Beam(Critic):
    """An adversary on the hidden units' means (Fisher, Smith and Walsh 2018)."""

    options: BeamOptions

    def scores(self, model: Machine, data: Array, samples: Array) -> Array:
        features = model.features(np.concatenate([samples, data]))
        return neighbour_scores(self.backend, features, len(samples), self.options.neighbours)


def neighbour_scores(backend: Backend, features: Array, samples: int, neighbours: int) -> Array:
    """For the first rows, twice the share of the other rows among their neighbours, less 1."""
    distances = squared_distances(backend, features[:samples], features)
    np.fill_diagonal(distances, np.inf)
    place = min(neighbours, len(features) - 1) - 1
    near = distances <= np.sort(distances, axis=1)[:, place : place + 1]  # ties all count
    shares = near[:, samples:].sum(axis=1, keepdims=True) / near.sum(axis=1, keepdims=True)
    return (2 * shares - 1).astype(backend.dtype)
