"""The weights of one state-space network, and its runs over segments."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from boltzdyn.models.state_rbm import host
from boltzdyn.models.state_rbm.records import Segments
from boltzdyn_kernels.cpu.state_space import unroll
from boltzdyn_kernels.portable import Array


@dataclass(frozen=True)
class Run:
    """Each row's state before its step, and its outputs. `unroll` describes the derivatives."""

    states: Array
    outputs: Array
    errors: Array  # 0 where the target is unknown
    jacobian: Array
    crossed: Array


@dataclass(frozen=True)
class Network:
    """h = tanh(hidden_weights · [x, u, 1]), and [x′, y] = weights · [x, u, 1, h].

    Attributes:
        gain: in training, x′ is corrected by this times the error of y. For free runs it is 0.
        rectified: whether its units have a smooth max(0, ·) in place of tanh.
    """

    hidden_weights: Array
    weights: Array
    gain: Array
    rectified: bool = False

    @classmethod
    def linear(cls, weights: Array, gain: Array) -> Self:
        return cls(np.zeros((0, weights.shape[1])), weights, gain)

    @property
    def order(self) -> int:
        return len(self.gain)

    @property
    def outputs(self) -> int:
        return len(self.weights) - self.order

    @property
    def hidden(self) -> int:
        return len(self.hidden_weights)

    @property
    def given(self) -> int:
        """The length of [x, u, 1]."""
        return int(self.hidden_weights.shape[1])

    @property
    def flat(self) -> Array:
        return np.concatenate([a.ravel() for a in (self.hidden_weights, self.weights, self.gain)])

    def from_flat(self, values: Array) -> Self:
        """Of the same shape. Without values for the gain, that stays."""
        first, second = self.hidden_weights.size, self.hidden_weights.size + self.weights.size
        return type(self)(
            values[:first].reshape(self.hidden_weights.shape),
            values[first:second].reshape(self.weights.shape),
            values[second:].reshape(self.gain.shape) if len(values) > second else self.gain,
            self.rectified,
        )

    def open_loop(self) -> Self:
        return replace(self, gain=np.zeros_like(self.gain))

    def with_stable_poles(self, first: int = 0, largest: float = 1.0, mirror: bool = False) -> Self:
        """With any larger poles of the linear part moved onto that circle, or mirrored into it.

        The states before the `first` are left alone.
        """
        block = np.s_[first : self.order, first : self.order]
        poles, modes = np.linalg.eig(self.weights[block])
        if (excess := np.abs(poles) / largest).max() <= 1:
            return self
        weights, poles = self.weights.copy(), poles / np.maximum(excess, 1) ** (1 + mirror)
        weights[block] = (modes * poles @ np.linalg.pinv(modes)).real
        return replace(self, weights=weights)

    def grown(self, new_weights: Array, rectified: bool) -> Self:
        """With more hidden units, which have no effect yet."""
        hidden_weights = np.vstack([self.hidden_weights, new_weights])
        weights = np.pad(self.weights, ((0, 0), (0, len(new_weights))))
        return type(self)(hidden_weights, weights, self.gain, rectified)

    def in_basis(self, basis: Array, centre: Array) -> Self:
        """The same system, with the state basis · (x − centre)."""
        order, inverse = self.order, np.linalg.inv(basis)
        hidden_weights, weights = self.hidden_weights.copy(), self.weights.copy()
        for matrix in (hidden_weights, weights):
            matrix[:, self.given - 1] += matrix[:, :order] @ centre
            matrix[:, :order] = matrix[:, :order] @ inverse
        weights[:order, self.given - 1] -= centre
        weights[:order] = basis @ weights[:order]
        return type(self)(hidden_weights, weights, basis @ self.gain, self.rectified)

    def with_offsets(self, decay: Array) -> Self:
        """With a further state for each output, which is added to it and dies away."""
        order, places = self.order, [self.order] * self.outputs
        weights = np.insert(np.insert(self.weights, places, 0, axis=1), places, 0, axis=0)
        weights[order:, order : order + self.outputs] = np.vstack(
            [np.diag(decay), np.eye(self.outputs)]
        )
        gain = np.insert(self.gain, places, 0, axis=0)
        hidden_weights = np.insert(self.hidden_weights, places, 0, axis=1)
        return type(self)(hidden_weights, weights, gain, self.rectified)

    def run(
        self, segments: Segments, starts: Array, width: int = 0, scales: Array | None = None
    ) -> Run:
        """With the first `width` derivatives of each output, times its scale."""
        targets, order, total = segments.targets, self.order, len(self.weights)
        states, outputs = np.empty((len(targets), order)), np.empty(targets.shape)
        jacobian, crossed = np.zeros((*targets.shape, width)), np.zeros((len(starts), order, width))
        host.run(
            unroll,
            *(self.hidden_weights, self.weights, self.rectified, self.gain, starts),
            *(segments.bounds, segments.inputs, targets, states, outputs),
            *(np.ones(self.outputs) if scales is None else scales, jacobian, crossed),
            *(np.empty((2, total, width)), *self.scratch(), self.work()),
        )
        errors = np.where(segments.known, targets - outputs, 0)
        return Run(states, outputs, errors, jacobian, crossed)

    def scratch(self) -> tuple[Array, Array]:
        """For the kernels' derivatives by the state and by the hidden units."""
        return np.empty((len(self.weights), self.order)), np.empty((len(self.weights), self.hidden))

    def work(self, least: int = 0) -> Array:
        return np.empty((3, max(*self.weights.shape, least)))
