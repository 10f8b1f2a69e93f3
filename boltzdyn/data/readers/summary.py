"""What a file holds, and what stands in the way of reading it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from boltzdyn.data.readers import roles, timeline
from boltzdyn.data.readers.formats import read_sheets
from boltzdyn.data.readers.names import listed
from boltzdyn.data.readers.numbers import Values
from boltzdyn.data.readers.options import Reading, option
from boltzdyn.data.readers.readout import brief_notes
from boltzdyn.data.readers.recording import Recording, blank_rows
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array


@dataclass
class ColumnSummary:
    kind: str
    missing: int = 0  # a count of rows
    mean: float | None = None
    min: float | None = None
    max: float | None = None


@dataclass
class Summary:
    rows: int = 0
    trajectories: int = 0
    dt: float | None = None  # the usual step, even if the findings say that time is uneven
    time: list[str] = field(default_factory=list)
    episode: str | None = None
    frame_shape: tuple[int, ...] | None = None
    columns: dict[str, ColumnSummary] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Turn what would stop `read` into a finding."""
        try:
            yield
        except InputError as error:
            if str(error) not in self.findings:
                self.findings.append(str(error))


def summarise(path: Path, reading: Reading) -> Summary:
    summary = Summary()
    runs: list[timeline.TimedRows] = []
    recordings: list[Recording] = []
    sentinels: dict[float, dict[str, None]] = {}
    wanted = [*reading.time, *filter(None, [reading.episode])]
    for sheet in read_sheets([path], wanted, reading):
        try:
            recording = Recording(sheet, (), reading)
        except InputError as error:  # such as two columns that could be the time
            recording = Recording(sheet, (), replace(reading, timing="ignore"))
            recording.time = []
            summary.findings.append(str(error))
        recordings.append(recording)
        numbers = _add_columns(summary, recording)
        for name, values in numbers.items():
            if (sentinel := _sentinel(values)) is not None:
                sentinels.setdefault(sentinel, {})[name] = None
        summary.rows += len(sheet)
        summary.trajectories += len(recording.episodes)
        if recording.is_timed:
            with summary.noting():
                runs += recording.runs(blank_rows([*numbers.values()], len(sheet)))

    first = recordings[0]
    summary.time, summary.episode, summary.dt = first.time, first.episode, reading.dt or first.dt
    if runs:
        summary.dt = timeline.usual_step([run.times for run in runs])
        with summary.noting():
            summary.dt = timeline.place(runs, reading)[1]
    elif not first.time and summary.dt is None:
        summary.findings += _possible_times(first.values)
    summary.findings += [
        f"{value:g} lies far from the other values of {listed([*names])}. If it stands for a "
        f"missing value, say so with {option('missing', f'{value:g}')}."
        for value, names in sentinels.items()
    ]
    for recording in recordings:
        sheet = recording.sheet
        summary.findings += brief_notes(sheet)
        if sheet.left_out:
            summary.findings.append(
                f"{sheet.source}: not in this table: {listed([*sheet.left_out])}."
            )
    return summary


def _add_columns(summary: Summary, recording: Recording) -> dict[str, Array]:
    """Add a recording's columns to the summary, and return those that could be states."""
    values, rows, numbers = recording.values, len(recording.sheet), {}
    for name in recording.sheet.columns:
        kind, array = values.kind(name), None
        column = summary.columns.setdefault(name, ColumnSummary(kind, summary.rows))
        column.kind = kind if column.kind == "empty" else column.kind
        if name in recording.time[1:]:
            column.kind = "clock"
        elif kind in ("number", "image", "empty"):
            with summary.noting():
                array = values.numbers(name)
        if array is None:
            column.missing += values.text(name).null_count if values.is_text(name) else 0
            continue
        if name in recording.others:
            numbers[name] = array
        summary.frame_shape = array.shape[1:] or summary.frame_shape
        before, missing = summary.rows - column.missing, int(blank_rows([array], rows).sum())
        column.missing += missing
        if count := rows - missing:
            mean, low, high = np.nanmean(array, dtype=float), np.nanmin(array), np.nanmax(array)
            weight = count / (before + count)
            column.mean = float(weight * mean + (1 - weight) * (column.mean or 0))
            column.min = float(low if column.min is None else min(low, column.min))
            column.max = float(high if column.max is None else max(high, column.max))
    for name in summary.columns.keys() - recording.sheet.columns.keys():
        summary.columns[name].missing += rows
    return numbers


def _sentinel(values: Array) -> float | None:
    """An extreme such as -200 or 9999 that no other value comes near."""
    if values.ndim > 1 or len(distinct := np.unique(values[~np.isnan(values)])) <= 3:
        return None
    for extreme, neighbour in (distinct[:2], distinct[:-3:-1]):
        is_round = re.fullmatch(r"-\d+00|-?99+(?:\.9+)?|-32768|32767|65535", f"{extreme:g}")
        if is_round and neighbour / extreme < 0.5:
            return float(extreme)
    return None


def _possible_times(values: Values) -> list[str]:
    sheet = values.sheet
    return [
        f"{sheet.source}: {name!r} is evenly spaced. If it is the time, name it with "
        f"{option('time')}, and add {option('reverse', True)} if the last row is the earliest."
        for name in [*sheet.columns][:2]
        if values.kind(name) == "number" and roles.is_evenly_spaced(values, name)
    ]
