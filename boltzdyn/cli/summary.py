"""What a file holds, and what stands in the way of reading it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from boltzdyn.cli.checkup import Diagnosis, check_up
from boltzdyn.data import clock
from boltzdyn.data.readers import roles, timeline
from boltzdyn.data.readers.formats import read_tables
from boltzdyn.data.readers.joining import brief_notes
from boltzdyn.data.readers.options import Reading, option
from boltzdyn.data.readers.recording import Recording
from boltzdyn.data.readers.table import listed
from boltzdyn.data.readers.tags import widened
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

MOST_VALUES, MOST_COLUMNS = 2_000_000, 50  # that are screened without being named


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
    diagnostics: list[Diagnosis] = field(default_factory=list)  # those that `fit` would tell

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Turn what would stop `read` into a finding."""
        try:
            yield
        except InputError as error:
            if str(error) not in self.findings:
                self.findings.append(str(error))


def summarise(
    path: Path, reading: Reading, states: Sequence[str] = (), actions: Sequence[str] = ()
) -> Summary:
    summary, recordings, values = Summary(), [], []
    sentinels: dict[float, dict[str, None]] = {}
    for table in read_tables([path], (), reading):
        with summary.noting():
            table = widened(table)
        recording = Recording(table, (), replace(reading, timing="ignore"))
        with summary.noting():  # such as two columns that could be the time
            recording.time, recording = [], Recording(table, (), reading)
        numbers = _add_columns(summary, recording)
        for name, own in numbers.items():
            if (sentinel := _sentinel(own)) is not None:
                sentinels.setdefault(sentinel, {})[name] = None
        recordings.append(recording)
        values.append(np.column_stack([*numbers.values()] or [np.zeros(len(recording.table))]))
        summary.rows += len(recording.table)

    first = recordings[0]
    summary.time, summary.episode, summary.dt = first.time, first.episode, reading.dt or first.dt
    with summary.noting():
        summary.trajectories = sum(len(recording.episodes) for recording in recordings)
        if timed := [index for index, own in enumerate(recordings) if own.is_timed]:
            recorded = [recordings[index] for index in timed]
            summary.dt = clock.usual_step([r.times[rows] for r in recorded for rows in r.episodes])
            placed, summary.dt = timeline.place(recorded, [values[i] for i in timed], reading)
            summary.trajectories += sum(map(len, placed)) - sum(len(r.episodes) for r in recorded)
    summary.findings += [
        f"{first.table.source}: {name!r} is evenly spaced. If it is the time, name it with "
        f"{option('time')}, and add {option('reverse', True)} if the last row is the earliest."
        for name in [*first.table.kinds][:2]
        if not first.time and summary.dt is None and roles.is_evenly_spaced(first.table, name)
    ]
    summary.findings += [
        f"{value:g} lies far from the other values of {listed([*names])}. If it stands for a "
        f"missing value, say so with {option('missing', f'{value:g}')}."
        for value, names in sentinels.items()
    ]
    for table in (recording.table for recording in recordings):
        summary.findings += brief_notes(table)
        if left_out := [name for name in table.faults if name not in table.kinds]:
            summary.findings.append(f"{table.source}: not in this table: {listed(left_out)}.")
    width = values[0].shape[1]
    if states or actions:
        summary.diagnostics = check_up(path, states, actions, reading)
    elif summary.rows * width > MOST_VALUES or width > MOST_COLUMNS:
        summary.findings.append("To look for false readings in so large a table, name --states.")
    elif not summary.frame_shape:
        with suppress(InputError):  # it is among the findings
            summary.diagnostics = check_up(path, (), (), reading)
    summary.findings += [diagnosis.text for diagnosis in summary.diagnostics]
    return summary


def _add_columns(summary: Summary, recording: Recording) -> dict[str, Array]:
    """Add a recording's columns to the summary, and return those that could be states."""
    table, numbers = recording.table, {}
    for name, kind in table.kinds.items():
        column, array = summary.columns.setdefault(name, ColumnSummary(kind, summary.rows)), None
        column.kind = kind if column.kind == "empty" else column.kind
        if kind in ("number", "image", "empty"):
            with summary.noting():
                array = recording.values(name)
        if array is None:
            column.missing += int(table.frame[name].isna().sum()) if kind != "image" else 0
            continue
        if name in recording.others and kind != "image":
            numbers[name] = array
        summary.frame_shape = array.shape[1:] or summary.frame_shape
        before = summary.rows - column.missing
        count = int((~np.isnan(array)).reshape(len(table), -1).any(axis=1).sum())
        column.missing += len(table) - count
        if count:
            low, high = np.nanmin(array), np.nanmax(array)
            with np.errstate(over="ignore"):
                mean = np.nanmean(array, dtype=float).clip(low, high)
            weight = count / (before + count)
            column.mean = float(weight * mean + (1 - weight) * (column.mean or 0))
            column.min = float(low if column.min is None else min(low, column.min))
            column.max = float(high if column.max is None else max(high, column.max))
    for name in summary.columns.keys() - table.kinds.keys():
        summary.columns[name].missing += len(table)
    return numbers


def _sentinel(values: Array) -> float | None:
    """An extreme such as -200 or 9999 that no other value comes near."""
    if len(distinct := np.unique(values[~np.isnan(values)])) <= 3:
        return None
    for extreme, neighbour in (distinct[:2], distinct[:-3:-1]):
        is_round = re.fullmatch(r"-\d+00|-?99+(?:\.9+)?|-32768|32767|65535", f"{extreme:g}")
        if is_round and neighbour / extreme < 0.5:
            return float(extreme)
    return None
