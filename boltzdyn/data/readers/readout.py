"""Files as trajectories, with the way back from each step to its row."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from boltzdyn.data.columns import same_unit, unit_of
from boltzdyn.data.readers import limits, timeline
from boltzdyn.data.readers.formats import read_sheets
from boltzdyn.data.readers.names import CONVERT, find, listed, numbered, require_unit
from boltzdyn.data.readers.options import Reading, option
from boltzdyn.data.readers.recording import Recording, blank_rows
from boltzdyn.data.readers.sheet import Sheet, Text, as_text
from boltzdyn.data.readers.timeline import Placement
from boltzdyn.data.trajectories import EVEN, Trajectories
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array


@dataclass(frozen=True)
class Readout:
    """What was read. Its rows are the data rows of all files, in the order of the files."""

    data: Trajectories
    states: tuple[str, ...]  # names that read the same columns from another file
    actions: tuple[str, ...]
    trajectory: Array  # of each row, or -1 if the row is in none
    step: Array  # likewise
    keys: dict[str, Text]  # the file if there are several, the episode and the time, as written
    files: tuple[Path, ...]
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.step)

    def per_row(self, pieces: Sequence[Array]) -> Array:
        """Arrays that are aligned with `data`, as one with a row for each row. NaN if unplaced."""
        lengths = [len(piece) for piece in pieces]
        if lengths != [len(piece) for piece in self.data.states]:
            raise ValueError("The arrays are not aligned with the trajectories.")
        joined, is_placed = np.concatenate(pieces), self.step >= 0
        starts = np.cumsum([0, *lengths])
        rows = np.full((len(self), *joined.shape[1:]), np.nan, np.result_type(joined, np.float32))
        rows[is_placed] = joined[starts[self.trajectory[is_placed]] + self.step[is_placed]]
        return rows


class _Selection:
    """The values that are wanted of one recording."""

    def __init__(self, recording: Recording, states: Sequence[str], actions: Sequence[str]) -> None:
        self.recording, sheet = recording, recording.sheet
        found = [(name, find(sheet, name)) for name in (*states, *actions)]
        columns = [column for _, group in found for column in group]
        if twice := [column for column, count in Counter(columns).items() if count > 1]:
            raise InputError(f"{sheet.source}: the column {twice[0]!r} is asked for twice.")
        arrays = [recording.values.numbers(column) for column in columns]
        split = sum(len(group) for _, group in found[: len(states)])
        self.frame_shape = arrays[0].shape[1:] or None
        for place, array in enumerate(arrays):
            if array.ndim > 1 and (place > 0 or split > 1):
                raise InputError(
                    f"{sheet.source}: {columns[place]!r} holds images, so must be the only state."
                )
            if np.isnan(array).all():
                sheet.notes.append(f"{sheet.source}: the column {columns[place]!r} has no values.")
        self.names = [
            part
            for name, group in found
            for part in ([name] if len(group) == 1 else numbered(name, len(group)))
        ]
        self.asked = [(name, column) for name, group in found for column in group]
        self.units = [sheet.unit(column) for column in columns]
        self.is_blank = blank_rows(arrays, len(sheet))
        if self.frame_shape:
            self.names[:1] = numbered(states[0], math.prod(self.frame_shape))
            self.units[:1] *= math.prod(self.frame_shape)
            self.states = arrays[0].reshape(len(sheet), -1)
        else:
            self.states = np.column_stack(arrays[:split])
        self.actions = np.column_stack(arrays[split:]) if actions else None


def read_table(
    paths: Sequence[Path],
    states: Sequence[str] = (),
    actions: Sequence[str] = (),
    reading: Reading | None = None,
) -> Readout:
    """Read files. Without `states`, these are the images, or else all other numeric columns."""
    reading = reading or Reading()
    wanted = [*states, *actions, *reading.time, *filter(None, [reading.episode])]
    selections: list[_Selection] = []
    rows = size = 0
    for sheet in read_sheets(paths, wanted, reading):
        recording = Recording(sheet, [*states, *actions], reading)
        states = states or _default_states(recording)
        selections.append(selection := _Selection(recording, states, actions))
        _require_alike(selections[0], selection)
        rows, size = rows + len(sheet), size + len(sheet) * len(selection.names)
        limits.check("The set of files", rows, limits.ROWS, "rows")
        limits.check_values("The set of files", size)

    units, time_unit = _units(selections)  # first, as other units would show as another step
    placements, dt = _place(selections, reading)
    first = selections[0]
    length = sum(placement.length for placement in placements)
    limits.check_values(f"The grid of {first.recording.sheet.source}", length * len(first.names))
    trajectory, step = np.full(rows, -1), np.full(rows, -1)
    state_pieces, action_pieces, offset = [], [], 0
    numbered_placements = enumerate(placements)
    for selection in selections:
        for _ in selection.recording.episodes:
            index, placement = next(numbered_placements)
            trajectory[offset + placement.rows] = index
            step[offset + placement.rows] = placement.steps
            state_pieces.append(_laid_out(selection.states, placement))
            if selection.actions is not None:
                action_pieces.append(_laid_out(selection.actions, placement))
        offset += len(selection.recording.sheet)

    data = Trajectories(
        state_pieces,
        action_pieces or None,
        dt=dt,
        times=[placement.times for placement in placements if placement.times is not None] or None,
        labels=[label for each in selections for label in each.recording.labels or ()] or None,
        reading=reading.given(),
        names=first.names,
        units=units,
        time_unit=time_unit,
        frame_shape=first.frame_shape,
    )
    recordings = [selection.recording for selection in selections]
    files = tuple(file for recording in recordings for file in recording.sheet.files)
    notes = tuple(note for recording in recordings for note in brief_notes(recording.sheet))
    return Readout(
        data, tuple(states), tuple(actions), trajectory, step, _keys(recordings), files, notes
    )


def brief_notes(sheet: Sheet, most: int = 10) -> list[str]:
    """A sheet's notes, of which a thousand episodes could otherwise give a thousand."""
    more = len(sheet.notes) - most
    return sheet.notes[:most] + [f"{sheet.source}: {more:,} more notes are not shown."] * (more > 0)


