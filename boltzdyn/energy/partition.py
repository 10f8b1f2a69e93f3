"""log Z, and the log of a case's unnormalised probability: the two halves of a likelihood.

Annealed importance sampling (Neal 2001) tends to give too small a Z, and so flatters a model. Run
in reverse from the cases themselves (Burda, Grosse and Salakhutdinov 2015) it tends to give too
large a one. An estimate has settled when the two agree.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from boltzdyn.energy.arrays import row_sums
from boltzdyn.energy.machine import Machine, all_digits
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

MOST_SUMMED = 8  # hidden columns whose states are listed for each case; more give a bound
BOUND_SAMPLES = 8
MOVE_EVERY = 8  # steps

Move = Callable[[Array, Draws, float], Array]  # a further one that keeps the distribution at a β


@dataclass(frozen=True)
class Estimate:
    value: float
    stderr: float = 0.0


def annealed(
    model: Machine, draws: Draws, chains: int, steps: int, move: Move | None = None
) -> Estimate:
    logs, _ = annealing(model, model.start(chains, draws), draws, schedule(steps), move)
    return log_mean(model.base_log_partition() + logs)


def log_mean(logs: Array) -> Estimate:
    """Of importance weights, from their logs."""
    weights = np.exp(logs - logs.max())
    stderr = weights.std(ddof=1) / weights.mean() / math.sqrt(len(logs))
    return Estimate(logs.max() + math.log(weights.mean()), stderr)


def reverse_annealed(
    model: Machine, states: Array, draws: Draws, steps: int, move: Move | None = None
) -> Estimate:
    """A chain from each state. Their logs are averaged, which keeps the estimate on its side."""
    logs, _ = annealing(model, states, draws, schedule(steps)[::-1], move)
    stderr = logs.std(ddof=1) / math.sqrt(len(logs))
    return Estimate(model.base_log_partition() - logs.mean(), stderr)


def schedule(steps: int) -> list[float]:
    """Closer together towards β = 1, where chains mix worst."""
    return [1 - (1 - step / steps) ** 1.5 for step in range(steps + 1)]


def log_weights(model: Machine, states: Array, draws: Draws, betas: Iterable[float]) -> Array:
    return annealing(model, states, draws, betas)[0]


def annealing(
    model: Machine, states: Array, draws: Draws, betas: Iterable[float], move: Move | None = None
) -> tuple[Array, Array]:
    """The chains' log weights, on the host, and their last states."""
    total = model.backend.zeros(len(states), 1, dtype=np.float64)
    for step, (old, new) in enumerate(pairwise(betas)):
        gain, states = model.anneal(states, draws, old, new)
        total += gain
        if move and step % MOVE_EVERY == 0:
            states = move(states, draws, new)
    return model.backend.download(total)[:, 0], states


def is_bounded(model: Machine) -> bool:
    """Whether `log_weight` gives only a lower bound."""
    return model.width - model.visible > MOST_SUMMED


def log_weight(model: Machine, data: Array, draws: Draws) -> Array:
    """log Σ exp(−F) over the hidden columns, or its variational bound under mean field."""
    if model.width == model.visible:
        return -model.free_energy(data)
    states = model.posterior(data)
    hidden = states[:, model.visible :]
    if is_bounded(model):
        probabilities, total = hidden.copy(), entropy(hidden)
        for _ in range(BOUND_SAMPLES):
            hidden[...] = draws.binary(probabilities)
            total -= model.free_energy(states) / BOUND_SAMPLES
        return total
    total = model.backend.zeros(len(data), 1) - np.inf
    for setting in model.backend.upload(np.concatenate([*all_digits([2] * hidden.shape[1])])):
        hidden[...] = setting
        total = np.logaddexp(total, -model.free_energy(states))
    return total


def entropy(probabilities: Array) -> Array:
    """Of independent binary units."""
    kept = probabilities.clip(1e-12, 1 - 1e-7)
    return -row_sums(kept * np.log(kept) + (1 - kept) * np.log1p(-kept))
