"""Files as a command has read them, with the way back from each step to its row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from boltzdyn.data.readers.joining import join
from boltzdyn.data.readers.options import Reading
from boltzdyn.data.readers.recording import Recording
from boltzdyn.data.readers.table import Text, as_text
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.identification.diagnostics.findings import Finding, numbered
from boltzdyn_kernels.portable import Array

MOST_FILES = 3  # in one message


@dataclass(frozen=True)
class Readout:
    """What was read. Its rows are the data rows of all files, in the order of the files."""

    data: Trajectories
    states: tuple[str, ...]  # names that read the same columns from another file
    actions: tuple[str, ...]
    trajectory: Array  # of each row, or -1 if the row is in none
    step: Array  # likewise
    files: tuple[Path, ...]
    notes: tuple[str, ...]
    keys: dict[str, Text]  # the file if there are several, the episode and the time, as written
    # Each table's name, its word for a line, and the line of each of its rows.
    lines: tuple[tuple[str, str, Array], ...]
    position: Array | None  # of each row, in steps, if the files were resampled
    own_steps: tuple[float, ...]  # the files' usual ones, where times are ignored or resampled
    warnings: tuple[str, ...] = ()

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

    def interpolated(self, pieces: Sequence[Array]) -> Array:
        """As `per_row`, but a row between two steps gets values between theirs."""
        rows = self.per_row(pieces)
        if self.position is None:
            return rows
        shift, lasts = np.nan_to_num(self.position - self.step), np.array([*map(len, pieces)]) - 1
        other = (self.step + np.sign(shift).astype(int)).clip(max=lasts[self.trajectory])
        rise = np.nan_to_num(replace(self, step=other).per_row(pieces) - rows)
        return np.asarray(rows + abs(shift)[:, None] * rise)

    def locate(self, *findings: Finding) -> list[tuple[str, str, list[int]]]:
        """The tables that hold some findings' steps: each with its word for a line, and those."""
        starts = np.cumsum([0, *map(len, self.data.states)])
        steps = [starts[own.trajectory or 0] + np.array(own.rows, int) for own in findings]
        placed = np.where(self.step >= 0, starts[self.trajectory] + self.step, -1)
        is_meant = np.isin(placed, np.concatenate(steps))
        parts = np.split(is_meant, np.cumsum([len(lines) for *_, lines in self.lines])[:-1])
        pairs = zip(self.lines, parts, strict=True)
        return [(name, word, x[own].tolist()) for (name, word, x), own in pairs if own.any()]

    def describe(self, finding: Finding, *alike: Finding) -> str:
        """A finding in `data`, and any with the same message, with their files and lines."""
        found = self.locate(finding, *alike)
        places = [f"{name}, {numbered(word, lines)}" for name, word, lines in found[:MOST_FILES]]
        places += [f"{len(found) - MOST_FILES:,} more files"] * (len(found) > MOST_FILES)
        return f"{'; '.join(places)}: {finding.message}" if places else str(finding)


def read_table(
    paths: Iterable[Path],
    states: Sequence[str] = (),
    actions: Sequence[str] = (),
    reading: Reading | None = None,
) -> Readout:
    joined = join(paths, states, actions, reading or Reading())
    tables = [recording.table for recording in joined.recordings]
    starts = np.cumsum([0, *map(len, tables)])
    (trajectory, step), position = np.full((2, starts[-1]), -1), np.full(starts[-1], np.nan)
    pieces = [(at, own) for at, every in zip(starts, joined.placed, strict=False) for own in every]
    for number, (start, own) in enumerate(pieces):
        trajectory[start:][own.rows], step[start:][own.rows] = number, own.steps
        if own.positions is not None:
            position[start:][own.rows] = own.positions
    return Readout(
        joined.data,
        tuple(joined.states),
        tuple(actions),
        trajectory,
        step,
        tuple(file for table in tables for file in table.files),
        tuple(joined.notes),
        _keys(joined.recordings),
        tuple((table.source, table.line_word, table.frame.index.to_numpy()) for table in tables),
        None if np.isnan(position).all() else position,
        tuple(joined.own_steps),
    )


def _keys(recordings: Sequence[Recording]) -> dict[str, Text]:
    """The columns that tell the rows apart, under the first file's names for them."""
    parts, first = [], recordings[0]
    for recording in recordings:
        table, own = recording.table, {}
        if len(recordings) > 1:
            own["file"] = pa.repeat(table.source.encode(errors="replace").decode(), len(table))
        if table.pieces is not None:
            own["trajectory"] = table.pieces + 1
        names = first.keys if len(first.keys) == len(recording.keys) else recording.keys
        own |= dict(zip(names, map(table.text, recording.keys), strict=True))
        parts.append(pa.table({"": pa.nulls(len(table))} | {n: as_text(x) for n, x in own.items()}))
    keys = pa.concat_tables(parts, promote_options="default").drop_columns("")
    return {name: as_text(keys[name]) for name in keys.column_names}
