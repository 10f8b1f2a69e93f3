"""What a model of motion implements, and the free runs and forecasts that follow from that.

All is on the host and in the model's units. The first axis of every array counts the cases of a
batch. An input is an action in the row of the first state that it affects.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from boltzdyn_kernels.free_runs import WindowWeights
from boltzdyn_kernels.portable import Array

Belief = dict[str, Array]  # a window, a memory, a Gaussian or particles; never changed in place


@dataclass(frozen=True)
class History:
    """The first rows of some trajectories.

    Attributes:
        states: (cases, rows, states), NaN where missing.
        inputs: (cases, rows, actions), without gaps.
        intervals: (cases, rows), the time before each row, in usual steps.
        labels: (cases, classes), the share of each class.
        seed: of whatever is drawn from here on.
    """

    states: Array
    inputs: Array
    intervals: Array
    labels: Array
    seed: int = 0

    @property
    def clock(self) -> Belief:
        """The part of a belief that `step_random` reads: the seed, and the last row's number."""
        cases, rows, _ = self.states.shape
        return {"seed": np.full(cases, self.seed, np.uint64), "row": np.full(cases, rows - 1)}


@dataclass(frozen=True)
class Prediction:
    """A mean, and the sources from which a `Calibration` makes its variance.

    Attributes:
        variance: the model's own. With a `leverage`, it is only the hidden units' share.
        leverage: how far the inputs' features lie from those of the training data; a column.
        scatter: what the uncertainty of earlier states adds, if `variance` does not hold that.
        logits: of a discrete action's choices, before calibration.
    """

    mean: Array
    variance: Array
    leverage: Array | None = None
    scatter: Array | None = None
    logits: Array | None = None

    @classmethod
    def joined(cls, parts: Sequence[Self], axis: int | None = None) -> Self:
        """Stacked along a new axis, or else end to end."""

        def join(name: str) -> Array | None:
            arrays = [getattr(part, name) for part in parts]
            if arrays[0] is None:
                return None
            return np.concatenate(arrays) if axis is None else np.stack(arrays, axis)

        return cls(**{field.name: join(field.name) for field in fields(cls)})  # type: ignore[arg-type]

    def padded(self, before: int, rows: int | None = None) -> Self:
        """With NaN in so many rows before its own, and after them up to a length."""
        widths = (before, (rows or before + len(self.mean)) - before - len(self.mean)), (0, 0)
        parts = ((name, a) for name, a in vars(self).items() if a is not None)
        return type(self)(**{n: np.pad(a, widths, constant_values=np.nan) for n, a in parts})

    def __getitem__(self, index: object) -> Self:
        parts = vars(self).items()
        return type(self)(**{name: a[index] for name, a in parts if a is not None})


@dataclass(frozen=True)
class WindowModel:
    """A mean that is a small function of the window, with a constant own `variance`."""

    weights: WindowWeights
    variance: Array


class Dynamics(ABC):
    """Calls of `step` and `observe` alternate. A free run observes nothing but NaN."""

    batch = 1  # how many trajectories with different labels it takes at once

    @abstractmethod
    def start(self, history: History) -> Belief:
        """What is known after the history's last row."""

    @abstractmethod
    def step(self, belief: Belief, inputs: Array, elapsed: Array) -> tuple[Belief, Prediction]:
        """Move on by one row, under (cases, actions) inputs and for (cases,) usual steps."""

    @abstractmethod
    def observe(self, belief: Belief, states: Array) -> Belief:
        """Correct a belief by what was then measured, (cases, states). NaN is missing."""

    def unobserved(self, belief: Belief, prediction: Prediction) -> Prediction:
        """The result of a step as a free run reports it, if that differs."""
        return prediction

    def free_run(self, belief: Belief, inputs: Array, elapsed: Array) -> Prediction:
        """Under (cases, rows, …) inputs, without an observation."""
        return follow(self, belief, inputs, elapsed)[1]

    def coast(self, belief: Belief, inputs: Array) -> tuple[Belief, Array]:
        """One usual step of a free run without noise: the belief after it, and the mean."""
        belief, prediction = self.step(belief, inputs, np.ones(len(inputs)))
        return self.observe(belief, prediction.mean * np.nan), prediction.mean

    def free_means(self, belief: Belief, inputs: Array) -> Array:
        """For a planner: the means of free runs in usual steps, all from a belief of one case."""
        return self.free_run(repeated(belief, len(inputs)), inputs, np.ones(inputs.shape[:2])).mean

    def advance(self, belief: Belief, inputs: Array, states: Array) -> Belief:
        """A usual step and then its observation, which has no gaps."""
        return self.observe(self.step(belief, inputs, np.ones(len(inputs)))[0], states)

    def window_model(self) -> WindowModel | None:
        """Its step as a kernel can take it, if its beliefs are an `Ensemble`'s, without memory."""
        return None


def follow(
    dynamics: Dynamics, belief: Belief, inputs: Array, elapsed: Array, states: Array | None = None
) -> tuple[Belief, Prediction]:
    """Step through (cases, rows, …) inputs, observing any states: (cases, rows, …) predictions."""
    predictions = []
    for row in range(inputs.shape[1]):
        belief, prediction = dynamics.step(belief, inputs[:, row], elapsed[:, row])
        if states is None:
            prediction, seen = dynamics.unobserved(belief, prediction), prediction.mean * np.nan
        else:
            seen = states[:, row]
        belief = dynamics.observe(belief, seen)
        predictions.append(prediction)
    return belief, Prediction.joined(predictions, axis=1)


def repeated(belief: Belief, times: int) -> Belief:
    return {name: array.repeat(times, axis=0) for name, array in belief.items()}


def step_random(belief: Belief, stream: int = 0) -> np.random.Generator:
    """Draws that depend on the seed and the row alone, so that a rollout disturbs no later step."""
    counter = [0, 0, belief["row"][0], stream]
    return np.random.Generator(np.random.Philox(key=int(belief["seed"][0]), counter=counter))
