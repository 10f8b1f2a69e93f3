"""The time base of a recording: its step, and the step that each row belongs to."""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

# Each is a share of a step.
EVEN = 1e-3  # by which steps that count as equal may differ
DRIFT = 0.02  # by which one logger's step may differ between recordings
JITTER = 0.35  # by which most steps of one recording may differ

MOST_STEPS = 20_000_000
SECOND, HOUR = np.timedelta64(1, "s"), 3600
# Between them, they change their clocks at nearly all local times at which any country does.
ZONES = (
    "Europe/London", "Europe/Berlin", "Europe/Helsinki", "America/New_York", "America/Santiago",
    "Australia/Sydney", "Pacific/Auckland", "Asia/Jerusalem", "Africa/Cairo",
)  # fmt: skip


def is_duration(value: Any) -> bool:
    return isinstance(value, timedelta | np.timedelta64)


def as_step(dt: Any) -> float:
    """A time step as a number. A duration counts in seconds."""
    try:
        duration = getattr(dt, "to_timedelta64", lambda: np.timedelta64(dt))
        step = float(duration() / SECOND if is_duration(dt) else dt)
    except (TypeError, ValueError):
        step = math.nan
    if not 0 < step < math.inf:
        raise InputError(f"dt must be a positive time, not {dt}.")
    return step


def differences(series: Sequence[Array]) -> Array:
    """The steps within all series."""
    return np.concatenate([*map(np.diff, series)]) if len(series) > 1 else np.diff(series[0])


def usual_step(series: Sequence[Array]) -> float | None:
    """The step between most rows, in the fewest digits that the times bear out."""
    steps = differences(series)
    if not (steps > 0).all():
        steps = abs(steps[abs(steps) > 0])
    if not len(steps):
        return None
    low, high, stretches = steps.min(), steps.max(), len(series)
    if high < (1 + JITTER) * low:
        count, step = len(steps), float(steps.mean())
        error = max(high - step, step - low)
    else:
        median = np.quantile(steps, 0.5, method="lower")
        counts = np.rint(steps / steps[abs(steps - median) < 0.55 * median].mean())
        stretches += int((counts > 3).sum())  # after a long gap, a clock may have any phase
        steps, counts = steps[counts <= 3], counts[counts <= 3]
        count, step = counts.sum(), float(steps.sum() / counts.sum())
        error = abs(steps - counts * step).max()
    # Jitter cancels out within an unbroken stretch, which errs only at its two ends.
    error = min(max(2 * error * math.sqrt(stretches) / count, 1e-12 * step), JITTER * step / 2)
    short = (float(f"{step:.{digits}g}") for digits in range(1, 18))
    return next((value for value in short if abs(value - step) <= error), step)


def count_steps(times: Array, step: float) -> Array | None:
    """Each row's number of steps from the first, or None if the times keep to no such step.

    Steps are counted from row to row, so a clock that drifts leaves no false gap.
    """
    ratios = np.diff(times) / step
    if not len(ratios) or 1 - DRIFT <= ratios.min() <= ratios.max() <= 1 + DRIFT:
        return np.arange(len(times))
    counts = np.rint(ratios)
    if counts.min() < 1 or (abs(ratios - counts)[counts < 3] > JITTER).any():
        # After a gap all rows are late. One late row is made up for by the next.
        counts = 1 + np.rint(
            np.diff(_smoothed(np.cumulative_sum(ratios - 1, include_initial=True)))
        )
    is_gap = counts > 1
    if counts.min() < 1 or is_gap.sum() > max(0.4 * len(counts), 2) or is_gap.all():
        return None
    is_repeated = is_gap[1:] & (counts[1:] == counts[:-1])
    if len(is_repeated) >= 12 and sliding_window_view(is_repeated, 12).all(axis=1).any():
        return None  # the logger changed its rate
    errors = np.where(is_gap & (abs(ratios - counts) <= 0.5), 0, ratios - counts)
    lag = np.cumulative_sum(errors, include_initial=True)
    is_on_line = len(lag) >= 20 and np.quantile(abs(lag - np.median(lag)), 0.95) < 0.45
    if not is_on_line and (abs(errors[~is_gap]) > JITTER).mean() > 0.1:
        return None
    lag = _smoothed(lag)
    for span in (3, min(max(20, len(lag) // 10), len(lag) // 2)):
        if abs(lag[span:] - lag[:-span]).max(initial=0) > 0.6 + 2 * DRIFT * span:
            return None
    return np.asarray(np.cumulative_sum(counts.clip(max=2**36), include_initial=True), np.int64)


def _smoothed(values: Array) -> Array:
    """A running median, which keeps a lasting shift and drops a passing one."""
    windows = sliding_window_view(np.pad(values, 2, "edge"), 5)
    return np.asarray(np.partition(windows, 2, axis=1)[:, 2])


def clock_changes(stamps: Array) -> dict[int, int]:
    """The rows of local times at which daylight saving begins or ends, and the seconds to add."""
    spans = np.diff(stamps)
    if len(spans) < 2 or not spans.max() - spans.min() > HOUR / 2 * SECOND or spans.max() <= 0:
        return {}
    steps = spans / SECOND
    step = float(np.quantile(steps[steps > 0], 0.5, method="lower"))
    are_repeats_rare = step == HOUR and (steps == 0).sum() <= 1 + len(steps) / 1000
    is_back = (steps < 0) | (steps == 0) & are_repeats_rare
    unchanged = np.where(is_back, steps + HOUR, steps - HOUR)
    changes: dict[int, int] = {}
    # A few rows may be missing beside the change.
    for row in np.flatnonzero((unchanged > 0) & (unchanged < 5.5 * step)):
        before, after = stamps[row : row + 2].astype("M8[us]").tolist()
        # No gap explains time that goes back and runs on evenly, so then any night will do.
        around = np.r_[steps[max(row - 1, 0) : row], unchanged[row], steps[row + 1 : row + 2]]
        if steps[row] < 0 and (abs(around - step) < step / 2).all() and (after.hour + 1) % 24 < 5:
            changes[int(row) + 1] = HOUR
        elif step <= HOUR and (shift := _shift(before, after)) == (HOUR if is_back[row] else -HOUR):
            changes[int(row) + 1] = shift
    return changes


def _shift(before: Any, after: Any) -> int:
    """By how much some country's clocks are set back between two local times."""
    after = after.replace(fold=1)
    shifts = (
        before.replace(tzinfo=z).utcoffset() - z.utcoffset(after) for z in map(ZoneInfo, ZONES)
    )
    return int(next(filter(None, shifts), timedelta()).total_seconds())
