"""Putting rows in time: at equal steps with gaps, on a grid, or where they fall."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from boltzdyn.data import clock, resampling
from boltzdyn.data.readers import limits
from boltzdyn.data.readers.options import IGNORE, Reading, option
from boltzdyn.data.readers.recording import Recording
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

GRID = f"Put the rows on a grid, with NaN in the gaps, with {option('timing', 'grid')}"
UNEVEN = f"keep the times as they are with {option('timing', 'uneven')}"
RESAMPLE = f"hold the actions and interpolate the states with {option('timing', 'resample')}"
REMEDIES = f"{GRID}; {RESAMPLE}; {UNEVEN}; or {IGNORE}."
APART = f"name the column that tells runs apart with {option('episode')}"
LONG_GAP, MOST_THINNING = 1000, 20  # steps


class StepError(InputError):
    """The rows have no common time step, which resampling would give them."""


@dataclass(frozen=True)
class Run:
    """The rows of one trajectory as they were recorded. `values` are those of the whole table."""

    recording: Recording
    values: Array
    rows: Array
    times: Array

    @property
    def present(self) -> Array:
        return np.asarray(~np.isnan(self.values[self.rows]))

    def only(self, kept: Array | slice) -> "Run":
        return replace(self, rows=self.rows[kept], times=self.times[kept])

    def fault(self, index: int, message: str) -> InputError:
        return self.recording.table.error(message, self.rows[index], self.recording.time[-1])

    def cell(self, index: int) -> str:
        return self.recording.table.cell(self.rows[index], self.recording.time[-1])

    def step_fault(self, wrong: Array, before: str, after: str) -> InputError:
        """For the first step that is most wrong, whose two times stand within the message."""
        index = int(wrong.argmax()) + 1
        step = f"from {self.cell(index - 1)} to {self.cell(index)}"
        return self.fault(index, f"{before} {step}{after}")

    def note_left_out(self, is_lost: Array, why: str) -> None:
        if count := int(is_lost.sum()):
            rows, first = "1 row is" if count == 1 else f"{count:,} rows are", is_lost.argmax()
            self.recording.table.note(f"{rows} left out, from here on, {why}.", self.rows[first])


@dataclass(frozen=True)
class Placement:
    """Row `rows[i]` of a table is at step `steps[i]` of a trajectory. Rows may share a step."""

    rows: Array
    steps: Array
    start: float | None = None  # the time of step 0, if the steps are equal
    times: Array | None = None  # if they are not
    step: float | None = None  # if they are equal, but not those of all other files
    positions: Array | None = None  # of the rows, in steps, if the steps were made by resampling
    unthinned: "tuple[Placement, int] | None" = None  # all rows, and how many make one step

    def __len__(self) -> int:
        return int(self.steps[-1]) + 1

    def times_at(self, step: float | None) -> Any:
        step = self.step or step or 0
        return self.times if self.start is None else self.start + step * np.arange(len(self))

    def part(self, kept: Array | slice, step: float, every: int = 1) -> "Placement":
        rows, steps = self.rows[kept], self.steps[kept]
        return Placement(rows, (steps - steps[0]) // every, (self.start or 0) + step * steps[0])


def place(
    recordings: Sequence[Recording], values: Sequence[Array], reading: Reading
) -> tuple[list[list[Placement]], float | None]:
    """The trajectories of each recording, given its wanted values, and the step that all share."""
    if not recordings[0].is_timed:
        if reading.timing in ("grid", "uneven"):
            need = f"{option('timing', reading.timing)} needs a column of times"
            raise recordings[0].table.error(f"{need}. Name it with {option('time')}.")
        order = slice(None, None, -1 if reading.reverse else 1)
        placed = [[Placement(x[order], np.arange(len(x))) for x in r.episodes] for r in recordings]
        return placed, reading.dt or _shared_step(recordings, [r.dt for r in recordings], 1)
    files = [
        [_forwards(Run(r, own, rows, r.times[rows]), reading.reverse) for rows in r.episodes]
        for r, own in zip(recordings, values, strict=True)
    ]
    if reading.timing == "resample":
        return [_for_resampling(runs) for runs in files], None
    if reading.timing == "grid":
        steps = [
            clock.usual_step([(_leaders(run) if _takes_turns(run) else run).times for run in runs])
            for runs in files
        ]
        if step := reading.dt or max(filter(None, steps), default=None):
            return [[_on_grid(run, step) for run in runs] for runs in files], step
    if reading.timing in ("grid", "uneven"):
        return [[_as_it_falls(run) for run in runs] for runs in files], None
    placed, steps = map(list, zip(*(_at_own_step(runs) for runs in files), strict=True))
    step = _shared_step(recordings, steps, MOST_THINNING, reading.dt)
    for recording, placements, own in zip(recordings, placed, steps, strict=True):
        if own and step and (every := round(step / own)) > 1:
            placements[:] = [
                replace(x.part(x.steps % every == 0, own, every), unthinned=(x, every))
                for x in placements
            ]
            thinning = f"one row in {every} is used, for a step of {step:g}"
            recording.table.note(f"the time step is {own:g}, so {thinning}.")
    return placed, step


def _shared_step(
    recordings: Sequence[Recording],
    steps: Sequence[float | None],
    most_thinning: int,
    given: float | None = None,
) -> float | None:
    """The longest of the steps. All others must be that but for drift, or a whole part of it."""
    known = {r.table.source: step for r, step in zip(recordings, steps, strict=True) if step}
    longest = given or max(known.values(), default=0)
    for source, step in known.items():
        every = round(min(longest / step, most_thinning))
        if not math.isclose(every * step, longest, rel_tol=clock.DRIFT):
            other = option("dt") if given else f"that of {max(known, key=known.__getitem__)}"
            found = f"the time step is {step:g}, but {other} is {longest:g}"
            # Steps that are very far apart are more likely to be in other units.
            is_near = max(longest / step, step / longest) <= most_thinning or (given or 0) > step
            error = StepError if is_near and most_thinning > 1 else InputError
            raise error(f"{source}: {found}. {GRID}; {RESAMPLE}; or {IGNORE}.")
    alike = sorted(step for step in known.values() if step > longest / 1.5)
    return given or (alike[len(alike) // 2] if alike else None)


def _forwards(run: Run, reverse: bool) -> Run:
    """The run with times that never fall."""
    if (is_timeless := np.isnan(run.times)).any():
        if (wrong := is_timeless & run.present.any(axis=1)).any() or is_timeless.all():
            raise run.fault(int(wrong.argmax()), f"the time is missing. Fill it in, or {IGNORE}.")
        run = run.only(~is_timeless)
    rises, falls = run.times[1:] > run.times[:-1], run.times[1:] < run.times[:-1]
    is_falling = falls.any() and falls.sum() > rises.sum()
    if (wrong := rises if is_falling else falls).any():
        turn = "turns round" if is_falling else "runs backwards"
        advice = f"If a new run starts here, {APART}. Otherwise sort the rows, or {IGNORE}."
        raise run.step_fault(wrong, f"time {turn},", f". {advice}")
    if is_falling and not reverse:
        advice = f"Read the last row first with {option('reverse', True)}, or {IGNORE}."
        raise run.step_fault(falls, "time runs backwards throughout, here", f". {advice}")
    if reverse:
        run = run.only(slice(None, None, -1))
        return run if is_falling else replace(run, times=-run.times)  # an age, or a countdown
    return run


def _leaders(run: Run) -> Run:
    """The rows of the column that has the most values, without those that were written twice."""
    present = run.present
    counts = present.sum(axis=0)
    column = min(np.flatnonzero(counts >= 0.9 * counts.max()), key=lambda c: present[:, c].argmax())
    run = run.only(present[:, column]) if counts.any() else run
    values = run.values[run.rows, column]
    return run.only(np.r_[True, (np.diff(run.times) != 0) | (values[1:] != values[:-1])])


def _takes_turns(run: Run) -> bool:
    """Whether some sensors have rows of their own, between those of the busiest one."""
    present = run.only(slice(1000)).present
    lead = present[:, present.sum(axis=0).argmax()]
    between = present[lead.argmax() : len(lead) - lead[::-1].argmax()].sum(axis=0)
    is_apart = 10 * present[lead].sum(axis=0) < between
    return bool((is_apart & (between > max(1, len(lead) / 20))).any())


def _at_own_step(runs: list[Run]) -> tuple[list[Placement], float | None]:
    """One file's trajectories. Between the leading rows may lie events, or other sensors' rows."""
    for by_leaders in (True, False) if _takes_turns(runs[0]) else (False, True):
        leading = list(map(_leaders, runs)) if by_leaders else runs
        step = clock.usual_step([run.times for run in leading])
        counts = [clock.count_steps(run.times, step) if step else None for run in leading]
        steps = [own for own in counts if own is not None]
        if step and len(steps) == len(runs):
            placed = (_placed(*own, step) for own in zip(runs, leading, steps, strict=True))
            return [*chain(*placed)], step
    placements = [replace(_as_it_falls(run), start=run.times[0]) for run in runs]
    if not (usual := clock.usual_step([run.times for run in runs])):
        return placements, None
    uneven = (run for run, own in zip(leading, counts, strict=True) if own is None)
    run, step = (next(uneven), step) if step else (max(runs, key=lambda x: len(x.rows)), usual)
    is_odd = abs(np.diff(run.times) / step - 1) > clock.JITTER / 2
    advice = f", where the usual step is {step:g}. {REMEDIES}"
    raise StepError(str(run.step_fault(is_odd, "time is uneven, as", advice)))


def _for_resampling(runs: list[Run]) -> list[Placement]:
    """One file's trajectories with their times: without jitter, if they keep to a step."""
    with suppress(InputError):
        placed, step = _at_own_step(runs)
        return [replace(own, step=step) for own in placed]
    placed = []
    for run in chain(*map(_parted_at_long_gaps, runs)):
        times, steps = np.unique(run.times, return_inverse=True)
        order = np.lexsort((-np.arange(len(steps)), steps))  # at one time, the last row counts
        placed.append(Placement(run.rows[order], steps[order], times=times))
    return placed


