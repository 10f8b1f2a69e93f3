"""Levenberg-Marquardt on runs' errors, with geodesic acceleration (Transtrum and Sethna 2012).

The unknowns are the weights, and each segment's start. The starts are eliminated from the normal
equations, so that many short segments cost no more than one long one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from boltzdyn.models.state_rbm.network import Network, Run
from boltzdyn.models.state_rbm.records import Segments
from boltzdyn.training import deadline
from boltzdyn_kernels.portable import Array

SMALLEST_ERROR = 1e-7  # of standardised outputs; below it nothing is gained
START_PRECISION = 0.25  # states have a variance of about 1
FEWEST_INDEPENDENT = 50  # errors, however slowly they change
PROBE, MOST_TURN, TRIES = 0.1, 0.5, 12
HEAD_ROWS, START_STEPS = 100, 6
LARGEST = 1e60


@dataclass(frozen=True)
class Prior:
    """Over the first so many of a network's `flat` weights; the others stay as they are.

    Attributes:
        scale: a weight's natural size, by which its steps are damped. With 0 it is fixed.
        cost: the precision at the centre, in those sizes. It falls off as Cauchy's does.
        poles: a first state, and the largest pole that the linear part may have from there on.
            That part alone acts once the hidden units saturate, and could blow a run up.
    """

    centre: Array
    scale: Array
    cost: Array
    poles: tuple[int, float] | None = None


class Equations:
    """The normal equations at one point, in the free weights over their scales."""

    def __init__(
        self, network: Network, starts: Array, segments: Segments, prior: Prior, errors: Array
    ) -> None:
        self.network, self.starts, self.segments, self.prior = network, starts, segments, prior
        self.free = free = np.flatnonzero(prior.scale)
        self.scale, order = prior.scale[free], network.order
        self.offset = (network.flat[free] - prior.centre[free]) / self.scale
        self.precision = prior.cost[free] / (1 + self.offset**2)
        self.weights = error_weights(errors, segments)
        run = network.run(segments, starts, order + len(prior.scale), self.weights)
        self.errors, self.jacobian = run.errors * self.weights, run.jacobian
        self.table = run.jacobian.reshape(-1, run.jacobian.shape[2])
        with np.errstate(over="ignore", invalid="ignore"):  # as in a chaotic run
            is_all = len(free) == len(prior.scale)
            columns = self.table[:, order:] if is_all else self.table[:, order + free]
            gram = columns.T @ columns
            self.gram = gram * np.outer(self.scale, self.scale)
            self.own, self.shared = run.crossed[..., :order], run.crossed[..., order + free]
            self.shared = self.shared * self.scale

    @property
    def is_sound(self) -> bool:
        """The derivatives of a chaotic run grow without bound, and say nothing."""
        return bool(self.gram.diagonal().max() < LARGEST and np.abs(self.own).max() < LARGEST)

    def pulled(self, errors: Array) -> tuple[Array, Array]:
        """Jᵀ · errors, for the weights and for the starts."""
        order = self.network.order
        by_start = self.segments.sums(np.einsum("ro,ros->rs", errors, self.jacobian[..., :order]))
        return (errors.ravel() @ self.table)[order + self.free] * self.scale, by_start

    def pushed(self, step: Array, start_steps: Array) -> Array:
        """J · step."""
        order, whole = self.network.order, np.zeros(self.table.shape[1])
        whole[order + self.free] = step * self.scale
        by_row = np.repeat(start_steps, self.segments.lengths, axis=0)
        moved = np.einsum("ros,rs->ro", self.jacobian[..., :order], by_row)
        return np.asarray((self.table @ whole).reshape(moved.shape) + moved)

    def reduced(self, damping: float) -> tuple[Array, Array, Array]:
        """The weights' matrix once the starts are eliminated, and the parts that did that."""
        lifted = self.own + (damping + START_PRECISION) * np.eye(self.network.order)
        inverse_root = np.linalg.inv(np.linalg.cholesky(lifted))
        coupling = (inverse_root @ self.shared).reshape(-1, len(self.free))
        matrix = self.gram - coupling.T @ coupling
        matrix.flat[:: len(matrix) + 1] += self.precision + damping + 1e-14 * self.gram.diagonal()
        return matrix, inverse_root, coupling

    def solver(self, damping: float) -> Callable[[Array, Array], tuple[Array, Array]]:
        matrix, inverse_root, coupling = self.reduced(damping)
        factor = linalg.cho_factor(matrix, check_finite=False)

        def solve(by_weight: Array, by_start: Array) -> tuple[Array, Array]:
            own = (inverse_root @ by_start[..., None]).ravel()
            step = linalg.cho_solve(factor, by_weight - own @ coupling, check_finite=False)
            rest = (own - coupling @ step).reshape(len(by_start), 1, -1)
            return step, (rest @ inverse_root)[:, 0]

        return solve

    def moved(
        self, step: Array, start_steps: Array, poles: tuple[int, float] | None = None
    ) -> tuple[Network, Array, Run]:
        values = self.network.flat
        values[self.free] += step * self.scale
        network, starts = self.network.from_flat(values), self.starts + start_steps
        if poles:
            network = network.with_stable_poles(*poles)
        return network, starts, network.run(self.segments, starts)

    def loss(self, errors: Array, step: Array | float, starts: Array) -> float:
        penalty = self.precision @ (self.offset + step) ** 2 + START_PRECISION * np.sum(starts**2)
        return float(np.sum(errors**2) + penalty)


