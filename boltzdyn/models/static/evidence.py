"""What is known of some cases, as a machine's chains must heed it.

Each case has the same number of chains, whose states are consecutive rows.
"""

from abc import ABC, abstractmethod

import numpy as np

from boltzdyn.energy.arrays import row_sums
from boltzdyn.energy.units import Units
from boltzdyn.models.static import gaussian
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array


class Evidence(ABC):
    """About one layer of visible units. `origin` is a state that agrees with it."""

    origin: Array

    @abstractmethod
    def mean(self, means: Array) -> Array:
        """The units' means given the evidence, from those given the hidden units alone."""

    @abstractmethod
    def draw(self, means: Array, drawn: Array, draws: Draws) -> Array:
        """Their states given the evidence, from means and draws that do not heed it."""

    @abstractmethod
    def allowed(self, shifts: Array) -> Array:
        """The part of some shifts that keeps what is known exactly."""

    @abstractmethod
    def log_probability(self, units: Units, inputs: Array) -> Array:
        """Of the evidence, for one row of inputs, but for a term that is the same for all."""


class Clamp(Evidence):
    """Some units have known values. `cases` is on the host, with NaN for the others."""

    def __init__(self, backend: Backend, cases: Array, chains: int) -> None:
        self.free = backend.upload(np.isnan(cases).repeat(chains, axis=0), bool)
        self.origin = backend.upload(np.nan_to_num(cases).repeat(chains, axis=0))

    def mean(self, means: Array) -> Array:
        return np.where(self.free, means, self.origin)

    def draw(self, means: Array, drawn: Array, draws: Draws) -> Array:
        return self.mean(drawn)

    def allowed(self, shifts: Array) -> Array:
        return shifts * self.free

    def log_probability(self, units: Units, inputs: Array) -> Array:
        logits = inputs + units.bias
        if not units.is_binary:
            miss = (self.origin - logits) * ~self.free
            return -row_sums(miss * units.to_above(miss)) / 2
        return row_sums((self.origin * logits - np.logaddexp(0, logits)) * ~self.free)


class Measurement(Evidence):
    """Gaussian units are a whitening of values that are known, noisy or missing.

    The states that remain possible are origin + c · basis. In the coordinates c the machine's
    `curvature` is the identity, and the noise adds the energy ½ Σ stiffness · c².

    Args:
        cases, whitening, curvature, noise: on the host. The last holds each column's variance.
    """

    def __init__(
        self,
        backend: Backend,
        cases: Array,
        chains: int,
        whitening: Array,
        curvature: Array,
        noise: Array | float = 0.0,
    ) -> None:
        columns, used, precisions = gaussian.unknowns(cases, noise)
        blocks = gaussian.blocks_of(whitening @ curvature @ whitening.T, columns, used)
        root, stiffness = np.linalg.inv(np.linalg.cholesky(blocks)), precisions
        if precisions.any():
            stiffness, turn = np.linalg.eigh((root * precisions[:, None]) @ root.mT)
            root = turn.mT @ root
        basis = root @ (whitening[columns] * used[..., None])
        origin = gaussian.posterior(cases, whitening @ whitening.T)[0] @ whitening
        stiffness = np.broadcast_to(stiffness.clip(0), (len(cases), columns.shape[1]))
        self.origin, self.stiffness = (
            backend.upload(own.repeat(chains, axis=0)) for own in (origin, stiffness)
        )
        self.basis, self._dual = backend.upload(basis), backend.upload((basis @ curvature).mT)

    def coordinates(self, states: Array) -> Array:
        """Of the nearest possible states."""
        return self._times(states - self.origin, self._dual)

    def states(self, coordinates: Array) -> Array:
        return self.origin + self._times(coordinates, self.basis)

    def gradient(self, gradient: Array, coordinates: Array) -> Array:
        """The whole energy's by the coordinates, from the machine's by the states."""
        return self._times(gradient, self.basis.transpose(0, 2, 1)) + self.stiffness * coordinates

    def mean(self, means: Array) -> Array:
        return self.states(self.coordinates(means) / (1 + self.stiffness))

    def draw(self, means: Array, drawn: Array, draws: Draws) -> Array:
        noise, precision = draws.normal(*self.stiffness.shape), 1 + self.stiffness
        return self.states(self.coordinates(means) / precision + noise / np.sqrt(precision))

    def allowed(self, shifts: Array) -> Array:
        return self._times(self._times(shifts, self._dual), self.basis)

    def log_probability(self, units: Units, inputs: Array) -> Array:
        means = units.mean(inputs)
        coordinates = self.coordinates(means)
        miss = means - self.states(coordinates)
        soft = coordinates**2 * self.stiffness / (1 + self.stiffness)
        return -(row_sums(miss * units.to_above(miss)) + row_sums(soft)) / 2

    @staticmethod
    def _times(rows: Array, matrices: Array) -> Array:
        return (rows.reshape(len(matrices), -1, rows.shape[1]) @ matrices).reshape(len(rows), -1)
