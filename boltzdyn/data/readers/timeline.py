"""Putting rows in time: at equal steps, on a grid with gaps, or where they fall."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from boltzdyn.data.readers import limits
from boltzdyn.data.readers.options import Reading, option
from boltzdyn.data.readers.sheet import Sheet
from boltzdyn.data.trajectories import EVEN
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

ROUNDING = 0.6  # of the last digit: a half, and a little for the error of the fitted line
FINE = 0.1  # rounding explains uneven steps only if the last digit is below this part of a step
CLOSE_FIT = 0.95  # that a grid needs, to overrule a step which most rows keep exactly

IGNORE = f"take the rows as equal steps with {option('timing', 'ignore')}"
GRID = f"Put the rows on a grid, with NaN in the gaps, with {option('timing', 'grid')}"
UNEVEN = f"keep the times as they are with {option('timing', 'uneven')}"


@dataclass(frozen=True)
class TimedRows:
    """The rows of one trajectory as they were recorded."""

    sheet: Sheet
    column: str
    rows: Array
    times: Array
    is_blank: Array  # rows without any of the wanted values

    def only(self, kept: Array | slice) -> "TimedRows":
        return replace(
            self, rows=self.rows[kept], times=self.times[kept], is_blank=self.is_blank[kept]
        )

    def fault(self, index: int, message: str) -> InputError:
        return InputError(f"{self.sheet.where(self.rows[index], self.column)}: {message}")

    def step_to(self, index: int) -> str:
        before, after = (self.sheet.cell(row, self.column) for row in self.rows[index - 1 :][:2])
        return f"from {before} to {after}"


@dataclass(frozen=True)
class Placement:
    """Row `rows[i]` of a sheet is step `steps[i]` of a trajectory that has `length` steps."""

    rows: Array
    steps: Array
    length: int
    times: Array | None = None


def in_order(rows: Array, times: Array | None = None) -> Placement:
    return Placement(rows, np.arange(len(rows)), len(rows), times)


def place(runs: Sequence[TimedRows], reading: Reading) -> tuple[list[Placement], float | None]:
    """Where each run's rows go, and the step that all runs share."""
    runs = [_forwards(run, reading.reverse) for run in runs]
    step = reading.dt or usual_step([run.times for run in runs])
    if reading.timing == "uneven" or step is None:
        for run in runs:
            _refuse_repeats(run)
        return [in_order(run.rows, run.times) for run in runs], None
    if reading.timing == "grid":
        placements, total = [], 0
        for run in runs:
            placements.append(_on_grid(run, step, total))
            total += placements[-1].length
        return placements, step
    runs = [_evenly_spaced(run, step, reading.dt is not None) for run in runs]
    return [
        in_order(run.rows, run.times[0] + step * np.arange(len(run.rows))) for run in runs
    ], step


def usual_step(series: Sequence[Array]) -> float | None:
    """The step between most rows, in the fewest digits that the times bear out."""
    steps = abs(np.concatenate([np.diff(times) for times in series]))
    steps = steps[steps > 0]
    if not len(steps):
        return None
    median = float(np.quantile(steps, 0.5, method="lower"))
    alike = steps[abs(steps - median) <= EVEN * median]
    exact = _mean_step(alike, median, len(series) + len(steps) - len(alike))
    if len(alike) == len(steps):
        return exact
    # Jitter cancels out over the whole span, but there rows between the steps can mislead.
    rough = float(steps[abs(steps / median - 1) < 0.5].mean())
    spanning = _mean_step(steps, rough, len(series))
    elapsed = np.concatenate([times - times[0] for times in series])
    elapsed = elapsed[~np.isnan(elapsed)]

    def fit(step: float) -> float:
        """1 if all rows lie on a grid of this step, and near 0 if they fall anywhere."""
        return float(abs(np.exp(2j * np.pi * elapsed / step).mean()))

    needed = CLOSE_FIT if 2 * len(alike) >= len(steps) else 0
    return spanning if fit(spanning) > max(fit(exact), needed) else exact


def _mean_step(steps: Array, rough: float, stretches: int) -> float:
    """The step of which these are multiples. Each unbroken stretch errs only at its ends."""
    counts = np.rint(steps / rough)
    step = float(steps.sum() / counts.sum())
    error = float(abs(steps - counts * step).max()) * math.sqrt(stretches) / counts.sum()
    short = (float(f"{step:.{digits}g}") for digits in range(1, 18))
    return next(value for value in short if abs(value - step) <= max(error, 1e-12 * step))


def _forwards(run: TimedRows, reverse: bool) -> TimedRows:
    """The run with times that never fall."""
    is_timeless = np.isnan(run.times)
    if is_timeless.any():
        if (wrong := is_timeless & ~run.is_blank).any() or is_timeless.all():
            raise run.fault(int(wrong.argmax()), f"the time is missing. Fill it in, or {IGNORE}.")
        run = run.only(~is_timeless)
    steps = np.diff(run.times)
    rises, falls = steps > 0, steps < 0
    is_falling = falls.sum() > rises.sum()
    if (wrong := rises if is_falling else falls).any():
        index = int(wrong.argmax()) + 1
        raise run.fault(
            index,
            f"time {'turns round' if is_falling else 'runs backwards'}, {run.step_to(index)}. If "
            f"a new run starts here, name the column that tells runs apart with "
            f"{option('episode')}. Otherwise sort the rows, or {IGNORE}.",
        )
    if is_falling and not reverse:
        index = int(falls.argmax()) + 1
        raise run.fault(
            index,
            f"time runs backwards throughout, here {run.step_to(index)}. Read the last row first "
            f"with {option('reverse', True)}, or {IGNORE}.",
        )
    if reverse:
        run = run.only(slice(None, None, -1))
        return run if is_falling else replace(run, times=-run.times)  # an age, or a countdown
    return run


