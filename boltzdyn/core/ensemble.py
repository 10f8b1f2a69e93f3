"""The dynamics of a model that reads a window of the past, and perhaps a memory.

While all states are known, a belief has one copy of its window. At the first missing value it
splits into an ensemble, which carries the uncertainty on until the window is known again.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from boltzdyn.core.calibration import Calibration
from boltzdyn.core.dynamics import Belief, Dynamics, Prediction, step_random
from boltzdyn_kernels.portable import Array

COPIED = "states", "memory"  # the parts of a belief whose second axis counts its copies


@dataclass(frozen=True)
class Sampling:
    """How free runs are drawn.

    Attributes:
        bounds: on the states that are fed back.
        independent: whether each case has its own noise. Otherwise all share the first's, so that
            plans are compared on equal terms.
    """

    calibration: Calibration
    bounds: tuple[Array, Array]
    samples: int
    seed: int
    independent: bool = False


class Ensemble(Dynamics):
    """By default its first copy runs without noise and gives the mean; the others scatter round it.

    A belief holds `states` (cases, copies, history, columns), `inputs` (cases, lags, actions),
    the history's `clock`, and perhaps `memory` (cases, copies, units).
    """

    def __init__(self, sampling: Sampling) -> None:
        self.sampling = sampling

    @abstractmethod
    def forward(self, belief: Belief) -> tuple[Array, Prediction]:
        """Each copy's next mean, and the prediction of them all."""

    def draw(self, belief: Belief, states: Array) -> Array:
        """Values for what is missing of some states, (cases, copies, columns)."""
        sampling, means = self.sampling, belief["next"]
        cases, _, size = means.shape
        shape = cases if sampling.independent else 1, sampling.samples, size
        noise = step_random(belief).standard_normal(shape, np.float32)
        return means + belief["std"][:, None] * np.pad(noise, ((0, 0), (1, 0), (0, 0)))

    def remember(self, belief: Belief, states: Array) -> Belief:
        """The memory after each copy has read its state."""
        return {}

    def step(self, belief: Belief, inputs: Array, elapsed: Array) -> tuple[Belief, Prediction]:
        belief = belief | {"inputs": _slid(belief["inputs"], inputs), "row": belief["row"] + 1}
        means, prediction = self.forward(belief)
        own = Prediction(prediction.mean, prediction.variance, prediction.leverage)
        std = np.sqrt(self.sampling.calibration.variance(own), dtype=np.float32)
        return belief | {"next": means, "std": std}, prediction

    def observe(self, belief: Belief, states: Array) -> Belief:
        missing, copies = np.isnan(states)[:, None], belief["states"].shape[1]
        if missing.any():
            drawn = self.draw(belief, states).clip(*self.sampling.bounds)
            values = np.where(missing, drawn, states[:, None])
            belief = belief | _copied(belief, values.shape[1] // copies)
        else:
            values = states[:, None].repeat(copies, axis=1)
        belief = belief | self.remember(belief, values)
        belief["states"] = _slid(belief["states"], values)
        own = {name: belief[name] for name in COPIED if name in belief}
        if not missing.any() and all((a == a[:, :1]).all() for a in own.values()):
            belief |= {name: a[:, :1] for name, a in own.items()}
        return belief


def scatter(means: Array) -> Array:
    """The variance of the other copies about the first, over the axis before the last."""
    others = means[..., 1:, :] - means[..., :1, :]
    return (others**2).sum(axis=-2) / max(others.shape[-2], 1)


def _copied(belief: Belief, times: int) -> Belief:
    return {n: belief[n].repeat(times, axis=1) for n in COPIED if n in belief and times > 1}


def _slid(window: Array, newest: Array) -> Array:
    """A window along the axis before the last, which may be empty."""
    return np.concatenate([window, newest[..., None, :]], axis=-2, dtype=np.float32)[..., 1:, :]
