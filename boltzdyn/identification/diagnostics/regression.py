"""Quick linear models of one signal, which tell what its past and the inputs account for.

All trajectories lie end to end in one array, each after `ORDER` rows of NaN.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from boltzdyn.data.gaps import held
from boltzdyn_kernels.portable import Array

ORDER = 4
LONGEST_DELAY = 200
MOST_ROWS = 10_000  # that a regression is fitted to
MOST_INPUTS = 8
EXPLAINED = 0.3  # the share of a jump that the inputs must account for, for it to be real


def stretches(mask: Array) -> tuple[Array, Array]:
    """The first row of each stretch that is true, and the row after its last."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def shifted(values: Array, lag: int) -> Array:
    """Each row's value so many rows earlier."""
    return np.concatenate([np.repeat(values[:1], lag, axis=0), values])[: len(values)]


def lasting(mask: ArrayLike, rows: int) -> Array:
    """True in those rows, and in so many after each."""
    return np.convolve(np.asarray(mask), np.ones(rows + 1))[: np.size(mask)] > 0


def solve(regressors: Array, target: Array, rows: Array) -> Array:
    """Least squares on some of those rows, with weights of 0 for what they do not settle."""
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    chosen = regressors[rows]
    norms = np.linalg.norm(chosen, axis=0)
    chosen = chosen / (norms := np.where(norms > 0, norms, 1))
    gram = chosen.T @ chosen + 1e-12 * np.eye(len(norms))
    return np.asarray(np.linalg.solve(gram, chosen.T @ target[rows]) / norms)


def filled(values: Array, firsts: Array) -> Array:
    """With the last value in each gap, and before a trajectory's first value that value."""
    known = np.flatnonzero(~np.isnan(values))
    values = values.copy()
    if len(known):
        values[firsts - ORDER] = values[
            known[np.searchsorted(known, firsts).clip(0, len(known) - 1)]
        ]
    return held(values[:, None])[:, 0]


@dataclass
class Signal:
    """A state with the inputs that may move it.

    Attributes:
        inputs: (rows, actions), without gaps.
        firsts: the first row of each trajectory.
    """

    values: Array
    inputs: Array
    firsts: Array

    @cached_property
    def known(self) -> Array:
        return np.asarray(~np.isnan(self.values))

    @cached_property
    def held(self) -> Array:
        return filled(self.values, self.firsts)

    @cached_property
    def steps(self) -> Array:
        """The change into each row."""
        return np.asarray(self.known * (self.held - shifted(self.held, 1)))

    @cached_property
    def input_changes(self) -> Array:
        changes = self.inputs - shifted(self.inputs, 1)
        changes[self.firsts - ORDER] = 0
        return np.asarray(changes)

    @cached_property
    def busy_shares(self) -> Array:
        """Of the rows in which each input changes."""
        return np.asarray((self.input_changes != 0).mean(axis=0))

    @cached_property
    def dead_times(self) -> dict[int, int]:
        """The inputs whose changes best match the steps, each with the lag at which they do."""
        size = fft.next_fast_len(len(self.values) + LONGEST_DELAY, real=True)
        spectrum = fft.rfft(np.sign(self.steps) * np.sqrt(abs(self.steps)), size)  # tames spikes
        ranked = []
        for index, changes in enumerate(self.input_changes.T):
            if changes.any():
                match = fft.irfft(spectrum * fft.rfft(changes, size).conj(), size)
                match = abs(match[:LONGEST_DELAY]) / np.linalg.norm(changes)
                ranked.append((-match.max(), index, int(match.argmax())))
        return {index: lag for _, index, lag in sorted(ranked)[:MOST_INPUTS]}

    @cached_property
    def delayed_inputs(self) -> Array:
        """Each input in the last few rows, and about its dead time."""
        centred = self.inputs - self.inputs.mean(axis=0)
        columns = [
            shifted(centred[:, index], lag)
            for index, best in self.dead_times.items()
            for lag in sorted({*range(ORDER), *range(max(best - 2, 0), best + 2)})
        ]
        return np.array(columns).reshape(-1, len(centred)).T

    @cached_property
    def is_driven(self) -> Array:
        """Where the inputs account for the step. False readings cannot bias this regression."""
        inputs, steps = self.delayed_inputs, self.steps
        changes = (inputs - shifted(inputs, 1)) * self.known[:, None]
        changes = changes / np.linalg.norm(changes, axis=0).clip(1e-300)
        # Some dead time fits any one spike, so each row is foretold from the others alone.
        gains = changes @ np.linalg.inv(changes.T @ changes + 1e-6 * np.eye(changes.shape[1]))
        leverage = (gains * changes).sum(axis=1)
        expected = (gains @ (changes.T @ steps) - leverage * steps) / (1 - leverage).clip(0.01)
        is_step_test = np.count_nonzero(self.input_changes, axis=0) < 3
        is_answer = lasting(np.any(self.input_changes[:, is_step_test], axis=1), ORDER - 1)
        # In a short log, many inputs can fit anything. An outsize step needs an outsize cause.
        causes = abs(changes) / np.quantile(abs(changes), 0.9, axis=0).clip(1e-100)
        usual = max(
            np.quantile(abs(steps), 0.9), np.median(abs(steps[steps != 0])) if steps.any() else 0
        )
        reach = 5 * causes.max(axis=1, initial=1) * usual
        is_explained = (expected * steps > EXPLAINED * steps**2) & (abs(steps) < reach)
        return np.asarray(is_explained | is_answer)

    @cached_property
    def regressors(self) -> Array:
        """For the step into each row: its own past, newest first, then the inputs and 1."""
        centred = self.held - self.centre
        past = [shifted(centred, lag) for lag in range(1, ORDER + 1)]
        return np.array([*past, *self.delayed_inputs.T, np.ones(len(centred))]).T

    @cached_property
    def centre(self) -> float:
        return float(np.median(self.held))

    def arx(self, suspect: Array, harmless: float = 0.0) -> tuple[Array, Array, Array]:
        """The weights, the residuals and the rows of an ARX model that outliers do not sway."""
        left_out = suspect
        for _ in range(3):
            usable = self.known & ~lasting(left_out, ORDER)
            complete = usable & ~lasting(~self.known, ORDER)
            rows = np.flatnonzero(complete if 3 * complete.sum() > usable.sum() else usable)
            rows = rows if len(rows) else np.flatnonzero(self.known)
            weights = solve(self.regressors, self.steps, rows)
            residuals = self.known * (self.steps - self.regressors @ weights)
            limit = max(5 * np.quantile(abs(residuals[rows]), 0.75), harmless)
            left_out = suspect | (abs(residuals) > limit) & ~self.is_driven
        return weights, residuals, rows
