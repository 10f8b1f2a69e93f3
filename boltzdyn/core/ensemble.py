"""The dynamics of a model that reads a window of the past, and perhaps a memory.

While all states are known, a belief has one copy of its window. At the first missing value it
splits into an ensemble, which carries the uncertainty on until the window is known again.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from boltzdyn.core.calibration import Calibration
from boltzdyn.core.dynamics import Belief, Dynamics, Prediction, repeated, step_random
from boltzdyn_kernels.portable import Array

NOISE_AT_ONCE = 2**12  # values for each case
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

    def __init__(self, sampling: Sampling, dtype: DTypeLike = np.float32) -> None:
        self.sampling, self.dtype = sampling, dtype
        self._drawn: tuple[object, Array] = None, np.empty(0)

    @abstractmethod
    def forward(self, belief: Belief) -> tuple[Array, Prediction]:
        """Each copy's next mean, and the prediction of them all."""

    def noiseless(self, belief: Belief) -> Array:
        """The first copy's next mean, found without drawing."""
        return self.forward(belief)[1].mean

    def draw(self, belief: Belief, states: Array) -> Array:
        """Values for what is missing of some states, (cases, copies, columns)."""
        return belief["next"] + belief["std"][:, None] * self._noise(belief, belief["row"][0])

    def remember(self, belief: Belief, states: Array) -> Belief:
        """The memory after each copy has read its state."""
        return {}

    def step(self, belief: Belief, inputs: Array, elapsed: Array) -> tuple[Belief, Prediction]:
        belief = self._given(belief, inputs)
        means, prediction = self.forward(belief)
        own = Prediction(prediction.mean, prediction.variance, prediction.leverage)
        std = np.sqrt(self.sampling.calibration.variance(own), dtype=self.dtype)
        return belief | {"next": means, "std": std}, prediction

    def observe(self, belief: Belief, states: Array) -> Belief:
        missing, copies = np.isnan(states)[:, None], belief["states"].shape[1]
        if has_gaps := missing.any():
            low, high = self.sampling.bounds
            drawn = np.minimum(np.maximum(self.draw(belief, states), low), high)
            values = np.where(missing, drawn, states[:, None])
            if values.shape[1] > copies:
                belief = belief | {n: a.repeat(values.shape[1], 1) for n, a in _copied(belief)}
        else:
            values = states[:, None].repeat(copies, axis=1)
        belief = belief | self.remember(belief, values)
        belief["states"] = _slid(belief["states"], values, self.dtype)
        if not has_gaps and copies > 1 and all((a == a[:, :1]).all() for _, a in _copied(belief)):
            belief |= {name: a[:, :1] for name, a in _copied(belief)}
        return belief

    def coast(self, belief: Belief, inputs: Array) -> tuple[Belief, Array]:
        mean = self.noiseless(belief := self._given(belief, inputs))
        return self.observe(belief, mean), mean

    def _given(self, belief: Belief, inputs: Array) -> Belief:
        window = _slid(belief["inputs"], inputs, self.dtype)
        return belief | {"inputs": window, "row": belief["row"] + 1}

    def free_means(self, belief: Belief, inputs: Array) -> Array:
        first = belief | {name: part[:, :1] for name, part in _copied(belief)}
        belief, means = repeated(first, len(inputs)), []
        for row in range(inputs.shape[1]):
            belief = self._given(belief, inputs[:, row])
            means.append(self.noiseless(belief).clip(*self.sampling.bounds))
            belief = self.observe(belief, means[-1])
        return np.stack(means, axis=1)

    def advance(self, belief: Belief, inputs: Array, states: Array) -> Belief:
        return self.observe(self._given(belief, inputs), states)

    def _noise(self, belief: Belief, row: int) -> Array:
        """A row's standard normals, (cases, copies, columns). Several rows are drawn at once."""
        samples, (cases, _, _, size) = self.sampling.samples, belief["states"].shape
        rows, cases = (
            max(NOISE_AT_ONCE // (samples * size), 1),
            cases if self.sampling.independent else 1,
        )
        block, row = divmod(int(row), rows)
        if (key := (belief["seed"][0], block, cases)) != self._drawn[0]:
            random = step_random({"seed": belief["seed"], "row": np.array([block])})
            noise = np.zeros((cases, rows, 1 + samples, size), np.float32)
            noise[:, :, 1:] = random.standard_normal((cases, rows, samples, size), np.float32)
            self._drawn = key, noise
        return self._drawn[1][:, row]


def scatter(means: Array) -> Array:
    """The variance of the other copies about the first, over the axis before the last."""
    others = means[..., 1:, :] - means[..., :1, :]
    return (others**2).sum(axis=-2) / max(others.shape[-2], 1)


def _copied(belief: Belief) -> list[tuple[str, Array]]:
    return [(name, belief[name]) for name in COPIED if name in belief]


def _slid(window: Array, newest: Array, dtype: DTypeLike) -> Array:
    """A window along the axis before the last, which may be empty."""
    return np.concatenate([window, newest[..., None, :]], axis=-2, dtype=dtype)[..., 1:, :]