class LevenbergMarquardt:
    """`network`, `starts` and their `run` are the best so far."""

    def __init__(
        self, network: Network, starts: Array, segments: Segments, prior: Prior, damping: float = 0
    ) -> None:
        self.network, self.starts, self.segments, self.prior = network, starts, segments, prior
        self.run, self.damping = network.run(segments, starts), damping

    def equations(self) -> Equations:
        return Equations(self.network, self.starts, self.segments, self.prior, self.run.errors)

    def step(self) -> float:
        """Returns how far the loss fell, in units of its chance variation; 0 if it could not."""
        at = self.equations()
        if not at.is_sound:
            return 0.0
        damping = self.damping or max(1e-2 * np.median(at.gram.diagonal()), 1.0)
        before, (by_weight, by_start) = at.loss(at.errors, 0.0, at.starts), at.pulled(at.errors)
        downhill = by_weight - at.precision * at.offset, by_start - START_PRECISION * at.starts
        for attempt in range(TRIES):
            if (found := _accelerated(at, damping, downhill)) is not None:
                network, starts, run = at.moved(*found, self.prior.poles)
                if (after := at.loss(run.errors * at.weights, found[0], starts)) < before:
                    self.network, self.starts, self.run = network, starts, run
                    self.damping = max(damping / (1.5 if attempt else 4), 1e-3)
                    return before - after
            damping *= 3 + attempt
        return 0.0

    def converge(self, steps: int, tolerance: float = 0.02) -> None:
        """Until three steps in a row gain next to nothing."""
        idle = 0
        for _ in range(steps):
            gain = self.step()
            idle = idle + 1 if gain < tolerance else 0
            if not gain or idle == 3 or deadline.is_past():
                return


def _accelerated(
    at: Equations, damping: float, downhill: tuple[Array, Array]
) -> tuple[Array, Array] | None:
    """A step that follows the valley's bend, or None if that is too sharp for this damping."""
    try:
        solve = at.solver(damping)
    except np.linalg.LinAlgError:
        return None
    step, start_steps = solve(*downhill)
    if not np.abs(step).max() < LARGEST:
        return None
    probe = at.moved(PROBE * step, PROBE * start_steps)[2].errors * at.weights
    bend = ((probe - at.errors) / PROBE + at.pushed(step, start_steps)) / PROBE
    turn, start_turns = solve(*at.pulled(bend))
    if not np.linalg.norm(turn) <= MOST_TURN * np.linalg.norm(step) + SMALLEST_ERROR:
        return None
    return step + turn, start_steps + start_turns


def root_mean_squares(errors: Array, segments: Segments) -> Array:
    counts = np.maximum(segments.known.sum(axis=0), 1)
    return np.asarray(np.sqrt(np.einsum("ro,ro->o", errors, errors) / counts) + SMALLEST_ERROR)


def error_weights(errors: Array, segments: Segments) -> Array:
    """Factors that make the outputs' errors about as telling as independent ones of variance 1.

    Errors that change slowly count as fewer. Among outputs, each weighs as in a sum of RMSEs.
    """
    sizes = root_mean_squares(errors, segments)
    scores, most = errors / sizes, max(len(errors) / FEWEST_INDEPENDENT, 1)
    width = int(np.ceil(most))
    sums = np.add.reduceat(scores, np.arange(0, len(scores), width), axis=0)
    repeats = np.clip(np.sum(sums**2) / max(segments.known.sum(), 1), 1, most)
    return np.asarray(1 / np.sqrt(repeats * sizes * sizes.mean()))


def fitted_starts(network: Network, segments: Segments, guesses: Array) -> Array:
    """The start that suits each segment's first rows, found from the best of some guesses."""
    heads, count, order = segments.heads(HEAD_ROWS), len(segments.spans), network.order

    def losses(starts: Array) -> Array:
        return heads.sums(network.run(heads, starts).errors ** 2).sum(axis=1)

    tried = np.stack([losses(np.tile(guess, (count, 1))) for guess in guesses])
    starts, best = guesses[tried.argmin(axis=0)], tried.min(axis=0)
    damping = np.full(count, 1.0)
    for _ in range(START_STEPS):
        run = network.run(heads, starts, order)
        with np.errstate(over="ignore", invalid="ignore"):
            pull = heads.sums(np.einsum("ro,ros->rs", run.errors, run.jacobian))
        gram, pull = (np.nan_to_num(a).clip(-1e30, 1e30) for a in (run.crossed, pull))
        lift = damping * best / heads.lengths + 1e-12 * (np.einsum("sii->s", gram) + 1)
        steps = np.linalg.solve(gram + lift[:, None, None] * np.eye(order), pull[..., None])[..., 0]
        better = (found := losses(starts + steps)) < best
        starts, best = starts + steps * better[:, None], np.where(better, found, best)
        damping = np.where(better, damping, 30 * damping)
    return starts
