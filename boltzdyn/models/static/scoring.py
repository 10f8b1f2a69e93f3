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
from boltzdyn.models.static.modes import Jumps, Modes, can_jump, find_modes
from boltzdyn.models.static.options import LikelihoodOptions
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

# Operations of an exact sum: after every epoch, when `auto` chooses it, and when it is asked for.
CHEAP, QUICK, BEARABLE = 2**23, 2**31, 2**37
SETTLED = 0.05  # the gap between AIS and its reverse, as a share of the likelihood; at least 1 nat
DIRECT_DRAWS = 20  # from the mixture of the modes, for each chain
OUTLYING = 10  # interquartile ranges of the free energy


@dataclass
class LogWeights:
    """Log weights on the host, and the estimates of log Z by method, the one to trust first."""

    values: Array
    partitions: dict[str, Estimate] = field(default_factory=lambda: {"exact": Estimate(0.0)})
    is_bound: bool = False
    of_labels: bool = False  # rather than of the cases, whose units then do not matter

    def likelihood(self, arrange: Callable[[Array], Any]) -> Likelihood:
        """AIS errs high, so its reverse is never reported above it."""
        result, log_partition = None, Estimate(-math.inf)
        for method, own in reversed(self.partitions.items()):
            log_partition = own if own.value > log_partition.value else log_partition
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
            flattering = " The reverse flatters, so both are the lower one." if gap < 0 else ""
            message = (
                f"AIS and its reverse differ by {abs(gap):.1f} nats. Raise steps to settle them."
            )
            warnings.warn(message + flattering, TrainingWarning, stacklevel=4)


def score(
    model: Machine, cases: Cases, options: LikelihoodOptions, modes: Modes | None = None
) -> LogWeights:
    draws = Draws.seeded(model.backend, options.seed)
    if options.method == "pseudo":
        values = over(cases, lambda chunk: log_pseudo_likelihood(model, chunk))
        return LogWeights(values, {"pseudo": Estimate(0.0)})
    partitions = log_partitions(model, cases.subsample(options.chains), draws, options, modes)
    values = over(cases, lambda chunk: partition.log_weight(model, chunk, draws))
    return LogWeights(values, partitions, partition.is_bounded(model))


def over(cases: Cases, function: Callable[[Array], Array]) -> Array:
    """A function that gives a column, of all cases, on the host."""
    parts = [cases.backend.download(function(chunk)) for chunk in cases.chunks()]
    return np.concatenate(parts)[:, 0].astype(float)


def log_partitions(
    model: Machine,
    data: Array,
    draws: Draws,
    options: LikelihoodOptions,
    modes: Modes | None = None,
) -> dict[str, Estimate]:
    """Reverse AIS looks for the model's mass near `data`, and in the training data's `modes`."""
    method, cost, steps = options.method, model.exact_cost(), options.steps
    if method == "unnormalised":
        return {method: Estimate(0.0)}
    if method == "exact" and cost > BEARABLE:
        raise InputError(
            "No layer of this model can be enumerated, so it has no exact likelihood. Use "
            "method='reverse-ais', or at most about 25 binary hidden units."
        )
    if method == "exact" or (method == "auto" and cost <= QUICK):
        return {"exact": Estimate(model.log_partition())}
    states = _ordinary(model, model.complete(data, draws))
    if modes:  # the training data may have modes that these cases lack
        states = np.concatenate([states, Jumps(model, modes).start(len(data) // 2, draws)])
    states = model.sweeps(states, draws, steps // 16 + 1)
    move = Jumps(model, find_modes(model, states)).move if can_jump(model) else None
    base = model.start(options.chains, draws)
    logs, ends = partition.annealing(model, base, draws, partition.schedule(steps), move)
    forward = partition.log_mean(model.base_log_partition() + logs)
    if modes:  # a nearer base, from which a model of a few plain modes needs no annealing at all
        jumps = Jumps(model, modes)
        drawn = (jumps.start(options.chains, draws) for _ in range(DIRECT_DRAWS))
        direct = partition.log_mean(np.concatenate([_log_ratios(model, modes, s) for s in drawn]))
        forward = max(forward, direct, key=lambda estimate: estimate.value)
    if method == "ais":
        return {"ais": forward}
    states = np.concatenate([states, _resampled(model, ends, logs, len(data) // 2)])
    betas = partition.schedule(steps // 4 + 1)[::-1]
    trials = -partition.annealing(model, states, draws, betas, move)[0]
    starts = _resampled(model, states, trials, options.chains)
    reverse = partition.reverse_annealed(model, starts, draws, steps, move)
    if modes:
        starts = _resampled(model, states, _log_ratios(model, modes, states), options.chains)
        logs = _log_ratios(model, modes, model.sweeps(starts, draws, steps // 16 + 1))
        # What N draws have missed has a share of about 1/N of the mixture at most.
        missed = logs.mean() + logs.std() - math.log(DIRECT_DRAWS * options.chains)
        if (value := float(np.logaddexp(forward.value + forward.stderr, missed))) < reverse.value:
            reverse = Estimate(value, forward.stderr)
    return {"reverse-ais": reverse, "ais": forward}


def _log_ratios(model: Machine, modes: Modes, states: Array) -> Array:
    """log exp(−F) / mixture. Over the model's own samples, its mean is at least log Z."""
    download = model.backend.download
    mixture = np.logaddexp.reduce(modes.log_densities(download(states).astype(float)), axis=1)
    return -download(model.free_energy(states))[:, 0] - mixture


def _resampled(model: Machine, states: Array, logs: Array, count: int) -> Array:
    """So many of some states, in proportion to the Z that each has found.

    Reverse AIS errs low only from the model's own samples. From a mode that the model neglects it
    sees too small a Z, so the chains that count start again where trials saw the largest.
    """
    masses = np.exp(logs - logs.max()).cumsum()
    chosen = np.searchsorted(masses, masses[-1] * (np.arange(count) + 0.5) / count)
    return states[model.backend.upload(chosen, np.int64)]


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