def _resolution(times: Array) -> float:
    """The last digit to which times are written, or the precision in which they are stored."""
    largest = float(abs(times).max())
    is_single = largest < 1e30 and (times.astype(np.float32) == times).all()
    stored = 2 * float(np.spacing(np.float32(largest) if is_single else largest))
    for digits in range(10):
        if np.allclose(times.round(digits), times, rtol=1e-15, atol=1e-4 * 10.0**-digits):
            return 10.0**-digits
    return stored


def _is_even(times: Array, step: float) -> bool:
    if (abs(np.diff(times) - step) <= EVEN * step).all():
        return True
    # A step of a third is even, though it is written 0.33, 0.67, 1.00.
    resolution, counts, elapsed = _resolution(times), np.arange(len(times)), times - times[0]
    slope, start = np.polyfit(counts, elapsed, 1)
    return bool(
        resolution <= FINE * step
        and abs(slope - step) <= EVEN * step + resolution / len(times)
        and abs(elapsed - start - slope * counts).max() <= ROUNDING * resolution
    )


def _slots(run: TimedRows, step: float) -> tuple[Array, Array, float]:
    """Each row's nearest point of the grid, how many steps it is from it, and the grid's origin."""
    elapsed = (run.times - run.times[0]) / step
    phases = elapsed if run.is_blank.all() else elapsed[~run.is_blank]
    centre = np.angle(np.exp(2j * np.pi * phases).mean()) / (2 * np.pi)
    # The median lies on the grid exactly if most rows do.
    shift = centre + np.median((phases - centre + 0.5) % 1 - 0.5)
    shift = 0.0 if abs(shift) < 1e-9 else shift
    slots = np.rint(elapsed - shift)
    return slots, abs(elapsed - shift - slots), float(run.times[0] + shift * step)


def _nearest(run: TimedRows, slots: Array, distances: Array) -> Array:
    """Which rows hold a point of the grid. Rows without values must lie on it to count."""
    tolerance = distances[~run.is_blank].max(initial=0) + EVEN
    order = np.lexsort((distances, run.is_blank, slots))
    holds = np.zeros(len(slots), bool)
    holds[order[np.unique(slots[order], return_index=True)[1]]] = True
    return holds if run.is_blank.all() else holds & (~run.is_blank | (distances <= tolerance))


def _on_grid(run: TimedRows, step: float, earlier: int) -> Placement:
    length = earlier + float(np.ptp(run.times)) / step
    if length > limits.ROWS:
        raise run.fault(
            int(np.diff(run.times, prepend=run.times[0]).argmax()),
            f"a grid of {step:g} would have {length:,.0f} rows, and the limit is {limits.ROWS:,}. "
            f"The longest gap ends here. Split the file, or give a larger {option('dt')}.",
        )
    slots, distances, origin = _slots(run, step)
    holds = _nearest(run, slots, distances)
    if (lost := ~holds & ~run.is_blank).any():
        run.sheet.notes.append(
            f"{run.sheet.where(run.rows[lost.argmax()])}: {_rows(int(lost.sum()))} left out, "
            f"from here on, where another is as near to the same point of the grid of {step:g}."
        )
    first, last = int(slots[holds][0]), int(slots[holds][-1])
    times = origin + step * np.arange(first, last + 1)
    return Placement(run.rows[holds], slots[holds].astype(int) - first, len(times), times)


def _evenly_spaced(run: TimedRows, step: float, is_given: bool) -> TimedRows:
    """The run without a logger's events, if that leaves equal steps."""
    if _is_even(run.times, step):
        return run
    if (own := usual_step([run.times])) and _is_even(run.times, own):
        other = f"{option('dt')} is" if is_given else "that of the other trajectories is"
        raise run.fault(1, f"the time step is {own:g}, but {other} {step:g}. {GRID}, or {IGNORE}.")
    is_event = run.is_blank & ~_nearest(run, *_slots(run, step)[:2])
    kept = run.only(~is_event)
    if _is_even(kept.times, step):
        run.sheet.notes.append(
            f"{run.sheet.where(run.rows[is_event.argmax()])}: {_rows(int(is_event.sum()))} left "
            "out, from here on, for lying between the time steps and holding no value."
        )
        return kept

    _refuse_repeats(kept)
    steps = np.diff(kept.times)
    ratios = steps / step
    if (gaps := ratios > 1.5).any():
        index = int(gaps.argmax()) + 1
        found = (
            f"time has a gap {kept.step_to(index)}, where the usual step is {step:g} "
            f"(gaps in all: {gaps.sum():,})"
        )
    else:
        index = int(abs(ratios - 1).argmax()) + 1
        found = (
            f"time is uneven, as {kept.step_to(index)}: the steps jitter between "
            f"{steps.min():g} and {steps.max():g}, around {step:g}"
        )
    raise kept.fault(index, f"{found}. {GRID}; {UNEVEN}; or {IGNORE}.")


def _refuse_repeats(run: TimedRows) -> None:
    if (repeats := np.diff(run.times) == 0).any():
        index = int(repeats.argmax()) + 1
        raise run.fault(
            index,
            f"the time {run.sheet.cell(run.rows[index], run.column)} is repeated (duplicates in "
            f"all: {repeats.sum():,}). Keep the first of each with {option('timing', 'grid')}; "
            f"name the column that tells runs apart with {option('episode')}; or {IGNORE}.",
        )


def _rows(count: int) -> str:
    return "1 row is" if count == 1 else f"{count:,} rows are"
