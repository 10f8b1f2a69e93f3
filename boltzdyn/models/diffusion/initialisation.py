"""Initial hidden paths. EM moves them slowly, so where it starts matters."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.signal import lfilter

from boltzdyn.models.diffusion.increments import LEAST_VARIANCE, Increments, residuals, solve
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn_kernels.portable import Array

LONGEST_MOVE = 3.0  # times the usual one; longer gaps are left out
JITTER = 0.03  # of a unit's usual move, as EM cannot shift a unit that has no noise
MEMORIES, MEMORY_NOISE = (20.0, 5.0, 80.0, 2.0), 0.3  # in rows, and in usual moves


def initial_increments(
    timeline: Steps, hidden: int, random: np.random.Generator
) -> list[Increments]:
    """With hidden units that lead the visible ones, that trail them, and that gather the inputs."""
    rows = _Rows(timeline, 2 * hidden + 2 if hidden else 0)
    noise = random.standard_normal((len(rows.seen), hidden))
    if not hidden:
        return [rows.increments(noise)]
    past, future = _canonical_variates(rows)
    leading, trailing = (
        _completed(found, noise[rows.inner]) for found in ((past + future) / 2, past)
    )
    return [
        rows.increments(leading),
        _with_own_noise(rows.increments(trailing), rows.seen.shape[1]),
        rows.increments(_memories(rows, noise)[rows.inner]),
    ]


class _Rows:
    """The observed rows, end to end. The `inner` ones have `lags` neighbours on either side."""

    def __init__(self, timeline: Steps, lags: int) -> None:
        times, observed, pieces = timeline.lengths.cumsum(), timeline.observed, []
        for first, stop in timeline.bounds:
            steps = first + np.flatnonzero(observed[first:stop])
            if len(steps) > 1:
                seen = [_bridged(times[steps], y) for y in timeline.observations[steps].T]
                pieces.append((np.column_stack(seen), timeline.inputs[steps], times[steps]))
        self.seen, self.inputs, self.times = map(np.concatenate, zip(*pieces, strict=True))
        self.edges = np.cumsum([0, *(len(piece[0]) for piece in pieces)])
        self.lags = lags = min(lags, (np.diff(self.edges).max() - 1) // 4)
        self.inner = np.concatenate(
            [np.arange(a + lags, b - lags) for a, b in pairwise(self.edges)]
        )

    def increments(self, hidden: Array) -> Increments:
        inner = self.inner
        states, lengths = np.hstack([self.seen[inner], hidden]), np.diff(self.times[inner])
        used = (np.diff(inner) == 1) & ~np.isin(inner[1:], self.edges)
        used &= lengths <= LONGEST_MOVE * np.median(lengths[used])
        return Increments(
            states[:-1][used], states[1:][used], lengths[used], self.inputs[inner[1:]][used]
        )


def _bridged(times: Array, values: Array) -> Array:
    known = ~np.isnan(values)
    return np.interp(times, times[known], values[known]) if known.any() else np.zeros(len(times))


def _canonical_variates(rows: _Rows) -> tuple[Array, Array]:
    """What the past and the future say of each other beyond the present, the most telling first."""
    inner, lags = rows.inner[:, None], np.arange(rows.lags)
    past = np.dstack([rows.seen[inner - lags - 1], rows.inputs[inner - lags]])
    present = np.column_stack([np.ones(len(inner)), rows.seen[rows.inner]])
    past, future = (
        _whitened(residuals(side.reshape(len(inner), -1), present))
        for side in (past, rows.seen[inner + lags + 1])
    )
    left, _, right = np.linalg.svd(past.T @ future, full_matrices=False)
    return past @ left, future @ right.T


def _whitened(columns: Array) -> Array:
    variances, axes = np.linalg.eigh(columns.T @ columns / len(columns))
    kept = variances > LEAST_VARIANCE
    return columns @ (axes[:, kept] / np.sqrt(variances[kept]))


def _completed(found: Array, noise: Array) -> Array:
    """Units for which the data has nothing to tell begin as noise."""
    found, hidden = found[:, : noise.shape[1]], noise.copy()
    own = slice(found.shape[1])
    hidden[:, own] = found + JITTER * np.diff(found, axis=0).std(axis=0) * noise[:, own]
    return hidden


def _memories(rows: _Rows, noise: Array) -> Array:
    """Leaky integrals of the inputs, or else of the earlier states."""
    sources = rows.inputs if rows.inputs.size else np.roll(rows.seen, 1, axis=0)
    hidden = np.empty_like(noise)
    for unit, own in enumerate(hidden.T):
        turn, source = divmod(unit, sources.shape[1])
        kept = 1 - 1 / MEMORIES[turn % len(MEMORIES)]
        pushes = sources[:, source] + MEMORY_NOISE * noise[:, unit]
        for first, stop in pairwise(rows.edges):
            own[first:stop] = lfilter([1 - kept], [1, -kept], pushes[first:stop])
    return hidden / hidden.std(axis=0)


def _with_own_noise(increments: Increments, visible: int) -> Increments:
    """In a basis where the hidden units share no noise with the visible ones, as Eq. 38 has it."""
    root, basis = np.sqrt(increments.lengths)[:, None], np.eye(increments.before.shape[1])
    design = root * np.column_stack([np.ones(len(root)), increments.before, increments.inputs])
    seen, unseen = np.hsplit(
        residuals((increments.after - increments.before) / root, design), [visible]
    )
    basis[:visible, visible:] = -solve(seen.T @ seen, seen.T @ unseen)
    hidden = increments.before @ basis[:, visible:]
    _, axes = np.linalg.eigh(hidden.T @ hidden)
    basis[:, visible:] = basis[:, visible:] @ axes / np.maximum((hidden @ axes).std(axis=0), 1e-6)
    return replace(increments, before=increments.before @ basis, after=increments.after @ basis)
