"""The log-likelihoods of a machine's cases, by whichever estimator is asked for or affordable."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from boltzdyn.core.likelihood import Likelihood
from boltzdyn.energy import arrays, partition
from boltzdyn.energy.machine import Machine
from boltzdyn.energy.partition import Estimate
from boltzdyn.errors import InputError, TrainingWarning
from boltzdyn.models.static.cases import Cases
from boltzdyn.models.static.options import LikelihoodOptions
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

# Operations of an exact sum: after every epoch, when `auto` chooses it, and when it is asked for.
CHEAP, QUICK, BEARABLE = 2**23, 2**31, 2**37
SETTLED = 0.05  # the gap between AIS and its reverse, as a share of the likelihood; at least 1 nat
OUTLYING = 10  # interquartile ranges of the free energy


@dataclass
class LogWeights:
    """Log weights on the host, and the estimates of log Z by method, the one to trust first."""

    values: Array
    partitions: dict[str, Estimate] = field(default_factory=lambda: {"exact": Estimate(0.0)})
    is_bound: bool = False
    of_labels: bool = False  # rather than of the cases, whose units then do not matter

    def likelihood(self, arrange: Callable[[Array], Any]) -> Likelihood:
        result = None
        for method, log_partition in reversed(self.partitions.items()):
            values = arrange(self.values - log_partition.value)
            name = f"{method}-bound" if self.is_bound else method
            result = Likelihood.of(values, name, log_partition.stderr, result)
        assert result is not None
        if len(self.partitions) == 2:
            self._warn_if_unsettled(*self.partitions.values())
        return result

    def _warn_if_unsettled(self, reverse: Estimate, forward: Estimate) -> None:
        """Judged in the model's own units, and by a typical case."""
        gap, noise = reverse.value - forward.value, math.hypot(reverse.stderr, forward.stderr)
        size = abs(float(np.median(self.values)) - reverse.value)
        if not -max(0.5, 3 * noise) <= gap <= max(1.0, SETTLED * size):
            flattering = " Here it is the reverse that flatters." if gap < 0 else ""
            message = (
                f"AIS and its reverse differ by {abs(gap):.1f} nats. Raise steps to settle them."
            )
            warnings.warn(message + flattering, TrainingWarning, stacklevel=4)


def score(model: Machine, cases: Cases, options: LikelihoodOptions) -> LogWeights:
    draws = Draws.seeded(model.backend, options.seed)
    if options.method == "pseudo":
        values = over(cases, lambda chunk: log_pseudo_likelihood(model, chunk))
        return LogWeights(values, {"pseudo": Estimate(0.0)})
    partitions = log_partitions(model, cases.subsample(options.chains), draws, options)
    values = over(cases, lambda chunk: partition.log_weight(model, chunk, draws))
    return LogWeights(values, partitions, partition.is_bounded(model))


def over(cases: Cases, function: Callable[[Array], Array]) -> Array:
    """A function that gives a column, of all cases, on the host."""
    parts = [cases.backend.download(function(chunk)) for chunk in cases.chunks()]
    return np.concatenate(parts)[:, 0].astype(float)


def log_partitions(
    model: Machine, data: Array, draws: Draws, options: LikelihoodOptions
) -> dict[str, Estimate]:
    """Reverse AIS starts from `data`."""
    method, cost = options.method, model.exact_cost()
    if method == "exact" and cost > BEARABLE:
        raise InputError(
            "No layer of this model can be enumerated, so it has no exact likelihood. Use "
            "method='reverse-ais', or at most about 25 binary hidden units."
        )
    if method == "exact" or (method == "auto" and cost <= QUICK):
        return {"exact": Estimate(model.log_partition())}
    forward = {"ais": partition.annealed(model, draws, options.chains, options.steps)}
    if method == "ais":
        return forward
    states = _ordinary(model, model.complete(data, draws))
    return {
        "reverse-ais": partition.reverse_annealed(model, states, draws, options.steps)
    } | forward


def _ordinary(model: Machine, states: Array) -> Array:
    """Without outliers, whose chains would change log Z, and so the likelihood of every case."""
    energies = model.backend.download(model.free_energy(states))[:, 0]
    low, high = np.quantile(energies, [0.25, 0.75])
    kept = np.flatnonzero(energies <= high + OUTLYING * (high - low) + 1)
    return states[model.backend.upload(np.resize(kept, len(states)), np.int64)]


def log_pseudo_likelihood(model: Machine, data: Array) -> Array:
    """Σ log p(bit | all other bits)."""
    if not model.is_binary or model.width > model.visible:
        raise InputError("A pseudo-likelihood needs binary units, and hidden ones that sum out.")
    return -arrays.row_sums(arrays.softplus(model.backend, -model.flip_gaps(data)))


def progress(model: Machine, data: Array, has_energy: bool) -> dict[str, float]:
    """What can be afforded after every epoch, in the model's own units.

    The score is the exact likelihood if possible, and else the error of one sweep from the data.
    """
    draws = Draws.seeded(model.backend, 0)
    echo = model.sweep(model.complete(data, draws), draws)[:, : model.visible]
    error = float(((echo - data) ** 2).sum()) / len(data)
    if not has_energy or model.exact_cost() > CHEAP:
        return {"reconstruction_error": error, "validation_score": error}
    mean = float(partition.log_weight(model, data, draws).mean()) - model.log_partition()
    name = "likelihood_bound" if partition.is_bounded(model) else "log_likelihood"
    return {"reconstruction_error": error, name: mean, "validation_score": -mean}
