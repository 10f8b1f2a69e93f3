"""Steps between whole states, which an M-step is fitted to, and a first guess at them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from boltzdyn.data.timeline import Timeline
from boltzdyn_kernels.portable import Array

LEAST_VARIANCE = 1e-10  # of standardised data; float32 resolves no finer noise
LONGEST_MOVE = 3.0  # times the usual one; a guess leaves longer gaps out
JITTER = 0.03  # of a guessed unit's usual move, as EM cannot shift a unit that has no noise
PRIOR_STARTS = 4  # the weight of all states against the first ones, in trajectories


@dataclass(frozen=True)
class Moves:
    """States are (moves, units), `lengths` (moves,) and `inputs` (moves, inputs)."""

    before: Array
    after: Array
    lengths: Array
    inputs: Array

    def in_basis(self, basis: Array) -> "Moves":
        return Moves(self.before @ basis, self.after @ basis, self.lengths, self.inputs)

    def linear_residuals(self) -> Array:
        """What a linear drift leaves unexplained, for a unit of time."""
        root = np.sqrt(self.lengths)[:, None]
        design = root * np.column_stack([np.ones(len(root)), self.before, self.inputs])
        return residuals((self.after - self.before) / root, design)


def solve(gram: Array, right: Array) -> Array:
    """Normal equations, with just enough of a ridge for columns that repeat or vanish."""
    return np.linalg.solve(gram + np.diag(1e-11 * gram.diagonal() + 1e-14), right)


def residuals(targets: Array, design: Array) -> Array:
    return targets - design @ solve(design.T @ design, design.T @ targets)


def initial_state(states: Array, firsts: Array, spread: Array | float = 0.0) -> dict[str, Array]:
    """A Gaussian for first states. With few of them it leans on all states: a run may begin there.

    `spread` is the covariance that the states have about the values given.
    """
    share = len(firsts) / (len(firsts) + PRIOR_STARTS)
    weights = np.repeat(
        [(1 - share) / len(states), share / len(firsts)], [len(states), len(firsts)]
    )
    both = np.vstack([states, firsts])
    apart = both - weights @ both
    covariance = (weights * apart.T) @ apart + spread + LEAST_VARIANCE * np.eye(both.shape[1])
    return {"initial_mean": weights @ both, "initial_covariance": covariance}


def guess(timeline: Timeline, hidden: int, foresight: float, random: np.random.Generator) -> Moves:
    """Moves between observations, with hidden units for what the past says of the future.

    They are canonical variates (Larimore 1990), given the present. At a `foresight` of 0 they are
    read from the past alone, and at 1 from the future.
    """
    times, observed, pieces = timeline.lengths.cumsum(), timeline.observed, []
    for first, stop in timeline.bounds:
        steps = first + np.flatnonzero(observed[first:stop])
        if len(steps) > 1:
            seen = np.column_stack(
                [_bridged(times[steps], y) for y in timeline.observations[steps].T]
            )
            pieces.append((seen, timeline.inputs[steps], times[steps]))
    seen, inputs, times = map(np.concatenate, zip(*pieces, strict=True))
    sizes = np.array([len(piece[0]) for piece in pieces])
    lags = min(2 * hidden + 2 if hidden else 0, (sizes.max() - 1) // 4)
    starts = sizes.cumsum() - sizes
    inner = np.concatenate(
        [np.arange(a + lags, b - lags) for a, b in pairwise([*starts, len(seen)])]
    )

    unseen = random.standard_normal((len(inner), hidden))  # where the data has no more to tell
    if lags:
        back, ahead = inner[:, None] - np.arange(lags), inner[:, None] + 1 + np.arange(lags)
        past = np.dstack([seen[back - 1], inputs[back]]).reshape(len(inner), -1)
        future, plans = (values[ahead].reshape(len(inner), -1) for values in (seen, inputs))
        present = np.column_stack([np.ones(len(inner)), seen[inner]])
        found = _variates(past, future, present, plans, foresight)[:, :hidden]
        found = found + JITTER * np.diff(found, axis=0).std(axis=0) * unseen[:, : found.shape[1]]
        unseen[:, : found.shape[1]] = found
    states, lengths = np.hstack([seen[inner], unseen]), np.diff(times[inner])
    joined = (np.diff(inner) == 1) & ~np.isin(inner[1:], starts)
    joined &= lengths <= LONGEST_MOVE * np.median(lengths[joined])
    return Moves(
        states[:-1][joined], states[1:][joined], lengths[joined], inputs[inner[1:]][joined]
    )


def _bridged(times: Array, values: Array) -> Array:
    known = ~np.isnan(values)
    return np.interp(times, times[known], values[known]) if known.any() else np.zeros(len(times))


def _variates(past: Array, future: Array, present: Array, plans: Array, foresight: float) -> Array:
    """Columns of unit variance, the most telling first."""
    past, given = residuals(past, present), np.hstack([present, plans])
    unplanned, future = residuals(past, given), residuals(future, given)
    from_past, from_future = _whitener(unplanned), _whitener(future)
    product = (unplanned @ from_past).T @ (future @ from_future)
    left, _, right = np.linalg.svd(product, full_matrices=False)
    return (1 - foresight) * past @ from_past @ left + foresight * future @ from_future @ right.T


def _whitener(columns: Array) -> Array:
    variances, axes = np.linalg.eigh(columns.T @ columns / len(columns))
    kept = variances > LEAST_VARIANCE
    return axes[:, kept] / np.sqrt(variances[kept])
