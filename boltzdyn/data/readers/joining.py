"""Picking the states and actions of recordings, and joining them as trajectories."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from boltzdyn.data import clock, resampling
from boltzdyn.data.choices import are_one_hot
from boltzdyn.data.columns import same_unit, unit_of
from boltzdyn.data.readers import limits, timeline
from boltzdyn.data.readers.formats import Source, read_tables
from boltzdyn.data.readers.options import IGNORE, Reading, option
from boltzdyn.data.readers.recording import Recording
from boltzdyn.data.readers.resampled import resampled
from boltzdyn.data.readers.table import Table, listed, numbered
from boltzdyn.data.readers.tags import widened
from boltzdyn.data.times import with_gaps
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

MEASUREMENT = re.compile(r"(?:\w+ ?[:=] ?)?[-+]?\d+[.,]\d+ ?\D{0,5}")  # such as `1.5 V`
CONVERT = "Convert the values, or if the units are the same, spell them alike."


class Joined(NamedTuple):
    data: Trajectories
    states: Sequence[str]  # names that read the same columns from another file
    recordings: list[Recording]
    placed: list[list[timeline.Placement]]  # each recording's trajectories
    notes: list[str]
    own_steps: list[float]  # the files' usual ones, where times are ignored or resampled


class _Selection:
    """The values that are wanted of one recording."""

    def __init__(self, recording: Recording, states: Sequence[str], actions: Sequence[str]) -> None:
        self.recording, table = recording, recording.table
        found = [(name, table.find(name)) for name in (*states, *actions)]
        self.asked = [(name, column) for name, group in found for column in group]
        columns = [column for _, column in self.asked]
        if twice := [column for column, count in Counter(columns).items() if count > 1]:
            raise table.error(f"the column {twice[0]!r} is asked for twice.")
        arrays = [recording.values(column) for column in columns]
        self.cut = sum(len(group) for _, group in found[: len(states)])
        for place, column in enumerate(columns):
            if column in table.images and (place > 0 or self.cut > 1):
                raise table.error(f"{column!r} holds images, so must be the only state.")
            if np.isnan(arrays[place][0]).all() and np.isnan(arrays[place]).all():
                table.note(f"the column {column!r} has no values.")
        self.names = [
            x for name, own in found for x in (numbered(name, len(own)) if own[1:] else [name])
        ]
        self.units, self.labels = [table.unit(column) for column in columns], recording.labels
        self.frame_shape, self.frames = arrays[0].shape[1:] or None, None
        if self.frame_shape:
            self.names[:1] = numbered(states[0], math.prod(self.frame_shape))
            self.units[:1] *= math.prod(self.frame_shape)
            self.frames = arrays[0].reshape(len(table), -1)
            arrays[0] = np.fmax.reduce(self.frames, axis=1) + np.nansum(self.frames, axis=1)
        self.values = np.column_stack(arrays)  # in which one number stands for an image
        self.states = self.values[:, : self.cut] if self.frames is None else self.frames


def join(
    sources: Iterable[Source], states: Sequence[str], actions: Sequence[str], reading: Reading
) -> Joined:
    """Read files or frames. Without `states`, these are the images, or all other numbers."""
    selections: list[_Selection] = []
    rows = size = 0
    for table in read_tables(sources, [*states, *actions], reading):
        recording = Recording(widened(table), [*states, *actions], reading)
        states = states or _default_states(recording)
        selections.append(selection := _Selection(recording, states, actions))
        _require_alike(selections[0], selection)
        rows, size = rows + len(recording.table), size + len(recording.table) * len(selection.names)
        limits.check("The set of files", rows, limits.ROWS, "rows")
        limits.check_values("The set of files", size)

    first, recordings = selections[0], [selection.recording for selection in selections]
    units, time_unit = _units(selections)  # first, as other units would show as another step
    placed, dt = timeline.place(recordings, [selection.values for selection in selections], reading)
    grid = f"The grid of {recordings[0].table.source}"
    pieces = [(x, own) for x, every in zip(selections, placed, strict=True) for own in every]
    limits.check_table(grid, length := sum(len(own) for _, own in pieces), 1)
    limits.check_values(grid, length * len(first.names))
    data = Trajectories(
        [_laid_out(x.states, own) for x, own in pieces],
        [_actions(x.values[:, x.cut :], own) for x, own in pieces if actions] or None,
        dt=dt,
        times=[own.times_at(dt) for _, own in pieces] if first.recording.is_timed else None,
        labels=[x.labels[own.rows[0]] for x, own in pieces if x.labels is not None] or None,
        names=first.names,
        units=units,
        time_unit=time_unit,
        frame_shape=first.frame_shape,
        reading=_to_remember(reading, recordings[0]),
    )
    own_steps = (
        [*map(_own_step, recordings, placed)] if reading.timing in ("ignore", "resample") else []
    )
    known = [*filter(None, own_steps)]
    if reading.timing == "resample" and data.times:
        data, placed = resampled(data, recordings, placed, own_steps, reading.dt)
    elif known and max(known) > (1 + clock.DRIFT) * min(known):
        recordings[own_steps.index(max(known))].table.note(
            f"the time step is {max(known):g}, and that of another file {min(known):g}, but with "
            f"{option('timing', 'ignore')} they count as the same."
        )
    notes = [note for recording in recordings for note in brief_notes(recording.table)]
    return Joined(data, states, recordings, placed, notes, known)


def _to_remember(reading: Reading, recording: Recording) -> dict[str, Any]:
    """With why rows were reversed: after times that fell, rising ones are not taken for ages."""
    is_timed = reading.reverse and recording.is_timed
    if is_timed and np.nansum(np.sign(np.diff(recording.times[recording.episodes[0]]))) < 0:
        return reading.given() | {"reverse": "falling"}
    return reading.given()


def brief_notes(table: Table, most: int = 10) -> list[str]:
    """A table's notes, of which a thousand episodes could otherwise give a thousand."""
    more = len(table.notes) - most
    return table.notes[:most] + [f"{table.source}: {more:,} more notes are not shown."] * (more > 0)


