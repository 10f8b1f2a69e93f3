"""What every format is read into, and how a column is found by the name that a person types."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from boltzdyn.data.columns import fold, locate, unit_of, without_unit
from boltzdyn.data.readers.options import Reading
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

Text: TypeAlias = Any  # an Arrow array of strings
Column: TypeAlias = Any  # `Text`, a NumPy array or a pandas series

LISTED = 20  # names in a message
KINDS = {"M": "date", "m": "clock", "O": "text"}


@dataclass
class Table:
    """The table in one file, or in one folder of images. The frame's index counts its lines."""

    source: str  # as messages name it
    reading: Reading
    asked: Sequence[str]  # the names of the states and actions
    line_word: str = "row"
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    images: dict[str, Array] = field(default_factory=dict)  # (rows, height, width[, colour])
    kinds: dict[str, str] = field(default_factory=dict)  # of all columns, and of the images
    written: dict[str, Text] = field(default_factory=dict)  # the cells that were text
    matrices: dict[str, list[str]] = field(default_factory=dict)  # the columns of each array
    units: dict[str, str] = field(default_factory=dict)  # those stated apart from the names
    faults: dict[str, str] = field(default_factory=dict)  # why a name cannot be read
    remarks: dict[str, str] = field(default_factory=dict)  # notes on a column, if it is read
    notes: list[str] = field(default_factory=list)  # decisions that the user should hear of
    files: list[Path] = field(default_factory=list)
    # What the format says, if anything:
    time: str | None = None
    dt: float | None = None  # in `time_unit`
    time_unit: str | None = None
    pieces: Array | None = None  # each row's trajectory
    seams: Sequence[int] = ()  # the lines at which another trajectory may begin

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def wanted(self) -> list[str]:
        """All names of columns that the user gives."""
        keys = *self.reading.time, self.reading.episode, self.reading.labels
        return [*self.asked, *filter(None, keys)]

    def add(self, columns: dict[str, Column]) -> None:
        """Typed columns, or images, in place of any that have their names."""
        flat = {}
        for name, values in columns.items():
            if values.ndim > 1:
                self.images[name], self.kinds[name] = values, "image"
            else:
                flat[name] = values.array if isinstance(values, pd.Series) else values
                is_empty = pd.isna(values[:1]).all() and pd.isna(values).all()
                self.kinds[name] = "empty" if is_empty else KINDS.get(values.dtype.kind, "number")
        self.frame = pd.DataFrame({**self.frame, **flat}, self.frame.index, copy=False)

    def take(self, rows: Array) -> "Table":
        return replace(
            self,
            frame=self.frame.iloc[rows],
            images={name: frames[rows] for name, frames in self.images.items()},
            written={name: text.take(rows) for name, text in self.written.items()},
            pieces=None if self.pieces is None else self.pieces[rows],
        )

    def column(self, name: str) -> pd.Series:
        if name in self.faults:
            raise InputError(self.faults[name])
        if name in self.remarks:
            self.notes.append(self.remarks.pop(name))
        return self.frame[name]

    def text(self, name: str) -> Text:
        """A column as it is written."""
        return as_text(self.written[name] if name in self.written else self.frame[name])

    def unit(self, name: str) -> str | None:
        return self.units.get(name) or unit_of(name)

    def where(self, row: int | None = None, name: str | None = None) -> str:
        line = "" if row is None else f", {self.line_word} {self.frame.index[int(row)]}"
        return self.source + line + (f", column {name!r}" if name else "")

    def error(self, message: str, row: Any = None, name: str | None = None) -> InputError:
        return InputError(f"{self.where(row, name)}: {message}")

    def note(self, message: str, row: Any = None, name: str | None = None) -> None:
        self.notes.append(f"{self.where(row, name)}: {message}")

    def refuse(self, is_wrong: Any, name: str, message: str) -> None:
        """Raise for the first row that is wrong, whose cell stands for `{}` in the message."""
        if (is_wrong := np.asarray(is_wrong)).any():
            row = int(is_wrong.argmax())
            raise self.error(message.replace("{}", repr(self.cell(row, name))), row, name)

    def no_rows(self) -> InputError:
        return InputError(" ".join([self.source, "has no rows of numbers.", *self.faults.values()]))

    def cell(self, row: int, name: str) -> str:
        """A cell as it is written, cut to a length that suits a message."""
        cell = self.written[name][int(row)].as_py() if name in self.written else None
        text = str(cell or self.frame[name].iloc[row]).strip()
        return text if len(text) <= 60 else f"{text[:60]}…"

    def has(self, name: str) -> bool:
        return name in self.kinds or bool(matches(name, [*self.matrices, *self.kinds]))

    def find(self, name: str) -> list[str]:
        """The column of this name, or all columns of the matrix of this name."""
        if name in self.kinds:
            return [name]
        known = [*self.matrices, *self.kinds]
        found = matches(name, dict.fromkeys([*known, *self.faults]))
        if len(found) > 1:
            raise self.error(f"{name!r} could be any of {listed(found)}. Say which.")
        if not found:
            nearest = get_close_matches(name, known, n=1)
            hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
            raise InputError(f"{self.source} has no column {name!r}.{hint} It has {listed(known)}.")
        if found[0] not in known:
            raise InputError(self.faults[found[0]])
        return self.matrices.get(found[0], found)

    def find_one(self, name: str) -> str:
        first, *others = found = self.find(name)
        if others or first in self.images:
            raise self.error(f"{name!r} is no single column, but {listed(found)}.")
        return first

    def leave_out(self, name: str, why: str) -> None:
        self.faults[name] = f"{self.source}: {name!r} {why}."


def as_text(column: Column) -> Text:
    """Numbers in the fewest digits that give them back. NaN is spelled out, so no row is empty."""
    kind = column.dtype.kind if hasattr(column, "dtype") else None
    if kind:
        column = pa.array(column.dt.total_seconds() if kind == "m" else column, from_pandas=True)
    text = column.cast(pa.large_string())
    return text.fill_null("" if kind in (None, "O") else "NaN") if text.null_count else text


def matches(name: str, known: Iterable[str]) -> list[str]:
    """The known names that `name` may mean: in any case, and without a unit or a struct's name."""
    known, folded = list(known), fold(name)
    return (
        [name] * (name in known)
        or [other for other in known if fold(other) == folded]
        or [other for other in known if without_unit(other) == folded]
        or [known[place] for place in locate([name], known) if place is not None]
        or [other for other in known if folded == last_part(other)]
    )


def last_part(name: str) -> str:
    """`log.level` and `/tank/level [m]` both give `level`."""
    return re.split(r"[./](?=[^\W\d])", without_unit(name))[-1]


def distinct(header: Sequence[str]) -> list[str]:
    """A name for each column. One that has none is called by its position, from 1."""
    names = [" ".join(name.split()) or str(place) for place, name in enumerate(header, 1)]
    counts = Counter(names)
    return [x if counts[x] == 1 else f"{x} (column {place})" for place, x in enumerate(names, 1)]


def numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{place}" for place in range(1, count + 1)]


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - LISTED:,} more" if len(names) > LISTED else ""
    return ", ".join(map(repr, names[:LISTED])) + more
