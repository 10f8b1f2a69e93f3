"""Recordings on an even grid, with inputs held and outputs interpolated."""

import math
from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boltzdyn.data import angles, clock
from boltzdyn.data.choices import are_one_hot
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

GAP = 8  # times the usual interval on either side, beyond which nothing is interpolated
JUMP = 10  # times the usual change between rows, beyond which the nearest row is taken
NEAR = 1e-6  # of a step, within which a row lies on it
ROUND_STEPS = 1, 2, 5, 10


def resample(
    data: Trajectories, dt: float | timedelta | np.timedelta64 | None = None
) -> Trajectories:
    """Put recordings with uneven times, or with another step, on an even grid.

    States are interpolated linearly, except across a sudden jump. An action is held until the next
    row, and each step gets its mean, so that its sum over time is kept. Missing values and long
    gaps stay NaN. Images, states with two values and discrete actions come from the nearest row.

    Args:
        data: recordings with `times` or `dt`.
        dt: the new time step. By default a round one that gives about as many rows.

    Returns:
        The recordings at that step, each from its own first time on.

    Example:
        >>> data = bd.Trajectories([0.0, 1.0, 4.0], [2.0, 0.0, 0.0], times=[0, 1, 4])
        >>> even = bd.resample(data, dt=2)
        >>> even.states[0].ravel(), even.actions[0].ravel()
        (array([0., 2., 4.]), array([1., 0., 0.]))
    """
    if not (data.times or data.dt):
        raise InputError("resample needs the times of the rows. Give the data times or dt.")
    times = data.times or [np.arange(len(piece)) * (data.dt or 0) for piece in data.states]
    step = (data.dt or suitable_step(times)) if dt is None else clock.as_step(dt)
    if step is None:
        raise InputError("No trajectory has two rows, so there is no step to resample at.")
    return at_step(data, times, step)


def at_step(
    data: Trajectories, times: Sequence[Array], step: float, ends: Sequence[bool] = ()
) -> Trajectories:
    """`ends` marks the trajectories whose actions were held up to their rows, not from them on."""
    positions = [snapped((own - own[0]) / step) for own in times]
    if (rows := sum(own[-1] + 1 for own in positions)) > clock.MOST_STEPS:
        found = f"A grid of {step:g} has {rows:,.0f} rows, over the limit of {clock.MOST_STEPS:,}"
        raise InputError(f"{found}. Give a larger dt.")
    grids = [np.arange(math.floor(own[-1]) + 1) for own in positions]
    is_discrete = bool(data.actions and are_one_hot(data.actions))
    states, actions = [], []
    for index, (at, grid) in enumerate(zip(positions, grids, strict=True)):
        piece, periods = data.states[index], data.periods or [None] * data.widths[0]
        if data.frame_shape:
            states.append(_nearest(at, piece, grid))
        else:
            columns = [_interpolated(at, x, grid, p) for x, p in zip(piece.T, periods, strict=True)]
            states.append(np.column_stack(columns).astype(piece.dtype))
        if data.actions:
            piece = data.actions[index]
            piece = np.r_[piece[1:], piece[-1:]] if ends and ends[index] else piece
            if is_discrete:
                actions.append(_nearest(at, piece, grid))
            else:
                columns = [step_means(at, column, len(grid)) for column in piece.T]
                actions.append(np.column_stack(columns).astype(piece.dtype))
    new_times = data.times and [
        own[0] + step * grid for own, grid in zip(times, grids, strict=True)
    ]
    return data.replace(states=states, actions=actions or None, times=new_times, dt=step)


def snapped(positions: Array) -> Array:
    """Times in steps, without the rounding that would put a row just beside its step."""
    whole = np.rint(positions)
    return np.where(abs(positions - whole) < NEAR, whole, positions)


def suitable_step(times: Sequence[Array]) -> float | None:
    """The step that most rows keep to, or else a round one near the mean. Gaps do not count."""
    intervals = np.concatenate([np.diff(own)[~gaps(own)] for own in times])
    if not len(intervals):
        return None
    mean = float(intervals.mean())
    alike = intervals[abs(intervals / np.median(intervals) - 1) < 0.1]
    if 2 * len(alike) >= len(intervals) and 1 / 1.5 < mean / alike.mean() < 1.5:
        return clock.usual_step([np.cumulative_sum(alike, include_initial=True)])
    power = math.floor(math.log10(mean))
    steps = (float(f"{digit}e{power}") for digit in ROUND_STEPS)
    return min(steps, key=lambda step: abs(math.log(step / mean)))


def gaps(times: Array) -> Array:
    """The intervals that are far longer than those before them, and than those after."""
    intervals = np.diff(times)
    if len(intervals) < 3:
        return np.zeros(len(intervals), bool)
    windows = sliding_window_view(np.pad(intervals, 5, constant_values=np.median(intervals)), 5)
    usual = np.partition(windows, 3, axis=1)[:, 3]
    return np.asarray(intervals > GAP * np.maximum(usual[:-6], usual[6:]))