def _parted_at_long_gaps(run: Run) -> list[Run]:
    """If the gaps would outweigh the data."""
    if not (intervals := np.diff(run.times)).any():
        return [run]
    is_long = intervals > LONG_GAP * np.median(intervals[intervals > 0])
    is_long &= resampling.gaps(run.times)
    if intervals[is_long].sum() <= intervals[~is_long].sum():
        return [run]
    said = ". Long gaps part the rows into trajectories."
    run.recording.table.notes.append(str(run.step_fault(is_long, "time has a gap", said)))
    return [*map(run.only, np.split(np.arange(len(run.rows)), np.flatnonzero(is_long) + 1))]


def _placed(run: Run, leaders: Run, steps: Array, step: float) -> list[Placement]:
    """A run whose leading rows are at these steps. Gaps that would outweigh the data part it."""
    placed = Placement(run.rows, steps, run.times[0])
    if len(leaders.rows) < len(run.rows):
        position = np.interp(run.times, leaders.times, steps)
        position += (run.times - run.times.clip(leaders.times[0], leaders.times[-1])) / step
        # Sensors that are read in turn belong to the step that began before them.
        slots = np.floor(position.clip(-1e15, 1e15) + 0.3)
        placed = _merged(run, slots, abs(position - slots), 0.05, leaders.times[0], step)
    is_whole = placed.steps is steps and len(placed) == len(steps)
    if is_whole or not (missing := (np.diff(placed.steps) - 1).clip(0)).any():
        return [placed]
    run, usual = replace(run, rows=placed.rows), f", where the usual step is {step:g}."
    if run.recording.reading.timing == "even":
        raise run.step_fault(missing > 0, "time has a gap", f"{usual} {REMEDIES}")
    cuts = np.flatnonzero((missing > LONG_GAP) & (missing.sum() > len(missing))) + 1
    outcome = "Long gaps part the rows into trajectories" if len(cuts) else "They are kept as NaN"
    said = f"{usual} Steps that are missing: {missing.sum():,}. {outcome}."
    run.recording.table.notes.append(str(run.step_fault(missing > 0, "time has a gap", said)))
    return [placed.part(part, step) for part in np.split(np.arange(len(placed.rows)), cuts)]