def _default_states(recording: Recording) -> list[str]:
    table = recording.table
    for name in recording.others:
        if table.kinds[name] == "text" and MEASUREMENT.fullmatch(cell := table.cell(0, name)):
            table.note(f"the column is left out, as {cell!r} is not a plain number.", 0, name)
    for kind in ("image", "number"):
        if names := [name for name in recording.others if table.kinds[name] == kind]:
            return names
    known = listed([*table.kinds])
    raise InputError(f"{table.source} has no column of numbers left for the states, only {known}.")


def _require_alike(first: _Selection, other: _Selection) -> None:
    one, two = first.recording.table.source, other.recording.table.source
    if (first.frame_shape, first.names) != (other.frame_shape, other.names):
        shapes = [selection.frame_shape or len(selection.names) for selection in (first, other)]
        raise InputError(f"{two} has steps of the shape {shapes[1]}, but {one} of {shapes[0]}.")
    if first.recording.is_timed != other.recording.is_timed:
        timed, untimed = (one, two) if first.recording.is_timed else (two, one)
        advice = f"Name it with {option('time')}, or {IGNORE}."
        raise InputError(f"{timed} has a column of times, but {untimed} has none. {advice}")


def _units(selections: Sequence[_Selection]) -> tuple[list[str | None], str | None]:
    """The columns' units and that of time, on which all files that state one must agree."""
    tables = [selection.recording.table for selection in selections]

    def agreed(what: str, units: Sequence[str | None]) -> str | None:
        first = next(filter(None, units), None)
        for table, unit in zip(tables, units, strict=True):
            if not same_unit(first, unit):
                earlier = f"{tables[units.index(first)].source} has it in {first}"
                raise InputError(f"{table.source} has {what} in {unit}, but {earlier}. {CONVERT}")
        return first

    first = selections[0]
    columns = zip(first.names, *(selection.units for selection in selections), strict=True)
    units = [agreed(f"the column {name!r}", own) or unit_of(name) for name, *own in columns]
    for table, selection in zip(tables, selections, strict=True):
        times = zip(selection.recording.reading.time, selection.recording.time, strict=False)
        for name, column in (*selection.asked, *times):
            asked, unit = unit_of(name), table.unit(column)
            # Above a row of units, what a heading has in brackets is part of its name.
            if not same_unit(asked, unit) and not same_unit(asked, unit_of(column) or unit):
                found = f"{name!r} is asked for in {asked}, but the column {column!r} is in {unit}"
                raise table.error(f"{found}. {CONVERT}")
    time_units = [selection.recording.time_unit for selection in selections]
    return units, agreed(f"the time {listed(first.recording.time)}", time_units)


def _own_step(recording: Recording, placed: Sequence[timeline.Placement]) -> float | None:
    if recording.is_timed:
        return placed[0].step or resampling.suitable_step([own.times_at(None) for own in placed])
    notes = [*recording.table.notes]  # those on times that are ignored are of no use
    try:
        return (
            clock.usual_step([recording.times[x.rows] for x in placed]) if recording.time else None
        )
    except InputError:  # which may be why they are ignored
        return None
    finally:
        recording.table.notes[:] = notes


def _actions(values: Array, placement: timeline.Placement) -> Array:
    """A step that stands for several rows has their mean, so that no short pulse is lost."""
    if placement.unthinned is None or are_one_hot([values]):
        return _laid_out(values, placement)
    whole, every = placement.unthinned
    columns, at = _laid_out(values, whole).T, np.arange(len(whole)) / every
    return np.column_stack([resampling.step_means(at, own, len(placement)) for own in columns])


def _laid_out(values: Array, placement: timeline.Placement) -> Array:
    rows, steps = placement.rows, placement.steps
    if not (steps[1:] > steps[:-1]).all():
        merged = pd.DataFrame(values[rows]).groupby(steps).first()
        return np.array(merged.reindex(range(len(placement))))
    is_whole = len(rows) == len(values) and (rows[1:] > rows[:-1]).all()
    return with_gaps(np.ascontiguousarray(values if is_whole else values[rows]), steps)
