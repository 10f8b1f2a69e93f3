"""A trained network with its noise, and its extended Kalman filter."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from boltzdyn.core.dynamics import Belief
from boltzdyn.models.state_rbm import host
from boltzdyn.models.state_rbm.network import Network
from boltzdyn.storage import check_shapes
from boltzdyn_kernels.cpu import state_filter as kernel
from boltzdyn_kernels.cpu.state_space import unroll
from boltzdyn_kernels.portable import Array

DRAWS = 16
FORGETTING = 0.9  # at each row, of the evidence for a guess; the first rows say least
WIDEST, WIDEST_LINEAR = 25.0, 1e12  # variances of a state, which had 1 in training


@dataclass(frozen=True)
class Filtered:
    """Of the guess that was best before each row.

    Attributes:
        found: (5, cases, rows, outputs), as the kernel names them.
        states: (cases, rows, order + outputs), the mean of [x′, y] after each row.
    """

    belief: Belief
    found: Array
    states: Array


@dataclass(frozen=True)
class Member:
    """A belief holds a Gaussian for each guess of the first state, along its second axis.

    A filter that starts far from the truth may never find it, so several start side by side.

    Attributes:
        noise: the covariance that each step adds to [x′, y].
        hidden_draws, draws: random errors of the two sets of weights, along the last axis.
        guesses, spreads: means and covariances of the first state.
    """

    hidden_weights: Array
    weights: Array
    noise: Array
    hidden_draws: Array
    draws: Array
    guesses: Array
    spreads: Array
    rectified: bool = False

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], inputs: int, outputs: int) -> Self:
        (count, order), hidden = arrays["guesses"].shape, len(arrays["hidden_weights"])
        if not count * order:
            raise ValueError("a member of it has no state")
        first, second = (hidden, order + inputs + 1), (order + outputs, order + inputs + 1 + hidden)
        shapes: dict[str, tuple[int, ...]] = {
            "hidden_weights": first,
            "weights": second,
            "noise": (order + outputs,) * 2,
            "hidden_draws": (*first, DRAWS),
            "draws": (*second, DRAWS),
            "guesses": (count, order),
            "spreads": (count, order, order),
            "rectified": (),
        }
        check_shapes(arrays, shapes)
        own = {name: np.array(array, float) for name, array in arrays.items()}
        return cls(rectified=bool(own.pop("rectified")), **own)

    def stored(self) -> dict[str, Array]:
        return {field.name: np.asarray(getattr(self, field.name), float) for field in fields(self)}

    @cached_property
    def network(self) -> Network:
        order = self.guesses.shape[1]
        gain = np.zeros((order, len(self.weights) - order))
        return Network(self.hidden_weights, self.weights, gain, self.rectified)

    def first_belief(self, cases: int) -> Belief:
        count, order = self.guesses.shape
        return {
            "mean": np.tile(self.guesses, (cases, 1, 1)),
            "covariance": np.tile(self.spreads, (cases, 1, 1, 1)),
            "shifts": np.zeros((cases, count, order, DRAWS)),
            "evidence": np.zeros((cases, count)),
        }

    def with_unknown_inputs(self) -> Self:
        """For rows whose inputs were not recorded, and may have been anything usual."""
        effect = self.weights[:, self.network.order : self.network.given - 1]
        return replace(self, noise=self.noise + effect @ effect.T)

    def filter(
        self, belief: Belief, inputs: Array, observations: Array, trace: Array | None = None
    ) -> Filtered:
        """Over (cases, rows, …) arrays."""
        (cases, count), rows, network = belief["evidence"].shape, inputs.shape[1], self.network
        order, total, runs = network.order, len(self.weights), cases * count
        after = {name: np.array(array, order="C") for name, array in belief.items()}
        gaussians = [after[name] for name in ("mean", "covariance", "shifts")]
        inputs, observations = (
            a.repeat(count, axis=0).astype(float) for a in (inputs, observations)
        )
        found, states = np.empty((5, runs, rows, network.outputs)), np.empty((runs, rows, total))
        host.run(
            kernel.filter_rows,
            *(self.hidden_weights, self.weights, self.rectified),
            *(self.noise, self.hidden_draws, self.draws),
            WIDEST if network.hidden else WIDEST_LINEAR,
            *(array.reshape(runs, *array.shape[2:]) for array in gaussians),
            *(inputs, observations, found, states, np.zeros((0, 0, 0)) if trace is None else trace),
            *network.scratch(),
            *(np.empty((order, total)), np.empty((total, total)), np.empty((total, DRAWS))),
            network.work(DRAWS),
        )
        if count == 1:
            return Filtered(after, found, states)
        variances = found[kernel.NEXT_NOISE]
        squares = (observations - found[kernel.NEXT_MEAN]) ** 2 / variances
        terms = -0.5 * np.log(variances) - 2.5 * np.log1p(squares / 4)  # Student's, for safety
        by_row, leaders = terms.reshape(cases, count, rows, -1), np.empty((cases, rows), int)
        seen, by_row = ~np.isnan(by_row).all(axis=3), np.nansum(by_row, axis=3)
        for row in range(rows):
            leaders[:, row] = after["evidence"].argmax(axis=1)
            after["evidence"] *= np.where(seen[..., row], FORGETTING, 1)
            after["evidence"] += by_row[..., row]
        chosen = count * np.arange(cases)[:, None] + leaders, np.arange(rows)
        return Filtered(after, found[:, *chosen], states[chosen])

    def free_means(self, starts: Array, inputs: Array) -> Array:
        """The outputs alone, for (cases, order) states and (cases, rows, …) inputs."""
        (cases, rows, width), network = inputs.shape, self.network
        outputs, order = np.empty((cases * rows, network.outputs)), network.order
        nothing = np.empty((0, 0, 0))
        host.run(
            unroll,
            *(self.hidden_weights, self.weights, self.rectified, network.gain),
            *(starts, rows * np.arange(cases + 1)),
            inputs.reshape(cases * rows, width).astype(float, copy=False),
            *(np.full(outputs.shape, np.nan), np.empty((cases * rows, order)), outputs),
            *(np.ones(network.outputs), nothing, nothing, np.empty((2, len(self.weights), 0))),
            *(*network.scratch(), network.work()),
        )
        return outputs.reshape(cases, rows, network.outputs)

    def smoothed(self, belief: Belief, inputs: Array, observations: Array) -> Array:
        """One case's (rows, outputs), each given all the rows."""
        order = self.network.order
        trace = np.zeros((len(inputs), len(self.weights) + 1, order))
        states = self.filter(best(belief), inputs[None], observations[None], trace).states[0]
        host.run(kernel.smooth, trace, states, np.zeros((2, order)))
        return states[:, order:]


def best(belief: Belief, evidence: Array | None = None) -> Belief:
    """With only the guess that has the most evidence."""
    evidence = belief["evidence"] if evidence is None else evidence
    if evidence.shape[1] == 1:
        return belief
    chosen = np.arange(len(evidence))[:, None], evidence.argmax(axis=1)[:, None]
    return {name: array[chosen] for name, array in belief.items()}
