"""Systems that move in continuous time. The visible units come first, then the hidden ones."""

from dataclasses import dataclass

import numpy as np

from boltzdyn_kernels.portable import Array

STABLE = 1.9  # the largest ρΔt; from 2 on, Euler's steps grow without bound


def outputs(states: Array, slope: Array, threshold: Array) -> Array:
    """Eq. 40 between −1 and 1: φ(x) = 2 / (1 + exp(−a(x − θ))) − 1."""
    return np.tanh(slope / 2 * (states - threshold))


@dataclass(frozen=True, kw_only=True)
class SigmoidNetwork:
    """dx = (−ρx + ξ + φ(x)W + uU) dt + σ dB: Eq. 37–40, with control inputs u.

    Only the products κρ, κξ and κW can be told from data, so κ is 1.

    Attributes:
        leak, bias, slope, threshold, noise: ρ, ξ, a, θ and σ, each (units,).
        weights, input_weights: W, (units, units), and U, (inputs, units).
    """

    leak: Array
    bias: Array
    weights: Array
    input_weights: Array
    slope: Array
    threshold: Array
    noise: Array

    def drift(self, states: Array, inputs: Array) -> Array:
        lateral = outputs(states, self.slope, self.threshold) @ self.weights
        return self.drive(inputs) + lateral - self.leak * states

    def stiffness(self, states: Array) -> Array:
        """At each of some states, the fastest rate at which a small push fades, grows or turns."""
        gains = self.slope / 2 * (1 - outputs(states, self.slope, self.threshold) ** 2)
        jacobians = gains[..., None] * self.weights - np.diag(self.leak)
        return np.asarray(np.abs(np.linalg.eigvals(jacobians)).max(axis=-1))

    def drive(self, inputs: Array) -> Array:
        return self.bias + inputs @ self.input_weights


@dataclass(frozen=True, kw_only=True)
class Observed:
    """How a system is seen, and where it starts.

    Attributes:
        observation_noise: the standard deviation of what is added to each visible unit.
        initial_mean, initial_covariance: of the Gaussian state in a trajectory's first row.
    """

    observation_noise: Array
    initial_mean: Array
    initial_covariance: Array

    def initial(self, seen: Array) -> tuple[Array, Array]:
        """The first state's mean, and a root R of its covariance RRᵀ, given its observation."""
        mean, covariance = self.initial_mean, self.initial_covariance
        for unit in np.flatnonzero(~np.isnan(seen)):
            gain = covariance[unit] / (covariance[unit, unit] + self.observation_noise[unit] ** 2)
            mean = mean + gain * (seen[unit] - mean[unit])
            covariance = covariance - np.outer(gain, covariance[unit])
        variances, axes = np.linalg.eigh(covariance)
        return mean, axes * np.sqrt(np.maximum(variances, 0)) @ axes.T


@dataclass(frozen=True, kw_only=True)
class ObservedNetwork(SigmoidNetwork, Observed):
    """The Diffusion Network."""


@dataclass(frozen=True, kw_only=True)
class LinearSystem(Observed):
    """dx = (ξ + xW + uU) dt + dB, where B may have any covariance."""

    bias: Array
    weights: Array
    input_weights: Array
    noise_covariance: Array

    def drift(self, states: Array, inputs: Array) -> Array:
        return self.bias + states @ self.weights + inputs @ self.input_weights