def logs_interval_ends(times: Array, actions: Array) -> bool:
    """Whether each row tells the action up to its time, as a battery cycler's does.

    Such a logger takes up a new rate with each new action, one row before that action shows.
    """
    intervals, changes = np.diff(times), abs(np.diff(actions, axis=0))
    if len(intervals) < 10 or np.isnan(changes).all(axis=0).any():
        return False
    rows = np.flatnonzero((changes > np.nanmax(changes, axis=0) / 5).any(axis=1)[1:-1]) + 1
    is_kept = np.isclose(intervals[1:], intervals[:-1], rtol=0.02, atol=0)
    before, after = ~is_kept[rows - 1] & is_kept[rows], ~is_kept[rows]
    return bool(before.sum() >= max(4, 0.6 * len(rows), 4 * after.sum()))


def step_means(at: Array, values: Array, count: int) -> Array:
    """The mean over each step of values that hold from their positions on."""
    is_gap = np.r_[gaps(at) & (np.diff(at) > 2), False]
    if _has_own_rows(values):  # and so is written only when it changes
        last = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(at))))
        values = values[last]
    # The last value before a gap holds for the rest of its step.
    rows = np.flatnonzero(is_gap) + 1
    at = np.insert(at, rows, np.floor(at[rows - 1]) + 1)
    values = np.insert(values, rows, np.nan)
    edges = np.union1d(at[at < count], np.arange(count))
    parts, firsts = (
        values[np.searchsorted(at, edges, "right") - 1],
        np.searchsorted(edges, np.arange(count)),
    )
    lengths = np.diff(edges, append=count) * ~np.isnan(parts)
    least, most = np.fmin.reduceat(parts, firsts), np.fmax.reduceat(parts, firsts)
    sums = np.add.reduceat(np.nan_to_num(parts) * lengths, firsts)
    means = sums / np.add.reduceat(lengths, firsts).clip(1e-300)
    return np.asarray(means.clip(least, most))  # exact where nothing changes, and NaN where unknown


def _has_own_rows(values: Array) -> bool:
    """Whether a column is blank because other sensors wrote those rows, and not for a fault."""
    known = ~np.isnan(values)
    return bool((known[:-1] & ~known[1:]).sum() > max(1, 0.3 * known.sum()))


def _neighbours(at: Array, grid: Array) -> tuple[Array, Array, Array, Array]:
    """For each step: the rows before and after it, the latter's share, and if it is unknown."""
    before = (np.searchsorted(at, grid, "right") - 1).clip(0)
    after = np.where(at[before] >= grid, before, (before + 1).clip(max=len(at) - 1))
    share = (grid - at[before]) / np.where(after > before, at[after] - at[before], np.inf)
    is_gap = np.r_[gaps(at) & (np.diff(at) > 2), False][before] & (after > before)
    return before, after, share, is_gap | (grid < at[0]) | (grid > at[-1])


def _nearest(at: Array, values: Array, grid: Array) -> Array:
    before, after, share, is_unknown = _neighbours(at, grid)
    taken = values[np.where(share > 0.5, after, before)]
    taken[is_unknown] = np.nan
    return np.asarray(taken)


def _interpolated(at: Array, values: Array, grid: Array, period: float | None) -> Array:
    known = ~np.isnan(values)
    if _has_own_rows(values):
        at, values = at[known], values[known]
    elif known.sum() > 8 and len(np.unique(values[known])) == 2:
        return _nearest(at, values, grid)
    before, after, share, is_unknown = _neighbours(at, grid)
    rises = np.diff(values, append=values[-1])
    if period := period or angles.period_of(values):
        rises = angles.wrapped(rises, period)  # the short way round
    # Spread over the steps beside it, a false reading could no longer be told from the signal.
    rise = np.where(_are_jumps(at, values, rises), 0, rises)[before]
    from_nearest = np.where(
        share > 0.5, values[after] - (1 - share) * rise, values[before] + share * rise
    )
    return np.where(is_unknown, np.nan, np.where(after > before, from_nearest, values[before]))


def _are_jumps(at: Array, values: Array, rises: Array) -> Array:
    """The rises that are large beside the signal, and far larger and steeper than those around."""
    sizes, known = np.nan_to_num(abs(rises)), values[~np.isnan(values)]
    if len(known) < 10:
        return np.zeros(len(rises), bool)
    are_jumps = sizes > np.ptp(np.quantile(known, [0.25, 0.75]))
    for own in (sizes, sizes / np.diff(at, append=np.inf)):
        usual = np.median(sliding_window_view(np.pad(own, 4, "reflect"), 9), axis=1)
        are_jumps &= own > JUMP * usual
    return np.asarray(are_jumps)