def _default_states(recording: Recording) -> list[str]:
    kinds = {name: recording.values.kind(name) for name in recording.others}
    for wanted in ("image", "number"):
        if names := [name for name, kind in kinds.items() if kind == wanted]:
            return names
    raise InputError(
        f"{recording.sheet.source} has no column of numbers left for the states. It has "
        f"{listed([*recording.sheet.columns])}."
    )


def _require_alike(first: _Selection, other: _Selection) -> None:
    one, two = first.recording.sheet.source, other.recording.sheet.source
    if (first.frame_shape, first.names) != (other.frame_shape, other.names):
        shapes = [selection.frame_shape or len(selection.names) for selection in (first, other)]
        raise InputError(f"{two} has steps of the shape {shapes[1]}, but {one} of {shapes[0]}.")
    if first.recording.is_timed != other.recording.is_timed:
        timed, untimed = (one, two) if first.recording.is_timed else (two, one)
        raise InputError(
            f"{timed} has a column of times, but {untimed} has none. Name it with "
            f"{option('time')}, or {timeline.IGNORE}."
        )


def _units(selections: Sequence[_Selection]) -> tuple[list[str | None], str | None]:
    """The columns' units and that of time, on which all files that state one must agree."""
    sources = [selection.recording.sheet.source for selection in selections]

    def agreed(what: str, units: Sequence[str | None]) -> str | None:
        first = next(filter(None, units), None)
        for source, unit in zip(sources, units, strict=True):
            if not same_unit(first, unit):
                earlier = sources[units.index(first)]
                raise InputError(
                    f"{source} has {what} in {unit}, but {earlier} has it in {first}. {CONVERT}"
                )
        return first

    first = selections[0]
    columns = zip(first.names, *(selection.units for selection in selections), strict=True)
    units = [agreed(f"the column {name!r}", own) or unit_of(name) for name, *own in columns]
    for selection in selections:
        for name, column in selection.asked:
            require_unit(selection.recording.sheet, name, column)
    time_units = [selection.recording.time_unit for selection in selections]
    return units, agreed(f"the time {listed(first.recording.time)}", time_units)


def _place(
    selections: Sequence[_Selection], reading: Reading
) -> tuple[list[Placement], float | None]:
    recordings = [selection.recording for selection in selections]
    if recordings[0].is_timed:
        runs = [run for each in selections for run in each.recording.runs(each.is_blank)]
        return timeline.place(runs, reading)
    if reading.timing in ("grid", "uneven"):
        raise InputError(
            f"{recordings[0].sheet.source}: {option('timing', reading.timing)} needs a column of "
            f"times. Name it with {option('time')}."
        )
    stated = {each.sheet.source: each.dt for each in recordings if each.dt and not reading.dt}
    dt = reading.dt or next(iter(stated.values()), None)
    for source, other in stated.items():
        if dt and not math.isclose(other, dt, rel_tol=EVEN):
            first = next(iter(stated))
            raise InputError(f"{source} has the time step {other:g}, but {first} has {dt:g}.")
    direction = -1 if reading.reverse else 1
    episodes = (rows for recording in recordings for rows in recording.episodes)
    return [timeline.in_order(rows[::direction]) for rows in episodes], dt


def _laid_out(values: Array, placement: Placement) -> Array:
    if len(placement.rows) == placement.length:
        return np.asarray(values[placement.rows])
    piece = np.full((placement.length, values.shape[1]), np.nan, values.dtype)
    piece[placement.steps] = values[placement.rows]
    return piece


def _keys(recordings: Sequence[Recording]) -> dict[str, Text]:
    """The columns that tell the rows apart, under the first file's names for them."""
    parts: list[dict[str, Text]] = []
    first = recordings[0]
    for recording in recordings:
        sheet, part = recording.sheet, {}
        if len(recordings) > 1:
            part["file"] = pa.repeat(sheet.source.encode(errors="replace").decode(), len(sheet))
        if sheet.pieces is not None:
            part["trajectory"] = sheet.pieces + 1
        names = first.keys if len(first.keys) == len(recording.keys) else recording.keys
        part |= {name: sheet.columns[key] for name, key in zip(names, recording.keys, strict=True)}
        parts.append(part)
    return {
        name: pa.concat_arrays(
            [
                as_text(part[name] if name in part else pa.repeat("", len(recording.sheet)))
                for part, recording in zip(parts, recordings, strict=True)
            ]
        )
        for name in dict.fromkeys(name for part in parts for name in part)
    }