def _as_it_falls(run: Run) -> Placement:
    """Rows of one time are one step, if they hold different columns."""
    steps = np.cumulative_sum(np.diff(run.times) > 0, include_initial=True)
    if steps[-1] + 1 < len(steps):
        counts = pd.DataFrame(run.present).groupby(steps).cumsum().to_numpy()
        if (repeats := (run.present & (counts > 1)).any(axis=1)).any():
            index = int(repeats.argmax())
            found = f"the time {run.cell(index)} is repeated (duplicates in all: {repeats.sum():,})"
            advice = f"Keep the first of each with {option('timing', 'grid')}; {RESAMPLE}; {APART}"
            raise run.fault(index, f"{found}. {advice}; or {IGNORE}.")
    return Placement(run.rows, steps, times=np.unique(run.times))


def _on_grid(run: Run, step: float) -> Placement:
    if (length := float(np.ptp(run.times)) / step) > limits.ROWS:
        found = f"a grid of {step:g} has {length:,.0f} rows, over the limit of {limits.ROWS:,}"
        advice = f"Split the file, or give a larger {option('dt')}."
        raise run.step_fault(np.diff(run.times), f"{found}. The longest gap is", f". {advice}")
    elapsed, is_filled = (run.times - run.times[0]) / step, run.present.any(axis=1)
    phases = (_leaders(run).times - run.times[0]) / step
    centre = np.angle(np.exp(2j * np.pi * phases).mean()) / (2 * np.pi)
    # The median lies on the grid exactly if most rows do.
    shift = round(centre + np.median((phases - centre + 0.5) % 1 - 0.5), 9)
    slots = np.rint(elapsed - shift)
    distances = abs(elapsed - shift - slots)
    tolerance = distances[is_filled].max(initial=0) + clock.EVEN
    return _merged(run, slots, distances, tolerance, run.times[0] + shift * step, step)


def _merged(
    run: Run, slots: Array, distances: Array, tolerance: float, origin: float, step: float
) -> Placement:
    """Each step takes each column from its nearest row. A row without values must lie on a step."""
    is_blank = np.asarray(~run.present.any(axis=1))
    order = np.lexsort((distances.round(9), is_blank, slots))
    run, slots, is_blank = run.only(order), slots[order].astype(int), is_blank[order]
    is_new = pd.DataFrame(run.present).groupby(slots).cumsum().to_numpy() == 1
    is_first = np.r_[True, slots[1:] != slots[:-1]]
    kept = (is_new & run.present).any(axis=1) | is_first & (distances[order] <= tolerance)
    kept = kept if kept.any() else is_first
    if not _takes_turns(run):  # or they would be the rows of other sensors
        run.note_left_out(~kept & is_blank, "for lying between the steps and holding no value")
    run.note_left_out(~kept & ~is_blank, f"where another is as near to the same step of {step:g}")
    return Placement(run.rows, slots, origin).part(kept, step)
